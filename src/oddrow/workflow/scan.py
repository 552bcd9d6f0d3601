"""From a table to its odd rows: with a new model, or with a saved one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddrow.detectors import checks
from oddrow.detectors.base import Detector
from oddrow.files import PathLike
from oddrow.messages import InputError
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
        findings = {} if label is None else quality.judge(model, frame, labels)[0]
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
