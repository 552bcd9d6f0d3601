"""The two forests that one fold grows. Each grows bolder with more known anomalies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddrow.auto.settings import SETTINGS
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.trees.class_trees import Growth, grow_class_trees
from oddrow.kernels.trees.forest import Forest

SEEDS = 4  # that one fold uses


class TrainingSet(NamedTuple):
    """What one fit learns from. Row numbers come in random order, and others may repeat."""

    features: Floats
    n_plain: int  # leading features that describe the row itself
    n_unwhitened: int
    others: Ints
    anomalies: Ints
    n_anomalies: int  # in all folds, so that their trees have one depth
    others_are_normal: bool


def grow_forests(training: TrainingSet, seed: int) -> tuple[Forest, Forest, Floats]:
    """Extra trees, boosted trees, and how much each feature helped the extra trees.

    Many trees see only the row's own columns. Given the ensemble's measures too, trees split on
    those first, and miss the narrow ranges of values in which anomalies often lie. The other
    trees carry over to kinds of anomaly that are odd in the same way.
    """
    by_column, n_plain = np.ascontiguousarray(training.features.T), training.n_plain
    classes, n_cuts = (np.sort(training.others), training.anomalies), int(np.sqrt(n_plain)) + 3
    plain, unwhitened, log_odds = by_column[:n_plain], by_column[: training.n_unwhitened], None
    if training.others_are_normal:
        boosted, extra = _against_normal_rows(training, n_cuts)
        n_trees = SETTINGS.against_normals.boosted_on_measures
        fewer = boosted._replace(n_trees=n_trees, n_cuts=n_cuts)
        both = np.full((2, by_column.shape[1]), np.log(len(classes[1]) / len(classes[0])) / 2)
        on_plain, _ = grow_class_trees(plain, *classes, boosted, seed, both[0])
        on_all, _ = grow_class_trees(unwhitened, *classes, fewer, seed + 3, both[1])
        boosted_trees = joined([on_plain, on_all])
        log_odds = both.mean(axis=0) / 2  # boosting is too sure of the rows that it learnt from
    else:
        boosted, extra = _against_unknown_rows(training, n_cuts)
        boosted_trees, _ = grow_class_trees(unwhitened, *classes, boosted, seed)
    on_plain, plain_gains = grow_class_trees(plain, *classes, extra, seed + 1, log_odds)
    on_all, gains = grow_class_trees(by_column, *classes, extra, seed + 2, log_odds)
    gains[:n_plain] += plain_gains
    return joined([on_plain, on_all]), boosted_trees, gains


def joined(forests: Sequence[Forest]) -> Forest:
    """Their trees are of one depth, and read the same leading columns."""
    parts = zip(*((one.column, one.threshold, one.leaf_value) for one in forests), strict=True)
    column, threshold, leaf_value = (np.concatenate(arrays) for arrays in parts)
    return Forest(max(one.n_columns for one in forests), column, threshold, leaf_value)


def _against_unknown_rows(training: TrainingSet, n_cuts: int) -> tuple[Growth, Growth]:
    """Each tree sees few other rows, so that anomalies hidden among them seldom mislead it."""
    count, few = training.n_anomalies, training.n_anomalies < SETTINGS.few_anomalies
    boosted = Growth(
        n_trees=SETTINGS.boosted_trees,
        depth=int(np.clip(count.bit_length() - 2, 1, SETTINGS.boosted_depth)),
        n_cuts=n_cuts if few else n_cuts + 3,
        n_anomalies=count if few else min(_some(training.anomalies), SETTINGS.anomalies_at_once),
        n_others=min(SETTINGS.boosted_others.given(count), _some(training.others)),
        rate=SETTINGS.boosted_rate,
        damping=SETTINGS.boosted_damping,
    )
    n_others = SETTINGS.extra_others.given(count)
    depth = min(SETTINGS.extra_trees[-1][0], n_others.bit_length() + 1)
    n_trees = next(n_trees for deepest, n_trees in SETTINGS.extra_trees if depth <= deepest)
    return boosted, Growth(n_trees, depth, n_cuts, SETTINGS.extra_anomalies, n_others)


def _against_normal_rows(training: TrainingSet, n_cuts: int) -> tuple[Growth, Growth]:
    """Each tree sees the normal rows that look most like anomalies."""
    chosen = SETTINGS.against_normals
    boosted = Growth(
        n_trees=chosen.boosted_trees,
        depth=SETTINGS.boosted_depth,
        n_cuts=n_cuts + chosen.more_cuts,
        n_anomalies=min(_some(training.anomalies), SETTINGS.extra_anomalies),
        n_others=chosen.others.given(len(training.anomalies)),
        rate=chosen.rate,
        damping=chosen.damping,
    )
    n_cuts += chosen.more_cuts // 2
    sizes = SETTINGS.extra_anomalies, boosted.n_others
    return boosted, Growth(chosen.extra_trees, chosen.extra_depth, n_cuts, *sizes)


def _some(rows: Ints) -> int:
    return int(SETTINGS.subsample * len(rows)) + 1
