"""Where a table starts in a grid of cells, and what its columns are called."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.messages import counted, note
from oddrow.tables.cells import BLANK_WORDS, as_text, folded, read_numbers
from oddrow.tables.dates import fitting_formats

HEAD_ROWS = 200  # enough of a grid to find its layout
_MOST_TITLE_ROWS = 20
_FILLER = " \t\xa0,;"  # a file that was saved twice can have the other separator in its empty cells


class Layout(NamedTuple):
    first_row: int  # of the data
    header: list[str] | None


def find_layout(head: pl.DataFrame, source: str) -> Layout:
    rows = [[(cell or "").strip() for cell in row] for row in head.rows()]
    filled = np.array([sum(map(bool, row)) for row in rows])
    if not filled.any():
        return Layout(0, None)
    start = int(np.argmax(filled > 0))
    usual = np.median(filled[filled > 0])
    wide = int(np.argmax(filled > usual / 2))
    # Sparse rows on top are titles only above a header: otherwise they may be data.
    if start < wide <= _MOST_TITLE_ROWS and _starts_with_header(rows[wide:]):
        note(f"{source}: skipped {counted(int((filled[:wide] > 0).sum()), 'title row')}.")
        return Layout(wide + 1, rows[wide])
    if _starts_with_header(rows[start:]):
        return Layout(start + 1, rows[start])
    return Layout(start, None)


def _starts_with_header(rows: list[list[str]]) -> bool:
    first, body = rows[0], [row for row in rows[1:] if row != rows[0] and any(row)]
    cells = pl.Series([cell for row in (first, *body) for cell in row], dtype=pl.String)
    keys = folded(cells)
    blank = keys.is_in(BLANK_WORDS).to_numpy().reshape(-1, len(first))
    numbers = read_numbers(cells, False).to_numpy().reshape(-1, len(first))
    dated = keys.str.contains(r"^\d+[-/.:]\w+[-/.:]\d").to_numpy().reshape(-1, len(first))
    typed = dated | ~np.isnan(numbers)
    typed_below = 2 * typed[1:].sum(axis=0) > (~blank[1:]).sum(axis=0)
    words = ~typed[0] & ~blank[0]
    if not typed[0].any() and (words & typed_below).any():
        return True
    recurs = np.array([any(row[j] == cell for row in body) for j, cell in enumerate(first)])
    if (recurs & words & ~typed_below).sum() > (words & typed_below).sum():
        return False
    if not typed[0].any():
        return bool((words & ~recurs).any())
    # Numbers can be names too: years, wavelengths, or pandas' 0, 1, 2.
    steps = np.diff(numbers[:, ~np.isnan(numbers[0])], axis=1)
    even = (steps == steps[:, :1]).all(axis=1) & (steps > 0).all(axis=1)
    if steps.shape[1] >= 2 and even[0] and not even[1:].any():
        return True
    if (
        dated[0].sum() > 1
        and fitting_formats(pl.Series(first))[1] > dated[1:].mean(axis=0).sum() + 1
    ):
        return True  # a column for each date
    return bool(3 * (words & typed_below).sum() >= typed[0].sum())


def unique_names(names: Iterable[str]) -> list[str]:
    """An unnamed column is column_3, and the second of two called x is x_2."""
    wanted = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    # Polars would take ^x$ for a pattern.
    wanted = [f"{name} " if name[0] + name[-1] == "^$" or name == "*" else name for name in wanted]
    taken, used, result = set(wanted), set(), []
    for name in wanted:
        free, copy = name, 1
        while free in used or (copy > 1 and free in taken):
            copy += 1
            free = f"{name}_{copy}"
        used.add(free)
        result.append(free)
    return result


def name_and_tidy(body: pl.DataFrame, header: list[str] | None, source: str) -> pl.DataFrame:
    """Name the columns, and leave out what holds no data: empty rows and repeated headers."""
    if body.is_empty():
        return body
    names = header or [""] * body.width
    columns = [
        (name, column)
        for name, column in zip(names, body, strict=False)
        if name.strip(_FILLER) or _has_content(column.head(HEAD_ROWS)) or _has_content(column)
    ]
    if header is None and columns:  # positions are the only names, so only the margins may go
        first, last = (body.get_column_index(columns[end][1].name) for end in (0, -1))
        columns = [("", column) for column in body[:, first : last + 1]]
    kept = [name for name, _ in columns]
    table = pl.DataFrame(dict(zip(unique_names(kept), (c for _, c in columns), strict=True)))
    table = _without(table, [""] * table.width, "empty row", source)
    return _without(table, kept, "repeated header row", source) if header else table


def _has_content(column: pl.Series) -> bool:
    return (as_text(column).str.strip_chars(_FILLER) != "").any()


def _without(table: pl.DataFrame, cells: list[str], what: str, source: str) -> pl.DataFrame:
    matching = pl.int_range(table.height, eager=True)
    for column, cell in zip(table, cells, strict=True):
        text = as_text(column.gather(matching)).fill_null("").str.strip_chars(_FILLER)
        matching = matching.filter(text == cell)
        if matching.is_empty():
            return table
    note(f"{source}: skipped {counted(len(matching), what)}.")
    return table.filter(~pl.int_range(table.height).is_in(matching.implode()))
