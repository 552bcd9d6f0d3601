"""Keys as 64-bit numbers. Model files hold them, so they cannot be Polars', which may change."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddrow.columns import cells, memo
from oddrow.kernels.arrays import Ints
from oddrow.kernels.transforms.hashing import Words, scrambled

NO_KEY = 0

_MASKS = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def keys_in(frame: pl.DataFrame, name: str) -> Ints:
    if frame.get_column(name).dtype.is_signed_integer():
        return keys_of(frame.get_column(name))
    return memo.parsed(frame, name, keys_of, lambda _: cells.spellings(frame, name).each(keys_of))


def keys_of(column: pl.Series) -> Ints:
    """The same for 7, 7.0 and "007", and in any letter case. NO_KEY for a gap."""
    whole, keys = column, np.zeros(len(column), np.uint64)
    if not column.dtype.is_signed_integer():
        text = cells.as_text(column).str.strip_chars().str.strip_suffix(".0")
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() > text.null_count():
            text = text.str.to_lowercase()
            is_word = (whole.is_null() & ~text.is_in(cells.GAP_WORDS)).fill_null(False)
            keys[is_word.to_numpy()] = _of_text(text.filter(is_word))
    numbers = whole.drop_nulls().cast(pl.Int64, wrap_numerical=True).to_numpy()
    keys[whole.is_not_null().to_numpy()] = _mixed(numbers.view(np.uint64))
    return keys.view(np.int64)


def joined(keys: Sequence[Ints], n_rows: int) -> Ints:
    """One key for each combination; NO_KEY if a part is missing. With no parts, all rows agree."""
    if len(keys) == 1:
        return keys[0]
    both, is_whole = np.ones(n_rows, np.uint64), np.ones(n_rows, np.bool_)
    for part in keys:
        both = _mixed(both) ^ part.view(np.uint64)
        is_whole &= part != NO_KEY
    return np.where(is_whole, both.view(np.int64), NO_KEY)


def in_hash_order(hashes: Words) -> Ints:
    """As a stable argsort, but sooner: the hashes' ends make way for the rows, and are sorted."""
    row_bits = len(hashes).bit_length()
    both = hashes >> row_bits << row_bits
    both |= np.arange(len(hashes), dtype=np.uint64)
    both.sort()
    both &= (1 << row_bits) - 1
    nearly = both.view(np.int64)
    ordered = hashes.take(nearly)
    is_sorted = (ordered[:-1] <= ordered[1:]).all()
    return nearly if is_sorted else nearly.take(np.argsort(ordered, kind="stable"))


def _of_text(text: pl.Series) -> Words:
    """Eight bytes at a time, for all the cells that are so long."""
    lengths = text.str.len_bytes().to_numpy().astype(np.int64)
    content = text.str.join("").cast(pl.Binary).item() + bytes(8)
    words: Words = np.ndarray((len(content) - 7,), "<u8", content, strides=(1,))
    keys, places = _mixed(_mixed(lengths.view(np.uint64))), lengths.cumsum() - lengths
    rows = np.arange(len(text))
    while len(rows):
        keys[rows] = _mixed(keys[rows] ^ (words[places] & _MASKS[np.minimum(lengths, 8)]))
        go_on = lengths > 8
        rows, places, lengths = rows[go_on], places[go_on] + 8, lengths[go_on] - 8
    return keys


def _mixed(words: Words) -> Words:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    return scrambled(words, 0x9E3779B97F4A7C15)
