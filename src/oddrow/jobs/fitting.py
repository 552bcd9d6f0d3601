"""Fitting a scan's model to what is known of its rows, and measuring it."""

from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.plan import Cells, id_columns
from oddrow.core.detector import Detector
from oddrow.core.labels import Supervision
from oddrow.evaluation import quality
from oddrow.explain.populations import find_populations
from oddrow.io.write.added import ROW
from oddrow.jobs.outcome import FitInfo
from oddrow.jobs.roles import ColumnRoles
from oddrow.jobs.sampling import TrainingSample
from oddrow.jobs.time_hint import time_hint
from oddrow.kernels.arrays import Floats, sample_rows
from oddrow.messages import gathering_notes, note
from oddrow.review.verdicts import Verdicts
from oddrow.streaming.decided import Decided
from oddrow.streaming.scoring import KnownScores
from oddrow.streaming.top_k import TopK

_ROWS_FOR_A_HINT = 20_000
_MOST_UNRANKED = 250
_MANY_FLAGS = 5


def fit(
    model: Detector,
    training: TrainingSample,
    roles: ColumnRoles,
    verdicts: Verdicts,
    clean: bool,
) -> tuple[FitInfo, KnownScores]:
    frame, labels, plan = training.frame, training.labels, roles.plan(training.frame)
    known, given = FitInfo(places=roles.places), None
    if verdicts.sheets:
        matched = verdicts.match(frame, id_columns(plan), training.rows + 1)
        reviewed = ~np.isnan(matched.labels)
        given = matched.labels
        decided = Decided(training.rows[reviewed], given[reviewed] == 1)
        facts = {"verdicts": matched.counts}
        known = known._replace(reviewed=decided, verdicts=matched.record, facts=facts)
        if not (model.needs_labels or model.learns_from_labels):
            note(f"{model.method_name} does not learn from verdicts; they only leave the queue.")
    numbers = training.rows + 1
    seen = model._fit_plan(
        frame,
        labels,
        plan,
        training.weights,
        clean=clean,
        verdicts=given,
        numbers=numbers,
        tune_cut=True,
    )
    dropped = np.isin(numbers[model.labels_ == 0], getattr(model.scorer_, "dropped", [])).sum()
    if dropped >= _MANY_FLAGS:
        note(f"{dropped:,} other rows lost their flags, for being like rows that were cleared.")
    labels = Supervision.of(frame.height, labels, given, clean).labels
    first = np.diff(training.rows, prepend=-1) > 0  # of the copies in a sample
    scores = KnownScores(
        training.rows[first],
        model.decision_scores_[first],
        training.starts,
        training.rows[seen.breaking],
        known.reviewed,
        seen.cells if training.is_held else None,
    )
    groups = _groups(model, seen.cells, int(training.starts[-1]))
    known = known._replace(facts={**known.facts, **groups})
    del seen
    if hint := time_hint(model, frame.head(_ROWS_FOR_A_HINT), roles.reading):
        known = known._replace(facts={**known.facts, "hint": hint})
    known = known._replace(**_worth_listing(model, training, given))
    if not roles.has_labels:  # verdicts come from the top of a ranking, and so cannot measure it
        return known, scores
    holdout, for_folds = roles.holdout(frame, plan), None
    if (in_folds := roles.in_folds(holdout, plan)) is not roles:
        with gathering_notes():  # the whole table's plan has said it all
            for_folds = in_folds.plan(frame)
    facts, judged = quality.judge(model, frame, labels, training.weights, holdout, for_folds)
    fitted = None if roles.places is None else frame.with_columns(pl.Series(ROW, training.rows + 1))
    return known._replace(facts={**facts, **known.facts}, judged=judged, fitted=fitted), scores


def _worth_listing(
    model: Detector, training: TrainingSample, verdicts: Floats | None
) -> dict[str, Any]:
    """The rows that a report lists whatever their rank, and the labels that it needs."""
    scores, is_labelled = model.decision_scores_, ~np.isnan(training.labels)
    if verdicts is None and not is_labelled.any():
        return {}
    has_verdict = np.zeros(len(scores), np.bool_) if verdicts is None else ~np.isnan(verdicts)
    is_missed = (training.labels == 1) & (model.labels_ == 0) & ~has_verdict
    order = np.argsort(-scores, kind="stable")
    places = np.concatenate(
        [order[some[order]][:_MOST_UNRANKED] for some in (has_verdict, is_missed)]
    )
    return {
        "unranked": TopK(training.frame, training.rows, -scores, scores).take(places),
        "labels": pl.DataFrame({ROW: training.rows + 1, "label": training.labels}).drop_nans(),
    }


def _groups(model: Detector, cells: Cells, n_rows: int) -> dict[str, Any]:
    """Separate populations."""
    plan, rows = model.plan_, sample_rows(len(cells.numbers), _ROWS_FOR_A_HINT)
    if plan.within or not plan.numbers:
        return {}
    groups = find_populations(plan, cells.take(rows), model.labels_[rows] == 1, n_rows)
    return {"groups": groups} if groups else {}
