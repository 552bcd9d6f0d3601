"""Frames to files. A user's text stays text in whatever opens them."""

import gzip
from pathlib import Path

import polars as pl

from oddrow.kernels.threads import map_blocks
from oddrow.messages import InputError
from oddrow.tables import cells
from oddrow.tables.fields import Number
from oddrow.tables.plan import Plan

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_ENDINGS = (*_SEPARATORS, ".xlsx", ".parquet", ".jsonl", ".ndjson")
_FORMULA = r"^\s*[=+\-@].|^[\t\r]"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_EXACT_DIGITS = 15  # in a float, and so in a spreadsheet


def format_of(path: Path) -> str:
    name = path.name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending not in _ENDINGS or name.endswith((".xlsx.gz", ".parquet.gz")):
        raise InputError(
            f"Cannot write {path}: end its name in .csv, .tsv, .xlsx, .parquet or .jsonl."
        )
    return ending


def with_numbers(frame: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """Turn text columns that were read as numbers or ids into numbers, where nothing is lost."""
    fields = {field.name: field for field in plan.numbers if isinstance(field, Number)}

    def converted(place: slice) -> pl.Series:
        column = frame.to_series(place.start)
        if column.dtype != pl.String:
            return column
        spellings = column.unique()
        if spellings.cast(pl.Int64, strict=False).cast(pl.String).equals(spellings):
            return column.cast(pl.Int64) if spellings.count() else column
        if column.name not in fields or spellings.str.contains(r"^\s*(?:0\d|[<>])|^\d{16}").any():
            return column
        numbers = pl.Series(column.name, fields[column.name].as_written(frame), nan_to_null=True)
        return column if numbers.is_infinite().any() else numbers

    return pl.DataFrame(map_blocks(converted, frame.width, 1))


def write_text(frame: pl.DataFrame, path: Path, destination: Path) -> None:
    """CSV, TSV or JSON Lines, compressed if the name ends in .gz."""
    ending = format_of(destination)
    with path.open("wb") as raw:
        zipped = destination.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 6, raw) if zipped else raw as file:
            if ending not in _SEPARATORS:
                frame.write_ndjson(file)  # type: ignore[arg-type]
                return
            names = _inert(pl.Series(frame.columns))
            inert = {n: _inert(_flat(c)) for n, c in zip(names, frame, strict=True)}
            pl.DataFrame(inert).write_csv(file, separator=_SEPARATORS[ending])  # type: ignore[arg-type]


def _flat(column: pl.Series) -> pl.Series:
    plain = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)
    return column if plain else cells.as_text(column)


def _inert(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay as they are."""
    if column.dtype != pl.String:
        return column
    risky = column.str.contains(_FORMULA).arg_true()
    if risky.is_empty():
        return column
    text = column.gather(risky)
    unread = text.cast(pl.Float64, strict=False).is_null()
    risky, text = risky.filter(unread), text.filter(unread)
    runs = cells.read_numbers(text, False).is_null() & ~cells.is_blank(text)
    return column.clone().scatter(risky.filter(runs), "'" + text.filter(runs))


def write_workbook(sheets: dict[str, pl.DataFrame], path: Path, destination: Path) -> None:
    import xlsxwriter

    sheets = {name: _for_sheet(frame, destination) for name, frame in sheets.items()}
    with path.open("wb") as file:
        options = {"constant_memory": True, "use_zip64": True}
        options |= {"strings_to_formulas": False, "strings_to_urls": False}
        book = xlsxwriter.Workbook(file, options)
        bold = book.add_format({"bold": True})
        patterns = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": text}) for kind, text in patterns.items()}
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, frame.height, frame.width - 1)
            for place, column in enumerate(frame):
                widest = max(map(len, map(str, [f"{column.name}   ", *column.head(100)])))
                sheet.set_column(place, place, min(widest + 1, 70))
                sheet.write_string(0, place, column.name, bold)
            # Not `write` for text, which takes {=...} for a formula whatever the options say.
            writers = [sheet.write_string if k == pl.String else sheet.write for k in frame.dtypes]
            formats = [styles.get(kind.base_type()) for kind in frame.dtypes]
            for row, values in enumerate(frame.iter_rows(), 1):
                for place, value in enumerate(values):
                    if value is not None:
                        writers[place](row, place, value, formats[place])
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error


def _for_sheet(frame: pl.DataFrame, destination: Path) -> pl.DataFrame:
    def fitted(column: pl.Series) -> pl.Series:
        column = _flat(column)
        if column.dtype.is_float():
            column = column.fill_nan(None)
            return cells.as_text(column) if column.is_infinite().any() else column
        if column.dtype.is_numeric() and (column.cast(pl.Float64).abs() >= 10**_EXACT_DIGITS).any():
            return cells.as_text(column)
        if column.dtype in (pl.Date, pl.Datetime) and (column.dt.year() < 1900).any():
            return cells.as_text(column)
        return column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column

    frame = pl.DataFrame([fitted(column) for column in frame])
    too_long = any((c.str.len_chars() > _SHEET_CELL).any() for c in frame if c.dtype == pl.String)
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS or too_long:
        raise InputError(
            f"Cannot write {destination}: a sheet holds at most {_SHEET_ROWS:,} rows, "
            f"{_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} characters a cell; "
            "use .csv or .parquet."
        )
    return frame
