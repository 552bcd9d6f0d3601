"""What is expected of the cells of some rows: by the whole table, or by their peer groups."""

from typing import Protocol

import numpy as np

from oddrow.columns.plan import Cells
from oddrow.features.formulas import MOST_SOURCES, Breach, Hints, is_plausible
from oddrow.features.groups.groups import Groups
from oddrow.features.preprocessor import Preprocessor
from oddrow.features.scales import known_numbers
from oddrow.keeping import cached_property
from oddrow.kernels.algebra.linear import squared_lengths
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.statistics.spread import or_one, standardised

BROKEN = 3.0  # usual errors by which a value misses what the rest of its row suggests

_WEAKEST_SOURCE = 0.4  # of the strongest
_ERRORS = 3
_TIED = 0.25  # the looseness of a relation whose columns can only move together
_MOST_SWEEPS = 8


class Expectation(Protocol):
    """Each array has a value for every number cell."""

    low: Floats
    high: Floats
    middle: Floats
    oddness: Floats  # a cheap guess, in standard deviations, of which cells are worth a trial
    has_peers: Bools  # for each row

    def hints(self, rows: Ints, places: Ints) -> Hints: ...

    def made_ordinary(self, rows: Ints, moved: Bools) -> Floats:
        """Values for these cells and those tied to them, which keep their relations; else NaN."""

    def relative(self, rows: Ints, numbers: Floats) -> Floats:
        """Altered numbers of these rows, as the encoding takes them."""


def expectation(preprocessor: Preprocessor, cells: Cells, scored: Breach | None) -> Expectation:
    """`scored` is the scorer's own view of relations, if it has one."""
    if preprocessor.encoding is None or preprocessor.encoding.groups is None:
        return _OfTable(preprocessor, cells, scored)
    return _OfPeers(preprocessor.encoding.groups, cells)


class _OfTable:
    def __init__(self, preprocessor: Preprocessor, cells: Cells, scored: Breach | None) -> None:
        self._usual = usual = preprocessor.normal_stats or preprocessor.stats
        numbers, encoding = known_numbers(cells.numbers), preprocessor.encoding
        self.low, self.middle, self.high = (
            np.broadcast_to(one, numbers.shape) for one in (usual.low, usual.median, usual.high)
        )
        self.has_peers = np.zeros(len(numbers), np.bool_)
        self._values, self._strain, self._plausible = self._by_formulas(numbers)
        self._looseness = np.ones(numbers.shape[1])
        self._sources = np.full((numbers.shape[1], MOST_SOURCES), -1)
        for formulas in usual.formulas:
            self._looseness[formulas.targets] = formulas.looseness
            self._sources[formulas.targets] = formulas.sources
        spread = or_one(usual.high - usual.low) / 4 if encoding is None else encoding.scale
        sizes = standardised(numbers, usual.median, spread)
        self._scored_looseness = np.full(numbers.shape, np.nan)
        if scored is not None and encoding is not None:
            # A curve, or a relation with categories, has no short formula. A far value needs none.
            rows = np.flatnonzero((scored.columns < len(spread)) & (scored.strain > BROKEN))
            at = rows, scored.columns[rows]
            inside = (self.low[at] <= numbers[at]) & (numbers[at] <= self.high[at])
            rows = rows[inside & (self._strain[at] <= BROKEN)]
            at = rows, (places := scored.columns[rows])
            self._values[at] = scored.expected[rows] * spread[places] + encoding.centre[places]
            suggested = (self._values[at] - self.middle[at]) / spread[places]
            self._plausible[at] = is_plausible(suggested, sizes[at])
            self._strain[at] = scored.strain[rows]
            self._scored_looseness[at] = np.abs(suggested - sizes[at]) / self._strain[at]
        self.oddness = np.arcsinh(np.nan_to_num(np.abs(sizes))) + np.arcsinh(self._strain) / 2

    def _by_formulas(self, numbers: Floats) -> tuple[Floats, Floats, Bools]:
        values, strain = np.full(numbers.shape, np.nan), np.zeros(numbers.shape)
        plausible = np.zeros(numbers.shape, np.bool_)
        for formulas in self._usual.formulas:
            at = slice(None), formulas.targets
            values[at], strain[at], plausible[at] = formulas.apply(numbers)
        return values, strain, plausible

    def hints(self, rows: Ints, places: Ints) -> Hints:
        at = rows, places
        by_formula = np.isnan(self._scored_looseness[at])
        looseness = np.where(by_formula, self._looseness[places], self._scored_looseness[at])
        sources = np.where(by_formula[:, None], self._sources[places], -1)
        return Hints(self._values[at], self._strain[at], looseness, sources, self._plausible[at])

    def made_ordinary(self, rows: Ints, moved: Bools) -> Floats:
        families = self._families
        which, places = moved.nonzero()
        touched = np.zeros(moved.shape, np.bool_)
        touched[which, families[places]] = True
        return np.where(touched[:, families], self._typical, np.nan)

    @cached_property
    def _families(self) -> Ints:
        """For each column, the first of those that tight formulas join it with."""
        families = np.arange(len(self._sources))
        for target in np.flatnonzero(self._looseness < _TIED):
            joined = families[[target, *(one for one in self._sources[target] if one >= 0)]]
            families[np.isin(families, joined)] = joined.min()
        return families

    @cached_property
    def _typical(self) -> Floats:
        """The medians, mended where they break a formula: a sum's is not the sum of its terms'."""
        row = self._usual.median[None].copy()
        for _ in range(_MOST_SWEEPS):
            (values,), (strain,), _ = self._by_formulas(row)
            if strain.max() < 1:
                break
            row[0, strain.argmax()] = values[strain.argmax()]
        return row

    def relative(self, rows: Ints, numbers: Floats) -> Floats:
        return numbers


