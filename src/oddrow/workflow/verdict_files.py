"""Files that hold verdicts: a report's download, a ranked workbook, or the user's own list."""

import gzip
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.files import PathLike, explaining_failure
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import InputError, OddrowWarning
from oddrow.tables import cells
from oddrow.tables.added import ADDED_COLUMNS, ROW, SCORE, VERDICT
from oddrow.tables.layout import unique_names
from oddrow.tables.plan import find_column
from oddrow.tables.read import read_files
from oddrow.tables.spellings import unescaped

_PLAIN_NAME = "verdict"
_EARLIER_SHEET = "Reviewed"
_WORKBOOK, _GZIP = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"\x1f\x8b"
_HEAD_BYTES, _HEAD_ROWS = 1 << 18, 21
_MEANINGS = {
    **dict.fromkeys(["anomaly", "anomalous", "outlier", "odd", "fraud", "bad"], 1.0),
    **dict.fromkeys(["yes", "y", "1", "true", "t"], 1.0),
    **dict.fromkeys(["normal", "ok", "okay", "fine", "good", "no", "n", "0", "false", "f"], 0.0),
    **dict.fromkeys(["unsure", "not sure", "maybe", "unclear", "skip", "tbd", "unkn"], np.nan),
    **dict.fromkeys(cells.BLANK_WORDS, np.nan),
}


class Sheet(NamedTuple):
    """The rows of one file or sheet that have a verdict."""

    source: str
    places: Ints  # below the header, from 1
    labels: Floats
    were_at: Floats  # oddrow_row, or NaN
    cells: pl.DataFrame  # the user's columns, as text


def sheets_in(path: Path) -> list[Sheet]:
    """Earlier verdicts first."""
    tables = _tables_in(path)
    if not tables:
        raise _no_column(str(path))
    return [as_sheet(table, source) for source, table in tables.items()]


def as_sheet(table: pl.DataFrame, source: str) -> Sheet:
    name = _verdict_column(table.columns)
    if name is None:
        raise _no_column(source)
    words = _words(table.get_column(name))
    if len(strange := (~words.is_in(list(_MEANINGS))).arg_true()):
        raise InputError(
            f"{source}, row {strange[0] + 1:,} below the header: {table[strange[0], name]!r} is "
            "not a verdict; write anomaly or normal, or leave the cell empty."
        )
    labels = words.replace_strict(_MEANINGS, return_dtype=pl.Float64).to_numpy()
    judged = np.flatnonzero(~np.isnan(labels))
    names = unique_names(unescaped(pl.Series(table.columns)))
    text = pl.DataFrame(
        {
            new: unescaped(cells.as_text(column.gather(judged)))
            for new, column in zip(names, table, strict=True)
        }
    )
    were_at = np.full(len(judged), np.nan)
    if ROW in names:
        were_at = cells.read_numbers(text.get_column(ROW), False).to_numpy()
    # The verdict column keeps the frame's height even if the user has deleted all the others.
    kept = text.drop(name, ROW, *ADDED_COLUMNS, strict=False)
    return Sheet(
        source,
        judged + 1,
        labels[judged],
        were_at,
        kept.insert_column(0, text[name].alias(VERDICT)),
    )


def holds_verdicts(path: PathLike) -> bool:
    """Whether a workbook or a CSV has any verdict filled in, so that it must not be replaced."""
    try:
        head = _head(Path(path))
    except InputError:
        return False
    top = b"\n".join(head.replace(b"\0", b"").lower().split(b"\n")[:_HEAD_ROWS])
    if not head.startswith(_WORKBOOK) and _PLAIN_NAME.encode() not in top:
        return False
    try:
        with warnings.catch_warnings(action="ignore", category=OddrowWarning):
            return any(map(_is_filled_in, _tables_in(Path(path)).values()))
    except InputError:  # a slip in editing the file does not make its verdicts worthless
        header, _, body = top.partition(b"\n")
        return VERDICT.encode() in header and bool(body.strip())


def _is_filled_in(table: pl.DataFrame) -> bool:
    name = str(_verdict_column(table.columns))
    column = table.get_column(name)
    filled = cells.folded(cells.as_text(column)) != cells.GAP
    if find_column(VERDICT, [name]):
        return filled.any()
    # An output repeats the input's columns before its own, and one of them may have this name.
    from_input = SCORE in table.columns[table.get_column_index(name) :] and filled.all()
    meanings = _words(column).replace_strict(_MEANINGS, default=np.nan, return_dtype=pl.Float64)
    return not from_input and meanings.is_not_nan().any()


def _words(column: pl.Series) -> pl.Series:
    keys = cells.category_keys(unescaped(cells.as_text(column)))
    return keys.str.strip_chars_end(".!").str.replace(r"^.*\?$", "?")


def _verdict_column(names: list[str]) -> str | None:
    return find_column(VERDICT, names) or find_column(_PLAIN_NAME, names)


def _no_column(source: str) -> InputError:
    return InputError(
        f"{source} has no column {VERDICT!r} or {_PLAIN_NAME!r}; give the file that a report "
        "downloads, or a ranked workbook with its verdicts filled in."
    )


def _head(path: Path) -> bytes:
    with explaining_failure("read", path), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if not head.startswith(_GZIP):
            return head
        file.seek(0)
        try:
            return gzip.GzipFile(fileobj=file).read(_HEAD_BYTES)
        except (EOFError, zlib.error):
            return b""


def _tables_in(path: Path) -> dict[str, pl.DataFrame]:
    """Those that have a verdict column, by where they are."""
    if _head(path).startswith(_WORKBOOK):
        tables = {f"{path}, sheet {s!r}": read_files([path], s) for s in _sheets_to_read(path)}
    else:
        tables = {str(path): read_files([path])}
    named = {source: _with_header(table) for source, table in tables.items()}
    return {source: table for source, table in named.items() if _verdict_column(table.columns)}


def _with_header(table: pl.DataFrame) -> pl.DataFrame:
    """A header that is mostly numbers passes for data, but the verdict column gives it away."""
    if not _verdict_column(table.columns):
        for place, row in enumerate(table.head(_HEAD_ROWS).rows()):
            names = unique_names("" if cell is None else str(cell).strip() for cell in row)
            if _verdict_column(names):
                return table.slice(place + 1).rename(dict(zip(table.columns, names, strict=True)))
    return table


def _sheets_to_read(path: Path) -> list[str]:
    """Beside oddrow's own verdict column, one with the plain name is part of the user's data."""
    import fastexcel

    try:
        book, tops = fastexcel.read_excel(path), {}
        for name in sorted(book.sheet_names, key=lambda name: name != _EARLIER_SHEET):
            top = book.load_sheet(name, header_row=None, n_rows=_HEAD_ROWS, dtypes="string")
            if top.height > 1:
                tops[name] = {word for column in top.to_polars() for word in cells.folded(column)}
    except fastexcel.FastExcelError:
        read_files([path])  # for its refusal
        return []
    wanted = VERDICT if any(VERDICT in words for words in tops.values()) else _PLAIN_NAME
    return [name for name, words in tops.items() if wanted in words]
