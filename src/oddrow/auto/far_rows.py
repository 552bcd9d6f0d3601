"""What the rows say of the default cut, where their scores alone would mislead."""

from collections.abc import Iterator

import numpy as np

from oddrow.auto.ensemble import Ensemble
from oddrow.core.cuts import outlying_cut
from oddrow.core.scoring import score_rows
from oddrow.features.gaps import CLUMP_SHARE
from oddrow.features.matrix import Features
from oddrow.features.populations import MOST_COLUMNS, populations
from oddrow.kernels.arrays import Bools, Floats, Ints, sample_rows
from oddrow.kernels.neighbours.index import NeighbourIndex

_FEWEST_ROWS, _LEAST_SHARE = 2, 0.005
_MOST_LEVELS = 10
_TRIED = 200
_TOUCHED = 0.1  # of a population: if more of it is flagged, that is for being the population
_MOST_SCATTERED, _SAMPLE = 0.25, 2000
_WIDE_GAP = 1.5  # steps, to flag more than a clump: a mere dip in the scores can span one


def cut_bounds(
    ensemble: Ensemble, rows: Features, scores: Floats, ordered: Floats
) -> tuple[float, float]:
    """The least and the most that the cut may be. `ordered` are the scores, rising."""
    if not rows.values.size:
        return -np.inf, np.inf
    flagged = scores > outlying_cut(ordered, 1)
    sample = sample_rows(len(scores), _SAMPLE)
    Z, some = np.arcsinh(rows.values[sample]), scores[sample]
    # A group that is no evidence has a cut of its own: its rows are judged against each other.
    groups = [scores[group] for group in _sharing_a_value(ensemble, rows, scores, flagged)]
    if flagged.mean() > 2 * _LEAST_SHARE and Z.shape[1] <= MOST_COLUMNS:
        found = populations(rows.values[sample], Z)
        groups += [some[group] for group in found if flagged[sample][group].mean() > _TOUCHED]
    most = outlying_cut(ordered, 1, fence=np.inf, most=_MOST_SCATTERED, gap=_WIDE_GAP)
    if np.mean(far := some > most) <= CLUMP_SHARE / 2:
        most = np.inf
    elif _lie_together(Z, far):
        groups, most = [*groups, some[far]], np.inf
    return max((outlying_cut(np.sort(group), 1) for group in groups), default=-np.inf), most


def _sharing_a_value(
    ensemble: Ensemble, rows: Features, scores: Floats, flagged: Bools
) -> Iterator[Ints]:
    """Far rows that would be ordinary but for a value that many rows share.

    Among few columns the 1s of a 0/1 column lie apart from the rest, and would be a far clump.
    """
    if flagged.sum() < (fewest := max(_FEWEST_ROWS, _LEAST_SHARE * len(scores))):
        return
    X = rows.X[:, : rows.n_numbers]
    commonest = np.median(far := X[flagged], axis=0)
    n_far = (far == commonest).sum(axis=0)
    # In most columns, the first rows alone are too many.
    may_cause = n_far > np.maximum((X[: 16 * len(far)] == commonest).sum(axis=0) / 4, fewest - 1e-9)
    for column in np.flatnonzero(may_cause):
        group = np.flatnonzero(X[:, column] == commonest[column])
        if n_far[column] > len(group) / 4 and len(np.unique(X[:, column])) <= _MOST_LEVELS:
            tried = rows.take(group[sample_rows(len(group), _TRIED)])
            tried.X[:, column] = np.median(X[:, column])
            if np.median(score_rows(ensemble, tried)) < np.quantile(scores[~flagged], 0.9):
                yield group


def _lie_together(Z: Floats, far: Bools) -> bool:
    """Whether too many of the far rows are nearer to each other than to the rest to be clumps."""
    k = max(2, int(0.8 * CLUMP_SHARE * len(Z)))
    to_far, to_rest = (
        NeighbourIndex.of(Z[side])[0].query(Z[far], min(k, side.sum())).by_row(min(k, side.sum()))
        for side in (far, ~far)
    )
    return bool((to_far[:, -1] < to_rest[:, -1]).sum() > CLUMP_SHARE * len(Z))
