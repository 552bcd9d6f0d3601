"""Rows by their content: one order for any order of the input, and which rows are copies.

A copy would vouch for its original, so the two are left out together. A row with very many copies
is the exception: it is sure to come again.
"""

import numpy as np

from oddrow.columns.plan import Cells
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.statistics.distinct import find_copies
from oddrow.kernels.statistics.order import content_keys

_FEWEST_FOR_A_MASS, _SHARE_FOR_A_MASS = 20, 0.01
_LEAST_THINNING = 4


def in_content_order(cells: Cells, labels: Floats, thinned: bool) -> tuple[Ints, Bools]:
    """An order of the rows, and which of the rows in it to fit on.

    If `thinned`, one row stands for the copies after it, so that a table twice over is that table.
    """
    keys = content_keys(*cells)
    order = np.argsort(keys | np.fmin(labels, 2).astype(np.uint64))
    if thinned:
        counts = np.unique(keys, return_counts=True)[1]
        if len(few := counts[counts < _mass(len(keys))]) and len(counts) < len(keys):
            nth = np.arange(len(keys)) - np.repeat(np.cumsum(counts) - counts, counts)
            return order, nth % max(_LEAST_THINNING, 2 * int(np.median(few))) == 0
    return order, np.ones(len(keys), np.bool_)


def copy_groups(X: Floats) -> Ints:
    """For each row, the first of those that must be left out together with it."""
    first, kinds = find_copies(X)
    return np.where(np.bincount(kinds)[kinds] < _mass(len(X)), first[kinds], np.arange(len(X)))


def _mass(n_rows: int) -> float:
    return max(_FEWEST_FOR_A_MASS, _SHARE_FOR_A_MASS * n_rows)
