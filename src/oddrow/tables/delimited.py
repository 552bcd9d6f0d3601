"""CSV and its relatives. Every cell is read as text; typing the columns comes later."""

import csv
import io
from contextlib import suppress

import clevercsv
import polars as pl

from oddrow.messages import InputError, counted
from oddrow.tables.layout import HEAD_ROWS, find_layout, name_and_tidy

_SNIFFED_LINES = 30
_SNIFFED_CHARACTERS = 1 << 16
_LARGEST_CELL = 1 << 26


def read_delimited(text: str, source: str) -> pl.DataFrame:
    if text[:4].lower() == "sep=":  # Excel's own hint
        separator, text = text[4:5], text[5:]
    else:
        sample = "\n".join(text[:_SNIFFED_CHARACTERS].split("\n")[:_SNIFFED_LINES])
        dialect = clevercsv.Sniffer().sniff(sample, [",", ";", "\t", "|"])
        separator = (dialect and dialect.delimiter) or ","
        widths = {len(line.split()) for line in sample.splitlines()} - {0}
        if separator not in sample and len(widths) == 1 and min(widths) > 2:  # aligned by spaces
            text, separator = "\n".join("\t".join(line.split()) for line in text.split("\n")), "\t"
    grid, lines = _regular_grid(text, separator), None
    if grid is None:
        grid, lines = _grid_by_line(text, separator, source)
    layout = find_layout(grid.head(HEAD_ROWS), source)
    if lines is not None:
        _refuse_ragged(lines, layout.first_row, layout.header is not None, source)
    return name_and_tidy(grid.slice(layout.first_row), layout.header, source)


def _regular_grid(text: str, separator: str) -> pl.DataFrame | None:
    """The fast reading, or None unless every line has the same number of cells."""
    with suppress(pl.exceptions.PolarsError):
        data = text.rstrip("\n").encode()
        grid = pl.read_csv(data, has_header=False, infer_schema=False, separator=separator)
        if not grid[:, -1].has_nulls():  # which is how Polars pads a short line
            return grid
        quoted = sum(column.str.count_matches(separator, literal=True).sum() for column in grid)
        if text.count(separator) - quoted == grid.height * (grid.width - 1):
            return grid
    return None


def _grid_by_line(text: str, separator: str, source: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The grid, and for each of its rows the line number and how many cells it has and fills."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, shapes, line = [], [], 1
    try:
        for row in reader:
            width = len(row)
            while row and not row[-1].strip():
                row.pop()
            rows.append(row)
            shapes.append((line, width, len(row)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: a quoted cell is not closed properly; "
            "the file may be cut off, or a quote inside the cell needs doubling."
        ) from error
    lines = pl.DataFrame(shapes, ["line", "width", "filled"], orient="row")
    cells = pl.Series(rows, dtype=pl.List(pl.String)).to_frame("cells")
    width = max(shape[2] for shape in shapes)
    places = (pl.col("cells").list.get(j, null_on_oob=True).alias(str(j)) for j in range(width))
    return cells.select(column.replace("", None) for column in places), lines


def _refuse_ragged(lines: pl.DataFrame, first_row: int, has_header: bool, source: str) -> None:
    """A line that is too short or too long may have its cells under the wrong names."""
    body = lines.slice(first_row).filter(pl.col("filled") > 0)
    if body.is_empty():
        return
    if has_header:
        _, most, least = lines.row(first_row - 1)
    else:
        most = least = body["width"].mode().sort()[-1]
    ragged = body.filter((pl.col("width") < least) | (pl.col("filled") > most))
    if ragged.height:
        line, width, _ = ragged.row(0)
        way_out = (
            "the file may be cut off; complete or remove that line"
            if width < least
            else "put quotes around any cell that holds the separator"
        )
        raise InputError(
            f"{source}, line {line}: {counted(width, 'cell')} where the table has {least}; "
            f"{way_out}."
        )
