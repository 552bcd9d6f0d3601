"""How well scores and flags agree with labels."""

from typing import Any

import numpy as np
import polars as pl

from oddrow.auto.estimator import Auto
from oddrow.columns import cells
from oddrow.columns.plan import Plan
from oddrow.core.cuts import p_values
from oddrow.core.detector import Detector
from oddrow.core.roc import roc_counts
from oddrow.evaluation.giveaways import note_giveaways
from oddrow.evaluation.metrics import g_mean, precision_at_n
from oddrow.evaluation.splits import Holdout, Split, last_period, not_in_time
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.messages import InputError, gathering_notes, note, progress
from oddrow.report.contents import Judged

_SURE = 1.645  # standard errors
_MOST_KINDS = 50


def ranking_quality(
    truth: Floats, scores: Floats, weights: Floats | None = None
) -> dict[str, float]:
    """`weights` says how many rows each stands for."""
    counts = roc_counts(truth, scores, weights)
    return {"roc_auc": counts.auc, "average_precision": counts.average_precision}


def all_measures(truth: Floats, scores: Floats, flags: Ints) -> dict[str, float]:
    return ranking_quality(truth, scores) | {
        "g_mean": g_mean(truth, flags),
        "precision_at_n": precision_at_n(truth, scores),
        "accuracy": float(np.mean(truth == flags)),
    }


def class_counts(labels: Floats, weights: Floats | None = None) -> dict[str, int]:
    kinds = {"anomaly": labels == 1, "normal": labels == 0, "unknown": np.isnan(labels)}
    sizes = 1.0 if weights is None else weights
    return {name: round(float(np.sum(rows * sizes))) for name, rows in kinds.items()}


def judge(
    model: Detector,
    frame: pl.DataFrame,
    labels: Floats,
    weights: Floats | None,
    holdout: Holdout,
    plan: Plan | None = None,
) -> tuple[dict[str, Any], Judged | None]:
    """The count of each class, and where both are there, how well held-out scores rank them.

    Also returns the scores that this was worked out from. Held-out fits may have a `plan` apart.
    """
    plan = plan or model.plan_
    facts: dict[str, Any] = {"labels": class_counts(labels, weights)}
    n_anomalies, learns = (labels == 1).sum(), model.needs_labels or model.learns_from_labels
    if not n_anomalies:
        return facts, None
    if not learns:
        note(f"{model.method_name} does not learn from labels; they only measure it.")
    positions = holdout.positions
    note_giveaways(frame, model.plan_, labels, positions)
    if not 1 < n_anomalies < len(labels):  # a lone one cannot be both held out and learnt
        return facts, None
    against = "normal" if (labels == 0).any() else "unknown"
    estimate: dict[str, Any] = {"against": against}
    scores, flags, remarks = model.decision_scores_, model.labels_ == 1, []
    past: Ints | None = None
    if learns and (holdout.by is not None or positions is not None):
        splits, how = _splits(labels, holdout)
        held_out = _held_out(model, plan, frame, labels, weights, splits)
        if holdout.by is not None and holdout.is_guess and np.isnan(held_out[0]).all():
            remarks.append(not_in_time(holdout.by.name))
        else:
            (scores, flags), estimate["split"] = held_out, how
            past = splits[0][0] if len(splits) == 1 else None
    rows = (~np.isnan(labels) | (against == "unknown")) & ~np.isnan(scores)
    if positions is not None and positions.radius_km:  # sites say nothing of an unplaced row
        rows &= ~np.isnan(positions.km[:, 0])
    truth, sizes = np.nan_to_num(labels[rows]), np.ones(len(labels)) if weights is None else weights
    if len(np.unique(truth)) < 2:
        where = "" if holdout.by is None else f" in {holdout.by.name!r}"
        note(
            f"The anomalies lie too close together{where} to hold some out, so quality is not "
            "estimated."
        )
        return facts, None
    judged = Judged(truth, scores[rows], sizes[rows], flags[rows])
    column = next((one.name for one in model.plan_.columns if one.kind == "label"), None)
    estimate |= measures_of(judged, None if column is None else frame[column].filter(rows))
    if learns:
        blind = _scores_without_labels(model, plan, frame, past, rows)
        estimate["without_labels"] = ranking_quality(truth, blind, sizes[rows])
        remarks += _doubts_about_labels(estimate)
    if remarks:
        estimate["remark"] = " ".join(remarks)
    return facts | {"quality": estimate}, judged


