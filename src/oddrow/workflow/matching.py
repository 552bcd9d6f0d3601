"""Finding again the rows that were copied out of a table, after either has been rearranged."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.tables import cells
from oddrow.tables.plan import find_column
from oddrow.tables.spellings import BLANK, shared_codes

NOWHERE = -1
_UNIQUE_SHARE = 0.9
_MOST_PATTERNS = 8


class Found(NamedTuple):
    rows: Ints  # for each copy, its row in the table, or NOWHERE
    changed: Bools  # the row has the copy's id, but some other cells


def under_names_of(table: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """With the table's spelling of each column name that they share."""
    spare = [name for name in copies.columns if name not in table.columns]
    absent = [name for name in table.columns if name not in copies.columns]
    return copies.rename({old: new for new in absent if (old := find_column(new, spare))})


def possible_rows(copies: pl.DataFrame, table: pl.DataFrame, ids: Sequence[str]) -> Bools:
    """Every row that `find_rows` could choose or hesitate over, even if `table` is one batch."""
    search, possible = _Search(copies, table, ids), np.zeros(table.height, bool)
    is_id = np.isin(search.names, ids)
    found = (search.theirs[:, is_id] > BLANK).any(axis=1)
    everyone = np.arange(copies.height)
    for members, columns in search.patterns(everyone, ~is_id):
        ours, theirs = _keys(search.ours[members][:, columns], search.theirs[:, columns])
        found |= np.isin(theirs, ours)
    if (~is_id).any() and copies.height:  # a copy with a rare pattern of blanks matches as it is
        ours, theirs = _keys(search.ours[:, ~is_id], search.theirs[:, ~is_id])
        found |= np.isin(theirs, ours)
    possible[search.rows[found]] = True
    return possible


def find_rows(
    copies: pl.DataFrame,
    were_at: Floats,
    table: pl.DataFrame,
    ids: Sequence[str],
    row_numbers: Ints,
) -> Found:
    """By id and content, then by content alone, then by an id whose row is still much the same.

    `were_at` holds the copies' old row numbers, which only choose among rows that fit equally.
    """
    search = _Search(copies, table, ids)
    keys = [np.isin(search.names, key) for key in _unique_keys(table, search.names, ids)]
    is_id = np.any([np.zeros(len(search.names), bool), *keys], axis=0)
    content = table.drop(compress(search.names, is_id))
    choice = _Choice(search, were_at, row_numbers[search.rows], content)
    everyone, has_content = np.arange(copies.height), (search.ours[:, ~is_id] != BLANK).any(axis=1)
    for key in [is_id, *keys[: len(keys) * (len(keys) > 1)]]:
        choice.by_cells(everyone, key | ~is_id)

    pointed = [search.pointed_at(key) for key in keys]
    confirmed = has_content & (choice.rows != NOWHERE)
    present = (search.ours[:, is_id] == BLANK).all(axis=1)
    for rows in pointed:
        present |= rows != NOWHERE
    choice.by_cells(everyone[has_content & present], ~is_id)
    steady = [
        not ((choice.rows != NOWHERE) & (rows != NOWHERE) & (rows != choice.rows)).any()
        for rows in pointed
    ]
    # Where ids have held, one that is gone was deleted, and its twin is another row.
    if not (any(steady) and confirmed.any()):
        choice.by_cells(everyone[has_content], ~is_id)

    changed = np.zeros(copies.height, bool)
    for rows in (rows for rows, held in zip(pointed, steady, strict=True) if held):
        left = np.flatnonzero((choice.rows == NOWHERE) & (rows != NOWHERE))
        ours, theirs = search.ours[left][:, ~is_id], search.theirs[rows[left]][:, ~is_id]
        compared = ours != BLANK
        differing = compared & (ours != theirs)
        weights = np.array([_variety(table.get_column(name)) for name in search.names])[~is_id]
        same = 2 * (differing @ weights) <= compared @ weights
        same |= (differing.sum(axis=1) == 1) & confirmed.any()
        choice.rows[left[same]] = rows[left[same]]
        changed[left[same]] = differing[same].any(axis=1)
    return Found(np.append(search.rows, NOWHERE)[choice.rows], changed)


def _unique_keys(table: pl.DataFrame, shared: list[str], ids: Sequence[str]) -> list[list[str]]:
    """The id columns that name rows, alone or else together. One that repeats is just content."""

    def unique(names: list[str]) -> bool:
        filled = table.select(cells.as_text(table.get_column(name)) for name in names).drop_nulls()
        return bool(filled.height) and filled.n_unique() >= _UNIQUE_SHARE * filled.height

    names = [name for name in shared if name in ids]
    alone = [[name] for name in names if unique([name])]
    return alone or ([names] if len(names) > 1 and unique(names) else [])


