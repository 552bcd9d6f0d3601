"""A block of delimited text as a grid of cells, all of them text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import polars as pl

from oddrow.messages import InputError, counted
from oddrow.tables.options import SPACES
from oddrow.tables.source import LARGEST_ROW, Source

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_CELLS_AT_ONCE = 200_000  # as Python strings


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many cells it has, up to the last that holds something."""
        count = len(self.cells)
        while count and not self.cells[count - 1].strip():
            count -= 1
        return count


class Grid(NamedTuple):
    cells: pl.DataFrame
    shapes: pl.DataFrame | None  # each row's line, width and filled width, unless all are regular


def regular(block: bytes, separator: str) -> tuple[bytes, str]:
    """Without the spaces that only align cells, and the separator that it then has."""
    if separator == SPACES:
        cell = re.compile(_QUOTED + rb"(?!\S)|\S+")
        split = cell.findall if b'"' in block else bytes.split
        return b"\n".join(b"\t".join(split(line)) for line in block.split(b"\n")), "\t"
    mark = separator.encode()
    if b'"' in block and (b' "' in block or b'" ' in block):
        block = re.sub(rb"(?<![^\n%b]) *(%b) *" % (re.escape(mark), _QUOTED), rb"\1", block)
    return block, separator


def records(block: bytes, separator: str, line: int, source: Source) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LARGEST_ROW))
    lines = io.TextIOWrapper(io.BytesIO(block), "utf-8")
    reader, first = csv.reader(lines, delimiter=separator, strict=True), line
    try:
        for cells in reader:
            yield Record(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: a quoted cell is not closed properly; "
            "the file may be cut off, or a quote inside the cell needs doubling."
        ) from error


def read_grid(block: bytes, separator: str, width: int, line: int, source: Source) -> Grid:
    """Rows are cut or padded to `width`."""
    if (cells := _read_quickly(block, separator, width)) is not None:
        return Grid(cells, None)
    rows, parts, shapes = records(block, separator, line, source), [], []
    while some := list(islice(rows, _CELLS_AT_ONCE // width + 1)):
        parts.append(as_grid([record.cells for record in some], width))
        shape = [(record.line, len(record.cells), record.filled) for record in some]
        shapes.append(pl.DataFrame(shape, ["line", "width", "filled"], orient="row"))
    return Grid(pl.concat(parts), pl.concat(shapes)) if parts else Grid(as_grid([], width), None)


def as_grid(rows: list[list[str]], width: int) -> pl.DataFrame:
    padded = ([cell or None for cell in row[:width]] + [None] * (width - len(row)) for row in rows)
    return pl.DataFrame(list(padded), _schema(width), orient="row")


def _schema(width: int) -> dict[str, type[pl.String]]:
    return {str(place): pl.String for place in range(width)}


def _read_quickly(block: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """None unless every line has `width` cells."""
    # Polars would take text that starts like a zlib stream for one, and drop a byte order mark.
    top = separator.encode() * (width - 1) + b"-\n"
    with suppress(pl.exceptions.PolarsError):
        cells = pl.read_csv(
            top + block,
            has_header=False,
            schema=_schema(width),
            separator=separator,
            null_values="",
        )[1:]
        if not cells[:, -1].has_nulls():  # which is how Polars pads a short line
            return cells
        marks = block.count(separator.encode())
        if b'"' in block:
            marks -= sum(int(c.str.count_matches(separator, literal=True).sum()) for c in cells)
        if marks == cells.height * (width - 1):
            return cells
    return None


def refuse_ragged(shapes: pl.DataFrame, least: int, most: int, source: Source) -> None:
    """A line that is too short or too long may have its cells under the wrong names."""
    filled = pl.col("filled")
    ragged = shapes.filter(filled > 0, (pl.col("width") < least) | (filled > most))
    if ragged.height:
        line, width, _ = ragged.row(0)
        way_out = (
            "the file may be cut off; complete or remove that line"
            if width < least
            else "put quotes around any cell that holds the separator, or give --separator"
        )
        raise InputError(
            f"{source}, line {line}: {counted(width, 'cell')} where the table has {least}; "
            f"{way_out}."
        )
