"""Categories as evidence: how rare each value is, and where it lies among the other columns."""

import numpy as np

from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.statistics.grouped import group_counts, group_sums

_ABOUT_AS_RARE = 3  # times a value's own count
_FEWEST_TO_PLACE = 5
_MOST_COORDINATES = 3
_CONTEXT_LEVELS = 8
_CONTEXT_COLUMNS = 400
_WEAKEST_RELATION = 0.15  # variance explained, in units of one column's


def surprise(counts: Ints, left_out: bool = False) -> Floats:
    """For each value, minus the log of the share of rows whose value is about as rare or rarer.

    So equally common values surprise nobody, however many there are, and a new value surprises
    only as far as one-off values were rare in training. `left_out` is for the training rows,
    which must not count themselves.
    """
    ordered = np.sort(counts)
    own = np.maximum(counts - left_out, 0)
    rarer = np.searchsorted(ordered, _ABOUT_AS_RARE * own + 2, side="right")
    rows = np.concatenate([[0], np.cumsum(ordered)])[rarer] - left_out * (counts > 0)
    return np.asarray(-np.log((rows + np.where(own > 0, 1, 0.5)) / (counts.sum() + 1 - left_out)))


def coordinates(numbers: Floats, codes: Ints, n_levels: list[int]) -> list[Floats]:
    """Place each value of each category at the mean of the other columns in its rows.

    Only directions that chance cannot explain are kept, so a category unrelated to the rest gets
    no coordinates and adds no noise to distances. One that gets some weighs at most as much as
    one column. Values with too few rows get NaN.
    """
    if not n_levels:
        return []
    n_rows, n_numbers = numbers.shape
    numbers = (numbers - numbers.mean(axis=0))[:, :_CONTEXT_COLUMNS]
    # The context is the numbers, and an indicator of each common value. It is never spelt out.
    common = [_common_values(column) for column in codes.T]
    starts = np.cumsum([n_numbers, *map(len, common)])
    owner = np.repeat(np.arange(-1, len(common)), np.diff(starts, prepend=0))[:_CONTEXT_COLUMNS]
    slots = np.empty(codes.shape, np.int64)
    for place, (values, start) in enumerate(zip(common, starts, strict=False)):
        slot_of = np.full(n_levels[place], len(owner))
        slot_of[values] = np.minimum(start + np.arange(len(values)), len(owner))
        slots[:, place] = slot_of[codes[:, place]]
    means = np.bincount(slots.ravel(), minlength=len(owner) + 1)[:-1] / n_rows

    def centred_sums(place: int, values: Ints) -> Floats:
        """Of the context, in the rows of each of these values."""
        group_of = np.full(n_levels[place], len(values))
        group_of[values] = np.arange(len(values))
        group, n_groups = group_of[codes[:, place]], len(values) + 1
        sums = group_counts(slots, group, n_groups, len(owner) + 1)[:, :-1]
        sums[:, :n_numbers] = group_sums(numbers, group, n_groups)
        return np.asarray(sums - np.outer(np.bincount(group, minlength=n_groups), means))[:-1]

    scatter = np.zeros((len(owner), len(owner)))
    scatter[:n_numbers, :n_numbers] = numbers.T @ numbers
    for place, values in enumerate(common):
        if n_own := np.count_nonzero(owner == place):
            scatter[owner == place] = centred_sums(place, values[:n_own])
    scatter[:n_numbers] = scatter.T[:n_numbers]
    scale = np.maximum(np.sqrt(np.maximum(np.diag(scatter), 0) / n_rows), 0.3)
    covariance = scatter / np.outer(scale, scale) / n_rows
    strongest = float(np.linalg.eigvalsh(covariance).max(initial=0))

    def placed(place: int) -> Floats:
        counts, others = np.bincount(codes[:, place], minlength=n_levels[place]), owner != place
        values = np.flatnonzero(counts >= _FEWEST_TO_PLACE)
        if len(values) < 2 or not others.any():
            return np.empty((len(counts), 0))
        sums = (centred_sums(place, values) / scale)[:, others]
        # Chevet's bound on the largest singular value that unrelated values would give.
        chance = np.sqrt(strongest) * (np.sqrt(len(values)) + 2)
        chance += np.sqrt(np.diag(covariance)[others].sum())
        found = _principal_places(sums, counts[values], n_rows, chance)
        places = np.full((len(counts), found.shape[1]), np.nan)
        places[values] = found
        return places

    return list(map(placed, range(len(n_levels))))


def _common_values(codes: Ints) -> Ints:
    common = np.argsort(-np.bincount(codes), kind="stable")[:_CONTEXT_LEVELS]
    return common[: 1 if len(common) == 2 else None]


def _principal_places(sums: Floats, counts: Ints, n_rows: int, chance: float) -> Floats:
    roots = np.sqrt(counts[:, None])
    left, singular, _ = np.linalg.svd(sums / roots, full_matrices=False)
    explained = singular[:_MOST_COORDINATES] ** 2 / n_rows
    explained = explained[(explained > chance**2 / n_rows) & (explained > _WEAKEST_RELATION)]
    directions = left[:, : len(explained)]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), range(len(explained))])
    return np.asarray(directions / roots * np.sqrt(n_rows * explained / max(1, explained.sum())))
