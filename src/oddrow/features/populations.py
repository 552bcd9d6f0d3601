"""Dense groups that lie apart from the other rows, but are too large to be anomalies."""

import numpy as np

from oddrow.features.gaps import CLUMP_SHARE
from oddrow.kernels.arrays import Bools, Floats

_FEWEST_ROWS, _FEWEST_LEVELS = 10, 10
_SPREADS_APART = 6.0
MOST_COLUMNS = 200


def populations(Z: Floats, *others: Floats) -> list[Bools]:
    """The rows of each, clearest first. `others` are the same scaled columns on other scales."""
    filled = np.clip(np.nan_to_num(Z), -10, 10)
    # For a group that is shifted a little in many columns.
    leading = filled @ np.linalg.eigh(np.atleast_2d(np.cov(filled.T)))[1][:, -1]
    splits = filter(None, map(_split, [leading, *np.hstack([Z, *others]).T]))
    groups: list[Bools] = []
    for _, group in sorted(splits, key=lambda split: -split[0]):
        if all((group & other).sum() < group.sum() / 2 for other in groups):
            groups.append(group)
    return groups


def _split(values: Floats) -> tuple[float, Bools] | None:
    """Otsu's split, if its sides are well apart: by how many spreads, and the smaller side."""
    ordered = np.sort(values[~np.isnan(values)])
    n, fewest = len(ordered), max(_FEWEST_ROWS, int(CLUMP_SHARE * len(values)) + 1)
    if n < 2 * fewest:
        return None
    ordered = np.clip(ordered, ordered[fewest // 4], ordered[-1 - fewest // 4])
    sizes, sums = np.arange(1, n), np.cumsum(ordered - ordered.mean())[:-1]
    size = 1 + int(np.argmax(sums**2 / (sizes * (n - sizes))))
    low, high = ordered[:size], ordered[size:]
    # A point mass, such as the zeros beside bonuses, is part of its column.
    n_levels = [1 + np.count_nonzero(np.diff(side)) for side in sorted((low, high), key=len)]
    if min(size, n - size) < fewest or n_levels[1] < _FEWEST_LEVELS or n_levels[0] < 2:
        return None
    apart = (high.mean() - low.mean()) / ((low.std() + high.std()) / 2)
    thirds = ordered.searchsorted(np.linspace(low.mean(), high.mean(), 4))
    if thirds[2] - thirds[1] > min(size, n - size) / 20:  # no valley
        return None
    group = values > low[-1] if len(high) < len(low) else values <= low[-1]
    return (float(apart), group) if apart > _SPREADS_APART else None
