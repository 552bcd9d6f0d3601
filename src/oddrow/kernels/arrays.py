"""The array types that kernels exchange."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LARGEST = 1e150  # inputs are clipped to this, so that sums of their squares stay finite


def require(condition: object, what: str) -> None:
    """Guard compiled code, which checks no bounds, against arrays that do not fit together."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


def sample_rows(n_rows: int, limit: int, seed: int = 0) -> Ints:
    """Up to `limit` row numbers, in order. Random, since a stride can lock on to a cycle."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, limit, replace=False))
