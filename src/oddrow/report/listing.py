"""The rows that a page holds, and its file of verdicts, within a fixed number of bytes."""

import csv
import hashlib
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Ints
from oddrow.report.contents import Contents
from oddrow.report.text import legible
from oddrow.tables import write
from oddrow.tables.added import ADDED_COLUMNS, ROW, VERDICT
from oddrow.tables.cells import as_text

LONGEST_REASON = 200
_BYTES_FOR_ROWS, _BYTES_FOR_WHOLE_CELLS, _BYTES_FOR_EARLIER = 2_400_000, 1_000_000, 600_000
_BYTES_OF_MARKUP = 1000  # for each row
_SHORT_CELL = 100  # bytes
_MOST_COLUMNS = 1000
_ESCAPED = r"""[<>&'"\\\x00-\x1f]"""  # each takes up to seven bytes in the page


@dataclass(frozen=True)
class Listing:
    key: str  # tells this list from any other, in the browser's storage
    names: list[str]
    cells: list[list[str]]  # of each row, to be read: long ones are cut short
    header: str  # of the CSV file
    lines: list[str]  # of each row, whole, to follow its verdict
    earlier: str | None  # the lines of earlier verdicts; None if they are too many to hold
    left_out: list[str]  # columns that the file lacks

    @classmethod
    def of(cls, contents: Contents, most_rows: int) -> "Listing":
        listed = contents.listed.head(most_rows)
        cells = listed.drop(ROW, VERDICT, *ADDED_COLUMNS, strict=False)
        names, cells = cells.columns, _as_text(cells[:, :_MOST_COLUMNS])
        whole = _without_long_columns(cells)
        left_out = [name for name in names if name not in whole.schema]
        shown = _to_read(cells)
        reasons = [
            "".join(legible(reason.text, LONGEST_REASON) for reason in why.reasons)
            for why in contents.explanations[: listed.height]
        ]
        parts = whole, shown, pl.DataFrame([pl.Series(reasons, dtype=pl.String)])
        sizes = sum(_sizes(part).sum(axis=1) for part in parts if part.width) + _BYTES_OF_MARKUP
        n_rows = int(np.searchsorted(np.cumsum(sizes), _BYTES_FOR_ROWS))

        new = listed.select(pl.lit("").alias(VERDICT), pl.col(ROW).cast(pl.String))
        new = new.hstack(whole.get_columns()).head(n_rows)
        earlier = new.clear() if contents.earlier_verdicts is None else contents.earlier_verdicts
        earlier = _as_text(earlier.drop(left_out, strict=False))
        fits = _sizes(earlier).sum() + 2 * earlier.height * new.width <= _BYTES_FOR_EARLIER
        header, *lines = _csv_lines(pl.concat([new, earlier], how="diagonal") if fits else new)
        return cls(
            hashlib.sha256(ascii([contents.title, header, lines]).encode()).hexdigest()[:24],
            [legible(name) for name in cells.columns],
            [list(row) for row in shown.head(n_rows).iter_rows()],
            header,
            lines[:n_rows],
            "".join(lines[n_rows:]) if fits else None,
            left_out,
        )


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([as_text(column) for column in frame])


def _sizes(text: pl.DataFrame) -> Ints:
    """At most how many bytes each cell adds to the page."""
    cells = pl.all().fill_null("")
    sizes = text.select(cells.str.len_bytes() + 6 * cells.str.count_matches(_ESCAPED) + 6)
    return sizes.to_numpy().astype(np.int64)


def _without_long_columns(text: pl.DataFrame) -> pl.DataFrame:
    """A verdict finds its row by whole cells, so a column goes entirely or not at all."""
    sizes = np.vstack([_sizes(pl.DataFrame([text.columns])).T, _sizes(text)])
    totals, long = sizes.sum(axis=0), sizes.max(axis=0) > _SHORT_CELL
    order = np.lexsort((totals, long))
    kept = order[(np.cumsum(totals[order]) <= _BYTES_FOR_WHOLE_CELLS) | ~long[order]]
    return pl.DataFrame([text.to_series(place) for place in sorted(kept.tolist())])


def _to_read(text: pl.DataFrame) -> pl.DataFrame:
    longest = min(400, max(40, 20_000 // text.width))
    unpadded = pl.all().fill_null("").str.replace(r"^(-?\d+)(?:\.|(\.\d*?))0{5,}$", "$1$2")
    return pl.DataFrame(
        pl.Series(column.name, [legible(cell, longest) for cell in column], pl.String)
        for column in text.select(unpadded.str.head(longest + 1))
    )


def _csv_lines(text: pl.DataFrame) -> list[str]:
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerow(write._inert(pl.Series(text.columns)))
    writer.writerows(pl.DataFrame([write._inert(column) for column in text]).iter_rows())
    return lines
