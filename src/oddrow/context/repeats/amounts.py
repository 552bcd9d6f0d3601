"""The same amount for the same party, a short time later: a payment that was made twice."""

from collections.abc import Iterable
from dataclasses import field
from functools import reduce

import numpy as np
import polars as pl

from oddrow.columns.dates import DAY
from oddrow.context.repeats.coincidence import MOST_WITNESSES, WINDOW, Background, Pairs, rate_bins
from oddrow.context.repeats.entries import Entries
from oddrow.context.repeats.hashes import Hashes, text_hashes
from oddrow.context.repeats.rule import (
    REPORTED,
    STRONG,
    Found,
    Marks,
    Matches,
    Repeat,
    are_few,
    as_marks,
)
from oddrow.context.spill import taken
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.threads import map_blocks
from oddrow.kernels.transforms.hashing import STEP_BITS, amount_hashes
from oddrow.messages import counted
from oddrow.modelfile.tags import stored

_WITNESS_BITS = [np.uint64(1023 << 10 * place) for place in range(MOST_WITNESSES)]
_MOST_SHARE = 0.03  # of the rows; past it, repeats are a habit
_WEAK = 0.49  # short of a finding
_SHORTEST_HABIT = 6 * DAY
_UNITS = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}
_BLOCK, _MOST_BLOCKS = 1 << 16, 64

_Searched = tuple[Background, Matches, Pairs, Floats]  # with the first and last moments


@stored("repeat-amount", kw_only=True)
class RepeatedAmount(Repeat):
    """Its columns are the amount and the party."""

    time: str
    witnesses: list[str]
    # What recurs within the window in training, and would come just twice in a short file.
    habit_parties: list[str] = field(default_factory=list)
    habit_amounts: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(len(self.columns) == 2 and len(self.witnesses) <= MOST_WITNESSES, "repeats")
        require(len(self.habit_parties) == len(self.habit_amounts), "habits")

    @property
    def sentence(self) -> str:
        return f"no {self.columns[1]} has the same {self.column} twice within days, but by habit"

    def marks(self, entries: Entries) -> Marks:
        amount, party = self.columns
        values, moments = entries.values(amount), entries.seconds(self.time)
        hashes, steps = amount_hashes(entries.party_hashes(party), values)
        witnesses = np.zeros(len(entries), np.uint64)
        for place, name in enumerate(filter(entries.has, self.witnesses)):
            witnesses |= entries.hashes(name) & _WITNESS_BITS[place]
        kept = (steps > 0) & np.isfinite(moments) & entries.is_filled(party)
        return as_marks(kept, hash=hashes, moment=moments, steps=steps, witnesses=witnesses)

    def find(self, buckets: Iterable[Marks], n_rows: int) -> Found:
        parties = text_hashes(pl.Series(self.habit_parties, dtype=pl.String), any_case=True)
        habits = amount_hashes(parties, np.array(self.habit_amounts))[0]
        searched = [one for marks in buckets for one in _in_blocks(marks, habits)]
        if not searched:
            return Found(Matches.none(), 0, is_habit=False)
        backgrounds, found, near, spans = zip(*searched, strict=True)
        pairs = Pairs(*map(np.concatenate, zip(*near, strict=True)))
        # In a short input, a weekly or fortnightly payment has no room to come a third time.
        room = np.maximum(pairs.starts - np.min(spans), np.max(spans) - pairs.starts - pairs.gaps)
        telling = (pairs.gaps < _SHORTEST_HABIT) | (room >= pairs.gaps)
        expected, real, likely = reduce(Background.joined, backgrounds).weigh(pairs.take(telling))
        count = int(real.sum())
        if not are_few(count, n_rows) and count > _MOST_SHARE * n_rows:
            return Found(Matches.none(), count, is_habit=True)
        surprise = np.clip(0.5 - np.log10(expected) / 8, 0, 1)
        strong = 1 + surprise * (STRONG - 1) if are_few(count, n_rows) else REPORTED
        strengths = np.where(real, strong, surprise * _WEAK)
        matches = (
            Matches.joined(found).take(telling)._replace(strengths=strengths).take(real | likely)
        )
        return Found(matches.earliest(), count, is_habit=False)

    def describe(self, other_row: int, gap: float) -> str:
        unit = next((unit for unit, seconds in _UNITS.items() if gap >= seconds), None)
        when = f"and the same {self.time}"
        if unit is not None:
            when = f"{counted(round(gap / _UNITS[unit]), unit)} earlier"
        return f"same {self.columns[1]} and {self.column} as row {other_row:,}, {when}"


def _in_blocks(marks: Marks, habits: Hashes) -> list[_Searched]:
    """By some bits of their bands, so that each block is sorted within the cache."""
    n_blocks = min(1 << (len(marks["hash"]) // _BLOCK).bit_length(), _MOST_BLOCKS)
    blocks = (marks["hash"] >> STEP_BITS).astype(np.uint8) & n_blocks - 1

    def search(at: slice) -> _Searched | None:
        some = taken(marks, np.flatnonzero(blocks == at.start))
        return _search(taken(some, np.argsort(some["hash"])), habits) if len(some["row"]) else None

    return [*filter(None, map_blocks(search, n_blocks, 1))]


def _search(marks: Marks, habits: Hashes) -> _Searched:
    """The pairs within the window, and the counts to judge them by. Three of a kind are a habit."""
    starts = np.flatnonzero(np.append(True, marks["hash"][1:] != marks["hash"][:-1]))
    sizes, bands = np.diff(starts, append=len(marks["hash"])), marks["hash"][starts] >> STEP_BITS
    band = np.append(0, np.cumsum(bands[1:] != bands[:-1]))
    n_amounts, n_repeated = np.bincount(band)[band], np.bincount(band, sizes > 1)[band]
    # A party with a price list repeats its amounts more often than their spread would say.
    others_repeated = np.maximum(n_repeated - (sizes > 1) - 1, 0)
    rates = rate_bins(np.maximum(n_amounts / marks["steps"][starts], others_repeated / n_amounts))

    def compared(groups: Ints, first: Ints, second: Ints) -> Pairs:
        differing = marks["witnesses"][first] ^ marks["witnesses"][second]
        patterns = np.zeros(len(groups), np.uint8)
        for place, bits in enumerate(_WITNESS_BITS):
            patterns |= (differing & bits == 0).view(np.uint8) << place
        one, two = marks["moment"][first], marks["moment"][second]
        return Pairs(
            rates[groups], patterns.astype(np.int64), np.abs(one - two), np.minimum(one, two)
        )

    single = np.flatnonzero(sizes == 1)
    beside = np.flatnonzero(band[single[1:]] == band[single[:-1]])
    controls = compared(single[beside], starts[single[beside]], starts[single[beside + 1]])
    double = np.flatnonzero(sizes == 2)
    double = double[~np.isin(marks["hash"][starts[double]], habits)]
    pairs = compared(double, starts[double], starts[double] + 1)
    near = pairs.gaps <= WINDOW
    one, two = (taken(marks, starts[double[near]] + step) for step in (0, 1))
    is_later = np.where(
        pairs.gaps[near] > 0, one["moment"] > two["moment"], one["row"] > two["row"]
    )
    rows, others = np.where(is_later, [one["row"], two["row"]], [two["row"], one["row"]])
    matches = Matches(rows, others, pairs.gaps[near], np.zeros(len(rows)))
    span = np.array([marks["moment"].min(), marks["moment"].max()])
    return (
        Background.of(rates, controls, pairs),
        matches,
        pairs.take(near),
        span,
    )
