"""What a fitted detector is given, and what it gives back."""

from typing import NamedTuple, Protocol

import numpy as np

from oddrow.kernels.arrays import Bools, Floats, Ints, take_rows

_BLOCK_CELLS = 1 << 20
_LARGEST_SCORE = 1e300


class Features(NamedTuple):
    """What a fitted detector scores."""

    X: Floats
    gaps: Bools | None = None  # where X was filled in
    own: Floats | None = None  # for training rows: X as it was fitted, to be left out
    n_numbers: int = 0  # in an encoded table, how many leading columns are numbers to rescale
    codes: Ints | None = None  # its categories' values; -1 where one is withheld
    zeros: Floats | None = None  # where each number's 0 lies; None unless they are the user's own

    @property
    def values(self) -> Floats:
        """Of an encoded table: the numbers, and the coordinates of the categories."""
        return self.X[:, :-1]

    @property
    def surprise(self) -> Floats:
        """Of an encoded table: how rare each row's categories and gaps are."""
        return self.X[:, -1]

    def take(self, rows: slice | Ints) -> "Features":
        X = take_rows(self.X, rows)
        own = X if self.own is self.X else None if self.own is None else take_rows(self.own, rows)
        gaps = None if self.gaps is None else take_rows(self.gaps, rows)
        codes = None if self.codes is None else take_rows(self.codes, rows)
        return Features(X, gaps, own, self.n_numbers, codes, self.zeros)


class Scorer(Protocol):
    """A method's fitted state: a dataclass, which is also what its model file holds."""

    def score(self, rows: Features) -> Floats: ...


def block_rows(n_columns: int) -> int:
    return max(256, min(16_384, _BLOCK_CELLS // (n_columns + 1)))


def bounded(scores: Floats) -> Floats:
    return np.minimum(scores, _LARGEST_SCORE)
