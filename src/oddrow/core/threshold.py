"""A model's training scores, and the choice among the rules for its cut."""

from dataclasses import field
from typing import Literal, NamedTuple

import numpy as np

from oddrow.core import cuts
from oddrow.core.calibration import Calibration
from oddrow.core.labels import Supervision
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError, counted, note
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

USUAL_FALSE_ALARMS = 0.01

_STEADINESS = 0.5
_EVIDENCE = "far beyond the other rows"
_LEARNT = "the cut that the method learnt from the labels"
_LIKE_KNOWN = "as odd as a typical known anomaly"


class Wanted(NamedTuple):
    """The parameters that set the cut. They can change without a new fit."""

    contamination: float | None
    false_alarms: float | None
    cost: float | None


class CutRule(NamedTuple):
    """What a method says of its scores."""

    scale: Literal["sizes", "logs", "votes"] = "sizes"  # such as distances; their logs; signed
    power: float = 0.5  # of a size, that gives noise a tail no heavier than exponential
    least: float = -np.inf  # bounds on the default cut
    most: float = np.inf
    learnt: float | None = None  # its own boundary between two classes
    tunable: bool = False  # whether labelled rows' held-out scores may choose the cut

    def outlying_cut(self, ordered: Floats) -> float:
        if self.scale == "votes":
            cut = float(
                np.sinh(cuts.outlying_cut(np.arcsinh(ordered), 2 * self.power, cuts.WIDE_FENCE))
            )
        else:
            find = cuts.outlying_cut if self.scale == "logs" else cuts.outlying_cut_of_sizes
            cut = find(ordered, self.power)
        return max(min(cut, self.most), self.least)


class Cut(NamedTuple):
    score: float
    rule: str  # in words


@stored("top-cut")
class TopCut:
    """The cut below the top rows of a whole input, which a sample of it could only estimate."""

    share: float
    count: int
    cut: float


@stored("threshold")
class Threshold:
    scores: Floats
    labels: Floats | None  # None where nothing was known
    default_cut: float
    default_rule: str  # in words
    weights: Floats | None = None  # in a sample, how many rows of the input each stands for
    top_cut: TopCut | None = None
    tunable: bool = False  # whether the labelled rows' held-out scores may choose the cut
    clean: bool = False  # whether the rows were said to be normal
    steadiness: float = _STEADINESS  # as `cuts.best_cut` takes it
    classes: list[str] = field(default_factory=list)  # if labels were words: normal, anomaly

    def __post_init__(self) -> None:
        require_shapes(self, scores="rows", labels="rows", weights="rows")

    @classmethod
    def fit(
        cls, scores: Floats, known: Supervision, weights: Floats | None, rule: CutRule, taught: bool
    ) -> "Threshold":
        labels = None if np.isnan(known.labels).all() else known.labels
        if taught and rule.learnt is not None:
            cut = Cut(rule.learnt, _LEARNT)
        else:
            is_settled = rule.least == rule.most
            found = rule.least if is_settled else rule.outlying_cut(cuts.in_order(scores, weights))
            cut = Cut(found, _EVIDENCE)
            if taught and rule.tunable:
                like_known = max(cuts.cut_at_known(scores, known.labels, weights), rule.least)
                cut = cut if like_known >= cut.score else Cut(like_known, _LIKE_KNOWN)
        return cls(scores, labels, *cut, weights, None, rule.tunable, known.clean)

    def cut(self, wanted: Wanted) -> Cut:
        if wanted not in self._cuts:
            self._cuts[wanted] = self._choose(*wanted)
        return self._cuts[wanted]

    @property
    def cut_for_evidence(self) -> float:
        """What a strong breach of a rule must score above: after normal rows, at any rate."""
        if self.clean:
            return float(self.ordered_normal[-1])
        return self.cut(Wanted(None, None, None)).score

    def note_shortfalls(self, wanted: Wanted) -> None:
        """Say where the cut cannot give what was asked for."""
        n_rows, rate = len(self.scores), self._rate(wanted.false_alarms, wanted.cost)
        if wanted.contamination is not None:
            asked = round(wanted.contamination * n_rows)
            if (flagged := int((self.scores > self.cut(wanted).score).sum())) != asked:
                note(
                    f"{asked} rows were asked for, but scores tie at the cut: "
                    f"{flagged} are flagged."
                )
        elif rate and rate * ((n_rows := len(self.ordered_normal)) + 1) < 1 - 1e-9:
            note(
                f"{n_rows} normal rows are too few for a false-alarm rate of {rate:g}; "
                f"flagging beyond their largest score gives about {1 / (n_rows + 1):.2g}."
            )
        if wanted.cost is not None and self._best_cut(wanted.cost) is None:
            note("cost has no effect: it needs representative labels of both kinds.")

    def _choose(self, share: float | None, false_alarms: float | None, cost: float | None) -> Cut:
        if share is not None:
            return self._cut_at_share(share)
        if rate := self._rate(false_alarms, cost):
            given = max(rate, 1 / (len(self.ordered_normal) + 1))
            rule = f"a false-alarm rate of {100 * given:.3g}% on normal rows"
            return Cut(cuts.false_alarm_cut(self.ordered_normal, rate), rule)
        if (best := self._best_cut(cost)) is not None:
            aim = "the best F1" if cost is None else f"the least cost, at {cost:g} for a miss,"
            return Cut(best, f"{aim} on held-out labels")
        return Cut(self.default_cut, self.default_rule)

    def _rate(self, false_alarms: float | None, cost: float | None) -> float | None:
        by_default = self.clean and (cost is None or self._best_cut(cost) is None)
        return false_alarms or (USUAL_FALSE_ALARMS if by_default else None)

    def _best_cut(self, cost: float | None) -> float | None:
        if self.labels is None or not self.tunable:
            return None
        return cuts.best_cut(self.scores, self.labels, cost, self.weights, self.steadiness)

    def _cut_at_share(self, share: float) -> Cut:
        if self.top_cut is not None and self.top_cut.share == share:
            cut, count = self.top_cut.cut, self.top_cut.count
        else:
            count = round(share * len(self.scores))
            cut = cuts.top_cut(self.ordered, count)
            if self.weights is not None:
                return Cut(cut, f"the top {100 * share:.3g}% of the training rows")
        return Cut(cut, f"the top {counted(count, 'training row')}")

    @cached_property
    def calibration(self) -> Calibration:
        if self.labels is None or not ((self.labels == 0).any() and (self.labels == 1).any()):
            raise InputError(
                "Probabilities need a fit with labels of both classes (in cross-validation, "
                "cv=StratifiedKFold()); without them use p_value, the chance that a normal row "
                "scores as high."
            )
        return Calibration.fit(self.scores, self.labels, self.weights, self.ordered)

    @cached_property
    def _cuts(self) -> dict[Wanted, Cut]:
        return {}

    @cached_property
    def ordered(self) -> Floats:
        return cuts.in_order(self.scores, self.weights)

    @cached_property
    def has_many_copies(self) -> bool:
        scores = self.ordered if self.weights is None else np.sort(self.scores)
        return bool(np.mean(scores[1:] == scores[:-1]) > 0.2)

    @cached_property
    def ordered_normal(self) -> Floats:
        """The scores of the rows that are not known anomalies."""
        if self.labels is None:
            return self.ordered
        kept = self.labels != 1
        weights = None if self.weights is None else self.weights[kept]
        return cuts.in_order(self.scores[kept], weights)
