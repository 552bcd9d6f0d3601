"""Numbers that take a few whole values, such as a month, or just one value."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from oddrow.kernels.arrays import Floats
from oddrow.kernels.transforms.rounding import decimals
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, half_unit, shown
from oddrow.rules.limits import CLIFF
from oddrow.rules.rule import FLAG_ODDS, Breaches, Rule, Wording
from oddrow.rules.tally import Tally

_WEIGHT = 3.0
_USUAL_SHARE, _FEWEST_USES, _LEAST_USUAL = 0.02, 10, 0.7
_MOST_PER_USUAL = 20  # values within the span
_MOST_ODDS = 0.9 * FLAG_ODDS  # in new rows a counter may have moved on: a finding, but no flag


@stored("rule-span", kw_only=True)
class Span(Rule):
    low: float
    high: float
    slack: float  # which leaves room for the next year or version
    others: Tally

    kind = "range"

    @property
    def _usual(self) -> str:
        return shown(self.low) + (f" to {shown(self.high)}" if self.high > self.low else "")

    @property
    def sentence(self) -> str:
        return f"{self.column} is {self._usual}"

    @property
    def safe_range(self) -> tuple[float, float]:
        return self.low - self.slack, self.high + self.slack

    def check(self, batch: Batch) -> Breaches:
        (low, high), values = self.safe_range, batch.values(self.column)
        rows = np.flatnonzero((values < low) | (values > high))
        cells = [shown(value) for value in values[rows].tolist()], batch.training
        odds = _WEIGHT * self.support / self.others.rivals(*cells) / self.others.alike(*cells)
        may_be_next = (values[rows] > high) & (not batch.training)
        return Breaches(rows, np.where(may_be_next, np.minimum(odds, _MOST_ODDS), odds))

    def describe(self, batch: Batch) -> list[Wording]:
        fault = f"where {self.support:,} rows have {self._usual}"
        return [Wording(f"{cell} {fault}", self._usual) for cell in batch.named(self.column)]


def learn(batch: Batch, ordered: dict[str, Floats]) -> Iterator[Span]:
    """`ordered` has a sorted sample of each column of numbers."""
    for name, sample in ordered.items():
        if span := _span(sample):
            (low, high, slack), values = span, batch.values(name)
            outside = values[(values < low - slack) | (values > high + slack)]
            yield Span(
                column=name,
                support=int(np.count_nonzero((values >= low) & (values <= high))),
                breaches=len(outside),
                low=low,
                high=high,
                slack=slack,
                others=Tally.of(Counter(map(shown, outside.tolist()))),
            )


def _span(ordered: Floats) -> tuple[float, float, float] | None:
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    counts = np.diff(starts, append=len(ordered))
    is_usual = counts >= max(_FEWEST_USES, _USUAL_SHARE * len(ordered))
    usual, counts = ordered[starts[is_usual]], counts[is_usual]
    if counts.sum() < _LEAST_USUAL * len(ordered):
        return None
    low, high = float(usual[0]), float(usual[-1])
    if low == high:
        # Zero, a minimum fee or a cap is a common value beside others, and no rule.
        if low == 0 or (ordered[0] == low) != (ordered[-1] == high):
            return None
        return low, high, float(half_unit(decimals(usual) - 1)[0]) if low % 1 else 1.0
    step = np.diff(usual).max()
    below = np.ptp(ordered.searchsorted([low - step, low]))
    above = np.ptp(ordered.searchsorted([high, high + step], "right"))
    stops_short = CLIFF * below <= counts[0] and CLIFF * above <= counts[-1]
    # A few common sizes among hundreds of others are no scale.
    n_within = np.ptp(np.flatnonzero(is_usual)) + 1
    is_scale = len(usual) > 2 and not (usual % 1).any() and n_within <= _MOST_PER_USUAL * len(usual)
    return (low, high, high - low) if stops_short and is_scale else None