def _variety(column: pl.Series) -> float:
    """The chance that two rows differ here, and so how much it means that they agree."""
    counts = cells.as_text(column.head(10_000)).unique_counts().to_numpy()
    return float(1 - np.square(counts / counts.sum()).sum())


def _keys(ours: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """One number for each combination of codes."""
    hashes = pl.DataFrame(np.vstack([ours, theirs]), orient="row").hash_rows().to_numpy()
    keys = np.unique(hashes, return_inverse=True)[1]
    return keys[: len(ours)], keys[len(ours) :]


class _Search:
    """The copies' cells as codes, and those of the rows that share a telling cell with a copy."""

    def __init__(self, copies: pl.DataFrame, table: pl.DataFrame, ids: Sequence[str]) -> None:
        shared = [cells.as_text(c) for c in copies if c.name in table.columns]
        shared = [column for column in shared if not cells.is_blank(column).all()]
        shared.sort(key=lambda column: -column.n_unique())
        self.names = [column.name for column in shared]
        near, uncovered = np.zeros(table.height, bool), np.ones(copies.height, bool)
        for column in shared:
            filled = ~cells.is_blank(column).to_numpy()
            if column.name in ids or (uncovered & filled).any():
                near |= shared_codes(column, table.get_column(column.name))[1] > BLANK
                uncovered &= ~filled | (column.name in ids)
        self.rows = np.flatnonzero(near)
        self.ours = np.zeros((copies.height, len(shared)), np.int64)
        self.theirs = np.zeros((len(self.rows), len(shared)), np.int64)
        for place, column in enumerate(shared):
            original = table.get_column(column.name).gather(self.rows)
            self.ours[:, place], self.theirs[:, place] = shared_codes(column, original)

    def patterns(self, copies: Ints, columns: Bools) -> list[tuple[Ints, Bools]]:
        """The commonest sets of filled columns, with their copies. A blank may be a lost column."""
        filled = (self.ours[copies] != BLANK) & columns
        kinds, kind_of, counts = np.unique(filled, axis=0, return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
        return [(copies[kind_of == kind], kinds[kind]) for kind in commonest if kinds[kind].any()]

    def pointed_at(self, key: Bools) -> Ints:
        """For each copy, the only row with its id, or NOWHERE."""
        ours, theirs = _keys(self.ours[:, key], self.theirs[:, key])
        rows = np.full(len(ours) + len(theirs), NOWHERE)
        rows[theirs] = np.arange(len(theirs))
        rows[np.bincount(theirs, minlength=len(rows)) > 1] = NOWHERE
        return np.where((self.ours[:, key] != BLANK).all(axis=1), rows[ours], NOWHERE)


class _Choice:
    """Which of a search's rows each copy has found so far."""

    def __init__(self, search: _Search, were_at: Floats, are_at: Ints, content: pl.DataFrame):
        self.search, self.were_at, self.are_at = search, were_at, are_at
        self.rows = np.full(len(were_at), NOWHERE)
        texts = pl.DataFrame([cells.as_text(column.gather(search.rows)) for column in content])
        self.twins = texts.hash_rows().to_numpy() if texts.width else search.rows

    def by_cells(self, copies: Ints, columns: Bools) -> None:
        """Place the copies that agree with a row in these columns, or in their filled ones."""
        copies = copies[(self.search.ours[copies][:, columns] != BLANK).any(axis=1)]
        self._place(copies, columns)
        for members, filled in self.search.patterns(copies[self.rows[copies] == NOWHERE], columns):
            if (filled != columns).any():
                self._place(members, filled)

    def _place(self, copies: Ints, columns: Bools) -> None:
        copies = copies[self.rows[copies] == NOWHERE]
        if not len(copies):
            return
        ours, theirs = _keys(self.search.ours[copies][:, columns], self.search.theirs[:, columns])
        seekers = pl.DataFrame({"copy": copies, "key": ours, "at": self.were_at[copies]})
        rows = pl.DataFrame(
            {"key": theirs, "at": self.are_at.astype(np.float64), "twin": self.twins}
        ).with_row_index("row")
        self._take(seekers.join(rows, on=["key", "at"]))
        # Rows that fit equally will only do if they are twins. Each copy takes another of them.
        twins = rows.filter(pl.col("twin").n_unique().over("key") == 1)
        turn = pl.int_range(pl.len()).over("key")
        free = twins.filter(~np.isin(twins["row"].to_numpy(), self.rows)).with_columns(turn=turn)
        seekers = seekers.filter(self.rows[copies] == NOWHERE).with_columns(turn=turn)
        self._take(seekers.join(twins.unique("key", keep="first"), on="key"))
        self._take(seekers.join(free, on=["key", "turn"]))

    def _take(self, pairs: pl.DataFrame) -> None:
        self.rows[pairs["copy"].to_numpy()] = pairs["row"].to_numpy()
