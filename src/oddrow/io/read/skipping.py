"""Leaving out what holds no data: empty margins and rows, repeated headers, totals and remarks."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.names import unique_names
from oddrow.io.read.cell_kinds import FILLER, at_lines
from oddrow.io.read.footer import footer_rows
from oddrow.kernels.arrays import Bools, Ints
from oddrow.messages import counted, note


class Skipped(NamedTuple):
    """The rows of a grid of text that are not data, by what they are."""

    rows: dict[str, Ints]
    kept: Bools

    @classmethod
    def of(
        cls,
        grid: pl.DataFrame,
        header: Sequence[str] | None,
        totals: Ints,
        is_last: bool = True,
        short: Container[int] = (),
    ) -> "Skipped":
        rows = {
            "empty row": _rows_like(grid, [""] * grid.width),
            "repeated header row": _rows_like(grid, header or []),
            "total row": totals,
        }
        kept = np.ones(grid.height, bool)
        kept[np.concatenate(list(rows.values()))] = False
        if is_last:
            rows["footer row"] = np.array(footer_rows(grid, short, np.flatnonzero(~kept)), np.int64)
            kept[rows["footer row"]] = False
        return cls(rows, kept)

    def note(self, source: object, lines: Ints) -> None:
        for what, rows in self.rows.items():
            if len(rows):
                note(
                    f"{source}: skipped {counted(len(rows), what)} ({at_lines(lines[rows])}); "
                    "--keep-rows skips none."
                )


def used_columns(header: Sequence[str] | None, grids: Iterable[pl.DataFrame]) -> dict[str, int]:
    """By name. One with no name stays if any row fills it; `grids` is read while that is open."""
    kept = {place for place, name in enumerate(header or []) if name.strip(FILLER)}
    for grid in grids:
        kept |= {j for j in range(grid.width) if j not in kept and _has_content(grid[:, j])}
        if header is None and kept:  # positions are the only names, so only the margins may go
            kept = set(range(min(kept), max(kept) + 1))
        if len(kept) == grid.width:
            break
    places = sorted(kept)
    names = unique_names(header[place] if header else "" for place in places)
    return dict(zip(names, places, strict=True))


def _has_content(column: pl.Series) -> bool:
    return (column.drop_nulls().str.strip_chars(FILLER) != "").any()


def _rows_like(grid: pl.DataFrame, cells: Sequence[str]) -> Ints:
    rows = np.empty(0, np.int64)
    for place, (column, cell) in enumerate(zip(grid, cells, strict=False)):
        if not place:  # comparing is many times quicker than stripping
            may_be = (column < "-") | column.str.starts_with(";") | (column >= "\xa0")
            may_be |= column.str.starts_with(cell) if cell else column.is_null()
            rows = may_be.arg_true().cast(pl.Int64).to_numpy()
        if not len(rows):
            break
        rows = rows[(column[rows].str.strip_chars(FILLER) == cell).fill_null(not cell).to_numpy()]
    return rows
