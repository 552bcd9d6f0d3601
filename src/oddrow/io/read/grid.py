"""A block of delimited text as a grid of cells, all of them text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.options import SPACES, WIDE_SPACES
from oddrow.io.read.blocks import count_bytes, last_record_end
from oddrow.io.read.source import LARGEST_ROW, Source
from oddrow.kernels.arrays import Ints
from oddrow.messages import InputError, counted

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_SLOW_BYTES = 1 << 20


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


class Shape(NamedTuple):
    row: int
    line: int
    width: int
    filled: int


class Grid(NamedTuple):
    cells: pl.DataFrame
    lines: Ints  # on which each row starts, and last the line after them
    irregular: list[Shape]  # the rows that were cut or padded, unless they are empty


def regular(data: bytes, separator: str) -> tuple[bytes, str]:
    """Without the spaces that only align cells, and the separator that it then has."""
    if separator in (SPACES, WIDE_SPACES):
        lines = (b"\t".join(aligned_cells(line, separator)) for line in data.split(b"\n"))
        return b"\n".join(lines), "\t"
    spaces = b" \t" if separator != "\t" and b"\t" in data else b" "
    pairs = (pair for one in spaces for pair in (b'%c"' % one, b'"%c' % one))
    if b'"' not in data or not any(count_bytes(data, pair) for pair in pairs):
        return data, separator
    edge, space = b"\n" + re.escape(separator.encode()), b"[%b]" % spaces if spaces[1:] else spaces
    padding = (
        rb'%b(?<![^%b].)%b*"(?!"[^%b])' % (space, edge, space, edge),
        rb'"%b+[%b]' % (space, edge),
    )
    if any(re.search(pattern, data) for pattern in padding):
        data = re.sub(rb"(?<![^%b])%b*(%b)%b*" % (edge, space, _QUOTED, space), rb"\1", data)
    return data, separator


def aligned_cells(line: bytes, spaces: str) -> list[bytes]:
    if spaces == SPACES and b'"' not in line:
        return line.split()
    return re.findall(_QUOTED + rb"(?!\S)|\S+" + rb"(?: \S+)*" * (spaces == WIDE_SPACES), line)


def records(data: bytes, separator: str, line: int, source: Source) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LARGEST_ROW))
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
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


def read_grid(data: bytes, separator: str, width: int, line: int, source: Source) -> Grid:
    """Rows are cut or padded to `width`."""
    if (cells := _read_quickly(data, separator, width)) is not None:
        return Grid(cells, _lines(cells, data, line), [])
    # One irregular line must not send a whole block through Python.
    if len(data) > _SLOW_BYTES and (cut := last_record_end(data, len(data) // 2, separator)):
        upper = read_grid(data[:cut], separator, width, line, source)
        lower = read_grid(data[cut:], separator, width, line + data.count(b"\n", 0, cut), source)
        later = [shape._replace(row=shape.row + upper.cells.height) for shape in lower.irregular]
        lines = np.append(upper.lines[:-1], lower.lines)
        return Grid(pl.concat([upper.cells, lower.cells]), lines, upper.irregular + later)
    rows = list(records(data, separator, line, source))
    shapes = [
        Shape(row, record.line, len(record.cells), record.filled)
        for row, record in enumerate(rows)
        if len(record.cells) != width and record.filled
    ]
    lines = np.array([*(record.line for record in rows), line + _count_lines(data)])
    return Grid(as_grid([record.cells for record in rows], width), lines, shapes)


def _count_lines(data: bytes) -> int:
    return count_bytes(data, b"\n") + (data[-1:] not in b"\n")


def _lines(cells: pl.DataFrame, data: bytes, first: int) -> Ints:
    lines = np.arange(first, first + cells.height + 1)
    if b'"' in data and _count_lines(data) > cells.height:
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        lines[1:] += cells.select(breaks.cast(pl.Int64)).to_series().to_numpy().cumsum()
    return lines


def as_grid(rows: list[list[str]], width: int) -> pl.DataFrame:
    padded = ([cell or None for cell in row[:width]] + [None] * (width - len(row)) for row in rows)
    return pl.DataFrame(list(padded), _schema(width), orient="row")


def _schema(width: int) -> dict[str, type[pl.String]]:
    return {str(place): pl.String for place in range(width)}


def _read_quickly(data: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """None unless every line has `width` cells."""
    top = (
        b""
        if _starts_plainly(data, separator, width)
        else separator.encode() * (width - 1) + b"-\n"
    )
    with suppress(pl.exceptions.PolarsError):
        cells = pl.read_csv(
            top + data,
            has_header=False,
            schema=_schema(width),
            separator=separator,
            null_values="" if b'"' in data else None,
        )[1 if top else 0 :]
        if not cells[:, -1].has_nulls():  # which is how Polars pads a short line
            return cells
        marks = count_bytes(data, separator.encode())
        if b'"' in data:
            marks -= sum(int(c.str.count_matches(separator, literal=True).sum()) for c in cells)
        if marks == cells.height * (width - 1):
            return cells
    return None


def _starts_plainly(data: bytes, separator: str, width: int) -> bool:
    """Else the data is copied under a line of our own.

    Polars counts the columns in the first line, drops a byte order mark, and takes text that
    starts like a packed stream for one.
    """
    line = data[: data.find(b"\n") + 1]
    is_whole = line.count(separator.encode()) == width - 1 and b'"' not in line
    return is_whole and line[:1].isalnum() and line[:1] != b"x"


def refuse_ragged(shapes: Iterable[Shape], least: int, most: int, source: Source) -> None:
    """A line that is too short or too long may have its cells under the wrong names."""
    for shape in shapes:
        if shape.width < least:
            way_out = "the file may be cut off; complete or remove that line"
        elif shape.filled > most:
            way_out = "quote any cell that holds the separator, or give --separator or --header"
        else:
            continue
        raise InputError(
            f"{source}, line {shape.line}: {counted(shape.width, 'cell')} where the table has "
            f"{least}; {way_out}."
        )
