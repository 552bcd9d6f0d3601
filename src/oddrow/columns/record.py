"""One row, as a web handler or a notebook holds it. Polars would take longer than its score."""

from collections.abc import Iterable, Mapping
from datetime import MAXYEAR, MINYEAR, date
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.date_column import DateColumn
from oddrow.columns.frames import Table, as_column, as_table, is_pandas
from oddrow.columns.one_date import Moment, read_moment
from oddrow.messages import InputError, counted

_PYTHON_TYPES = {pl.String, pl.Float64, pl.Boolean, pl.Null, pl.Categorical, pl.Enum}


class Record:
    """A row's cells by name. They mean what they would in `frame`."""

    def __init__(self, cells: Mapping[Any, Any]) -> None:
        self.cells = {str(name): cell for name, cell in cells.items()}
        self._moments: dict[str, Moment] = {}

    def frame(self, names: Iterable[str] | None = None) -> pl.DataFrame:
        """Of all its columns, or of those of these that it has."""
        wanted = self.cells if names is None else filter(self.cells.__contains__, names)
        cells = {name: self.cells[name] for name in wanted}
        if cells and all(map(_is_plain, cells.values())):
            return pl.from_dicts([cells])  # in one call
        return pl.DataFrame([self.column(name) for name in cells])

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


def as_record(row: Record | Table) -> Record | None:
    """None for a table with cells that would not mean the same in Python's types."""
    if isinstance(row, Record | np.ndarray):
        return row if isinstance(row, Record) else None
    for place, dtype in enumerate(row.dtypes):
        if (kind := type(dtype)) in (pl.Date, pl.Datetime):
            if not _is_in_calendar(row.to_series(place)):
                return None
        elif kind not in _PYTHON_TYPES and not dtype.is_integer():
            return None
    return Record(row.row(0, named=True))


def _is_in_calendar(column: pl.Series) -> bool:
    """Python's, which a database's date of infinity is not."""
    day = column.to_numpy().astype("M8[D]").item()
    return column.has_nulls() or (isinstance(day, date) and MINYEAR < day.year < MAXYEAR)


def _is_plain(cell: Any) -> bool:
    if type(cell) is str:
        return cell.isprintable()
    return cell is None or (type(cell) in (int, float, bool) and abs(cell) < 2**63)


def as_row(row: Any) -> Record | Table:
    """From a dict, a pandas Series, or a table of one row."""
    if type(row) is dict or isinstance(row, Mapping):
        return Record(row)
    if is_pandas(row, "Series"):
        return Record(row.to_dict())
    if not hasattr(row, "shape"):
        raise InputError(f"judge takes a dict or a frame of one row, not {type(row).__name__}.")
    if isinstance(row, np.ndarray) and row.ndim == 1:
        row = row[None]
    if len(table := as_table(row)) != 1:
        raise InputError(
            f"judge takes one row, not {counted(len(table), 'row')}; use decision_function."
        )
    return table.copy() if isinstance(table, np.ndarray) else table.clone()  # for later reasons
