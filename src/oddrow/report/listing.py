"""The rows that a page holds, and its file of verdicts, within a fixed number of bytes."""

import csv
from itertools import chain
from types import SimpleNamespace

import numpy as np
import polars as pl

from oddrow.columns.cells import as_text
from oddrow.frozen import frozen
from oddrow.io.write.added import ADDED_COLUMNS, ROW, VERDICT, without_derived
from oddrow.io.write.guard import guarded
from oddrow.kernels.arrays import Ints
from oddrow.report.contents import Contents
from oddrow.report.lineup import Lineup
from oddrow.report.text import legible

_BYTES_IN_ALL, _BYTES_FOR_EARLIER, _BYTES_FOR_LONG_CELLS = 2_800_000, 2_000_000, 1_000_000
_BYTES_FOR_PARTNERS = 200_000
_BYTES_OF_MARKUP = 1200  # for each row
_SHORT_CELL = 100  # bytes
_MOST_COLUMNS, _LONGEST_REASON = 1000, 200
_ESCAPED = r"""[<>&'"\\\x00-\x1f]"""  # each takes up to seven bytes in the page


@frozen()
class Listing:
    cells: pl.DataFrame  # as they were read
    shown: pl.DataFrame  # as text, with long cells cut short
    reasons: list[list[str]]
    header: str  # of the CSV file
    lines: list[str]  # one for each row, to follow its verdict
    earlier: str | None  # the lines of earlier verdicts; None if they are too many to hold
    left_out: list[str]  # columns that the file lacks

    @classmethod
    def of(cls, contents: Contents, lineup: Lineup) -> "Listing":
        listed = without_derived(lineup.rows).drop(VERDICT, *ADDED_COLUMNS, strict=False)
        new = _as_text(listed.select(pl.lit("").alias(VERDICT), ROW, pl.exclude(ROW)))
        both = [new] if contents.earlier_verdicts is None else [new, contents.earlier_verdicts]
        file = pl.concat(map(_as_text, both), how="diagonal")
        whole = _without_long_columns(file[:, : 2 + _MOST_COLUMNS])
        line_sizes = _sizes(whole).sum(axis=1)
        earlier_size = line_sizes[new.height :].sum()
        earlier_fit = earlier_size <= _BYTES_FOR_EARLIER

        shown = _to_read(new[:, 2 : 2 + _MOST_COLUMNS])
        reasons = [
            [legible(reason.text, _LONGEST_REASON) for reason in why.reasons]
            for why in lineup.explanations
        ]
        sizes = line_sizes[: new.height] + _sizes(shown).sum(axis=1) + _BYTES_OF_MARKUP
        sizes += _sizes(pl.Series(map("".join, reasons), dtype=pl.String).to_frame())[:, 0]
        n_rows = int(np.searchsorted(sizes.cumsum(), _BYTES_IN_ALL - earlier_fit * earlier_size))

        header, *lines = _csv_lines(whole.head(n_rows))
        # A listed row brings its own line, with the verdict that it has by then.
        numbers = set(listed[ROW].head(n_rows))
        relisted = [place for place, number in enumerate(lineup.verdicts) if number in numbers]
        earlier = np.delete(np.arange(new.height, whole.height), relisted)
        return cls(
            listed.drop(ROW)[:n_rows, :_MOST_COLUMNS],
            shown.head(n_rows),
            reasons[:n_rows],
            header,
            lines,
            "".join(_csv_lines(whole[earlier])[1:]) if earlier_fit else None,
            sorted(set(file.columns) - set(whole.columns)),
        )


def beside(partners: pl.DataFrame | None, listing: Listing) -> dict[int, list[str]]:
    """The cells of the rows that listed ones repeat, by row number, as far as there is room."""
    if (
        partners is None
        or partners.is_empty()
        or not set(listing.shown.columns) <= set(partners.columns)
    ):
        return {}
    shown = _to_read(_as_text(partners[listing.shown.columns]))
    n_rows = int(np.searchsorted(_sizes(shown).sum(axis=1).cumsum(), _BYTES_FOR_PARTNERS))
    return dict(zip(partners[ROW], map(list, shown.head(n_rows).iter_rows()), strict=False))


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
    weights = sizes.sum(axis=0) * (sizes.max(axis=0) > _SHORT_CELL)
    order = np.argsort(weights, kind="stable")
    kept = order[weights[order].cumsum() <= _BYTES_FOR_LONG_CELLS]
    return pl.DataFrame([text.to_series(place) for place in sorted(kept.tolist())])


def _to_read(text: pl.DataFrame) -> pl.DataFrame:
    longest = min(400, max(40, 20_000 // text.width))
    unpadded = pl.all().fill_null("").str.replace(r"^(-?\d+)(?:\.|(\.\d*?))0{5,}$", "$1$2")
    return pl.DataFrame(
        pl.Series(column.name, [legible(cell, longest) for cell in column.to_list()], pl.String)
        for column in text.select(unpadded.str.head(longest + 1))
    )


def _csv_lines(text: pl.DataFrame) -> list[str]:
    """The header, then each row. Escaping costs by the column, so all cells go through as one."""
    cells = pl.Series("cell", chain(text.columns, *text.iter_rows()), pl.String)
    inert = guarded(cells).to_list()
    lines: list[str] = []
    rows = (inert[start : start + text.width] for start in range(0, len(inert), text.width))
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return lines
