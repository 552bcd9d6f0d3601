"""Location and spread of columns, unmoved by a few wild values."""

import numpy as np

from oddrow.kernels.arrays import Floats, for_kernel, require
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.threads import map_blocks

_WILD = 20  # times the deviation that all but 2% of the values stay within
_BLOCK_CELLS = 1 << 19
_QUANTILE_CELLS, _CACHE_LINE = 1 << 16, 8
_GLANCE = 16
_LARGEST_STANDARD = 1e50
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_WHOLE_BITS = int(np.float64(2**52).view(np.int64))  # adding n to these gives the float 2^52 + n
_LOG_2 = float(np.log(2))


def column_quantiles(X: Floats, levels: tuple[float, ...]) -> Floats:
    """Values that occur in each column, at these levels. NaN is skipped; all NaN gives 0."""
    width = max(_CACHE_LINE, _QUANTILE_CELLS // (len(X) + 1))
    if X.shape[1] > width:
        parts = map_blocks(lambda some: column_quantiles(X[:, some], levels), X.shape[1], width)
        return np.hstack(parts)
    ordered, last = np.array(X.T, order="C"), np.full(X.shape[1], len(X) - 1)
    if has_gaps := np.isnan(ordered.max(initial=0)):
        last = np.maximum(last - np.isnan(ordered).sum(axis=1), 0)
    places = np.rint(np.multiply.outer(levels, last)).astype(np.int64)
    # Where most values are the same, selecting takes ten times as long as sorting.
    has_ties = (ordered[:, 1:_GLANCE] == ordered[:, :-1][:, : _GLANCE - 1]).any()
    if len(levels) == 1 and places.size and not (has_gaps or has_ties):
        ordered.partition(places[0, 0], axis=1)
    else:
        ordered.sort(axis=1)
    found = ordered[np.arange(len(ordered)), places]
    return np.asarray(found if np.isfinite(found).all() else np.nan_to_num(found))


def winsorised(X: Floats) -> tuple[Floats, Floats]:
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


def asinh_scaled(X: Floats, centre: Floats, scale: Floats) -> Floats:
    """Linear near the centre and logarithmic far from it."""
    return standardised(X, centre, scale, asinh=True)


def standardised(
    X: Floats, centre: Floats, scale: Floats, n_columns: int | None = None, asinh: bool = False
) -> Floats:
    """(X - centre) / scale, bounded so that products of a few such values stay finite.

    `n_columns` keeps only the first columns.
    """
    Z = np.empty((len(X), X.shape[1] if n_columns is None else n_columns))
    require(X.ndim == 2 and Z.shape[1] <= X.shape[1], "columns to standardise")
    if not centre.shape == scale.shape == Z.shape[1:]:
        centre, scale = np.full(Z.shape[1], centre), np.full(Z.shape[1], scale)
    _standardise(for_kernel(X), for_kernel(centre), for_kernel(scale), Z, Z.ravel(), asinh)
    return Z


def all_within(X: Floats, bound: float) -> bool:
    """Whether no value is NaN or larger in size than the bound."""
    values = X.ravel("K") if X.flags.writeable else X.flatten("K")
    if len(values) <= _BLOCK_CELLS:
        return _all_within(values, bound)
    return all(map_blocks(lambda some: _all_within(values[some], bound), len(values), _BLOCK_CELLS))


@kernel
def _standardise(
    X: Floats, centre: Floats, scale: Floats, Z: Floats, flat: Floats, asinh: bool
) -> None:
    fill_standardised(X, centre, scale, Z)
    if asinh:
        _arcsinh(flat)


@inlined_kernel
def fill_standardised(X: Floats, centre: Floats, scale: Floats, Z: Floats) -> None:
    for row in range(len(Z)):
        for column in range(Z.shape[1]):
            z = (X[row, column] - centre[column]) / scale[column]
            z = _LARGEST_STANDARD if z > _LARGEST_STANDARD else z  # NaN stays
            Z[row, column] = -_LARGEST_STANDARD if z < -_LARGEST_STANDARD else z


@inlined_kernel
def _arcsinh(values: Floats) -> None:
    """Unlike the C library's, this vectorises.

    With size + root = 2^power * rest, the result is power * log 2 + 2 atanh(s), where
    s = (rest - 1) / (rest + 1). Near 0 that would cancel, and s = size / (1 + root) is the same.
    """
    for place in range(len(values)):
        size = abs(values[place])
        root = np.sqrt(1 + size * size)
        bits = np.float64(size + root).view(np.int64)
        power = (bits - _ROOT_HALF_BITS) >> 52
        rest = np.int64(bits - (power << 52)).view(np.float64)
        far = (power > 0) & (size == size)
        s = (rest - 1 if far else size) / (1 + (rest if far else root))
        t = s * s
        u = t * t
        odd = 1 / 3 + u * (1 / 7 + u * (1 / 11 + u * (1 / 15 + u * (1 / 19))))
        even = 1 / 5 + u * (1 / 9 + u * (1 / 13 + u * (1 / 17)))
        whole = np.int64(power + _WHOLE_BITS).view(np.float64) - 2.0**52
        result = whole * _LOG_2 + 2 * (s + s * (t * odd + u * even))
        values[place] = np.copysign(result, values[place])


@kernel
def _all_within(values: Floats, bound: float) -> bool:
    count = 0
    for place in range(len(values)):
        count += abs(values[place]) <= bound
    return count == len(values)
