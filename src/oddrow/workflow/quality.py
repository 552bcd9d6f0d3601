"""How well scores and flags agree with labels."""

import warnings
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

from oddrow.auto.estimator import Auto
from oddrow.detectors.base import Detector
from oddrow.detectors.metrics import g_mean, precision_at_n
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import note
from oddrow.tables.frames import Table
from oddrow.tables.plan import Plan

_GIVEAWAY_AUC = 0.995
_FEWEST_TO_SUSPECT = 10  # of each class


def ranking_quality(truth: Floats, scores: Floats) -> dict[str, float]:
    return {
        "roc_auc": float(roc_auc_score(truth, scores)),
        "average_precision": float(average_precision_score(truth, scores)),
    }


def all_measures(truth: Floats, scores: Floats, flags: Ints) -> dict[str, float]:
    return ranking_quality(truth, scores) | {
        "g_mean": g_mean(truth, flags),
        "precision_at_n": precision_at_n(truth, scores),
        "accuracy": float(np.mean(truth == flags)),
    }


def class_counts(labels: Floats) -> dict[str, int]:
    kinds = {"anomaly": labels == 1, "normal": labels == 0, "unknown": np.isnan(labels)}
    return {name: int(rows.sum()) for name, rows in kinds.items()}


def note_giveaways(table: Table, plan: Plan, labels: Floats) -> list[str]:
    """Warn of each column that alone all but settles the label, and return their names."""
    known = np.flatnonzero(~np.isnan(labels))
    truth = labels[known]
    if min(truth.sum(), len(truth) - truth.sum()) < _FEWEST_TO_SUSPECT:
        return []
    cells = plan.read(table[known])
    clues = [np.nan_to_num(column, nan=-np.finfo(float).max) for column in cells.numbers.T]
    for codes in cells.codes.T:  # the share of anomalies among the other rows with the same value
        others = np.bincount(codes)[codes] - 1
        clues.append((np.bincount(codes, truth)[codes] - truth + truth.mean()) / (others + 1))
    found = []
    for place, (field, clue) in enumerate(zip(plan.fields, clues, strict=True)):
        auc = _auc(truth, clue)
        # Leaving a row out pushes its clue against its label, so a category counts one way only.
        auc = max(auc, 1 - auc) if place < len(plan.numbers) else auc
        if auc >= _GIVEAWAY_AUC:
            found.append(field.name)
            note(
                f"The column {field.name!r} alone gives the label away (ROC AUC {auc:.3f}). If it "
                "is not known before the label is, the results are too good: --ignore it."
            )
    return found


def _auc(truth: Floats, clue: Floats) -> float:
    normal, odd = np.sort(clue[truth == 0]), np.sort(clue[truth == 1])
    below = normal.searchsorted(odd, "left").sum() + normal.searchsorted(odd, "right").sum()
    return float(below / (2 * len(normal) * len(odd)))


def judge(model: Detector, frame: pl.DataFrame, labels: Floats) -> dict[str, Any]:
    """The count of each class, and where both are there, how well the scores rank them."""
    counts = class_counts(labels)
    if not counts["anomaly"]:
        return {"labels": counts}
    if not (model.needs_labels or model.learns_from_labels):
        note(f"{type(model).__name__} does not learn from labels; they only measure it.")
    note_giveaways(frame, model.plan_, labels)
    if not 1 < counts["anomaly"] < len(labels):  # a lone one cannot be both held out and learnt
        return {"labels": counts}
    against = "normal" if counts["normal"] else "unknown"
    judged = ~np.isnan(labels) | (against == "unknown")
    truth = np.nan_to_num(labels[judged])
    estimate: dict[str, Any] = {"against": against}
    estimate["model"] = ranking_quality(truth, model.decision_scores_[judged])
    if model.needs_labels or model.learns_from_labels:
        blind = Auto() if model.needs_labels else clone(model)
        with warnings.catch_warnings(action="ignore"):
            scores = blind.fit_plan(frame, None, model.plan_).decision_scores_
        estimate["without_labels"] = ranking_quality(truth, scores[judged])
    return {"labels": counts, "quality": estimate}
