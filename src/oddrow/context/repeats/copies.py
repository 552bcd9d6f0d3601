"""Rows that were entered twice: the same in every column, or in all but their serial numbers."""

from collections.abc import Iterable, Iterator

import numpy as np

from oddrow.context.repeats.entries import Entries
from oddrow.context.repeats.hashes import ONE, Hashes, n_distinct, n_pairs
from oddrow.context.repeats.keys import UniqueKey
from oddrow.context.repeats.rule import (
    REPORTED,
    Found,
    Marks,
    Matches,
    Repeat,
    are_few,
    as_marks,
    exact_repeats,
    in_a_phrase,
    is_beyond_chance,
)
from oddrow.kernels.arrays import Bools, require
from oddrow.modelfile.tags import stored

_MOST_SHARE = 0.35  # of the rows; past it, the table is traffic
_MOST_THIRDS = 0.25  # of the repeats may be a third or later copy, which slips seldom are
_MOST_COMPARED = 30


@stored("repeat-copies", kw_only=True)
class Copies(Repeat):
    chance: float  # that two rows are the same by coincidence
    apart_from: list[str]
    has_key: bool  # among its columns, so that a copy is an error however many there are

    def __post_init__(self) -> None:
        require(len(self.columns) > 0 and self.chance >= 0, "copies")

    @property
    def name(self) -> str:
        return ":".join([self.kind, "row", *self.apart_from])

    @property
    def sentence(self) -> str:
        return f"no row is the same as another {self._extent}"

    @property
    def _extent(self) -> str:
        return (
            f"apart from {in_a_phrase(self.apart_from)}" if self.apart_from else "in every column"
        )

    def marks(self, entries: Entries) -> Marks:
        return as_marks(_says_enough(entries, self.columns), hash=entries.row_hashes(self.columns))

    def find(self, buckets: Iterable[Marks], n_rows: int) -> Found:
        matches, count = exact_repeats(buckets)
        if count and not is_beyond_chance(count, self.chance * n_pairs(n_rows)):
            return Found(Matches.none(), count, is_habit=True)
        n_thirds = len(matches.others) - len(np.unique(matches.others))
        is_habit = count > _MOST_SHARE * n_rows or n_thirds > max(
            3, _MOST_THIRDS * len(matches.rows)
        )
        if not (self.has_key or are_few(count, n_rows)):
            matches.strengths[:] = REPORTED
        return Found(matches, count, is_habit)

    def describe(self, other_row: int, gap: float) -> str:
        return f"same as row {other_row:,} {self._extent}"


def learn(entries: Entries, names: list[str], keys: list[UniqueKey]) -> Iterator[Copies]:
    serials = [key.column for key in keys if not key.breaches]
    first = [key.column for key in keys]
    # A serial number finds whole copies by itself, unless it may be taken for a line number.
    has_line_numbers = all(ONE in entries.text_hashes(name) for name in serials)
    extents: list[list[str]] = [[]] if has_line_numbers else []
    for apart_from in [*extents, serials] if serials else extents:
        columns = [name for name in dict.fromkeys(first + names) if name not in apart_from]
        # Where nothing names or dates a row, two equal rows may well be two cases.
        if len(columns) < 2 or not set(columns) & {*entries.of_kind("id", "text"), *entries.dates}:
            continue
        has_key = any(key.column in columns for key in keys)
        chance = _chance_of_a_copy(entries, columns)
        expected = chance * n_pairs(len(entries))
        rule = Copies(
            columns=columns,
            support=0,
            breaches=0,
            chance=0.0 if any(key.column in columns and not key.chance for key in keys) else chance,
            apart_from=apart_from,
            has_key=has_key,
        )
        found = rule.find([rule.marks(entries)], len(entries))
        if not found.is_habit and (found.n_repeats or not rule.chance or expected < 1):
            yield rule.counted(found.n_repeats, len(entries))


def _says_enough(entries: Entries, columns: list[str]) -> Bools:
    """Rows that are mostly gaps are alike for that reason alone."""
    some = columns[:_MOST_COMPARED]
    return np.asarray(2 * sum(entries.is_filled(name).view(np.uint8) for name in some) >= len(some))


def _chance_of_a_copy(entries: Entries, columns: list[str]) -> float:
    """As if the columns were independent, or from the rows that differ in one column alone."""
    rows: Hashes = entries.row_hashes(columns)
    n_different, all_pairs = n_distinct(rows), n_pairs(len(rows))
    ties = {name: n_pairs(entries.group_sizes(name)) / all_pairs for name in columns}
    chances = [float(np.prod(list(ties.values())))]
    for name in sorted(ties, key=ties.__getitem__)[:_MOST_COMPARED]:
        if (tie := ties[name]) <= 0.5:
            near_misses = n_different - n_distinct(rows - entries.hashes(name))
            chances.append(near_misses * tie / (1 - tie) / all_pairs)
    return max(chances)
