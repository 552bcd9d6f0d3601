"""What the user gave, checked and turned into a table, labels and detectors."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddrow.detectors.base import Detector
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError, listed, note, suggestion
from oddrow.methods import method_named
from oddrow.tables.added import ADDED_COLUMNS, ROW
from oddrow.tables.cells import BLANK_WORDS
from oddrow.tables.frames import Table, as_table
from oddrow.tables.labels import read_labels
from oddrow.tables.plan import find_column
from oddrow.tables.read import read_files

Names = str | Iterable[str] | None


def paths_in(data: Any) -> tuple[Path, ...]:
    items = data if isinstance(data, list | tuple) else [data]
    return tuple(map(Path, items)) if all(isinstance(i, str | os.PathLike) for i in items) else ()


def read_table(data: Any, sheet: str | None, encoding: str | None) -> Table:
    paths = paths_in(data)
    table = read_files(paths, sheet, encoding) if paths else as_table(data)
    if isinstance(table, np.ndarray):
        return table.copy()  # reasons are worked out later
    if earlier := [name for name in (ROW, *ADDED_COLUMNS) if name in table.columns]:
        note(f"The results of an earlier run ({listed(earlier)}) are replaced.")
    return table.drop(earlier)


@contextmanager
def naming(paths: tuple[Path, ...]) -> Iterator[None]:
    """Start a refusal with the name of the file."""
    try:
        yield
    except InputError as error:
        if not paths:
            raise
        first, space, rest = str(error).partition(" ")
        if first in ("The", "There", "All", "No"):
            first = first.lower()
        others = " and the other files" if len(paths) > 1 else ""
        raise InputError(f"{paths[0]}{others}: {first}{space}{rest}") from error


def configured(methods: Iterable[str | Detector], parameters: Mapping[str, Any]) -> list[Detector]:
    """New detectors, each with those of the parameters that it has."""
    models = [method_named(m)() if isinstance(m, str) else m.unfitted() for m in methods]
    known = [name for model in models for name in model.get_params()]
    for name in parameters:
        if name not in known:
            owner = type(models[0]).__name__ + " has no" if len(models) == 1 else "No method has a"
            raise InputError(f"{owner} parameter {name!r}; {suggestion(name, known)}")
    for model in models:
        model.set_params(**{k: v for k, v in parameters.items() if k in model.get_params()})
    return models


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def columns_named(names: Names, frame: pl.DataFrame) -> list[str]:
    found = []
    for name in map(str, as_list(names)):
        match = find_column(name, frame.columns)
        if match is None:
            raise InputError(f"There is no column {name!r}; {suggestion(name, frame.columns)}")
        found.append(match)
    return found


def left_out(frame: pl.DataFrame, ids: Names, ignore: Names, label: str | None) -> dict[str, str]:
    """The columns that the user keeps out of the model, and what each is instead."""
    asked = {"ignored": ignore, "id": ids, "label": label}
    return {name: kind for kind, names in asked.items() for name in columns_named(names, frame)}


def missing_codes(values: Any) -> list[float] | None:
    """None leaves them to be recognised."""
    if values is None:
        return None
    try:
        return [float(value) for value in as_list(values) if str(value).lower() not in BLANK_WORDS]
    except ValueError as error:
        raise InputError(f"--missing takes numbers, or none; {error}.") from error


def labels_in(frame: pl.DataFrame, label: str | None, anomaly: Any, normal: Any) -> Floats:
    if label is None:
        if as_list(anomaly) or as_list(normal):
            raise InputError("--anomaly and --normal name values of a column: add --label COLUMN.")
        return np.full(frame.height, np.nan)
    (name,) = columns_named(label, frame)
    return read_labels(frame.get_column(name), as_list(anomaly), as_list(normal))
