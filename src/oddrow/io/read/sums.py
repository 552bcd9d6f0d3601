"""Whether rows hold the sums or means of the rows above them, and whether chance could do that."""

from typing import NamedTuple

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints

_TYPICAL_ROWS = 50


class Sums(NamedTuple):
    """Of each column, for each of some runs of rows."""

    values: Floats
    counts: Floats


class Numbers:
    """A batch's numbers, with NaN for other cells.

    Earlier batches stand above it as two rows: -2 is their sum up to their last total, -1 the rest.
    """

    def __init__(self, values: Floats, earlier: Sums | None = None) -> None:
        self.values, is_number = values, ~np.isnan(values)
        self.has_numbers = np.asarray(is_number.any(axis=1))
        zeros = np.zeros((2, values.shape[1]))
        parts = zip(
            earlier or (zeros, zeros), (np.where(is_number, values, 0), is_number), strict=True
        )
        self._running = [np.vstack([zeros[0], *part]).cumsum(axis=0) for part in parts]

    def between(self, starts: Ints, stops: Ints) -> Sums:
        return Sums(*(running[stops + 2] - running[starts + 2] for running in self._running))

    def are_sums(self, rows: Ints, above: Sums) -> Bools:
        # Numbers with decimals may have been summed before they were rounded.
        rounding = self._decimal_units * (1 + np.sqrt(above.counts)) / 2
        return _are_near(self.values[rows], above.values, rounding) & (above.counts > 0)

    def log_chances(self, rows: Ints, above: Sums, odds_against_means: float) -> Floats:
        """That a row of data would fit as well; infinite if it does not fit."""
        values, before, (low, middle, high) = self.values[rows], self.values[rows - 1], self._spread
        digits = _last_digits(values)
        shown = np.minimum(digits, np.maximum(self._units, 0.01))
        means, rounding = above.values / np.maximum(above.counts, 1), self._decimal_units
        is_mean = _are_near(values, means, np.maximum(shown / 2, rounding)) & (above.counts > 1)
        is_sum = self.are_sums(rows, above)
        fits, has_sum = (is_sum | is_mean) & (values != 0), (is_sum & (values != 0)).any(axis=1)
        # Beside its sums a total may hold a ratio, a count, or the number of its group.
        is_ratio = (values % 1 != 0) & (low <= values) & (values <= high)
        is_count = values == above.counts.max(axis=1, keepdims=True)
        is_excused = has_sum[:, None] & (is_ratio | is_count | (values == before))
        is_total = mostly(fits, values) & (is_sum | is_mean | is_excused | np.isnan(values)).all(1)
        # Data is taken to follow a Cauchy density, and to stay near the row before.
        widths = np.fmax(digits, 2 * np.abs(values - above.values) * is_sum)
        scales = np.maximum(high - low, self._units)
        shares = widths * scales / (scales**2 + (values - middle) ** 2)
        shares = np.fmax(shares, (widths / np.maximum(np.abs(values - before), widths)) ** 2)
        chances = np.log(np.where(fits, np.minimum(shares, 1), 1)).sum(axis=1)
        return np.where(is_total, chances + ~has_sum * np.log(odds_against_means), np.inf)

    @cached_property
    def _typical(self) -> Floats:
        rows = np.flatnonzero(self.has_numbers)
        return self.values.take(rows[:: len(rows) // _TYPICAL_ROWS + 1], axis=0)

    @cached_property
    def _units(self) -> Floats:
        """What each column is rounded to."""
        digits = np.where(np.nan_to_num(self._typical) != 0, _last_digits(self._typical), np.nan)
        return np.asarray(np.fmin(_quantiles(digits, [0.2])[0], 1))

    @cached_property
    def _decimal_units(self) -> Floats:
        return np.where(self._units < 1, self._units, 0)

    @cached_property
    def _spread(self) -> Floats:
        return _quantiles(self._typical, [0.1, 0.5, 0.9])


def mostly(fits: Bools, values: Floats) -> Bools:
    """Whether some of each row's numbers fit, and at least half of those that are not 0."""
    return np.asarray(fits.any(axis=1) & (2 * fits.sum(axis=1) >= (np.abs(values) > 0).sum(axis=1)))


def _are_near(values: Floats, expected: Floats, rounding: Floats) -> Bools:
    return np.abs(values - expected) <= rounding + 1e-11 * np.abs(values)


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    """Of each column without its gaps, and many times sooner than by np.nanquantile."""
    places = np.outer(shares, (~np.isnan(values)).sum(axis=0)).astype(np.int64)
    return np.take_along_axis(np.sort(values, axis=0), places, axis=0)


def _last_digits(values: Floats) -> Floats:
    """The place value of each number's last digit that is not 0, such as 0.1 for 2.50."""
    places = np.full(values.shape, 1e-9)
    for power in 10.0 ** np.arange(-8, 7):
        scaled = values / power
        places[np.abs(scaled - np.rint(scaled)) <= 1e-14 * np.abs(scaled)] = power
    return places
