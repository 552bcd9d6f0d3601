"""Auto after a review: the score without labels, corrected near each row that was judged.

Verdicts are few, and all come from the top of a ranking. Classifiers would mostly learn again
what put them there. What they do tell is where that ranking is wrong, and a Gaussian process
spreads this to similar rows.
"""

from dataclasses import field, replace

import numpy as np

from oddrow.auto.assembly import FittedEnsemble
from oddrow.auto.ensemble import Ensemble, measure
from oddrow.auto.feedback.kernel import VerdictKernel
from oddrow.auto.reranking import Reranking
from oddrow.auto.settings import SETTINGS
from oddrow.core.cuts import outlying_cut
from oddrow.features.matrix import Features
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats, Ints, require, sample_rows
from oddrow.kernels.threads import map_blocks
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

_BLOCK = 1024
_NORMAL, _ANOMALY = SETTINGS.verdict_scores
_CUT_LIMITS = (3.0, 4.0)  # from the median score, once an anomaly is confirmed
_NOTABLE_RISE, _MUCH_ALIKE = 0.3, 0.5
_PROBES, _SHORTLIST, _LIFT = 10, 500, 0.01


@stored("reviewed")
class Reviewed:
    ensemble: Ensemble
    kernel: VerdictKernel
    # For each judged row: how far it moves the score of a row just like it, whether it is normal,
    # and if so its score without labels.
    verdicts: Floats
    first_cut: float  # of the scores without labels
    cut_range: Floats  # the least and the most that the default cut may be
    excused: list[float]  # as in the settings
    numbers: list[int] = field(default_factory=list)  # of the judged rows in the input, from 1
    dropped: list[int] = field(default_factory=list)  # other rows that fell under the cut
    reranking: Reranking | None = None  # of the corrected scores

    def __post_init__(self) -> None:
        require_shapes(self, verdicts="judged 3", cut_range="2")
        require(len(self.numbers) in (0, len(self.verdicts)), "verdicts")

    def score(self, rows: Features) -> Floats:
        measures = self.ensemble.as_features(measure(self.ensemble.groups, rows), rows.surprise)
        scores = self.corrected(rows, measures)
        return scores if self.reranking is None else self.reranking.apply(scores, measures[:, :-1])

    def resembled(self, rows: Features) -> list[str]:
        """For each row that the verdicts raise, the confirmed one that it is most like."""
        measures = self.ensemble.as_features(measure(self.ensemble.groups, rows), rows.surprise)
        is_raised = self.corrected(rows, measures) - measures[:, -1] > _NOTABLE_RISE
        likeness = self.kernel.resembling(rows, measures) * (self.verdicts[:, 1] == 0)
        names = [f"confirmed row {number:,}" for number in self.numbers]
        return [
            (names[at] if names else "a confirmed row") if raised and likeness[row, at] else ""
            for row, (at, raised) in enumerate(zip(likeness.argmax(axis=1), is_raised, strict=True))
        ]

    def corrected(self, rows: Features, measures: Floats) -> Floats:
        scores = measures[:, -1].copy()
        for start in range(0, len(scores), _BLOCK):
            some = slice(start, start + _BLOCK)
            kernel = self.kernel.to_judged(rows.take(some), measures[some])
            scores[some] = self.moved(scores[some], *project(kernel, self.verdicts).T)
        return scores

    def moved(self, scores: Floats, change: Floats, n_normal: Floats, total: Floats) -> Floats:
        """A normal verdict does not excuse a row that is far odder than the one that was judged.

        Rows that were flagged rise with the cut, so that only a verdict takes a flag away.
        """
        excess = scores - total / np.maximum(n_normal, 1e-100)
        change = np.where(change < 0, np.interp(excess, self.excused, (1, 0)), 1) * change
        rise = max(self.cut_range[0] - self.first_cut, 0)
        return np.asarray(scores + change + rise * (scores > self.first_cut))


def suit_a_correction(labels: Floats) -> bool:
    """Whether the labels leave most rows unknown, and are not enough for the classifiers."""
    n_known = int((~np.isnan(labels)).sum())
    few = n_known <= SETTINGS.most_verdicts or not (labels == 1).any()
    return few and 2 * n_known < len(labels)


