"""From a table's cells to the matrix that a detector sees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import LARGEST, Bools, Floats, Ints, sample_rows
from oddrow.kernels.linear import fill_gaps, squared_lengths
from oddrow.kernels.spread import or_one, standardised, tamed
from oddrow.tables import categories
from oddrow.tables.plan import Cells, Plan

SURPRISE_UNIT = 1.5  # nats that weigh like one standard deviation of a number

_SAMPLE = 20_000
_GAP_WEIGHT = 0.5  # an unusual gap is weaker evidence than an unusual value
_MOST_COLUMNS_TO_RELATE = 500
_RIDGE = 0.003


class Rows(NamedTuple):
    """What a fitted detector scores."""

    X: Floats
    gaps: Bools | None = None  # where X was filled in
    own: Floats | None = None  # for training rows: X as it was fitted, to be left out
    n_numbers: int = 0  # in an encoded table, how many leading columns are the user's numbers
    codes: Ints | None = None  # its categories' values; -1 where one is withheld

    def take(self, rows: slice | Ints) -> "Rows":
        X = self.X[rows]
        own = X if self.own is self.X else None if self.own is None else self.own[rows]
        gaps = None if self.gaps is None else self.gaps[rows]
        return Rows(X, gaps, own, self.n_numbers, None if self.codes is None else self.codes[rows])


class Evidence(NamedTuple):
    values: Floats  # standardised numbers, then the categories' coordinates; NaN if unknown
    surprise: Floats  # for each field
    codes: Ints


@dataclass(frozen=True)
class Levels:
    """What is known of each value of one category."""

    coordinates: Floats
    surprise: Floats  # two rows: for new rows, and for training rows


@dataclass(frozen=True)
class Encoding:
    """The matrix holds the numbers, the coordinates of categories, and the row's surprise."""

    centre: Floats
    scale: Floats
    state_surprise: Floats  # as Levels.surprise, for each number field's value, gap and stray
    levels: list[Levels]
    precision: Floats | None  # of the squashed values, to fill gaps from the rest of the row

    @classmethod
    def fit(cls, plan: Plan, cells: Cells) -> "Encoding":
        gaps, strays = np.isnan(cells.numbers).sum(axis=0), np.isinf(cells.numbers).sum(axis=0)
        states = np.column_stack([len(cells.numbers) - gaps - strays, gaps, strays])
        kinds, kind_of = np.unique(states, axis=0, return_inverse=True)
        by_kind = np.reshape([_both_surprises(counts) for counts in kinds], (-1, 2, 3))
        state_surprise = by_kind[kind_of].transpose(1, 0, 2) * [_GAP_WEIGHT, _GAP_WEIGHT, 1]

        sample = cells.take(sample_rows(len(cells.numbers), _SAMPLE))
        centre, deviations = tamed(known_numbers(sample.numbers))
        n_known = np.maximum((~np.isnan(deviations)).sum(axis=0), 1)
        scale = or_one(np.sqrt(np.nansum(deviations**2, axis=0) / n_known))
        sizes = [len(field.levels) for field in plan.categories]
        places = categories.coordinates(
            np.nan_to_num(np.arcsinh(deviations / scale)), sample.codes, sizes
        )
        levels = []
        for field, codes, coordinates in zip(plan.categories, cells.codes.T, places, strict=True):
            surprise = _both_surprises(np.bincount(codes, minlength=len(field.levels)))
            surprise[:, np.array(field.levels) == "missing"] *= _GAP_WEIGHT
            levels.append(Levels(coordinates, surprise))
        values = cls(centre, scale, state_surprise, levels, None).evidence(sample).values
        return cls(centre, scale, state_surprise, levels, _fit_precision(np.arcsinh(values)))

    @property
    def widths(self) -> list[int]:
        """How many values each field gives."""
        return [1] * len(self.centre) + [level.coordinates.shape[1] for level in self.levels]

    def evidence(self, cells: Cells, training: bool = False) -> Evidence:
        numbers, states = cells.numbers, self.state_surprise[int(training)]
        surprise = np.empty((len(numbers), len(self.centre) + len(self.levels)))
        surprise[:, : len(self.centre)] = states[:, 0]
        rows, columns = np.nonzero(~np.isfinite(numbers))
        surprise[rows, columns] = states[columns, 1 + np.isinf(numbers[rows, columns])]
        values = [standardised(numbers, self.centre, self.scale)]
        values[0][rows, columns] = np.nan
        for place, (level, codes) in enumerate(zip(self.levels, cells.codes.T, strict=True)):
            values.append(level.coordinates[codes])
            surprise[:, len(self.centre) + place] = level.surprise[int(training), codes]
        return Evidence(np.hstack(values), surprise, cells.codes)

    def rows(self, evidence: Evidence) -> Rows:
        X = np.column_stack([evidence.values, np.sqrt(squared_lengths(evidence.surprise))])
        X[:, -1] /= SURPRISE_UNIT
        rows = Rows(X, n_numbers=len(self.centre), codes=evidence.codes if self.levels else None)
        gaps = np.isnan(evidence.values)
        gappy = np.flatnonzero(gaps.any(axis=1))
        if not len(gappy):
            return rows
        filled = np.zeros((len(gappy), gaps.shape[1]))
        if self.precision is not None:
            filled = np.arcsinh(evidence.values[gappy])
            fill_gaps(filled, gaps[gappy], self.precision)
        X[:, :-1][gaps] = np.sinh(np.clip(filled[gaps[gappy]], -3, 3))
        return rows._replace(gaps=gaps)


def known_numbers(numbers: Floats) -> Floats:
    """With NaN for strays too."""
    return np.where(np.isinf(numbers), np.nan, np.clip(numbers, -LARGEST, LARGEST))


def _both_surprises(counts: Ints) -> Floats:
    return np.array([categories.surprise(counts, left_out) for left_out in (False, True)])


def _fit_precision(Z: Floats) -> Floats | None:
    if Z.shape[1] > _MOST_COLUMNS_TO_RELATE:
        return None
    gaps = np.isnan(Z)
    Z[gaps] = 0
    gap_share, doubt = gaps.mean(axis=0), np.ones(Z.shape[1])
    for rounds_left in reversed(range(4 if gaps.any() else 1)):  # expectation-maximisation
        precision = np.linalg.inv(Z.T @ Z / len(Z) + np.diag(gap_share * doubt + _RIDGE))
        if rounds_left:
            fill_gaps(Z, gaps, precision)
            doubt = 1 / np.diag(precision)
    return np.asarray(precision, np.float64)
