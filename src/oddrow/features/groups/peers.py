"""Judging rows against their peer groups.

Numbers are put on axes along which rows vary independently and equally within a typical group,
and groups' levels vary independently too. There a row is measured from its group's level, and
then in its group's spreads and correlations. Each of these leans on all groups as far as the
group's own rows leave it uncertain.
"""

from typing import NamedTuple

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.algebra.linear import project, squared_lengths
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.statistics.grouped import project_by_group
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

FEWEST_FOR_CORRELATIONS = 10

_FEWEST_FOR_SPREAD = 3
_MOST_STEPS = 12
_MOST_LEVERAGE = 0.9


@stored("group-levels")
class GroupLevels:
    """The last group has no rows, and stands for every unseen one."""

    origin: Floats
    to_axes: Floats
    to_columns: Floats  # a rotation, after which each value stays near its column
    between: Floats  # the variance of the groups' levels along each axis
    counts: Floats  # of each group's trusted rows
    sums: Floats  # of those rows, along each axis

    def __post_init__(self) -> None:
        require_shapes(
            self, origin="n", to_axes="n n", to_columns="n n", between="n", sums="groups n"
        )

    @cached_property
    def from_axes(self) -> Floats:
        return np.asarray(np.linalg.inv(self.to_axes), np.float64)


@stored("group-spreads")
class GroupSpreads:
    known: Floats  # by group and column, how many trusted rows have a value
    squares: Floats  # and the sum of their squared deviations
    typical: Floats  # each column's variance in a typical group
    typical_rows: Floats  # how many rows that is worth
    turns: Floats  # matrices that remove the correlations of the larger groups
    turn_of: Ints  # each group's place among them, or -1
    unrelated_rows: Floats  # for each column, how many rows the pooled correlations are worth

    def __post_init__(self) -> None:
        require_shapes(
            self, known="groups n", squares="groups n", turn_of="groups", turns="some n n"
        )
        require_shapes(self, known="groups n", typical="n", typical_rows="n", unrelated_rows="n")

    def variances(self, known: Floats, squares: Floats) -> Floats:
        enough = known >= _FEWEST_FOR_SPREAD
        rows = self.typical_rows + known * enough
        variances = (self.typical_rows * self.typical + np.maximum(squares, 0)) / rows
        # A spread that rests on few rows may well be too small.
        return np.asarray(np.where(enough, variances, 1) * (1 + 2 / rows))


