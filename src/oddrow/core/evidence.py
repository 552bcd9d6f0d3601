"""Broken rules as part of the score, so that a row is still flagged when it is above the cut."""

from collections.abc import Iterable
from dataclasses import field

import numpy as np

from oddrow.columns.plan import Plan
from oddrow.core.threshold import Threshold
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, require
from oddrow.messages import note, suggestion
from oddrow.modelfile.tags import stored
from oddrow.rules.checker import Checker
from oddrow.rules.findings import FINDING, FLAG
from oddrow.rules.ruleset import RuleSet

_STRENGTHS = (0.0, FINDING, FLAG - 1e-9, FLAG, FLAG + 0.1, FLAG + 2)
_QUANTILES = 0.0, 0.97  # of the scores, for the weakest breach and the weakest finding
_MARGIN, _REACH = 0.1, 1.0  # for the weakest flag past the cut, and the strongest past all rows
_TIE_BREAK = 0.01


@stored("evidence")
class Evidence:
    rules: RuleSet = field(default_factory=RuleSet)
    scores: list[float] = field(default_factory=list)  # that each of the strengths counts as
    strengths: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(len(self.scores) == len(self.strengths), "evidence")

    @classmethod
    def of(cls, rules: RuleSet, threshold: Threshold) -> "Evidence":
        """`threshold` has the scorer's own training scores."""
        cut, ordered = threshold.cut_for_evidence, threshold.ordered
        below = cut - 2 * _TIE_BREAK
        usual, high = (min(float(ordered[int(q * len(ordered))]), below) for q in _QUANTILES)
        # A clear breach is surely wrong, where the highest score may only be rare.
        top = max(float(ordered[-1]), cut + _MARGIN) + _TIE_BREAK
        steps = [usual, high, below, cut + _MARGIN, top, top + _REACH]
        # Where labels have taught what matters, nothing short of a flag overrules them.
        first = _STRENGTHS.index(FLAG) if threshold.tunable and _has_anomalies(threshold) else 0
        return cls(rules, steps[first:], [*_STRENGTHS[first:]])

    def lifted(self, scores: Floats, strengths: Floats) -> Floats:
        """A strength of 0 leaves a score alone, and one of FLAG takes it past the cut."""
        if not (self.scores and len(rows := np.flatnonzero(strengths))):
            return scores
        least = np.interp(strengths[rows], self.strengths, self.scores, left=-np.inf)
        scores, own = scores.copy(), scores[rows]
        scores[rows] = np.maximum(own, least + _TIE_BREAK * np.tanh(own / 4))
        return scores

    def checker(self, plan: Plan, skipped: Iterable[str]) -> Checker:
        kept = self._checkers.get(key := tuple(skipped))
        if kept is None or kept[0] is not plan:
            kept = self._checkers[key] = plan, Checker(self.rules.without(key), plan)
        return kept[1]

    @cached_property
    def _checkers(self) -> dict[tuple[str, ...], tuple[Plan, Checker]]:
        return {}


def _has_anomalies(threshold: Threshold) -> bool:
    return threshold.labels is not None and bool((threshold.labels == 1).any())


def note_unknown_rules(rules: RuleSet, skipped: Iterable[str]) -> None:
    """No error, since which rules there are depends on the rows."""
    for name in skipped:
        names = rules.to_frame()["rule"].to_list()
        if names and len(rules.without([name]).to_frame()) == len(names):
            note(f"There is no rule {name!r} to skip; {suggestion(name, names)}")
