"""The array types that kernels exchange."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.threads import share_rows

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LARGEST = 1e150  # inputs are clipped to this, so that sums of their squares stay finite

_CELLS_IN_CACHE = 1 << 15


def require(condition: object, what: str) -> None:
    """Guard compiled code, which checks no bounds, against arrays that do not fit together."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


def for_kernel(X: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
    """Contiguous and writable, so that a kernel compiles only once. Quicker than `np.require`."""
    return X if X.flags.carray and X.dtype == dtype else np.array(X, dtype, order="C")


def side_by_side(parts: Sequence[NDArray[Any]]) -> Floats:
    """For a kernel, and with one copy at most."""
    if parts[0].shape[1] == (width := sum(part.shape[1] for part in parts)):
        return for_kernel(parts[0])
    joined, block = np.empty((len(parts[0]), width)), _CELLS_IN_CACHE // width + 1

    def fill(some: slice) -> None:
        for start in range(some.start, some.stop, block):
            rows = slice(start, start + block)
            np.concatenate([part[rows] for part in parts], axis=1, out=joined[rows])

    share_rows(fill, len(joined), 8 * block)
    return joined


def take_rows(X: NDArray[Any], rows: slice | Ints) -> NDArray[Any]:
    """X[rows], but sooner: `take` is quick where it need not first copy X into its own order."""
    if isinstance(rows, slice) or rows.dtype == np.bool_:
        return X[rows]
    if X.flags.c_contiguous:
        return X.take(rows, axis=0)
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else X[rows]


def sample_rows(n_rows: int, limit: int, seed: int = 0) -> Ints:
    """Up to `limit` row numbers, in order. Random, since a stride can lock on to a cycle."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, limit, replace=False))


def sample_of(rows: Ints, limit: int) -> Ints:
    return rows[sample_rows(len(rows), limit)]