def fit_reviewed(
    rows: Features, labels: Floats, numbers: Ints, base: FittedEnsemble
) -> tuple[Reviewed, Floats]:
    """The model, and the training rows' scores, each without its own verdict."""
    measures = base.ensemble.as_features(base.measures.by_row(), rows.surprise)
    known = np.flatnonzero(~np.isnan(labels))
    judged = known[sample_rows(len(known), SETTINGS.most_verdicts)]
    sample = sample_rows(len(labels), SETTINGS.sample)
    kernel = VerdictKernel.fit(rows, measures, sample, judged)
    among = kernel.to_judged(rows.take(judged), measures[judged])
    precision = np.linalg.inv(among + SETTINGS.verdict_noise * np.eye(len(judged)))
    before, odd, usual = measures[judged, -1], labels[judged] == 1, np.median(measures[:, -1])
    # That a row from low in the list is normal says nothing new.
    ranks = np.sort(measures[:, -1]).searchsorted(before) / len(labels)
    was_alarm = np.interp(ranks, SETTINGS.alarm_ranks, (0, 1))
    # Nor can one anomaly speak against a crowd of ordinary rows that are like it.
    likeness = kernel.to_judged(rows.take(sample), measures[sample]) / np.diag(among)
    n_alike = (likeness > _MUCH_ALIKE).mean(axis=0) * len(labels)
    most_rise = np.interp(n_alike, SETTINGS.crowd, (_ANOMALY, SETTINGS.rise_in_a_crowd))

    def errors(n_anomalies: int) -> Floats:
        # Until an anomaly turns up, the best hope lies as far from the false alarms as can be.
        fall = (usual + _NORMAL / (1 + n_anomalies) - before) * was_alarm
        return np.asarray(np.where(odd, np.clip(usual + _ANOMALY - before, 0, most_rise), fall))

    # A new flag takes a strong likeness to a confirmed anomaly, however many rows have that.
    first_cut = outlying_cut(np.sort(measures[:, -1]), power=1)
    cut_range = [first_cut, np.inf]
    if odd.any():
        cut_range = [np.clip(first_cut, *(usual + np.array(_CUT_LIMITS)))] * 2
    verdicts = np.column_stack([precision @ errors(odd.sum()), ~odd, ~odd * before])
    model = Reviewed(
        base.ensemble, kernel, verdicts, first_cut, np.array(cut_range), [*SETTINGS.excused]
    )
    scores = np.concatenate(
        map_blocks(
            lambda some: model.corrected(rows.take(some), measures[some]), len(labels), _BLOCK
        )
    )
    others = (among - np.diag(np.diag(among))) @ verdicts[:, 1:]
    for own in np.unique(odd):  # leaving a row out has a closed form
        without = errors(odd.sum() - own)
        change = without - precision @ without / np.diag(precision)
        scores[judged[odd == own]] = model.moved(before, change, *others.T)[odd == own]
    fell = np.isnan(labels) & (measures[:, -1] > first_cut) & (scores <= cut_range[0])
    if base.reranking_weights.any() and not odd.any():  # this table's own anomalies say more
        cut = float(min(max(outlying_cut(np.sort(scores), power=1), cut_range[0]), cut_range[1]))
        reranking = Reranking.fit(base.reranking_weights, np.sort(measures[:, -1]), cut)
        model = replace(model, reranking=reranking)
        scores = reranking.apply(scores, measures[:, :-1])
    if not odd.any() and was_alarm.sum() > max(2, 0.7 * len(judged)):
        waiting = np.flatnonzero(np.isnan(labels) & (scores < first_cut))
        scores[waiting] = _with_varied_top(scores[waiting], rows, waiting, kernel, first_cut)
    return replace(model, numbers=numbers[judged].tolist(), dropped=numbers[fell].tolist()), scores


def _with_varied_top(
    scores: Floats, rows: Features, waiting: Ints, kernel: VerdictKernel, cut: float
) -> Floats:
    """Bring a few unlike rows to the head of the unflagged ones.

    While no anomaly is known, ten verdicts on one kind of row teach no more than one does.
    """
    best = np.argsort(-scores, kind="stable")[:_SHORTLIST]
    if len(best) <= _PROBES:
        return scores
    alike = kernel.among(rows.take(waiting[best]))
    top, covered, lifted = scores[best[0]], np.zeros(len(best)), scores.copy()
    for level in np.linspace(min(top + _LIFT, cut), top, _PROBES + 2)[1:-1]:
        probe = np.argmax(scores[best] - _ANOMALY * covered)
        copies = scores == scores[best[probe]]
        lifted[copies] = level
        covered = np.where(copies[best], _PROBES, np.maximum(covered, alike[probe]))
    return lifted
