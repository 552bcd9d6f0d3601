"""The search of a whole input for repeats, a batch at a time."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oddrow.columns.frames import Table
from oddrow.columns.plan import Plan
from oddrow.context.repeats.entries import Entries
from oddrow.context.repeats.rule import Marks, Matches, Repeat
from oddrow.context.spill import Buckets
from oddrow.files import explaining_failure, scratch_folder
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.threads import alongside, map_blocks
from oddrow.messages import note

_BLOCK = 1 << 16  # rows, whose columns stay in the cache


class Marked(NamedTuple):
    """All that the search needs of a batch."""

    n_rows: int
    marks: list[list[Marks]]  # for each rule, by block; none if the batch lacks its columns

    @classmethod
    def of(cls, table: Table, plan: Plan, rules: Sequence[Repeat]) -> "Marked":
        entries = Entries(table, plan)
        applying = [at for at, rule in enumerate(rules) if all(map(entries.has, rule.columns))]

        def mark(rows: slice) -> dict[int, Marks]:
            some = entries.take(rows)
            found = {at: rules[at].marks(some) for at in applying}
            return {at: marks | {"row": marks["row"] + rows.start} for at, marks in found.items()}

        if len(entries) > _BLOCK:  # or all threads would wait for each column in turn
            entries.read(sorted({name for at in applying for name in rules[at].columns}))
        blocks = map_blocks(mark, len(entries), _BLOCK)
        return cls(
            len(table), [[one[at] for one in blocks if at in one] for at in range(len(rules))]
        )


@frozen()
class Repeats:
    """The repeats of an input, by row."""

    rules: list[Repeat]
    matches: Matches
    places: Ints  # of each match's rule

    @classmethod
    def none(cls) -> "Repeats":
        return cls([], Matches.none(), np.empty(0, np.int64))

    def among(self, rows: Ints) -> "Repeats":
        """Those of some rows, counted by their places in `rows`."""
        order = np.argsort(rows)
        some = self.take(np.flatnonzero(np.isin(self.matches.rows, rows)))
        return some._at(order[rows[order].searchsorted(some.matches.rows)])

    def between(self, start: int, stop: int) -> "Repeats":
        """Those of a run of rows, counted from its start."""
        some = self.take(slice(*self.matches.rows.searchsorted([start, stop])))
        return some._at(some.matches.rows - start)

    def by_row(self, n_rows: int) -> Floats:
        """Each row's greatest strength, or 0."""
        strongest = np.zeros(n_rows)
        np.maximum.at(strongest, self.matches.rows, self.matches.strengths)
        return strongest

    def _at(self, rows: Ints) -> "Repeats":
        return Repeats(self.rules, self.matches._replace(rows=rows), self.places)

    def take(self, some: Ints | slice) -> "Repeats":
        return Repeats(self.rules, self.matches.take(some), self.places[some])


def search(
    rules: Sequence[Repeat], batches: Iterable[Marked], training: bool, clean: bool = False
) -> Repeats:
    """`batches` are in the input's order.

    For `training` rows, the rules are counted afresh, and those are dropped that the whole input
    does not keep: in a sample, every column looks more nearly unique than it is.
    """
    n_rows, kept, found = 0, list[Repeat](), list[Matches]()
    temporary = Path(tempfile.gettempdir())
    with explaining_failure("keep temporary files in", temporary), ExitStack() as stack:
        folder = cache(lambda: stack.enter_context(scratch_folder(temporary)))
        stores = [Buckets(folder, str(place)) for place in range(len(rules))]
        for batch in batches:
            for store, blocks in zip(stores, batch.marks, strict=True):
                for marks in blocks:
                    marks["row"] += n_rows
                store.add(*blocks)
            n_rows += batch.n_rows
        are_held = n_rows > _BLOCK and not any(store.is_on_disk for store in stores)
        finds = (partial(one.find, store, n_rows) for one, store in zip(rules, stores, strict=True))
        started = [alongside(find) if are_held else find for find in finds]
        for rule, find in zip(rules, started, strict=True):
            matches, count, is_habit = find()
            if training and (is_habit or (clean and count)):
                continue
            if count > (shown := len(matches.rows)) > 0:
                note(f"Only the first {shown:,} of {count:,} repeats are shown ({rule.name}).")
            kept.append(rule.counted(count, n_rows) if training else rule)
            found.append(matches)
    places = np.repeat(np.arange(len(found)), [len(one.rows) for one in found])
    return _once_for_each_pair(Repeats(kept, Matches.joined(found), places))


def _once_for_each_pair(repeats: Repeats) -> Repeats:
    """A flag outranks a weaker match, and otherwise the first rule explains the pair."""
    rows, others, _, strengths = repeats.matches
    first, second = np.minimum(rows, others), np.maximum(rows, others)
    order = np.lexsort((repeats.places, -np.minimum(strengths, 1), second, first))
    order = order[
        (np.diff(first[order], prepend=-1) != 0) | (np.diff(second[order], prepend=-1) != 0)
    ]
    return repeats.take(order[np.lexsort((-strengths[order], rows[order]))])
