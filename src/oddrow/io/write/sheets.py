"""Frames to an xlsx file. A user's text is never a formula or a link."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from oddrow.columns.plan import Plan
from oddrow.files import scratch_folder
from oddrow.io.write.added import VERDICT
from oddrow.io.write.sheet_cells import SheetColumn, sheet_columns
from oddrow.locations import Location
from oddrow.messages import InputError

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_WIDEST = 70
# A list to pick from. Other words may be typed, since --verdicts understands more.
_CHOICES = {"validate": "list", "source": ["anomaly", "normal"], "show_error": False}


class _AllDigits(float):
    """XlsxWriter prints 16 digits, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self).removesuffix(".0")


class _NeverClosed(io.BytesIO):
    """After a failure the zip file is finished whenever it is collected, which must not fail."""

    def close(self) -> None:
        pass


def write_workbook(
    frames: dict[str, pl.DataFrame], draft: Path, path: Location, plan: Plan
) -> None:
    import xlsxwriter

    for frame in frames.values():
        check_size(frame.height, frame.width, path)
    sheets = {name: sheet_columns(frame, plan) for name, frame in frames.items()}
    if any(_is_too_long(column.text) for columns in sheets.values() for column in columns):
        raise _too_large(path)
    content = _NeverClosed()
    with scratch_folder(draft.parent) as scratch:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": str(scratch)}
        book = xlsxwriter.Workbook(content, options)
        try:
            for name, columns in sheets.items():
                _fill(book, book.add_worksheet(name), columns)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error
        finally:
            for sheet in book.worksheets():  # a failure leaves their temporary files open
                for file in (sheet.fh, sheet.row_data_fh):
                    with suppress(OSError):
                        file.close()
    draft.write_bytes(content.getvalue())


def _fill(book: Any, sheet: Any, columns: list[SheetColumn]) -> None:
    bold, shaded = book.add_format({"bold": True}), book.add_format({"bg_color": "#FFF6DC"})
    n_rows = len(columns[0].text)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, n_rows, len(columns) - 1)
    for place, (values, text, pattern) in enumerate(columns):
        shown = [
            f"{text.name}   ",
            pattern,
            *text.head(100),
            *([] if pattern else values.head(100)),
        ]
        width = min(max(len(str(cell)) for cell in shown) + 1, _WIDEST)
        sheet.set_column(place, place, width, shaded if text.name == VERDICT else None)
        if text.name == VERDICT and n_rows:
            sheet.data_validation(1, place, n_rows, place, _CHOICES)
        sheet.write_string(0, place, text.name, bold)
    styles = [book.add_format({"num_format": c.pattern}) if c.pattern else None for c in columns]
    filled = [(j, part) for j, c in enumerate(columns) for part in c[:2] if part.count()]
    cells = pl.DataFrame([part.alias(str(number)) for number, (_, part) in enumerate(filled)])

    def write_float(row: int, place: int, value: float, style: Any) -> None:
        sheet.write_number(row, place, _AllDigits(value), style)

    by_type = {pl.String: sheet.write_string, pl.Boolean: sheet.write_boolean}
    writers = [(by_type.get(part.dtype.base_type(), write_float), j) for j, part in filled]
    for row, record in enumerate(cells.iter_rows(), 1):
        for (write, place), value in zip(writers, record, strict=True):
            if value is not None:
                write(row, place, value, styles[place])


def check_size(n_rows: int, n_columns: int, path: Location) -> None:
    if n_rows > _SHEET_ROWS or n_columns > _SHEET_COLUMNS:
        raise _too_large(path)


def _is_too_long(text: pl.Series) -> bool:
    """A sheet counts UTF-16 units, and XlsxWriter would cut the cell short."""
    long = [text.name, *text.filter(text.str.len_bytes() > _SHEET_CELL)]
    return any(len(cell.encode("utf-16-le")) > 2 * _SHEET_CELL for cell in long)


def _too_large(path: Location) -> InputError:
    return InputError(
        f"Cannot write {path}: a sheet holds at most {_SHEET_ROWS:,} rows, "
        f"{_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} characters a cell; use .csv or .parquet."
    )
