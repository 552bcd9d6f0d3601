"""What every rule against repeats has in common.

A rule gives each row a *mark*: a hash, with whatever else the rule needs. Marks whose hashes
begin alike are brought together, from wherever in the input, and the rule finds the repeats.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddrow.context.repeats.entries import Entries
from oddrow.context.spill import Records, taken
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Bools, Floats, Ints

Marks = Records  # with the fields `hash` and `row`, and a rule's own

STRONG, REPORTED = 1.5, 0.7  # on the rules' scale, where 0.5 is a finding and 1 a flag
MOST_MATCHES = 1_000_000  # for one rule; the earliest are kept
_FEW, _FEW_SHARE = 30, 0.01
_SIGNIFICANCE = 0.005
_TIMES_CHANCE = 4


class Matches(NamedTuple):
    """Rows that repeat others."""

    rows: Ints
    others: Ints
    gaps: Floats  # in seconds, where the rule knows them
    strengths: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))

    @classmethod
    def joined(cls, several: Iterable["Matches"]) -> Self:
        return cls(*map(np.concatenate, zip(cls.none(), *several, strict=True)))

    def take(self, places: Ints | Bools | slice) -> "Matches":
        return Matches._make(part[places] for part in self)

    def earliest(self) -> "Matches":
        return self.take(np.argsort(self.rows)[:MOST_MATCHES])


class Found(NamedTuple):
    matches: Matches
    n_repeats: int  # whether or not they are reported
    is_habit: bool  # so that, if these are the training rows, the table keeps no such rule


@frozen(kw_only=True)
class Repeat:
    columns: list[str]  # that a repeat has in common; a finding is put down to the first
    support: int  # training rows that keep the rule
    breaches: int | None  # and that break it, once they have been searched

    kind: ClassVar[str] = "repeat"

    @property
    def column(self) -> str:
        return self.columns[0]

    @property
    def name(self) -> str:
        return ":".join([self.kind, *self.columns])

    @property
    def sentence(self) -> str:
        raise NotImplementedError

    def counted(self, n_repeats: int, n_rows: int) -> Self:
        return replace(self, support=n_rows - n_repeats, breaches=n_repeats)

    def marks(self, entries: Entries) -> Marks:
        """For the rows that it applies to, counted from 0 in the batch."""
        raise NotImplementedError

    def find(self, buckets: Iterable[Marks], n_rows: int) -> Found:
        """The result must not depend on how the marks are split or ordered."""
        raise NotImplementedError

    def describe(self, other_row: int, gap: float) -> str:
        raise NotImplementedError


def as_marks(kept: Bools | None, **fields: NDArray[Any]) -> Marks:
    fields["row"] = np.arange(len(fields["hash"]))
    return fields if kept is None or kept.all() else taken(fields, np.flatnonzero(kept))


def exact_repeats(buckets: Iterable[Marks]) -> tuple[Matches, int]:
    """Each row whose hash an earlier one has, with the first that has it; and their number."""
    kept, count = Matches.none(), 0
    for marks in buckets:
        ordered = np.sort(marks["hash"])
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(repeated):
            continue
        # A sieve on the hashes' last bits lets through all that repeat, and few others.
        sieve = np.zeros(1 << min(len(repeated).bit_length() + 8, 24), np.bool_)
        sieve[repeated.view(np.int64) & len(sieve) - 1] = True
        passes = sieve.take(marks["hash"].view(np.int64) & len(sieve) - 1)
        marks = taken(marks, np.flatnonzero(passes))
        by_time = [marks["moment"]] if "moment" in marks else []
        marks = taken(marks, np.lexsort([marks["row"], *by_time, marks["hash"]]))
        firsts = marks["row"][marks["hash"].searchsorted(marks["hash"])]
        later = marks["row"] != firsts
        gaps, strengths = np.full((2, len(repeated)), [[np.nan], [STRONG]])
        new = Matches(marks["row"][later], firsts[later], gaps, strengths)
        kept, count = Matches.joined([kept, new]).earliest(), count + len(repeated)
    return kept, count


def is_beyond_chance(count: int, expected: float) -> bool:
    """Whether most of so many repeats are real, and chance would hardly give as many."""
    return count >= _TIMES_CHANCE * expected and is_significant(count, expected)


def is_significant(count: int, expected: float, n_tried: int = 1) -> bool:
    """Even as the best of `n_tried` ways to count."""
    if count <= expected or not expected:
        return count > expected
    # The Poisson tail, bounded by its first term and a geometric series.
    first = math.exp(count * math.log(expected) - expected - math.lgamma(count + 1))
    return first / (1 - expected / (count + 1)) < _SIGNIFICANCE / n_tried


def are_few(count: int, n_rows: int) -> bool:
    """Whether there are few enough to be slips, and so to flag."""
    return count <= max(min(_FEW, n_rows / 10), _FEW_SHARE * n_rows)


def in_a_phrase(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
