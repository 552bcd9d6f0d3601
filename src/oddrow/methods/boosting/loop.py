"""The one boosting loop: AdaBoost (Freund and Schapire, 1997) and AdaCost (Fan et al., 1999)."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats

Learner = TypeVar("Learner")

LEAST_ERROR = 1e-10
TIE_BREAK = 1e-6  # the most that confidence may add to a sum of hard votes


@frozen()
class Round(Generic[Learner]):
    learner: Learner
    votes: Floats  # on the training rows: +1 for an anomaly, -1 for a normal row
    error: float
    weight: float  # the weight of its vote: 0 if it is no better than chance


def boost(
    trainers: Iterable[Callable[[Floats], tuple[Learner, Floats]]],
    signs: Floats,
    weights: Floats,
    costs: Floats | None = None,
) -> Iterator[Round[Learner]]:
    """Run one trainer a round. It takes the rows' weights, and returns a learner and its votes.

    With `costs`, from 0 to 1, a costly row gains more weight when it is missed and loses less
    when it is right. Rounds are run on demand, so the caller decides when to stop.
    """
    for train in trainers:
        weights = weights / weights.sum()
        learner, votes = train(weights)
        agreement = signs * votes
        error = float(weights[agreement < 0].sum())
        weight = 0.0
        if error < 0.5 - LEAST_ERROR:
            weight = 0.5 * float(np.log((1 - error) / max(error, LEAST_ERROR)))
        yield Round(learner, votes, error, weight)
        adjustment = 1.0 if costs is None else 0.5 - 0.5 * agreement * costs
        weights = weights * np.exp(-weight * agreement * adjustment)


def votes_of(margins: Floats) -> Floats:
    return np.where(margins > 0, 1.0, -1.0)


def balanced_weights(signs: Floats) -> Floats:
    """Half of the total for each class."""
    return np.where(signs > 0, 0.5 / int((signs > 0).sum()), 0.5 / int((signs < 0).sum()))


def best_cut(scores: Floats, signs: Floats, weights: Floats) -> float:
    """The cut with the least weight of mistakes: midway between two scores, or at the highest."""
    order = np.argsort(scores, kind="stable")
    ordered = scores[order]
    errors = np.cumsum((weights * signs)[order])  # less those of flagging every row
    errors[:-1][ordered[1:] == ordered[:-1]] = np.inf
    last = int(errors.argmin())  # the highest row that is not flagged
    return float(ordered[last : last + 2].mean())
