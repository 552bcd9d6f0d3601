"""A pandas frame's index: as a source of columns, and as the index of a result."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.frames import is_pandas
from oddrow.columns.names import as_list
from oddrow.io.write.added import ADDED_COLUMNS, ROW, SITE_KM, VERDICT
from oddrow.jobs.options import Options
from oddrow.messages import InputError

_OURS = (ROW, VERDICT, *ADDED_COLUMNS, SITE_KM)


def columns_in(options: Options) -> list[Any]:
    label = options.label if isinstance(options.label, str) else None
    named = label, options.id, options.within, options.time, options.entity, options.split_by
    return [name for names in (*named, options.types, options.coords) for name in as_list(names)]


def with_levels(data: Any, names: Iterable[Any]) -> Any:
    """The levels of an index that are among `names`, as columns. The others only name rows."""
    if not is_pandas(data := _as_frame(data), "DataFrame"):
        return data
    if is_pandas(data.index, "DatetimeIndex") and data.index.name is None:
        data = data.rename_axis("index")  # as pandas would call its column
    wanted = {name for name in names if isinstance(name, str)}
    levels = [name for name in data.index.names if name in wanted and name not in data.columns]
    return data.reset_index(levels) if levels else data


def _as_frame(data: Any) -> Any:
    return data.to_frame(data.name or "value") if is_pandas(data, "Series") else data


class PandasInput(NamedTuple):
    frame: Any

    @classmethod
    def of(cls, data: Any) -> "PandasInput | None":
        """A copy, which the caller's later changes do not reach."""
        if not is_pandas(data := _as_frame(data), "DataFrame"):
            return None
        import pandas as pd

        copies_on_write = int(pd.__version__.partition(".")[0]) >= 3
        kept = data.copy(deep=not copies_on_write)
        return cls(kept.drop(columns=[name for name in kept.columns if name in _OURS]))


def to_pandas(frame: pl.DataFrame, given: PandasInput | None, has_cells: bool) -> Any:
    """`frame` has a line for each input row, or else a column that says which row each is of."""
    try:
        import pandas as pd
    except ImportError as error:
        raise InputError("to_pandas needs pandas; install it with: pip install pandas") from error
    rows = frame[ROW].to_numpy() - 1 if ROW in frame else None
    if given is None:
        return frame.to_pandas().set_axis(pd.RangeIndex(len(frame)) if rows is None else rows)
    cells = given.frame if rows is None else given.frame.iloc[rows]
    if not has_cells:
        lines = frame.to_pandas().set_axis(cells.index)
        if "other_row" in frame:
            others = frame["other_row"].fill_null(0).to_numpy() - 1
            labels = given.frame.index[others].to_numpy(object)
            lines["other_index"] = np.where(others >= 0, labels, np.array(None))
        return lines
    lines, ours = cells.copy(), frame.select(name for name in frame.columns if name in _OURS)
    for place, (name, column) in enumerate(ours.to_pandas().items()):
        lines.insert(lines.shape[1] if rows is None else place, name, column.array)
    return lines
