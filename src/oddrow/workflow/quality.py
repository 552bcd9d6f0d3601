"""How well scores and flags agree with labels."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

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
