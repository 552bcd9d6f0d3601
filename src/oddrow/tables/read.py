"""Files to frames."""

import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from oddrow.files import explaining_failure
from oddrow.messages import InputError, listed, note, progress, suggestion
from oddrow.tables.layout import HEAD_ROWS, find_layout, name_and_tidy

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
_COVER_ROWS = 20  # a shorter sheet gives way to a longer one after it
_TEXT_OR_NON_NUMBER = re.compile(r'("(?:\\.|[^"\\])*")|NaN|(-?)(Infinity)')
_FORMATS = "CSV, TSV, xlsx, Parquet or JSON Lines"


def read_files(
    paths: Sequence[Path], sheet: str | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """The rows of all files, in order. Their columns are matched by name."""
    tables = [_read_file(path, sheet, encoding) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if differing := sorted(set(table.columns) ^ set(tables[0].columns)):
            raise InputError(
                f"{paths[0]} and {path} do not have the same columns: "
                f"only one has {listed(differing)}."
            )
    return pl.concat(tables, how="diagonal_relaxed")


def _read_file(path: Path, sheet: str | None, encoding: str | None) -> pl.DataFrame:
    progress(f"Reading {path}")
    with explaining_failure("read", path):
        data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (EOFError, OSError, zlib.error) as error:
            raise _damaged(path, "gzip") from error
    if data.startswith(b"PAR1"):
        try:
            table = pl.read_parquet(data)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise _damaged(path, "Parquet") from error
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        table = _read_workbook(data, sheet, path)
    else:
        table = _read_text(_decoded(data, encoding, path), path)
    if table.is_empty():
        raise InputError(f"{path} has no rows of data.")
    return table


def _damaged(path: Path, kind: str) -> InputError:
    return InputError(f"{path} is cut off or is not a valid {kind} file; export or copy it again.")


def _decoded(data: bytes, encoding: str | None, path: Path) -> str:
    import chardet

    name = (
        encoding
        or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)["encoding"]
    )
    not_text = InputError(f"{path} is not a table that oddrow can read; save it as {_FORMATS}.")
    if name is None:
        raise not_text
    try:
        text = io.TextIOWrapper(io.BytesIO(data), name).read()
    except LookupError as error:
        raise InputError(f"There is no encoding {name!r}; try utf-8 or cp1252.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {name} text; name its encoding with --encoding."
        ) from error
    if "\0" in text:
        raise not_text
    return text.removeprefix("\ufeff")


def _read_text(text: str, path: Path) -> pl.DataFrame:
    from oddrow.tables.delimited import read_delimited

    start = text.lstrip()[:2]
    if not start:
        raise InputError(f"{path} is empty.")
    if start in ('{"', "{ ", "{\n") or {".jsonl", ".ndjson", ".json"} & set(path.suffixes):
        return _read_json_lines(text, path)
    return read_delimited(text, str(path))


def _read_json_lines(text: str, path: Path) -> pl.DataFrame:
    if "NaN" in text or "Infinity" in text:  # Python writes these, though JSON has neither
        text = _TEXT_OR_NON_NUMBER.sub(lambda m: m[1] or (f'"{m[2]}inf"' if m[3] else "null"), text)
    try:
        table = pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path}{_first_bad_line(text)} is not JSON Lines; each line must be one whole object."
        ) from error
    while nested := [name for name, kind in table.schema.items() if kind == pl.Struct]:
        table = table.unnest(nested, separator=".")
    return table


def _first_bad_line(text: str) -> str:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            json.loads(line.strip() or "{}").keys()
        except (ValueError, AttributeError):
            return f", line {number},"
    return ""


def _read_workbook(data: bytes, sheet: str | None, path: Path) -> pl.DataFrame:
    import fastexcel

    logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # it warns of empty columns
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"{path} has no sheet {sheet!r}; {suggestion(sheet, names)}")
        heads = {}
        for name in names if sheet is None else [sheet]:
            top = book.load_sheet(
                name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
            )
            heads[name] = top.to_polars()
            if heads[name].height > _COVER_ROWS:
                break
        name, head = max(heads.items(), key=lambda item: item[1].height)
        if head.is_empty():
            return head
        if sheet is None and len(names) > 1:
            note(f"{path}: read the sheet {name!r}, of {listed(names)}; --sheet picks another.")
        first_row, header = find_layout(head, str(path))
        if first_row == head.height:
            return pl.DataFrame()
        body = book.load_sheet(name, header_row=None, skip_rows=first_row, schema_sample_rows=None)
        return name_and_tidy(body.to_polars(), header, str(path)).map_columns(
            pl.selectors.all(), _as_shown
        )
    except fastexcel.FastExcelError as error:
        raise _damaged(path, "xlsx") from error


def _as_shown(column: pl.Series) -> pl.Series:
    """A workbook holds whole numbers as floats, and both dates and times as date-times."""
    values = column.drop_nulls()
    if column.dtype == pl.Float64 and ((values % 1 == 0) & (values.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime and (values.dt.year() < 1900).all():
        return column.dt.time()
    if column.dtype == pl.Datetime and (values == values.dt.truncate("1d")).all():
        return column.dt.date()
    return column
