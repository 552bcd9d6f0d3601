"""From a table to its odd rows: with a new model, or with a saved one."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from oddrow.auto.estimator import Auto
from oddrow.detectors import checks
from oddrow.detectors.base import Detector
from oddrow.files import PathLike
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError, note
from oddrow.methods import load
from oddrow.tables.frames import as_frame
from oddrow.tables.infer import infer_plan
from oddrow.workflow import inputs, quality
from oddrow.workflow.result import DEFAULT_TOP, Result, check_outputs


def scan(
    data: Any,
    *,
    label: str | None = None,
    anomaly: Any = None,
    normal: Any = None,
    clean: bool = False,
    id: inputs.Names = None,
    ignore: inputs.Names = None,
    missing: Any = None,
    method: str | Detector = "auto",
    set: Mapping[str, Any] | None = None,
    cost: float | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    top: int | None = None,
    false_alarms: float | None = None,
    out: PathLike | None = None,
    save: PathLike | None = None,
) -> Result:
    """Fit a model to a path, a list of paths, a frame or an array, and score its rows.

    The keywords are the options of `oddrow scan`. `method` may also be a detector.
    """
    paths = inputs.paths_in(data)
    check_outputs(out, save, paths)
    (model,) = inputs.configured(
        [method], {**(set or {}), **({} if cost is None else {"cost": cost})}
    )
    _check_cut(top, false_alarms, cost)
    frame = as_frame(inputs.read_table(data, sheet, encoding))
    with inputs.naming(paths):
        labels = inputs.labels_in(frame, label, anomaly, normal)
        if clean:
            labels = np.nan_to_num(labels)
        if top is not None:
            model.set_params(contamination=min(1.0, top / max(frame.height, 1)))
        if false_alarms is not None:
            # Anomalies only take up part of a flagged share, so the rate holds among them too.
            name = "contamination" if labels.any() else "false_alarms"
            model.set_params(**{name: false_alarms})
        plan = infer_plan(
            frame, inputs.left_out(frame, id, ignore, label), inputs.missing_codes(missing)
        )
        model.fit_plan(frame, labels, plan)
        findings = {} if label is None else _judge(model, frame, labels)
    scores, n_top = model.decision_scores_, top or DEFAULT_TOP
    result = Result(model, frame, scores, model.threshold_, n_top, paths, bool(paths), findings)
    result.deliver(out, save)
    return result


def score(
    model: PathLike | Detector,
    data: Any,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    out: PathLike | None = None,
) -> Result:
    """Score new rows with a fitted model or a model file. Columns are matched by name."""
    paths = inputs.paths_in(data)
    sources = (*paths, *inputs.paths_in(model))
    check_outputs(out, None, sources)
    fitted = model if isinstance(model, Detector) else load(model)
    table = inputs.read_table(data, sheet, encoding)
    with inputs.naming(paths):
        scores = fitted.decision_function(table)
    result = Result(fitted, table, scores, fitted.threshold_, DEFAULT_TOP, sources, bool(paths), {})
    result.deliver(out)
    return result


def _check_cut(top: int | None, false_alarms: float | None, cost: float | None) -> None:
    if top is not None:
        checks.check_count("--top", top)
    if false_alarms is not None:
        checks.check_share("--false-alarms", false_alarms)
    if [top, false_alarms, cost].count(None) < 2:
        raise InputError("--top, --false-alarms and --cost each set the cut; give only one.")


def _judge(model: Detector, frame: pl.DataFrame, labels: Floats) -> dict[str, Any]:
    """The count of each class, and where both are there, how well the scores rank them."""
    counts = quality.class_counts(labels)
    if not counts["anomaly"]:
        return {"labels": counts}
    if not (model.needs_labels or model.learns_from_labels):
        note(f"{type(model).__name__} does not learn from labels; they only measure it.")
    quality.note_giveaways(frame, model.plan_, labels)
    if not 1 < counts["anomaly"] < len(labels):  # a lone one cannot be both held out and learnt
        return {"labels": counts}
    against = "normal" if counts["normal"] else "unknown"
    judged = ~np.isnan(labels) | (against == "unknown")
    truth = np.nan_to_num(labels[judged])
    estimate: dict[str, Any] = {"against": against}
    estimate["model"] = quality.ranking_quality(truth, model.decision_scores_[judged])
    if model.needs_labels or model.learns_from_labels:
        blind = Auto() if model.needs_labels else clone(model)
        with warnings.catch_warnings(action="ignore"):
            scores = blind.fit_plan(frame, None, model.plan_).decision_scores_
        estimate["without_labels"] = quality.ranking_quality(truth, scores[judged])
    return {"labels": counts, "quality": estimate}
