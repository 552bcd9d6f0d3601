"""Auto with known anomalies: classifiers on top of the ensemble that needs none."""

from dataclasses import replace

import numpy as np

from oddrow.auto.assembly import FittedEnsemble
from oddrow.auto.ensemble import Ensemble, measure
from oddrow.auto.settings import SETTINGS
from oddrow.auto.supervised.blend import Blend
from oddrow.auto.supervised.classifiers import NAMES, Classifiers, NearestLabels
from oddrow.auto.supervised.features import ClassifierFeatures
from oddrow.auto.supervised.trees import SEEDS, TrainingSet
from oddrow.core.copies import copy_groups
from oddrow.core.cuts import outlying_cut, top_cut
from oddrow.core.folds import shared_by_copies, split_rows
from oddrow.features.matrix import Features
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.threads import map_blocks
from oddrow.messages import progress
from oddrow.modelfile.tags import stored

_FOLDS = range(1, SETTINGS.folds + 1)  # fold 0 is empty
_SURELY_NORMAL = 0.99  # of the other rows; with more unknown ones, the hardest would be anomalies


@stored("supervised")
class Supervised:
    ensemble: Ensemble
    features: ClassifierFeatures
    classifiers: Classifiers
    blend: Blend
    least_cut: float = 0.0  # where the labels are too few to set the cut

    def score(self, rows: Features) -> Floats:
        return self.blend.score(self.votes(rows))

    def votes(self, rows: Features) -> Floats:
        """The classifiers' votes, and then the ensemble's score."""
        measures = self.ensemble.as_features(measure(self.ensemble.groups, rows), rows.surprise)
        return np.column_stack(
            [self.classifiers.votes(self.features.read(rows, measures)), measures[:, -1]]
        )


def fit_supervised(
    rows: Features, labels: Floats, base: FittedEnsemble, rng: np.random.Generator
) -> tuple[Supervised, Floats]:
    """The model, and the training rows' scores, each from a fit that did not see its label."""
    anomalies = rng.permutation(np.flatnonzero(labels == 1))[: SETTINGS.most_anomalies]
    others = _other_rows(labels, base.trust_in_normals, rng)
    taught, places = np.unique(np.concatenate([others, anomalies]), return_inverse=True)
    others, anomalies = places[: len(others)], places[len(others) :]
    measures = base.ensemble.as_features(base.measures.by_row(), rows.surprise)
    seed = int(rng.integers(2**62))
    fitter = _CrossFitter(
        rows.take(taught), measures[taught], labels[taught], others, anomalies, seed
    )

    progress("Learning from the labels")
    by_fold = map_blocks(lambda at: fitter.fit(_FOLDS[at.start]), len(_FOLDS), 1)
    fits, gains, votes = zip(*by_fold, strict=True)
    features, training = fitter.training(0)
    classifiers = Classifiers.pooled(fits, NearestLabels.fit(training, np.sum(gains, axis=0)))
    held_out = np.column_stack([sum(votes), measures[taught, -1]])
    if len(anomalies) == 1:  # no fit can both learn from it and hold it out
        held_out[anomalies, :-1] = held_out[others, :-1].mean(axis=0)
    usual = Blend.usual(held_out, len(anomalies))
    blend = usual.learnt(held_out, others, anomalies)
    model = Supervised(base.ensemble, features, classifiers, blend)
    scores = np.empty(len(labels))
    for fold in _FOLDS:  # the weights, too, are learnt without the row
        held = fitter.fold_of == fold
        weights = usual.learnt(
            held_out, fitter.without(fold, others), fitter.without(fold, anomalies)
        )
        scores[taught[held]] = weights.score(held_out[held])
    if len(taught) < len(labels):
        rest = np.setdiff1d(np.arange(len(labels)), taught)

        def score_rest(some: slice) -> None:
            part = rest[some]
            votes = classifiers.votes(features.read(rows.take(part), measures[part]))
            scores[part] = blend.score(np.column_stack([votes, measures[part, -1]]))

        map_blocks(score_rest, len(rest), 4096)
    content = [part for part in (rows.X, rows.codes, rows.gaps, labels) if part is not None]
    scores = shared_by_copies(np.column_stack(content), scores)
    return replace(model, least_cut=_least_cut(scores, labels == 1, measures[:, -1])), scores


