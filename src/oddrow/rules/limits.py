"""Limits, such as 0, at which values stop short, where a mere tail would thin out."""

from collections.abc import Iterator

import numpy as np

from oddrow.kernels.arrays import Floats
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, shown
from oddrow.rules.rule import FEWEST_ROWS, LEAST_KEPT, Breaches, Rule, Wording

_NEAR_EDGE, CLIFF = 50, 10  # rows just inside an edge, and how many times fewer lie just outside
_WEIGHT = 0.3
_NEAR_TOP = 0.05  # share of the rows
_TOPS = 1.0, 100.0  # of shares and percentages


@stored("rule-limit", kw_only=True)
class Limit(Rule):
    limit: float
    side: int  # 1 if values lie above the limit, -1 if below
    slack: float  # how far past it a value may lie by chance

    @property
    def kind(self) -> str:
        return "range" if self.limit else "sign"

    @property
    def name(self) -> str:
        return f"{super().name}:{self.limit:g}" if self.limit else super().name

    @property
    def _beyond(self) -> str:
        if self.limit == 0:
            return "negative" if self.side > 0 else "positive"
        return f"{'below' if self.side > 0 else 'above'} {shown(self.limit)}"

    @property
    def sentence(self) -> str:
        return f"{self.column} is not {self._beyond}"

    @property
    def safe_range(self) -> tuple[float, float]:
        return (self.limit, np.inf) if self.side > 0 else (-np.inf, self.limit)

    def check(self, batch: Batch) -> Breaches:
        broken = self.side * (batch.values(self.column) - self.limit) < -self.slack
        return Breaches.where(broken, _WEIGHT * self.rarity(batch.training))

    def describe(self, batch: Batch) -> list[Wording]:
        expected = f"at {'least' if self.side > 0 else 'most'} {shown(self.limit)}"
        fault = f"is {self._beyond} {self.record(batch)}"
        return [Wording(f"{cell} {fault}", expected) for cell in batch.named(self.column)]


def slack_below_zero(margins: Floats) -> float | None:
    """How far below 0 these sorted margins may fall by chance; None if 0 is no limit to them."""
    inside = margins[np.searchsorted(margins, 0) :]
    if len(inside) < max(FEWEST_ROWS, LEAST_KEPT * len(margins)):
        return None
    edge, near = inside[0], min(_NEAR_EDGE, len(inside) // 2)
    # Among tied values, the edge is as wide as the step to the next.
    beyond_ties = min(int(np.searchsorted(inside, edge, "right")), len(inside) - 1)
    width = inside[max(near, beyond_ties)] - edge
    outside = len(margins) - len(inside) - np.searchsorted(margins, edge - width * 1.001)
    if CLIFF * outside > max(near, beyond_ties):
        return None
    return float(max(2 * (inside[near] - edge) - edge, 0) if beyond_ties < 3 else 0)


def learn(batch: Batch, ordered: dict[str, Floats]) -> Iterator[Rule]:
    """`ordered` has each column of numbers in a sample, sorted."""
    for name, values in ordered.items():
        yield from _limits(batch, name, values)


def kept_and_broken(margins: Floats) -> tuple[int, int]:
    return int(np.count_nonzero(margins >= 0)), int(np.count_nonzero(margins < 0))


def _limits(batch: Batch, name: str, ordered: Floats) -> Iterator[Rule]:
    median = ordered[len(ordered) // 2]
    limits = [(0.0, 1 if median >= 0 else -1)]
    for top in _TOPS:
        inside = ordered[: ordered.searchsorted(top, "right")]
        # Many values come close to it, and not just one price of 99.
        close = inside[inside.searchsorted(0.9 * top) :]
        is_crowded = len(close) >= _NEAR_TOP * len(ordered) and len(np.unique(close)) > 2
        if is_crowded and close[-1] >= 0.99 * top:
            limits.append((top, -1))
    for limit, side in limits if ordered[0] < ordered[-1] else ():
        if (slack := slack_below_zero(side * (ordered[::side] - limit))) is not None:
            support, breaches = kept_and_broken(side * (batch.values(name) - limit))
            yield Limit(
                column=name,
                support=support,
                breaches=breaches,
                limit=limit,
                side=side,
                slack=slack,
            )
