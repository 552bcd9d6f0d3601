"""The table on one sheet of a workbook: xlsx, xls, xlsb or ods."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from oddrow.columns.options import ReadOptions
from oddrow.frozen import frozen
from oddrow.io.partition import Partition
from oddrow.io.read.cell_kinds import HEAD_ROWS
from oddrow.io.read.header import find_layout
from oddrow.io.read.sheets import SheetText, Workbook, as_shown
from oddrow.io.read.skipping import Skipped, used_columns
from oddrow.io.read.source import Source, batch_rows
from oddrow.io.read.totals import totals_in
from oddrow.io.write.added import FULL_SHEET, RANKED_SHEET
from oddrow.kernels.arrays import Ints
from oddrow.messages import InputError, counted, gathering_notes, listed, note, suggestion

_COVER_ROWS = 20  # a shorter sheet gives way to a longer one after it


@frozen()
class Sheet(Partition):
    source: Source
    name: str | None
    header: int | str | None
    keep_rows: bool

    def read(self) -> Iterator[pl.DataFrame]:
        table, notes = _loaded(self.source, self.name, self.header, self.keep_rows)
        _loaded.cache_clear()
        for text in notes:
            note(text)
        yield from table.iter_slices(batch_rows(table.width))


def cut_workbook(source: Source, options: ReadOptions) -> list[Partition]:
    choices = source, options.sheet, options.header, options.keep_rows
    table, _ = _loaded(*choices)
    sheet = Sheet(*choices, names=tuple(table.columns), types=tuple(table.dtypes))
    return [replace(sheet, n_cells=table.height * table.width)]


@lru_cache(maxsize=1)  # from cutting, which must load it, until the first reading
def _loaded(
    source: Source, name: str | None, header: int | str | None, keep_rows: bool
) -> tuple[pl.DataFrame, list[str]]:
    with gathering_notes() as notes:
        book = Workbook(source)
        return _table(book, _chosen_sheet(book, name), header, keep_rows), notes


def _chosen_sheet(book: Workbook, asked: str | None) -> SheetText:
    source, names = book.source, book.names
    if not names:
        raise source.damaged("workbook")
    if asked is not None and asked not in names:
        raise InputError(f"{source} has no sheet {asked!r}; {suggestion(asked, names)}")
    if asked is not None:
        return book.text(asked)
    sheets = []
    for name in [FULL_SHEET] if {RANKED_SHEET, FULL_SHEET} <= set(names) else names:
        sheets.append(sheet := book.text(name))
        if sheet.is_visible and sheet.cells.height > _COVER_ROWS:
            break
    sheet = max(sheets, key=lambda one: (one.is_visible, one.cells.height))
    if len(names) > 1:
        note(f"{source}: read the sheet {sheet.name!r}, of {listed(names)}; --sheet picks another.")
    return sheet


def _table(
    book: Workbook, sheet: SheetText, chosen: int | str | None, keep_rows: bool
) -> pl.DataFrame:
    above = chosen - 1 if isinstance(chosen, int) else 0
    head = [[cell or "" for cell in row] for row in sheet.cells.slice(above, HEAD_ROWS).rows()]
    lines = np.arange(sheet.cells.height) + 1
    first_row, header = find_layout(head, lines[above:], chosen, keep_rows, str(book.source))
    first_row += above
    body = sheet.cells[first_row:]
    kept = np.arange(body.height)
    if len(kept) and not keep_rows:
        skipped = Skipped.of(body, header, totals_in(body))
        skipped.note(book.source, lines[first_row:])
        kept = kept[skipped.kept]
    if not len(kept) or not (columns := used_columns(header, [body[kept]])):
        raise book.source.without_rows()
    if n_uncomputed := sheet.facts.n_uncomputed:
        note(
            f"{book.source}: {counted(n_uncomputed, 'formula')} saved without a value, and so "
            "read as gaps; open the file in a spreadsheet and save it again."
        )
    cells = book.typed(sheet, range(first_row, first_row + kept[-1] + 1))
    origins = _merged_origins(sheet, first_row)
    return pl.DataFrame(
        as_shown(
            cells.to_series(place).gather(origins[place][kept] if place in origins else kept)
        ).alias(name)
        for name, place in columns.items()
    )


def _merged_origins(sheet: SheetText, first_row: int) -> dict[int, Ints]:
    """For a column with cells merged over several rows, the row that holds each row's value."""
    origins = defaultdict[int, Ints](lambda: np.arange(sheet.cells.height - first_row))
    for column, rows in sheet.facts.merged:
        if (
            rows.start >= first_row
            and 0 <= (place := column - sheet.first_column) < sheet.cells.width
        ):
            origins[place][rows.start - first_row : rows.stop - first_row] = rows.start - first_row
    return origins
