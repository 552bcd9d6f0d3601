"""CSV and its relatives. Every cell is read as text; typing the columns comes later."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, pairwise
from statistics import mode

import numpy as np
import polars as pl

from oddrow.columns.options import ReadOptions
from oddrow.frozen import frozen
from oddrow.io.partition import Partition
from oddrow.io.read import grid
from oddrow.io.read.blocks import Block, Blocks, Text
from oddrow.io.read.cell_kinds import HEAD_ROWS
from oddrow.io.read.header import find_layout, head_rows
from oddrow.io.read.line_breaks import refuse_swallowed_rows, with_own_line_ends
from oddrow.io.read.logs import Log
from oddrow.io.read.separators import sniffed_separator
from oddrow.io.read.skipping import Skipped, used_columns
from oddrow.io.read.source import LARGEST_ROW, MB, Source
from oddrow.io.read.totals import ends_with_total, lines_of_totals, totals_in
from oddrow.io.write.added import SCORE
from oddrow.io.write.guard import unguarded
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Ints
from oddrow.messages import InputError, gathering_notes

_HEAD_BYTES = 1 << 18


@frozen()
class Grids:
    """A text file under its header, as a grid of cells for each block."""

    text: Text
    separator: str
    first_line: int
    width: int
    log: Log | None = None

    def blocks(self, most_bytes: int | None = None) -> Blocks:
        return self.text.blocks(self._quoted_by, self.width, most_bytes)

    def bounds(self) -> list[Block]:
        cuts = self.text.cuts(self._quoted_by, self.width, self.text.block_bytes)
        return [block for block, _ in cuts]

    @property
    def _quoted_by(self) -> str | None:
        """The separator, if cells may be in quotes."""
        return self.separator if self.log is None else None

    def of(self, block: Block, spelt: bytes) -> grid.Grid:
        source, line = self.text.source, max(block.line, self.first_line)
        data = _without_lines(self.text.plain(block, spelt), line - block.line)
        data = self.log.as_table(data, line, source) if self.log else data
        data = data.rstrip(b"\n") + b"\n" if block.is_last and data[-2:] == b"\n\n" else data
        data, separator = grid.regular(data, self.separator)
        found = grid.read_grid(data, separator, self.width, line, source)
        refuse_swallowed_rows(found, separator, source)
        return found._replace(cells=with_own_line_ends(found, spelt, block.line))

    @cached_property
    def has_subtotals(self) -> bool:
        """Early enough to be seen in its first rows."""
        return len(totals_in(self.first())) > 0

    def first(self) -> pl.DataFrame:
        cells = (self.of(*block).cells for block in self.blocks(_HEAD_BYTES))
        return next(filter(len, cells), grid.as_grid([], self.width))


@lru_cache(maxsize=1)
def _all_totals(grids: Grids) -> Ints:
    """A total may sum rows of any block, so this reads the whole file."""
    found = (grids.of(*block) for block in grids.blocks())
    lines = lines_of_totals(grids.first(), ((one.cells, one.lines) for one in found))
    return np.concatenate([np.empty(0, np.int64), *lines])


@frozen()
class Delimited(Partition):
    grids: Grids
    header: tuple[str, ...] | None  # as it is written
    least: int  # cells in a line
    keep_rows: bool
    places: tuple[int, ...] = ()  # of the table's columns in a grid
    block: Block | None = None  # None for the whole file

    @property
    def source(self) -> Source:
        return self.grids.text.source

    @property
    def is_one_batch(self) -> bool:
        return self.block is not None

    def read(self) -> Iterator[pl.DataFrame]:
        return map(self._table, self.data_rows())

    def first_rows(self) -> pl.DataFrame:
        return self._table(self.grids.first())

    def data_rows(self) -> Iterator[pl.DataFrame]:
        own = self.block and [(self.block, self.grids.text.bytes_of(self.block))]
        for block, spelt in own or self.grids.blocks():
            found = self.grids.of(block, spelt)
            if self.grids.log:  # whose directives are now empty lines
                kept = is_data = found.cells[:, 0].is_not_null().to_numpy()
            else:
                short = {shape.row for shape in found.irregular if shape.width < self.least}
                totals = self._totals(block, found)
                skipped = Skipped.of(found.cells, self.header, totals, block.is_last, short)
                is_data, kept = skipped.kept, skipped.kept | self.keep_rows
                if not self.keep_rows:
                    skipped.note(self.source, found.lines)
            shapes = (shape for shape in found.irregular if is_data[shape.row])
            grid.refuse_ragged(shapes, self.least, self.grids.width, self.source)
            yield found.cells if kept.all() else found.cells.filter(kept)

    def _totals(self, block: Block, found: grid.Grid) -> Ints:
        if block.is_last and not block.start:
            return totals_in(found.cells)
        if self.grids.has_subtotals or (block.is_last and ends_with_total(found.cells)):
            return np.flatnonzero(np.isin(found.lines[:-1], _all_totals(self.grids)))
        return np.empty(0, np.int64)

    def _table(self, cells: pl.DataFrame) -> pl.DataFrame:
        table = cells[:, list(self.places)] if len(self.places) < cells.width else cells.clone()
        table.columns = list(self.names)
        return pl.DataFrame(map(unguarded, table)) if SCORE in self.names else table


def cut_delimited(text: Text, start: bytes, options: ReadOptions) -> list[Partition]:
    """`start` is the first lines, as plain text."""
    log = Log.starting(start) if options.header is None else None
    whole, seen = _log(text, log, options) if log else _table(text, start, options)
    names = list(whole.header or [])
    names = unguarded(pl.Series(names)).to_list() if SCORE in names else names
    with gathering_notes():  # reading will give them
        columns = used_columns(names or None, chain([seen], whole.data_rows()))
    if not columns:
        raise text.source.without_rows()
    whole = replace(whole, names=tuple(columns), places=tuple(columns.values()))
    whole = replace(whole, types=(pl.String(),) * len(columns))
    width = whole.grids.width
    row_bytes = width + pl.concat(seen.get_columns()).str.len_bytes().sum() / seen.height
    blocks = whole.grids.bounds() if text.can_seek else []
    if not blocks:
        return [replace(whole, n_cells=int(text.source.unpacked_size() * width / row_bytes))]
    lines = [after.line - block.line for block, after in pairwise(blocks)]
    lines.append(int((blocks[-1].stop - blocks[-1].start) / row_bytes))
    return [
        replace(whole, n_cells=n * width, block=block)
        for block, n in zip(blocks, lines, strict=True)
    ]


def _log(text: Text, log: Log, options: ReadOptions) -> tuple[Delimited, pl.DataFrame]:
    grids = Grids(text, options.separator or log.separator, log.first_line, len(log.names), log)
    if not log.names or not (seen := grids.first()).to_series().count():
        raise text.source.without_rows()
    return Delimited(grids, log.names, grids.width, options.keep_rows), seen


def _table(text: Text, start: bytes, options: ReadOptions) -> tuple[Delimited, pl.DataFrame]:
    """The whole file, and its first rows."""
    source, hinted = text.source, start[:4].lower() == b"sep="  # Excel's own hint
    above = options.header - 1 if isinstance(options.header, int) else int(hinted)
    separator = options.separator or (start[4:5].decode("ascii", "ignore").strip('\n"') * hinted)
    separator = separator or sniffed_separator(_without_lines(start, above) or start)
    head = _head(text, separator, above)
    rows, lines = [record.cells for record in head], np.array([record.line for record in head])
    first_row, header = find_layout(rows, lines, options.header, options.keep_rows, str(source))
    if not (body := [record for record in head[first_row:] if record.filled]):
        raise source.without_rows()
    if header is None:
        least = width = mode(sorted((len(record.cells) for record in body), reverse=True))
    else:
        widths = {record.filled for record in body}
        if separator.isspace() and widths == {len(header) + 1}:  # R's unnamed row names
            header.insert(0, "")
        least, width = grid.Record(0, header).filled, len(header)
    if not width:
        raise InputError(f"{source}, line {above + 1}, is empty; give --header the line of names.")
    grids = Grids(text, separator, head[first_row].line, width)
    whole = Delimited(grids, tuple(header) if header else None, least, options.keep_rows)
    return whole, grid.as_grid([record.cells for record in body], width)


def _head(text: Text, separator: str, above: int) -> list[grid.Record]:
    """The first records after `above` lines."""
    head: list[grid.Record] = []
    for block, spelt in text.blocks(separator, most_bytes=_HEAD_BYTES):
        line = max(block.line, above + 1)
        data = _without_lines(text.plain(block, spelt), line - block.line)
        if len(data) > MB:  # counted before a string is made of each cell
            bare = re.sub(rb'"[^"]*"', b"", data).split(b"\n")
            text.source.check_width(max(row.count(separator.encode()) for row in bare) + 1)
        data, mark = grid.regular(data, separator)
        head += islice(grid.records(data, mark, line, text.source), HEAD_ROWS - len(head))
        width = max((len(record.cells) for record in head), default=0)
        text.source.check_width(width)
        if len(head) >= head_rows(width) or (block.stop > LARGEST_ROW and len(head) > 2):
            break
    return head


def _without_lines(data: bytes, count: int) -> bytes:
    start = 0
    for _ in range(count):
        if not (start := data.find(b"\n", start) + 1):
            return b""
    return data[start:] if start else data