def _least_cut(scores: Floats, known: Bools, blind: Floats) -> float:
    """Anomalies from the top of a ranking lift all high rows, so that even noise seems far.

    Flag no more other rows than the ensemble would, or than twice those that it ranks among them.
    """
    others = blind[~known]
    n_flagged = (others > outlying_cut(np.sort(blind), 1)).sum()
    n_among = (others >= blind[known].min()).sum()
    return top_cut(np.sort(scores[~known]), int(max(n_flagged, 2 * n_among)))


def _other_rows(labels: Floats, trust_in_normals: float, rng: np.random.Generator) -> Ints:
    """The rows to tell anomalies from: unknown ones, giving way to known normal ones."""
    normal, unknown = (rng.permutation(np.flatnonzero(m)) for m in (labels == 0, np.isnan(labels)))
    normal, unknown = normal[: SETTINGS.most_others], unknown[: SETTINGS.most_others]
    if len(normal) and len(unknown):
        share = max(
            trust_in_normals, min(0.4, len(normal) / 50), len(normal) / (len(normal) + len(unknown))
        )
        size = min(len(normal) + len(unknown), max(2000, len(normal) / share))
        normal = np.resize(normal, max(len(normal), int(size * share)))
        unknown = unknown[: int(size * (1 - share))]
    return rng.permutation(np.concatenate([normal, unknown]))


class _CrossFitter:
    """Fits the classifiers without each fold."""

    def __init__(
        self,
        rows: Features,
        measures: Floats,
        labels: Floats,
        others: Ints,
        anomalies: Ints,
        seed: int,
    ) -> None:
        self.rows, self.seed, self.features = rows, seed, ClassifierFeatures.fit(rows)
        self.classes = others, anomalies
        self.are_normal = bool((labels[others] == 0).mean() > _SURELY_NORMAL)
        self.matrix = self.features.read(rows, measures)
        self.n_unwhitened = self.matrix.shape[1] - self.features.whitening.shape[1]
        self.n_plain = self.n_unwhitened - measures.shape[1]
        self.fold_of = np.empty(len(labels), np.int64)
        splits = split_rows(labels, copy_groups(rows.X), len(_FOLDS), seed)
        for fold, (_, held) in zip(_FOLDS, splits, strict=True):
            self.fold_of[held] = fold

    def fit(self, fold: int) -> tuple[Classifiers, Floats, Floats]:
        """Also returns the features' gains, and the votes on the fold's rows, with 0 elsewhere."""
        training = self.training(fold)[1]
        classifiers, gains = Classifiers.fit(training, self.seed + SEEDS * fold)
        votes, held = np.zeros((len(self.matrix), len(NAMES))), self.fold_of == fold
        if held.any():
            votes[held] = classifiers.votes(training.features[held])
        return classifiers, gains, votes

    def training(self, fold: int) -> tuple[ClassifierFeatures, TrainingSet]:
        others, anomalies = (self.without(fold, rows) for rows in self.classes)
        features, matrix = self.features.target_encoding(self.rows, others, anomalies), self.matrix
        if features.encodings:  # a row's own label must not reach its category's encoding
            matrix, first = matrix.copy(), self.rows.X.shape[1]
            for inner in _FOLDS:
                part = np.flatnonzero(self.fold_of == inner)
                rest = (rows[self.fold_of[rows] != inner] for rows in (others, anomalies))
                encodings = features.target_encoding(self.rows, *rest).target_encoded(
                    self.rows.take(part)
                )
                matrix[part, first : first + len(features.encodings)] = encodings
        widths, count = (self.n_plain, self.n_unwhitened), len(self.classes[1])
        return features, TrainingSet(matrix, *widths, others, anomalies, count, self.are_normal)

    def without(self, fold: int, rows: Ints) -> Ints:
        kept = rows[self.fold_of[rows] != fold]
        return kept if len(kept) else rows
