"""Cells as 64-bit numbers: the same in every batch and file of a run, but never stored."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.columns import cells
from oddrow.kernels.arrays import Bools, Ints
from oddrow.kernels.transforms.hashing import finalised, scrambled

Hashes = NDArray[np.uint64]

_GAP = -(2**63)
_LONGEST_GAP_WORD = max(map(len, cells.GAP_WORDS))
# By a number's digits: the least that needs so many.
_LEAST = np.array([0, 0, *(10**n for n in range(1, 20))], np.uint64)


def of_whole(numbers: Ints) -> Hashes:
    return scrambled(numbers.view(np.uint64))


GAP, ONE = finalised(np.array([_GAP, 1]).view(np.uint64))


def as_written(column: pl.Series) -> pl.Series:
    """As text, except that whole numbers stay as they are, which is quicker."""
    if column.dtype.is_float():  # as an id with gaps comes from pandas
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_signed_integer() and column.dtype != pl.Int128:
        return column.cast(pl.Int64)
    return cells.as_text(column)


def text_hashes(column: pl.Series, any_case: bool = False) -> Hashes:
    """GAP for a gap. The same for 12 and " 12", as one file may have types and the next none."""
    if (column := as_written(column)).dtype != pl.String:
        return of_whole(column.fill_null(_GAP).to_numpy())
    text = pl.first().fill_null(cells.GAP).str.strip_chars()
    frame = column.to_frame().select(text.str.to_lowercase() if any_case else text)
    facts = frame.select(hash=pl.first().hash(), length=pl.first().str.len_bytes())
    hashes, lengths = (fact.to_numpy(writable=True) for fact in facts)
    short = np.flatnonzero(lengths <= _LONGEST_GAP_WORD)
    hashes[short[_are_gaps(hashes[short])]] = GAP
    if (whole := frame.to_series().cast(pl.Int64, strict=False)).count():
        numbers = (whole.fill_null(_GAP) if whole.has_nulls() else whole).to_numpy()
        least = _LEAST.take(lengths - (numbers < 0), mode="clip")
        is_plain = (np.abs(numbers).view(np.uint64) >= least) & (numbers != _GAP)  # unlike 007
        np.copyto(hashes, of_whole(numbers), where=is_plain)
    return hashes


def _are_gaps(hashes: Hashes) -> Bools:
    gaps = _gap_hashes()
    return np.asarray(gaps[gaps[:-1].searchsorted(hashes)] == hashes)


@cache
def _gap_hashes() -> Hashes:
    """Of each word for a gap, in every mixture of letter cases."""
    letters = ([{letter, letter.upper()} for letter in word] for word in cells.GAP_WORDS)
    spellings = ["".join(one) for choices in letters for one in product(*choices)]
    return np.sort(pl.Series(spellings).hash().to_numpy())


def group_sizes(hashes: Hashes) -> NDArray[np.intp]:
    return np.unique(hashes, return_counts=True)[1]


def n_distinct(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return len(ordered) - int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def n_pairs(sizes: NDArray[np.intp] | int) -> float:
    """Of rows in the same group."""
    return float(np.sum(np.multiply(sizes, np.subtract(sizes, 1.0)))) / 2