class _OfPeers:
    def __init__(self, groups: Groups, cells: Cells) -> None:
        self._scales, self._comparison = groups.scales, groups.compare(cells, training=True)
        self._Z = groups.scales.apply(known_numbers(cells.numbers))
        middle, self._spreads = self._comparison.peers.middle(), self._comparison.peers.spreads()
        self.has_peers = self._comparison.has_peers
        self._middle, self.middle = middle, groups.scales.undo(middle)
        self.low, self.high = (
            np.where(np.isnan(seen), groups.scales.undo(middle + side * self._spreads), seen)
            for seen, side in zip(groups.ranges[:, self._comparison.group], (-2, 2), strict=True)
        )
        residuals = known_numbers(self._comparison.residuals(cells.numbers))
        sizes = np.nan_to_num(np.abs([residuals, (self._Z - middle) / self._spreads]))
        self.oddness = np.arcsinh(sizes).sum(axis=0) * 0.75

    def hints(self, rows: Ints, places: Ints) -> Hints:
        peers, Z = self._comparison.peers.take(rows), self._Z[rows]
        cells, spreads = (np.arange(len(rows)), places), self._spreads[rows]
        step, others = np.zeros(Z.shape), Z.copy()
        step[cells], others[cells] = 1, np.nan
        expected = peers.filled(others)
        # Gaps elsewhere in the row are free to follow this cell, and so say nothing of it.
        moved = peers.filled(np.where(step > 0, expected + step, others))
        change = peers.residuals(moved) - peers.residuals(expected)
        errors = 1 / np.sqrt(squared_lengths(change) + 1e-100)
        strain = np.nan_to_num(np.abs(Z[cells] - expected[cells]) / errors)
        pulls = np.where(np.isnan(others), 0, np.abs(peers.pull(change)) * spreads)
        order = np.argsort(-pulls, axis=1, kind="stable")[:, :MOST_SOURCES]
        pulls = np.take_along_axis(pulls, order, axis=1)
        sources = np.full((len(rows), MOST_SOURCES), -1)
        # In a tight relation, even a lesser source moves the value by several errors.
        matters = (pulls > _WEAKEST_SOURCE * pulls[:, :1]) | (pulls * errors[:, None] > _ERRORS)
        sources[:, : order.shape[1]] = np.where(matters, order, -1)
        middle, spread = self._middle[rows, places], spreads[cells]
        plausible = is_plausible((expected[cells] - middle) / spread, (Z[cells] - middle) / spread)
        return Hints(
            self._scales.undo(expected)[cells], strain, errors / spread, sources, plausible
        )

    def made_ordinary(self, rows: Ints, moved: Bools) -> Floats:
        which, places = moved.nonzero()
        hints, moved = self.hints(rows[which], places), moved.copy()
        cell, nth = np.nonzero((hints.looseness < _TIED)[:, None] & (hints.sources >= 0))
        moved[which[cell], hints.sources[cell, nth]] = True
        return np.where(moved, self.middle[rows], np.nan)

    def relative(self, rows: Ints, numbers: Floats) -> Floats:
        return self._comparison.take(rows).residuals(numbers)
