"""A reviewer's verdicts, from any number of rounds, as labels for the rows of a table."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.frames import as_frame, as_table
from oddrow.frozen import frozen
from oddrow.io.write.added import ADDED_COLUMNS, ROW, SITE_KM, VERDICT, without_derived
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.locations import origin
from oddrow.messages import counted, note
from oddrow.review.matching import NOWHERE, find_rows, possible_rows, under_names_of
from oddrow.review.verdict_files import Sheet, as_sheet, holds_verdicts, sheets_in

__all__ = ["Matched", "Verdicts", "holds_verdicts"]

_MOST_EXAMPLES = 5
_PLACE = "oddrow_place"  # where an unmatched verdict was read


class Matched(NamedTuple):
    labels: Floats  # for each row: 1, 0 or NaN
    record: pl.DataFrame  # every verdict, matched or not: verdict, row, then the cells as text
    counts: dict[str, int]  # anomaly, normal, unmatched


@frozen()
class Verdicts:
    sheets: list[Sheet]  # later ones win

    @classmethod
    def read(cls, sources: Any) -> "Verdicts":
        """From a path or a frame, or a list of them."""
        sheets = []
        for source in sources if isinstance(sources, list | tuple) else [sources]:
            if isinstance(source, str | os.PathLike):
                name, found = str(origin(source)), sheets_in(origin(source))
            else:
                name = "The table of verdicts"
                found = [as_sheet(as_frame(as_table(source)), name)]
            if not any(len(sheet.labels) for sheet in found):
                note(f"{name} has no verdict filled in.")
            sheets += [sheet for sheet in found if len(sheet.labels)]
        return cls(sheets)

    def candidates(self, batch: pl.DataFrame, ids: Sequence[str]) -> Bools:
        """The rows of one batch that `match` needs to see."""
        batch, found = _users_columns(batch), np.zeros(batch.height, bool)
        for sheet in self.sheets:
            found |= possible_rows(under_names_of(batch, sheet.cells), batch, ids)
        return found

    def match(self, frame: pl.DataFrame, ids: Sequence[str], row_numbers: Ints) -> Matched:
        """Find each verdict's row. `row_numbers` are the rows' places in the input, from 1."""
        labels, changed = np.full(frame.height, np.nan), np.zeros(frame.height, bool)
        disputed, lost = changed.copy(), []
        frame, row_numbers = _users_columns(frame), np.asarray(row_numbers)
        for sheet in self.sheets:
            copies = under_names_of(frame, sheet.cells)
            found = find_rows(copies, sheet.were_at, frame, ids, row_numbers)
            placed = found.rows != NOWHERE
            rows, verdicts = found.rows[placed], sheet.labels[placed]
            disputed[rows[labels[rows] == 1 - verdicts]] = True
            last = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
            labels[rows[last]], changed[rows[last]] = verdicts[last], found.changed[placed][last]
            disputed[rows[labels[rows] != verdicts]] = True
            record = _record(sheet.labels, sheet.were_at, copies.drop(VERDICT)).filter(~placed)
            places = [f"row {place:,} of {sheet.source}" for place in sheet.places[~placed]]
            lost.append(record.with_columns(pl.Series(_PLACE, places, pl.String)))
        rows = np.flatnonzero(~np.isnan(labels))
        record = _record(labels[rows], row_numbers[rows], frame[rows])
        unmatched = _once_each(pl.concat(lost, how="diagonal")) if lost else record.clear()
        _note_rows(row_numbers[disputed], "Verdicts disagree on {}; the later one counts.")
        _note_rows(row_numbers[changed], "Cells have changed in {}; verdicts still count, by id.")
        if unmatched.height:
            _note_unmatched(unmatched, ids)
            record = pl.concat([record, unmatched.drop(_PLACE)], how="diagonal")
        counts = {"anomaly": int((labels == 1).sum()), "normal": int((labels == 0).sum())}
        return Matched(labels, record, counts | {"unmatched": unmatched.height})


def _users_columns(frame: pl.DataFrame) -> pl.DataFrame:
    return without_derived(frame).drop(VERDICT, ROW, *ADDED_COLUMNS, SITE_KM, strict=False)


def _record(labels: Floats, row_numbers: Floats | Ints, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series(VERDICT, np.where(labels == 1, "anomaly", "normal"), pl.String),
            pl.Series(ROW, row_numbers).cast(pl.Int64, strict=False),
            *map(cells.as_text, rows),
        ]
    )


def _once_each(unmatched: pl.DataFrame) -> pl.DataFrame:
    """A verdict that one file has passed on to the next is in both."""
    texts = map(cells.as_text, unmatched.drop(VERDICT, _PLACE))
    keys = pl.DataFrame([cells.category_keys(text) for text in texts]).to_struct()
    return unmatched.filter(keys.is_last_distinct())


def _examples(names: list[str], count: int) -> str:
    return ", ".join(names) + (" and more" if count > len(names) else "")


def _note_rows(numbers: Ints, sentence: str) -> None:
    if len(numbers):
        some = _examples([str(number) for number in numbers[:_MOST_EXAMPLES]], len(numbers))
        note(sentence.format(f"{counted(len(numbers), 'row')} ({some})"))


def _note_unmatched(unmatched: pl.DataFrame, ids: Sequence[str]) -> None:
    names = []
    for row in unmatched.head(_MOST_EXAMPLES).iter_rows(named=True):
        named = [f"{name} {row[name]!r}" for name in ids if row.get(name)]
        names.append(named[0] if named else row[_PLACE])
    note(
        f"{counted(unmatched.height, 'verdict')} matched no row, or several different ones "
        f"({_examples(names, unmatched.height)}): kept on record, but not learnt from."
    )