class Peers(NamedTuple):
    """For each of some rows, what its peers expect of it."""

    levels: GroupLevels
    turns: Floats
    centre: Floats  # along the axes
    gain: Floats  # along the axes: lower where the centre is uncertain
    weight: Floats  # of each column: one over its spread
    turn_of: Ints

    @classmethod
    def of(
        cls,
        levels: GroupLevels,
        spreads: GroupSpreads | None,
        Z: Floats,
        group: Ints,
        counted: Bools,
    ) -> "Peers":
        """`counted` marks the rows that are part of their groups' statistics, to take them out."""
        others, sums = levels.counts[group] - counted, levels.sums[group]
        # A large group keeps its own mean, since a shifted one would be off its own relations.
        borrows = levels.counts[group, None] < FEWEST_FOR_CORRELATIONS
        doubt = 1 / (others[:, None] + borrows / levels.between)
        gain, weight = 1 / np.sqrt(1 + doubt), np.ones(Z.shape)
        turns, turn_of = np.empty((0, *levels.to_axes.shape)), np.full(len(Z), -1)
        if spreads is not None:
            known, squares = spreads.known[group], spreads.squares[group]
            weight = 1 / np.sqrt(spreads.variances(known, squares))
            turns, turn_of = spreads.turns, spreads.turn_of[group]
        peers = cls(levels, turns, doubt * sums, gain, weight, turn_of)
        if not len(own := np.flatnonzero(counted)):
            return peers
        # The sums hold these rows with their gaps filled, which is redone here.
        with_self = peers.take(own)._replace(
            centre=(peers.centre / (1 + doubt))[own], gain=1 / gain[own]
        )
        filled = with_self.filled(Z[own])
        peers.centre[own] -= doubt[own] * project(filled - levels.origin, levels.to_axes)
        if spreads is None:
            return peers
        has_value, deviations = ~np.isnan(Z[own]), with_self.deviations(filled)
        without = spreads.variances(
            known[own] - has_value, squares[own] - has_value * deviations**2
        )
        # Sherman-Morrison takes a row out of its group's spreads and correlations at once.
        residuals, rows = with_self.residuals(filled), others[own, None] + 1
        by_relations = squared_lengths(residuals / np.sqrt(rows + spreads.unrelated_rows))
        by_spread = (residuals**2 / (rows + spreads.typical_rows)).max(axis=1)
        leverage = np.maximum(by_relations, by_spread)[:, None]
        by_matrix = weight[own] / np.sqrt(1 - np.minimum(leverage, _MOST_LEVERAGE))
        weight[own] = np.where(turn_of[own, None] < 0, 1 / np.sqrt(without), by_matrix)
        return peers

    def take(self, rows: slice | Ints) -> "Peers":
        by_row = self.centre[rows], self.gain[rows], self.weight[rows], self.turn_of[rows]
        return Peers(self.levels, self.turns, *by_row)

    def deviations(self, Z: Floats) -> Floats:
        """From the group's level, in the terms of a typical group."""
        along_axes = project(Z - self.levels.origin, self.levels.to_axes) - self.centre
        return project(along_axes * self.gain, self.levels.to_columns)

    def residuals(self, Z: Floats) -> Floats:
        """Values that in ordinary rows are uncorrelated, with variance 1."""
        return self.turned(self.deviations(Z) * self.weight)

    def turned(self, weighted: Floats) -> Floats:
        """Without the correlations in which the group differs from the others."""
        return project_by_group(weighted, self.turn_of, self.turns)

    def spreads(self) -> Floats:
        """About how far each value strays from the middle, whatever the others are."""
        back = self.levels.from_axes
        from_level = project(1 / self.gain**2 - 1, back**2)
        from_rows = project(1 / self.weight**2, project(self.levels.to_columns.T, back) ** 2)
        return np.sqrt(from_level + from_rows)

    def middle(self) -> Floats:
        """The row whose residuals are 0."""
        return project(self.centre, self.levels.from_axes) + self.levels.origin

    def push(self, steps: Floats) -> Floats:
        """How the residuals change when the values do."""
        moved = project(project(steps, self.levels.to_axes) * self.gain, self.levels.to_columns)
        return self.turned(moved * self.weight)

    def pull(self, residuals: Floats) -> Floats:
        """The transpose of `push`: the slope of half the squared residuals along each value."""
        weighted = self.turned(residuals) * self.weight
        along_axes = project(weighted, self.levels.to_columns.T) * self.gain
        return project(along_axes, self.levels.to_axes.T)

    def filled(self, Z: Floats) -> Floats:
        """With the values in the gaps that make the residuals least, by conjugate gradients."""
        rows = np.flatnonzero(np.isnan(Z).any(axis=1))
        if not len(rows):
            return Z
        peers, gaps, Z = self.take(rows), np.isnan(Z[rows]), Z.copy()
        Z[rows] = np.where(gaps, peers.middle(), Z[rows])
        residuals = peers.residuals(Z[rows])
        direction, before = np.zeros(gaps.shape), np.full((len(rows), 1), np.inf)
        for done in range(1, _MOST_STEPS + 1):
            slope = peers.pull(residuals) * gaps
            steepness = squared_lengths(slope)[:, None] + 1e-200
            direction = direction * (steepness / before) - slope
            change = peers.push(direction)
            step = steepness / (squared_lengths(change)[:, None] + 1e-200)
            Z[rows] += step * direction
            if not len(left := np.flatnonzero(gaps.sum(axis=1) > done)):
                break
            peers, rows, gaps, direction = peers.take(left), rows[left], gaps[left], direction[left]
            residuals, before = (residuals + step * change)[left], steepness[left]
        return Z
