"""A difference that rounding can explain is no evidence.

A new value with fewer decimals than its training column had may have been rounded. It counts as
the most ordinary value that would round to it, given the rest of its row.
"""

import numpy as np

from oddrow.features.scales import known_numbers
from oddrow.kernels.arrays import Floats, Ints, sample_of, sample_rows
from oddrow.kernels.statistics.spread import or_one, winsorised
from oddrow.kernels.transforms.rounding import MOST_DECIMALS, decimals, unrounded
from oddrow.modelfile.tags import stored

_SAMPLE, _SPELLING_SAMPLE, _ROWS_FOR_A_COLUMN = 2000, 200, 5
_MOST_COLUMNS_TO_RELATE = 200
_NEGLIGIBLE = 0.03  # of what the other columns leave unexplained
_CHANCE = np.array([0.25, 0.07, *[0.03] * MOST_DECIMALS])  # the most that end in 1, 2 or more 0s


@stored("rounding")
class Rounding:
    suspect: Ints  # in each column, the decimals up to which a value may be rounded; or -1
    mean: Floats
    precision: Floats  # empty if the columns are taken alone

    @classmethod
    def fit(cls, numbers: Floats, rows: Ints) -> "Rounding | None":
        """None where no rounding could matter."""
        numbers = known_numbers(numbers[sample_of(rows, _SAMPLE)])
        suspect = _rarely_so_short(numbers[sample_rows(len(numbers), _SPELLING_SAMPLE)])
        if (suspect < 0).all():
            return None
        median, deviations = winsorised(numbers)
        deviations = np.nan_to_num(deviations)
        deviations -= (shift := deviations.mean(axis=0))
        unit = np.maximum(np.abs(deviations).max(axis=0), 1e-100)
        errors = spread = unit * or_one((deviations / unit).std(axis=0))
        width, precision = len(spread), np.empty((0, 0))
        if width <= min(_MOST_COLUMNS_TO_RELATE, len(numbers) / _ROWS_FOR_A_COLUMN):
            Z = deviations / spread
            precision = np.linalg.inv(Z.T @ Z / len(Z) + 1e-10 * np.eye(width))
            errors = spread / np.sqrt(np.diag(precision))
            precision = precision / spread / spread[:, None]
        matters = np.floor(np.log10(0.5 / (_NEGLIGIBLE * errors))).astype(np.int64)
        suspect = np.maximum(np.minimum(suspect, matters), -1)
        return None if (suspect < 0).all() else cls(suspect, median + shift, precision)

    def undo(self, numbers: Floats) -> Floats:
        return unrounded(numbers, self.suspect, self.mean, self.precision)


def _rarely_so_short(numbers: Floats) -> Ints:
    """The most decimals that a column's values have only by chance; -1 if short ones are usual."""
    known, places = ~np.isnan(numbers), decimals(numbers)
    levels, n_known = np.arange(MOST_DECIMALS + 1)[:, None], known.sum(axis=0)
    at_most = np.array([(known & (places <= level)).sum(axis=0) for level in levels])
    usual = (at_most < 0.9 * n_known).sum(axis=0)
    by_chance = at_most <= 1 + _CHANCE[np.maximum(usual - levels - 1, 0)] * n_known
    return np.asarray(np.cumprod(by_chance & (levels < usual), axis=0).sum(axis=0) - 1)
