"""A column's distinct values, and rows by their content, for the rules that count them."""

from typing import NamedTuple

import numpy as np

from oddrow.context.hashing import in_hash_order
from oddrow.context.runs import changes
from oddrow.features.gaps import distinct_levels
from oddrow.keeping import once
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.statistics.distinct import hash_rows
from oddrow.rules.batch import Batch
from oddrow.rules.lookup import Lookup


class Levels(NamedTuple):
    values: Floats  # rising; a category's codes, whether or not they occur
    counts: Ints


def known_in_order(values: Floats) -> Floats:
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)]


@once
def levels(batch: Batch, name: str) -> Levels:
    """Of the cells that are neither blank nor unreadable."""
    if name in batch.layout.categories:
        codes, size = batch.codes(name), len(batch.layout.category(name).keys) + 1
        counts = np.bincount(codes, minlength=size)
        counts -= np.bincount(codes[batch.blank(name)], minlength=len(counts))
        return Levels(np.arange(len(counts), dtype=np.float64), counts)
    values, n_above = distinct_levels(ordered := known_in_order(batch.values(name)))
    return Levels(values, -np.diff(n_above, prepend=len(ordered)))


@once
def places(batch: Batch, name: str) -> Ints:
    """Of each cell among the levels, or after them; in few bytes, which NumPy sorts by radix."""
    known = levels(batch, name).values
    if name in batch.layout.categories:
        found, is_gap = batch.codes(name), batch.blank(name)
    else:
        found, is_gap = Lookup(known).places(batch.values(name)), np.isnan(batch.values(name))
    found = found.astype(np.min_scalar_type(len(known)))
    found[is_gap] = len(known)
    return found


def kinds_of_rows(batch: Batch, names: list[str]) -> tuple[Ints, Ints]:
    """An order of the rows by the hashes of these columns, and where in it each kind starts."""
    hashes = np.ones(len(batch), np.uint64)
    for name in names:
        bits = np.require(batch.values(name), np.float64, ["C", "W"]).view(np.uint64)
        hash_rows(bits.reshape(-1, 1), hashes)
    order = in_hash_order(hashes)
    return order, np.flatnonzero(changes(hashes.take(order)))
