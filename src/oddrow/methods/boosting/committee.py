"""Boosting over a forest, LOF and a clustering, and the two ways in which they then vote."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from oddrow.core.roc import roc_counts
from oddrow.features.scaling import Scaler
from oddrow.frozen import frozen
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats, require
from oddrow.kernels.statistics.spread import asinh_scaled
from oddrow.methods.boosting.loop import TIE_BREAK, Round, best_cut, boost, votes_of
from oddrow.methods.boosting.rounds import Candidates, Member, Trials
from oddrow.modelfile.tags import stored

_TREES, _PAPER_TREES = (100,), (50, 100, 200)
_FEWEST_STARTS = 16
_LEAST_WEIGHT = 0.1  # so that no member's ties or ceiling become the committee's
_RIDGE = 0.01
_NEWTON_STEPS = 8


@stored("hard-vote")
class HardVote:
    """Each member votes +1 above its cut and -1 below. Its rank in training breaks ties."""

    cuts: Floats
    vote_weights: Floats
    ordered_scores: Floats  # a row for each member

    def __post_init__(self) -> None:
        require(
            self.cuts.shape == self.vote_weights.shape == self.ordered_scores.shape[:1], "votes"
        )

    def tally(self, scores: Floats) -> Floats:
        ranks = [
            np.searchsorted(ordered, column, "right") / len(ordered)
            for ordered, column in zip(self.ordered_scores, scores.T, strict=True)
        ]
        vote_weights = self.vote_weights[:, None]
        by_rank = project(
            np.column_stack(ranks),
            vote_weights if vote_weights.any() else np.ones_like(vote_weights),
        )
        return (project(votes_of(scores - self.cuts), vote_weights) + TIE_BREAK * by_rank)[:, 0]


@stored("confident-vote")
class ConfidentVote:
    """Each member's vote grows with the distance of its score from its cut."""

    cuts: Floats
    vote_weights: Floats
    spreads: Floats
    bar: float  # the sum of votes above which a row is an anomaly

    def tally(self, scores: Floats) -> Floats:
        votes = asinh_scaled(scores, self.cuts, self.spreads)
        return project(votes, self.vote_weights[:, None])[:, 0] - self.bar


@frozen()
class _Choice:
    member: Member
    scores: Floats
    cut: float


def fit_committee(
    trials: Trials, last: Literal["kmeans", "dbscan"], signs: Floats, weights: Floats, paper: bool
) -> tuple[list[Member], HardVote | ConfidentVote]:
    """The members cannot train on weights, so a round uses them to choose a size and a cut."""
    weights = weights / weights.sum()
    rounds: list[Round[_Choice]] = []

    def clusterings() -> Candidates:
        trusted = np.all([found.votes < 0 for found in rounds], axis=0)
        return trials.clusterings(trusted if trusted.sum() >= _FEWEST_STARTS else signs < 0)

    def train(
        candidates: Callable[[], Candidates], now: Floats, by_share: bool = False
    ) -> tuple[_Choice, Floats]:
        def judge(member: Member, scores: Floats) -> tuple[float, _Choice]:
            cut = _cut_at_share(scores, signs, now) if by_share else best_cut(scores, signs, now)
            error = now[votes_of(scores - cut) != signs].sum()
            if not paper:
                error = _misordered(scores, signs, now)
            return float(error), _Choice(member, scores, cut)

        choice = min((judge(*one) for one in candidates()), key=lambda pair: pair[0])[1]
        return choice, votes_of(choice.scores - choice.cut)

    trainers = (
        partial(train, lambda: trials.forests(_PAPER_TREES if paper else _TREES), by_share=paper),
        partial(train, trials.outlier_factors),
        partial(train, clusterings if last == "kmeans" else trials.core_reaches),
    )
    for found in boost(trainers, signs, weights):
        rounds.append(found)  # at once, as the last round reads the earlier votes
    members = [found.learner.member for found in rounds]
    scores = np.array([found.learner.scores for found in rounds])
    cuts = np.array([found.learner.cut for found in rounds])
    if paper:
        return members, HardVote(
            cuts, np.array([found.weight for found in rounds]), np.sort(scores)
        )
    return members, _confident_vote(scores.T, cuts, signs, weights)


def _cut_at_share(scores: Floats, signs: Floats, weights: Floats) -> float:
    """The cut that flags as much weight as the anomalies have."""
    order = np.argsort(scores)
    totals = np.cumsum(weights[order])
    return float(scores[order[totals.searchsorted(weights[signs < 0].sum() * totals[-1])]])


def _misordered(scores: Floats, signs: Floats, weights: Floats) -> float:
    """One minus the weighted ROC AUC."""
    return 1 - roc_counts(signs > 0, scores, weights).auc


def _confident_vote(scores: Floats, cuts: Floats, signs: Floats, weights: Floats) -> ConfidentVote:
    """Set all weights afresh, since a greedy first round takes more than it deserves.

    If one member alone orders the judged rows better than the blend, it gets the main weight.
    """
    spreads = Scaler.robust(scores[signs < 0]).scale
    votes = asinh_scaled(scores, cuts, spreads)
    blend = _logistic_weights(votes, signs, weights)
    options = [blend / blend.sum()] if blend.any() else []
    options += list(np.eye(len(cuts)))
    vote_weights = min(options, key=lambda option: _misordered(votes @ option, signs, weights))
    vote_weights = np.maximum(vote_weights, _LEAST_WEIGHT)
    return ConfidentVote(
        cuts, vote_weights, spreads, best_cut(votes @ vote_weights, signs, weights)
    )


def _logistic_weights(votes: Floats, signs: Floats, weights: Floats) -> Floats:
    """Ridge logistic regression with no negative slope, by Newton's steps."""
    from scipy.optimize import nnls
    from scipy.special import expit

    n_members = votes.shape[1]
    vote_weights, fitted = np.zeros(n_members), np.zeros(len(signs))
    for _ in range(_NEWTON_STEPS):
        chances = np.clip(expit(fitted), 1e-3, 1 - 1e-3)
        slopes = chances * (1 - chances)
        pull, target = weights * slopes, fitted + ((signs > 0) - chances) / slopes
        centred = votes - np.average(votes, axis=0, weights=pull)
        lower = np.linalg.cholesky(centred.T * pull @ centred + _RIDGE * np.eye(n_members))
        vote_weights = nnls(lower.T, np.linalg.solve(lower, centred.T @ (pull * target)))[0]
        fitted = centred @ vote_weights + np.average(target, weights=pull)
    return vote_weights
