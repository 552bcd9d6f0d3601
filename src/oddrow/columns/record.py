"""One row, as a web handler or a notebook holds it."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.frames import Table, as_table
from oddrow.messages import InputError, counted


def as_row(row: Any) -> Table:
    """A dict, a pandas Series, or a table of one row."""
    if (pandas := sys.modules.get("pandas")) and isinstance(row, pandas.Series):
        row = row.to_dict()
    if isinstance(row, Mapping):
        return pl.DataFrame([_column(str(name), cell) for name, cell in row.items()])
    if isinstance(row, np.ndarray) and row.ndim == 1:
        row = row[None]
    if len(table := as_table(row)) != 1:
        raise InputError(
            f"judge takes one row, not {counted(len(table), 'row')}; use decision_function."
        )
    return table


def _column(name: str, cell: Any) -> pl.Series:
    if (pandas := sys.modules.get("pandas")) and (cell is pandas.NA or cell is pandas.NaT):
        cell = None
    try:
        return pl.Series(name, [cell])
    except (TypeError, ValueError, OverflowError):  # such as a list of mixed types
        return pl.Series(name, [str(cell)])
