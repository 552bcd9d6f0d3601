"""Where values stop being a tail of the rest, and lie beyond a gap."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Floats, Ints

CLUMP_SHARE = 0.05  # more rows than this, far from the rest, are a population of their own

_ROWS_FOR_A_BRIDGE = 12  # a gap may hold one value for so many beyond it


class Bulks(NamedTuple):
    """For each value that could be the last of the bulk, what the bulk would then be like."""

    last: Floats
    middle: Floats
    upper: Floats  # its 90th percentile
    doubt: Floats  # a factor on its spread, which few values tell poorly
    beyond: Floats  # the first value past a gap after it; infinite for the highest

    @classmethod
    def of(cls, levels: Floats, n_above: Ints, n_rows: int, most: float = CLUMP_SHARE) -> "Bulks":
        """From distinct values in rising order, so that no point mass shrinks the spread."""
        lasts = np.flatnonzero(n_above <= int(max(min(2, n_rows // 10), 1, most * n_rows)))
        beyond = lasts + 1 + (len(levels) - 1 - lasts) // _ROWS_FOR_A_BRIDGE
        middle, upper = levels[lasts // 2], levels[np.rint(0.9 * lasts).astype(np.int64)]
        doubt = 1 + 1.5 / np.sqrt(lasts + 1)
        after = np.where(beyond < len(levels), levels.take(beyond, mode="clip"), np.inf)
        return cls(levels[lasts], middle, upper, doubt, after)

    def on_scale(self, rising: Callable[[Floats], Floats]) -> "Bulks":
        beyond = np.where(np.isinf(self.beyond), np.inf, rising(self.beyond))
        return Bulks(rising(self.last), rising(self.middle), rising(self.upper), self.doubt, beyond)

    def first_past(self, limits: Floats) -> int:
        """The smallest bulk whose limit nothing lies just short of."""
        return int(np.argmax((self.beyond > limits) | np.isinf(self.beyond)))


def distinct_levels(ordered: Floats, tolerance: float = 0.0) -> tuple[Floats, Ints]:
    """The distinct values among rising ones, and the number of values above each."""
    is_last = np.empty(len(ordered), np.bool_)
    is_last[:-1], is_last[-1:] = np.diff(ordered) > tolerance, ordered[-1:] < np.inf
    lasts = np.flatnonzero(is_last)
    return ordered[lasts], len(ordered) - 1 - lasts
