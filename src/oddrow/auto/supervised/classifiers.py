"""Four ways to tell known anomalies from other rows. Each grows bolder with more of them."""

from collections.abc import Sequence

import numpy as np

from oddrow.auto.settings import SETTINGS
from oddrow.auto.supervised.trees import TrainingSet, grow_forests, joined
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Bools, Floats
from oddrow.kernels.neighbours.index import NeighbourIndex
from oddrow.kernels.trees.forest import Forest
from oddrow.modelfile.tags import stored

NAMES = ("extra trees", "boosted trees", "logistic regression", "nearest labels")
_NEWTON_STEPS = 7


@stored("nearest-labels")
class NearestLabels:
    """How much nearer the known anomalies are than the other rows, in the columns that matter."""

    weights: Floats
    anomalies: NeighbourIndex
    others: NeighbourIndex
    floor: float
    k: int = SETTINGS.nearest_labels

    @classmethod
    def fit(cls, training: TrainingSet, gains: Floats) -> "NearestLabels":
        shares = gains[: training.n_plain] + 1e-12
        trust = 0.9 * len(training.anomalies) / (len(training.anomalies) + 5)
        weights = np.sqrt(trust * shares / shares.mean() + 1 - trust)
        most_others = SETTINGS.nearest_others.given(len(training.anomalies))
        anomalies, others = (
            NeighbourIndex.of(training.features[np.unique(rows), : training.n_plain] * weights)[0]
            for rows in (
                training.anomalies[: SETTINGS.nearest_anomalies],
                training.others[:most_others],
            )
        )
        some = others.points[:100]
        spacing = float(np.median(others.query(some, cls.k + 1).distances))
        return cls(weights, anomalies, others, 0.05 * spacing or 1e-3)

    def log_ratio(self, features: Floats) -> Floats:
        points = features[:, : len(self.weights)] * self.weights

        def distances(index: NeighbourIndex) -> Floats:
            k = min(self.k, int(index.counts.sum()))
            return index.query(points, k).by_row(k) + self.floor

        # One near anomaly is enough, but one near other row may be a hidden anomaly.
        pull = (1 / np.square(distances(self.anomalies))).mean(axis=1)
        return np.asarray(np.log(distances(self.others).mean(axis=1) * np.sqrt(pull)))


@stored("classifiers")
class Classifiers:
    extra_trees: Forest
    boosted_trees: Forest
    coefficients: Floats  # of the logistic regression; the last is its intercept
    nearest_labels: NearestLabels
    smoothing: float = SETTINGS.smoothing

    @classmethod
    def fit(cls, training: TrainingSet, seed: int) -> tuple["Classifiers", Floats]:
        """Also returns how much each feature helped the extra trees."""
        extra_trees, boosted_trees, gains = grow_forests(training, seed)
        nearest_labels = NearestLabels.fit(training, gains)
        return cls(
            extra_trees, boosted_trees, _fit_logistic(training, gains), nearest_labels
        ), gains

    @classmethod
    def pooled(cls, fits: Sequence["Classifiers"], nearest_labels: NearestLabels) -> "Classifiers":
        """The mean of the folds' fits, which costs nothing and beats one more fit on all rows."""
        return cls(
            joined([fit.extra_trees for fit in fits]),
            joined([fit.boosted_trees for fit in fits]),
            np.mean([fit.coefficients for fit in fits], axis=0),
            nearest_labels,
        )

    def votes(self, features: Floats) -> Floats:
        """Roughly log odds, in the order of NAMES."""
        share = self.extra_trees.mean_leaf_value(features)
        unwhitened = np.ascontiguousarray(features[:, : len(self.coefficients) - 1])
        return np.column_stack(
            [
                np.log((share + self.smoothing) / (1 + self.smoothing - share)),
                self.boosted_trees.mean_leaf_value(features[:, : self.boosted_trees.n_columns]),
                project(unwhitened, self.coefficients[:-1, None])[:, 0] + self.coefficients[-1],
                self.nearest_labels.log_ratio(features),
            ]
        )


def _fit_logistic(training: TrainingSet, gains: Floats) -> Floats:
    count = len(training.anomalies)
    anomalies = training.anomalies[: SETTINGS.anomalies_at_once]
    others = training.others[: SETTINGS.logistic_others.given(count)]
    columns = np.argsort(-gains[: training.n_unwhitened], kind="stable")[
        : SETTINGS.logistic_columns
    ]
    X = training.features[np.concatenate([anomalies, others])][:, columns]
    truth = np.arange(len(X)) < len(anomalies)
    # Few anomalies count for little against the penalty, however many other rows there are.
    weights = np.where(truth, 1, min(1, len(anomalies) / len(others) * (1 + count / 20)))
    fitted = logistic_regression(
        X, truth, weights, np.zeros(len(columns)), SETTINGS.logistic_penalty
    )
    coefficients = np.zeros(training.n_unwhitened + 1)
    coefficients[[*columns, -1]] = fitted
    return coefficients


def logistic_regression(
    X: Floats, truth: Bools, weights: Floats, prior: Floats, penalty: float
) -> Floats:
    """Coefficients drawn towards `prior`, and then a free intercept. By Newton's method."""
    X = np.column_stack([X - (mean := X.mean(axis=0)), np.ones(len(X))])
    prior, penalties = np.append(prior, 0), np.append(np.full(len(prior), penalty), 1e-6)
    fitted = np.zeros(len(prior))
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(X @ fitted / 2)) / 2
        scaled = X * np.sqrt(weights * np.maximum(chance * (1 - chance), 1e-4))[:, None]
        slope = X.T @ (weights * (truth - chance)) - penalties * (fitted - prior)
        fitted += np.linalg.solve(scaled.T @ scaled + np.diag(penalties), slope)
    fitted[-1] -= mean @ fitted[:-1]
    return fitted
