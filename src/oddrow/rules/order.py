"""One date or number that stays on one side of another."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from oddrow.columns.dates import DAY
from oddrow.kernels.arrays import Floats
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.levels import known_in_order
from oddrow.rules.limits import kept_and_broken, slack_below_zero
from oddrow.rules.rule import FEWEST_ROWS, Breaches, Rule, Wording

_WEIGHT, _DATE_WEIGHT = 0.5, 120.0
_MOST_DATES, _MOST_NUMBERS, _ROWS_TRIED, _MOST_ORDERS = 10, 30, 300, 20
_LEAST_CROSSING = 0.1  # of unrelated rows must break an order, or it is just a matter of size
_LEAST_Z = 7  # which chance does not reach among hundreds of pairs
_TIMES_FEWER = 4


@stored("rule-order", kw_only=True)
class Order(Rule):
    lower: str
    of_dates: bool
    slack: float  # how far past it a value may lie by chance

    kind = "order"

    @property
    def sources(self) -> list[str]:
        return [self.lower]

    @property
    def _beyond(self) -> str:
        return f"{'before' if self.of_dates else 'below'} {self.lower}"

    @property
    def sentence(self) -> str:
        return f"{self.column} is not {self._beyond}"

    @property
    def is_conclusive(self) -> bool:
        return self.of_dates

    def check(self, batch: Batch) -> Breaches:
        broken = _margins(batch, self.column, self.lower) < -self.slack
        weight = _DATE_WEIGHT if self.of_dates else _WEIGHT
        return Breaches.where(broken, weight * self.rarity(batch.training))

    def describe(self, batch: Batch) -> list[Wording]:
        least, record = "from" if self.of_dates else "at least", self.record(batch)
        return [
            Wording(f"{cell} is {self._beyond} {lower} {record}", f"{least} {lower}")
            for cell, lower in zip(batch.named(self.column), batch.worded(self.lower), strict=True)
        ]


def _margins(batch: Batch, upper: str, lower: str) -> Floats:
    """For dates, in days."""
    if (place := batch.layout.periods.get((lower, upper))) is not None:
        return batch.cells.numbers[:, place]
    high, low = batch.amounts(upper), batch.amounts(lower)
    if upper in batch.layout.dates:
        return (high - low) / DAY
    return np.where(low == 0, np.nan, high - low)  # against 0 it would be a matter of sign


def learn(batch: Batch, sample: Batch) -> Iterator[Order]:
    followers: dict[str, set[str]] = {}
    for upper, lower in [*_date_pairs(sample), *_number_pairs(sample)]:
        after = followers.setdefault(lower, set())
        if upper in batch.layout.dates and any(upper in followers.get(one, ()) for one in after):
            after.add(upper)  # which follows from two other rules
        elif rule := _order(batch, sample, upper, lower):
            after.add(upper)
            yield rule


def _order(batch: Batch, sample: Batch, upper: str, lower: str) -> Order | None:
    of_dates = upper in batch.layout.dates
    # A day with no time may be the day of an earlier moment.
    is_timed = [of_dates and (sample.values(one) % DAY > 0).any() for one in (upper, lower)]
    leeway = float(is_timed == [False, True])
    slack = slack_below_zero(known_in_order(_margins(sample, upper, lower) + leeway))
    if slack is None:
        return None
    support, breaches = kept_and_broken(_margins(batch, upper, lower) + leeway)
    return Order(
        column=upper,
        support=support,
        breaches=breaches,
        lower=lower,
        of_dates=of_dates,
        slack=slack + leeway,
    )


def _date_pairs(sample: Batch) -> list[tuple[str, str]]:
    """The later and the earlier; neighbours in time come first."""
    in_time = list(dict.fromkeys(name for pair in sample.layout.periods for name in pair))
    places = sorted(combinations(range(len(in_time[:_MOST_DATES])), 2), key=np.ptp)
    return [(in_time[later], in_time[earlier]) for earlier, later in places]


def _number_pairs(sample: Batch) -> list[tuple[str, str]]:
    names = list(sample.layout.numbers)[:_MOST_NUMBERS]
    if len(names) < 2:
        return []
    table = np.array([sample.values(name)[:_ROWS_TRIED] for name in names])
    below = (table[:, None] < table).sum(axis=2)
    by_chance = (table[:, None] < np.roll(table, 1, axis=1)).sum(axis=2)
    holds = 2 * (np.sqrt(by_chance) - np.sqrt(below)) > _LEAST_Z
    holds &= by_chance > np.maximum(_LEAST_CROSSING * table.shape[1], _TIMES_FEWER * below)
    holds &= _TIMES_FEWER * below + FEWEST_ROWS < below.T  # or else the two are the same
    found = sorted((below[a, b], -by_chance[a, b], a, b) for a, b in np.argwhere(holds).tolist())
    return [(names[upper], names[lower]) for *_, upper, lower in found[:_MOST_ORDERS]]
