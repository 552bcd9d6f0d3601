"""How the classifiers' votes and the ensemble's score become one score."""

import numpy as np

from oddrow.auto.settings import SETTINGS
from oddrow.auto.supervised.classifiers import logistic_regression
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.statistics.spread import or_one
from oddrow.modelfile.tags import stored


@stored("blend")
class Blend:
    """A weighted sum, except that a row which the ensemble finds very odd keeps a high score.

    So kinds of anomaly that nobody labelled still surface.
    """

    centre: Floats
    weights: Floats  # two columns: for the sum, and for the ensemble alone
    offset: float
    sharpness: float = 2.0

    @classmethod
    def usual(cls, held_out: Floats, n_anomalies: int) -> "Blend":
        """The weights that suit this many known anomalies on most tables."""
        progress = n_anomalies / (n_anomalies + SETTINGS.anomalies_for_half)
        weights = (1 - progress) * np.array(SETTINGS.votes_with_few) + progress * np.array(
            SETTINGS.votes_with_many
        )
        weights[-1] *= 1 + 3 / n_anomalies**2  # one or two anomalies say little about the rest
        return cls._of(
            held_out, weights, float(np.interp(progress, (0, 1), SETTINGS.lead_of_votes))
        )

    def learnt(self, held_out: Floats, others: Ints, anomalies: Ints) -> "Blend":
        """With enough anomalies, move towards the weights that best predict their labels."""
        if len(anomalies) < SETTINGS.fewest_to_weigh:
            return self
        spread = or_one(held_out.std(axis=0))
        votes = (held_out - self.centre) / spread
        weights = _cross_validated(self.weights[:, 0] * spread, votes[anomalies], votes[others])
        return self._of(held_out, weights, self.offset)

    @classmethod
    def _of(cls, held_out: Floats, weights: Floats, offset: float) -> "Blend":
        """From weights of standardised votes. The sum is standardised too."""
        centre, spread = held_out.mean(axis=0), or_one(held_out.std(axis=0))
        summed = weights / or_one(((held_out - centre) / spread @ weights).std())
        both = np.column_stack([summed, np.eye(len(weights))[-1]])
        return cls(centre, both / spread[:, None], offset)

    def score(self, votes: Floats) -> Floats:
        summed, alone = project(votes - self.centre, self.weights).T
        terms = self.sharpness * summed, self.sharpness * (alone - self.offset)
        return np.asarray(np.logaddexp(*terms) / self.sharpness)


def _cross_validated(prior: Floats, anomalies: Floats, others: Floats) -> Floats:
    """The weights that best predict the labels from held-out votes, drawn towards the prior."""
    votes = np.vstack([anomalies, others])
    truth = np.arange(len(votes)) < len(anomalies)
    balance = np.where(truth, 1, np.sqrt(len(anomalies) / len(others)))
    slope = logistic_regression((votes @ prior)[:, None], truth, balance, np.zeros(1), 0.1)[0]
    fitted = logistic_regression(votes, truth, balance, slope * prior, SETTINGS.blend_penalty)[:-1]
    return np.asarray(np.maximum(fitted, 0) + 1e-3 * prior)