def measures_of(judged: Judged, words: pl.Series | None) -> dict[str, Any]:
    """Of all the anomalies; and if their labels are several `words`, of each kind."""
    truth, scores, weights, flags = judged
    is_anomaly = truth == 1
    measures = {
        "anomalies": int(truth.sum()),
        "caught": float(np.average(flags[is_anomaly], weights=weights[is_anomaly])),
        "false_alarms": float(np.average(flags[~is_anomaly], weights=weights[~is_anomaly])),
        "model": ranking_quality(truth, scores, weights),
    }
    if words is None:
        return measures
    text = cells.as_text(words.filter(is_anomaly)).str.strip_chars().fill_null("(no label)")
    rows = pl.DataFrame({"kind": text, "row": np.flatnonzero(is_anomaly)})
    kinds = rows.group_by(key=cells.category_keys(text)).agg(pl.col("kind").min(), "row")
    if len(kinds) < 2:
        return measures
    kinds = kinds.sort(-pl.col("row").list.len().cast(pl.Int64), "kind").head(_MOST_KINDS)
    # The other rows are sorted once, not again for each kind.
    levels, places = np.unique(scores[~is_anomaly], return_inverse=True)
    sizes = np.bincount(places, weights[~is_anomaly])

    def of_kind(name: str, own: list[int]) -> dict[str, Any]:
        both = (np.ones(len(own)), 0 * sizes), (scores[own], levels), (weights[own], sizes)
        caught = float(np.average(flags[own], weights=weights[own]))
        counts = {"kind": name, "anomalies": len(own), "caught": caught}
        return counts | ranking_quality(*map(np.concatenate, both))

    return measures | {"kinds": [of_kind(*kind) for kind in kinds.select("kind", "row").rows()]}


def _splits(labels: Floats, holdout: Holdout) -> tuple[list[Split], str]:
    if holdout.by is None or (seconds := holdout.seconds) is None:
        return holdout.blocks(labels)
    if not (splits := last_period(labels, seconds)):
        return [], ""
    start = str(holdout.by.gather(splits[0][1]).min())[:16].removesuffix(" 00:00")
    known = "labels known by" if holdout.delay else f"{holdout.by.name} before"
    how = f"forward in time, fitted on {known} {start} and tested after"
    return holdout.known_by_then(splits), how


def _held_out(
    model: Detector,
    plan: Plan,
    frame: pl.DataFrame,
    labels: Floats,
    weights: Floats | None,
    splits: list[Split],
) -> tuple[Floats, Bools]:
    """The test rows' scores and flags. Other rows get NaN, as all do if a fit cannot be made."""
    unscored, flags = np.full(len(labels), np.nan), np.zeros(len(labels), np.bool_)
    if not all(0 < (labels[train] == 1).sum() < len(train) for train, _ in splits):
        return unscored, flags
    scores = unscored.copy()
    for fold, (train, test) in enumerate(splits, 1):
        progress(f"Measuring quality on held-out rows: fit {fold} of {len(splits)}")
        sizes = None if weights is None else weights[train]
        try:
            fitted = _refitted(model, frame[train], labels[train], plan, sizes)
        except InputError:  # too little is left for this method
            return unscored, flags
        scores[test] = fitted.decision_function(frame[test])
        flags[test] = scores[test] > fitted.threshold_
        if len(splits) > 1:  # one scale for all the fits
            scores[test] = 1 - p_values(fitted.training_.ordered_normal, scores[test])
    return scores, flags


def _scores_without_labels(
    model: Detector, plan: Plan, frame: pl.DataFrame, past: Ints | None, rows: Bools
) -> Floats:
    """After a split in time, this fit sees only the `past` too, or it would have the advantage."""
    blind = Auto() if model.needs_labels else model
    if past is None:
        return _refitted(blind, frame, None, plan).decision_scores_[rows]
    return _refitted(blind, frame[past], None, plan).decision_function(frame.filter(rows))


def _doubts_about_labels(estimate: dict[str, Any]) -> list[str]:
    taught, blind = (estimate[key]["average_precision"] for key in ("model", "without_labels"))
    middle = (taught + blind) / 2
    error = np.sqrt(middle * (1 - middle) / estimate["anomalies"])  # Boyd, Eng and Page, 2013
    if taught - blind > _SURE * error:
        return []
    chance = ", beyond what chance explains" if taught > blind else ""
    return [f"On these rows the labels do no better than none{chance}."]


def _refitted(
    model: Detector,
    frame: pl.DataFrame,
    labels: Floats | None,
    plan: Plan,
    weights: Floats | None = None,
) -> Detector:
    with gathering_notes():
        return model.unfitted().fit_plan(frame, labels, plan, weights, tune_cut=True)
