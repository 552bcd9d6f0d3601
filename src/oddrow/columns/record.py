"""One row, as a web handler or a notebook holds it. Polars would take longer than its score."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.date_column import DateColumn
from oddrow.columns.frames import Table, as_column, as_table, is_pandas
from oddrow.columns.one_date import Moment, read_moment
from oddrow.messages import InputError, counted


class Record:
    """A row's cells by name. They mean what they would in `frame`."""

    def __init__(self, cells: Mapping[Any, Any]) -> None:
        self.cells = {str(name): cell for name, cell in cells.items()}
        self._moments: dict[str, Moment] = {}

    def frame(self, names: Iterable[str] | None = None) -> pl.DataFrame:
        """Of all its columns, or of those of these that it has."""
        wanted = self.cells if names is None else filter(self.cells.__contains__, names)
        return pl.DataFrame([self.column(name) for name in wanted])

    def column(self, name: str) -> pl.Series:
        try:
            return as_column(name, [self.cells[name]])
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            # JSON can hold what no column can, such as half a character.
            return pl.Series(name, [str(self.cells[name]).encode(errors="replace").decode()])

    def moment(self, column: DateColumn) -> Moment:
        """Read once, though several fields and rules ask for it."""
        if (moment := self._moments.get(column.name)) is None:
            if (moment := read_moment(column, self.cells[column.name])) is None:
                clock, instant = column.parse(self.column(column.name))
                moment = float(clock[0]), float(instant[0])
            self._moments[column.name] = moment
        return moment


def as_row(row: Any) -> Record | Table:
    """From a dict, a pandas Series, or a table of one row."""
    if type(row) is dict or isinstance(row, Mapping):
        return Record(row)
    if is_pandas(row, "Series"):
        return Record(row.to_dict())
    if isinstance(row, np.ndarray) and row.ndim == 1:
        row = row[None]
    if len(table := as_table(row)) != 1:
        raise InputError(
            f"judge takes one row, not {counted(len(table), 'row')}; use decision_function."
        )
    return table.copy() if isinstance(table, np.ndarray) else table.clone()  # for later reasons
