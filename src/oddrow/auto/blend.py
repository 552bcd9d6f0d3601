"""How the classifiers' votes and the ensemble's score become one score."""

from dataclasses import dataclass

import numpy as np

from oddrow.auto.classifiers import logistic_regression
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.linear import project
from oddrow.kernels.spread import or_one

# The say of each vote and then of the ensemble, with few known anomalies and with many.
_WITH_FEW = np.array([4, 2, 1, 2, 1.2])
_WITH_MANY = np.array([3, 4, 1.5, 1.5, 0])
_ANOMALIES_FOR_HALF = 30
_FEWEST_TO_WEIGH = 30
_PENALTY = 10.0


@dataclass(frozen=True)
class Blend:
    """A weighted sum, except that a row which the ensemble finds very odd keeps a high score.

    So kinds of anomaly that nobody labelled still surface.
    """

    centre: Floats
    weights: Floats  # two columns: for the sum, and for the ensemble alone
    handicap: float

    @classmethod
    def fit(cls, held_out: Floats, others: Ints, anomalies: Ints) -> "Blend":
        count, spread = len(anomalies), or_one(held_out.std(axis=0))
        progress = count / (count + _ANOMALIES_FOR_HALF)
        weights = (1 - progress) * _WITH_FEW + progress * _WITH_MANY
        weights[-1] *= 1 + 3 / count**2  # one or two anomalies say little about the rest
        votes = (held_out - held_out.mean(axis=0)) / spread
        if count >= _FEWEST_TO_WEIGH:
            weights = _cross_validated(weights, votes[anomalies], votes[others])
        summed, alone = weights / or_one((votes @ weights).std()), np.eye(len(weights))[-1]
        both = np.column_stack([summed, alone]) / spread[:, None]
        return cls(held_out.mean(axis=0), both, handicap=2 + 2.5 * progress)

    def score(self, votes: Floats) -> Floats:
        summed, alone = project(votes - self.centre, self.weights).T
        return np.asarray(np.logaddexp(2 * summed, 2 * (alone - self.handicap)) / 2)


def _cross_validated(prior: Floats, anomalies: Floats, others: Floats) -> Floats:
    """The weights that best predict the labels from held-out votes, drawn towards the prior."""
    votes = np.vstack([anomalies, others])
    truth = np.arange(len(votes)) < len(anomalies)
    balance = np.where(truth, 1, np.sqrt(len(anomalies) / len(others)))
    slope = logistic_regression((votes @ prior)[:, None], truth, balance, np.zeros(1), 0.1)[0]
    fitted = logistic_regression(votes, truth, balance, slope * prior, _PENALTY)[:-1]
    return np.asarray(np.maximum(fitted, 0) + 1e-3 * prior)
