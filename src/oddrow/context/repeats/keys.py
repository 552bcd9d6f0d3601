"""Ids that name one row each."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from oddrow.columns.names import words_of
from oddrow.context.repeats.entries import Entries
from oddrow.context.repeats.hashes import ONE, Hashes, group_sizes, n_distinct, n_pairs
from oddrow.context.repeats.rule import (
    Found,
    Marks,
    Matches,
    Repeat,
    as_marks,
    exact_repeats,
    is_beyond_chance,
)
from oddrow.kernels.arrays import Ints, require
from oddrow.modelfile.tags import stored

_MOST_KEYS, _FEWEST_ROWS = 4, 20
_SLIPS, _SLIPS_SHARE, _MOST_SHARE = 3, 0.005, 0.15
_KEY_WORDS = {"id", "key", "uuid", "guid"}
_SPELT, _LONGEST = 2000, 40


@stored("repeat-key", kw_only=True)
class UniqueKey(Repeat):
    chance: float  # that two rows have the same value by coincidence, as phone numbers may
    tolerance: float  # the share of repeats past which they are what the column is for
    time: str | None = None  # the date in whose order the rows run

    kind = "unique"

    def __post_init__(self) -> None:
        require(len(self.columns) == 1 and self.chance >= 0, "keys")

    @property
    def sentence(self) -> str:
        return f"{self.column} is different in every row"

    def marks(self, entries: Entries) -> Marks:
        timed = {"moment": entries.seconds(self.time)} if self.time in entries.dates else {}
        hashes = entries.text_hashes(self.column)
        return as_marks(entries.is_filled(self.column), hash=hashes, **timed)

    def find(self, buckets: Iterable[Marks], n_rows: int) -> Found:
        ones: list[Ints] = [np.empty(0, np.int64)]

        def noting_ones(marks: Marks) -> Marks:
            ones.append(marks["row"][marks["hash"] == ONE])
            return marks

        matches, count = exact_repeats(map(noting_ones, buckets))
        if _starts_again(matches, np.concatenate(ones)):
            return Found(Matches.none(), count, is_habit=True)
        if count and not is_beyond_chance(count, self.chance * n_pairs(n_rows)):
            return Found(Matches.none(), count, is_habit=True)
        return Found(matches, count, count > max(_SLIPS, self.tolerance * n_rows))

    def describe(self, other_row: int, gap: float) -> str:
        return f"{self.column} repeats row {other_row:,}"


def _starts_again(matches: Matches, ones: Ints) -> bool:
    """Whether it only numbers the lines of each file: 1, 2 and 3 come twice."""
    return bool(np.isin(ones[:, None] + np.arange(3), matches.rows).all(axis=1).any())


def learn(entries: Entries, rows: Hashes, time: str | None) -> Iterator[UniqueKey]:
    """`rows` are the hashes of whole rows. A copy of a row says nothing against its key."""
    distinct = np.zeros(len(entries), np.bool_)
    distinct[np.unique(rows, return_index=True)[1]] = True
    places = {n: np.flatnonzero(distinct & entries.is_filled(n)) for n in entries.of_kind("id")}
    texts = {name: entries.text(name, some).cast(pl.String) for name, some in places.items()}
    # Words without digits, such as names, are shared by chance more often than can be told.
    texts = {
        name: text
        for name, text in texts.items()
        if len(text) >= _FEWEST_ROWS
        and text.head(_SPELT).str.contains("[0-9]").sum() > min(len(text), _SPELT) / 2
    }
    counts = {n: len(texts[n]) - n_distinct(entries.text_hashes(n)[places[n]]) for n in texts}
    for name in sorted(texts, key=counts.__getitem__)[:_MOST_KEYS]:
        text, count = texts[name], counts[name]
        chance = _chance_of_a_tie(text.unique(maintain_order=True) if count else text, len(text))
        expected = chance * n_pairs(len(text))
        is_enforced = expected >= 5 and count < expected / 3  # as a counter is
        if is_enforced or (name == next(iter(texts)) and words_of(name)[-1] in _KEY_WORDS):
            chance = 0.0
        elif count and not is_beyond_chance(count, expected):
            continue
        may_be_primary = is_enforced or count == min(counts.values())
        is_primary = may_be_primary and not _groups_rows(entries, name, rows)
        tolerance = _MOST_SHARE if is_primary else _SLIPS_SHARE
        if count <= max(_SLIPS, tolerance * len(text)):
            count = (n_filled := int(entries.is_filled(name).sum())) - len(text) + count
            yield UniqueKey(
                columns=[name],
                support=n_filled - count,
                breaches=count,
                chance=chance,
                tolerance=tolerance,
                time=time,
            )


def _chance_of_a_tie(values: pl.Series, n_rows: int) -> float:
    """From the values that differ in their last digit alone, and from each character's variety."""
    stems = values.str.replace(r"[0-9]([^0-9]*)$", "$1")
    by_near_misses = n_pairs(group_sizes(stems.hash().to_numpy())) / 9 / n_pairs(n_rows)
    some = values.gather_every(len(values) // _SPELT + 1)
    lengths = some.str.len_bytes()
    alike = some.filter(lengths == lengths.mode().min())
    letters = np.array([cell[:_LONGEST] for cell in alike.cast(pl.Binary).to_list()])[:, None].view(
        np.uint8
    )
    ties = [n_pairs(np.bincount(place)) / max(n_pairs(len(alike)), 1) for place in letters.T]
    return max(by_near_misses, float(np.prod(ties)) * (len(alike) / len(some)) ** 2)


def _groups_rows(entries: Entries, name: str, rows: Hashes) -> bool:
    """Whether rows that share it also share something else, as an order's lines share a date."""
    marks = as_marks(entries.is_filled(name), hash=entries.hashes(name))
    pairs = exact_repeats([marks])[0]
    pairs = pairs.take(rows[pairs.rows] != rows[pairs.others])
    if len(pairs.rows) <= _SLIPS:
        return False

    def is_shared(other: str) -> bool:
        hashes = entries.hashes(other)
        by_chance = n_pairs(entries.group_sizes(other)) / n_pairs(len(hashes))
        shared = np.mean(hashes[pairs.rows] == hashes[pairs.others])
        return by_chance < 0.5 and shared > (1 + by_chance) / 2

    others = entries.of_kind("id", "text", "category", "date")
    return any(is_shared(other) for other in others if other != name)
