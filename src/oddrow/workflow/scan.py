"""From a table to its odd rows: with a new model, or with a saved one."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from oddrow.detectors import checks
from oddrow.detectors.base import Detector
from oddrow.files import PathLike
from oddrow.messages import InputError, listed, note, suggestion
from oddrow.methods import load, method_named
from oddrow.tables.frames import Table, as_frame, as_table
from oddrow.tables.infer import infer_plan
from oddrow.tables.plan import find_column
from oddrow.tables.read import read_files
from oddrow.workflow.result import ADDED_COLUMNS, DEFAULT_TOP, ROW, Result, check_outputs


def scan(
    data: Any,
    *,
    clean: bool = False,
    id: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    method: str | Detector = "auto",
    set: Mapping[str, Any] | None = None,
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
    paths = _paths(data)
    check_outputs(out, save, paths)
    model = _configured(method, set or {})
    if top is not None:
        checks.check_count("--top", top)
        if false_alarms is not None:
            raise InputError("--top and --false-alarms each set the cut; give only one.")
    if false_alarms is not None:
        checks.check_share("--false-alarms", false_alarms)
        # Unknown anomalies only take up part of the share, so the rate still holds without --clean.
        model.set_params(**{"false_alarms" if clean else "contamination": false_alarms})
    frame = as_frame(_read(data, paths, sheet, encoding))
    with _naming(paths):
        plan = infer_plan(frame, _columns(id, frame), _columns(ignore, frame))
        if top is not None:
            model.set_params(contamination=min(1.0, top / max(frame.height, 1)))
        model.fit_plan(frame, np.zeros(frame.height) if clean else None, plan)
    result = Result(
        model,
        frame,
        model.decision_scores_,
        model.threshold_,
        top or DEFAULT_TOP,
        paths,
        bool(paths),
    )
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
    paths = _paths(data)
    inputs = (*paths, *_paths(model))
    check_outputs(out, None, inputs)
    fitted = model if isinstance(model, Detector) else load(model)
    table = _read(data, paths, sheet, encoding)
    with _naming(paths):
        scores = fitted.decision_function(table)
    result = Result(fitted, table, scores, fitted.threshold_, DEFAULT_TOP, inputs, bool(paths))
    result.deliver(out)
    return result


def _paths(data: Any) -> tuple[Path, ...]:
    items = data if isinstance(data, list | tuple) else [data]
    return tuple(map(Path, items)) if all(isinstance(i, str | os.PathLike) for i in items) else ()


def _read(data: Any, paths: tuple[Path, ...], sheet: str | None, encoding: str | None) -> Table:
    table = read_files(paths, sheet, encoding) if paths else as_table(data)
    if isinstance(table, np.ndarray):
        return table.copy()  # reasons are worked out later
    if earlier := [name for name in (ROW, *ADDED_COLUMNS) if name in table.columns]:
        note(f"The results of an earlier run ({listed(earlier)}) are replaced.")
    return table.drop(earlier)


@contextmanager
def _naming(paths: tuple[Path, ...]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not paths:
            raise
        others = " and the other files" if len(paths) > 1 else ""
        text = str(error)
        raise InputError(f"{paths[0]}{others}: {text[:1].lower()}{text[1:]}") from error


def _configured(method: str | Detector, parameters: Mapping[str, Any]) -> Detector:
    model: Detector = method_named(method)() if isinstance(method, str) else clone(method)
    for name in parameters:
        if name not in model.get_params():
            hint = suggestion(name, model.get_params())
            raise InputError(f"{type(model).__name__} has no parameter {name!r}; {hint}")
    model.set_params(**parameters)
    return model


def _columns(names: str | Iterable[str] | None, frame: pl.DataFrame) -> list[str]:
    found = []
    for name in [names] if isinstance(names, str) else names or ():
        match = find_column(str(name), frame.columns)
        if match is None:
            raise InputError(f"There is no column {name!r}; {suggestion(str(name), frame.columns)}")
        found.append(match)
    return found
