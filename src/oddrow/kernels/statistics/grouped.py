"""Statistics and matrix products for rows that each belong to one of many groups."""

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import kernel


def group_sums(X: Floats, group: Ints, n_groups: int) -> Floats:
    sums = np.zeros((n_groups, X.shape[1]))
    require(len(group) == len(X) and ((group >= 0) & (group < n_groups)).all(), "groups")
    _add_rows(np.ascontiguousarray(X, np.float64), group, sums)
    return sums


def group_counts(codes: Ints, group: Ints, n_groups: int, n_codes: int) -> Floats:
    """How often each code comes in each group's rows, in any column."""
    require(len(group) == len(codes) and 0 <= group.min() <= group.max() < n_groups, "groups")
    require(0 <= codes.min() <= codes.max() < n_codes, "codes")
    counts = np.zeros((n_groups, n_codes))
    _count_codes(codes, group, counts)
    return counts


def group_quantiles(X: Floats, group: Ints, n_groups: int, levels: tuple[float, ...]) -> Floats:
    """By level, group and column, skipping NaN. Among three values or more, never an extreme."""
    quantiles = np.empty((len(levels), n_groups, X.shape[1]))
    sizes = np.bincount(group, minlength=n_groups)
    starts = np.cumsum(sizes) - sizes
    for column, values in enumerate(X.T):
        order = np.argsort(values)
        ranks = np.sort(group[order] * len(X) + np.arange(len(X))) % len(X)
        ordered = np.append(values[order[ranks]], np.nan)
        last = np.bincount(group, ~np.isnan(values), n_groups) - 1
        places = np.clip(np.outer(levels, last), last > 1, last - (last > 1))
        below, above = (
            ordered[np.where(last < 0, -1, starts + rounded(places).astype(np.int64))]
            for rounded in (np.floor, np.ceil)
        )
        quantiles[:, :, column] = (below + above) / 2
    return quantiles


def group_scatters(X: Floats, group: Ints, n_groups: int) -> Floats:
    """X.T @ X for each group. Rows of group -1 are skipped."""
    scatters = np.zeros((n_groups, X.shape[1], X.shape[1]))
    require(len(group) == len(X) and (group < n_groups).all(), "groups")
    _add_products(np.ascontiguousarray(X), group, scatters)
    return scatters


def project_by_group(X: Floats, group: Ints, matrices: Floats) -> Floats:
    """Each row times its group's square matrix. Rows of group -1 stay as they are."""
    fits = matrices.shape[1:] == (X.shape[1],) * 2 and (group < len(matrices)).all()
    require(fits and len(group) == len(X), "groups")
    out = np.array(X, order="C")
    _project_rows(np.ascontiguousarray(X), group, matrices, out)
    return out


@kernel
def _add_rows(X: Floats, group: Ints, sums: Floats) -> None:
    for row in range(len(X)):
        for i in range(X.shape[1]):
            sums[group[row], i] += X[row, i]


@kernel
def _count_codes(codes: Ints, group: Ints, counts: Floats) -> None:
    for row in range(len(codes)):
        for code in codes[row]:
            counts[group[row], code] += 1


@kernel
def _add_products(X: Floats, group: Ints, scatters: Floats) -> None:
    for row in range(len(X)):
        if group[row] >= 0:
            x, scatter = X[row], scatters[group[row]]
            for i in range(len(x)):
                for j in range(len(x)):
                    scatter[i, j] += x[i] * x[j]


@kernel
def _project_rows(X: Floats, group: Ints, matrices: Floats, out: Floats) -> None:
    for row in range(len(X)):
        if group[row] >= 0:
            x, matrix, sums = X[row], matrices[group[row]], out[row]
            for j in range(len(x)):
                sums[j] = 0.0
            for i in range(len(x)):
                for j in range(len(x)):
                    sums[j] += x[i] * matrix[i, j]
