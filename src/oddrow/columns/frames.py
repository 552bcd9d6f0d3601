"""What Python users pass, as either a Polars frame or a matrix."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.arrow import from_arrow
from oddrow.columns.names import unique_names
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError

Table = pl.DataFrame | Floats

_MOST_SPARSE_CELLS, _MOST_SPARSE_COLUMNS = 50_000_000, 10_000


def as_table(data: Any, raw: bool = True) -> Table:
    """Frames keep their names and types. Anything else is a matrix, unless it may be `raw`."""
    if type(data) is np.ndarray and data.dtype == np.float64 and data.ndim == 2 and data.shape[1]:
        return data
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.collect() if isinstance(data, pl.LazyFrame) else data
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        data = _dense(data)  # first, as one format is also a dict
    if is_pandas(data, "DataFrame") or isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns({name: data[name] for name in data.dtype.names})
    if hasattr(data, "__arrow_c_stream__") and not _is_column(data):
        return from_arrow(data if hasattr(data, "column_names") else _read_stream(data))
    data = list(data) if isinstance(data, Iterator) else data
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return _from_rows(data)
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError("A detector takes a frame or an array; for a file, use oddrow.scan.")
    from sklearn.utils import check_array

    array = check_array(data, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    try:
        return np.asarray(array, np.float64)
    except (TypeError, ValueError):
        if not raw:
            raise
        names = positional_names(array.shape[1])
        return pl.DataFrame([_from_objects(n, array[:, j].tolist()) for j, n in enumerate(names)])


def as_frame(table: Table) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    return pl.DataFrame(table, positional_names(table.shape[1]), orient="row")


def positional_names(width: int) -> list[str]:
    return unique_names([""] * width)


def is_pandas(data: Any, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas) and isinstance(data, tuple(getattr(pandas, kind) for kind in kinds))


def as_column(name: str, values: Any) -> pl.Series:
    """From a list, an array, or a column of any library."""
    if is_pandas(values, "Series", "Index"):
        return _from_pandas(name, sys.modules["pandas"].Series(values))
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "to_pylist"):
        import pyarrow as pa

        return from_arrow(pa.table({name: values})).to_series()
    if not isinstance(values, np.ndarray):
        return _from_objects(name, values)
    if values.ndim != 1 or values.dtype.kind == "O" or np.ma.is_masked(values):
        return _from_objects(name, values.tolist())
    kind = f"{values.dtype.kind}8[us]" if values.dtype.kind in "mM" else values.dtype
    return pl.Series(name, np.array(values, kind), nan_to_null=True)


def _is_column(data: Any) -> bool:
    is_arrow_array = hasattr(data, "to_pylist") and not hasattr(data, "schema")
    return is_arrow_array or isinstance(data, pl.Series) or is_pandas(data, "Series")


def _from_columns(data: Any) -> pl.DataFrame:
    """A dict of single values is one row."""
    names, columns = unique_names(map(str, data)), [values for _, values in data.items()]
    sizes = {name: size_of(values) for name, values in zip(names, columns, strict=True)}
    if columns and all(isinstance(values, Mapping) for values in columns):
        raise InputError(
            "A dict of dicts may hold rows or columns; pass a list of rows, or a frame."
        )
    if set(sizes.values()) == {None}:
        return _from_rows([data])
    if other := next((name for name in names if sizes[name] != sizes[names[0]]), None):
        raise InputError(
            f"The columns {names[0]!r} and {other!r} differ in length; give each a value for "
            "every row, or pass rows as a list of dicts."
        )
    return pl.DataFrame(list(map(as_column, names, columns)))


def size_of(values: Any) -> int | None:
    """None for a single value."""
    is_single = isinstance(values, str | bytes | Mapping) or not getattr(values, "ndim", 1)
    return None if is_single or not hasattr(values, "__len__") else len(values)


def _from_rows(rows: Sequence[Any]) -> pl.DataFrame:
    """A key that a row lacks is a gap."""
    keys: dict[Any, Any] = {}
    for place, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InputError(
                f"Row {place} is a {type(row).__name__}; every row must be a dict, like the first."
            )
        keys.update(row)
    names = zip(unique_names(map(str, keys)), keys, strict=True)
    return pl.DataFrame(
        [_from_objects(name, [row.get(key) for row in rows]) for name, key in names]
    )


def _read_stream(data: Any) -> Any:
    import pyarrow as pa

    return pa.RecordBatchReader.from_stream(data).read_all()


def _dense(matrix: Any) -> Any:
    if prod(matrix.shape) > _MOST_SPARSE_CELLS or matrix.shape[-1] > _MOST_SPARSE_COLUMNS:
        raise InputError(
            f"A sparse matrix is made dense, so it may have {_MOST_SPARSE_CELLS:,} cells and "
            f"{_MOST_SPARSE_COLUMNS:,} columns at most, and this one has the shape {matrix.shape}; "
            "reduce its columns first, as scikit-learn's TruncatedSVD does."
        )
    return matrix.toarray()


def _from_pandas(name: str, column: Any) -> pl.Series:
    # Not polars.from_pandas, which needs PyArrow and refuses a column of mixed types.
    if getattr(column.dtype, "tz", None):
        return _zoned(name, column)
    if column.dtype.name == "category":
        levels = pl.Series(name, [*map(str, column.cat.categories), None], pl.String)
        return levels.gather(column.cat.codes.to_numpy(np.int64)).cast(pl.Categorical)
    if column.dtype.name.startswith(("period", "interval")):
        column = column.astype(object).map(str, na_action="ignore")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return as_column(name, column.to_numpy())
    return _from_objects(name, column.to_numpy(object, copy=True, na_value=None).tolist())


def _zoned(name: str, column: Any) -> pl.Series:
    """In its own zone; or, if Polars knows no such zone, as text with the offsets."""
    instants = _from_pandas(name, column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    try:
        return instants.dt.convert_time_zone(str(column.dtype.tz))
    except pl.exceptions.PolarsError:
        return _from_pandas(name, column.astype(object).map(str, na_action="ignore"))


def _from_objects(name: str, values: Any) -> pl.Series:
    """Cells of several types become text, unless all are numbers."""
    cells = list(values)
    if not (kinds := set(map(type, cells)) - {type(None)}) <= {str, int, bool}:
        cells = list(map(_plain, cells))
        kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells, strict=False)


def _plain(cell: Any) -> Any:
    """Python's own type for a scalar of NumPy or pandas, and None for any library's gap."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]")
    cell = cell.item() if isinstance(cell, np.generic) else cell
    kind = type(cell).__name__
    if (kind == "float" and cell != cell) or kind in ("NAType", "NaTType"):
        return None
    return cell.to_pydatetime(warn=False) if kind == "Timestamp" else cell
