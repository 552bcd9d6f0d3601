"""Location and spread of columns, unmoved by a few wild values."""

import numpy as np

from oddrow.kernels.arrays import Floats
from oddrow.kernels.jit import kernel
from oddrow.kernels.threads import map_blocks

_WILD = 20  # times the deviation that all but 2% of the values stay within


def column_quantiles(X: Floats, levels: tuple[float, ...]) -> Floats:
    """Values that occur in each column, at these levels. NaN is skipped; all NaN gives 0."""
    ordered = np.array(X.T, order="C")
    ordered.sort(axis=1)
    last = np.maximum(len(X) - np.isnan(ordered).sum(axis=1) - 1, 0)
    places = np.rint(np.outer(levels, last)).astype(np.int64)
    return np.nan_to_num(ordered[np.arange(len(ordered)), places])


def tamed(X: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and the deviations from it with wild ones pulled in."""
    median = column_quantiles(X, (0.5,))[0]
    deviations = X - median
    most = min(0.98, max(0.5, 1 - 1 / max(len(X) - 1, 1)))
    reach = _WILD * column_quantiles(np.abs(deviations), (most,))[0]
    reach[reach == 0] = np.inf
    return median, np.clip(deviations, -reach, reach, out=deviations)


def mean_deviation(deviations: Floats) -> Floats:
    """The mean size of each column's deviations, skipping NaN; 1 where there are none."""
    known = np.maximum((~np.isnan(deviations)).sum(axis=0), 1)
    return or_one(np.nansum(np.abs(deviations), axis=0) / known)


def or_one(scales: Floats) -> Floats:
    return np.where(scales > 0, scales, 1.0)


def squashed(X: Floats, centre: Floats, scale: Floats) -> Floats:
    """Linear near the centre and logarithmic far from it."""
    return np.arcsinh(standardised(X, centre, scale))


def standardised(X: Floats, centre: Floats, scale: Floats) -> Floats:
    """(X - centre) / scale, bounded so that products of a few such values stay finite."""
    Z = np.subtract(X, centre, order="C")
    with np.errstate(over="ignore"):
        Z /= scale
    return np.clip(Z, -1e50, 1e50, out=Z)


def all_within(X: Floats, bound: float) -> bool:
    """Whether no value is NaN or larger in size than the bound."""
    values = X.ravel()
    return all(map_blocks(lambda some: _all_within(values[some], bound), len(values), 1 << 19))


@kernel
def _all_within(values: Floats, bound: float) -> bool:
    count = 0
    for place in range(len(values)):
        count += abs(values[place]) <= bound
    return count == len(values)
