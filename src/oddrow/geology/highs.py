"""A strong high in one element, which a score over dozens of assays would bury."""

import math
from collections.abc import Iterator

import numpy as np

from oddrow.columns.fields import show_number
from oddrow.columns.plan import Cells, Plan
from oddrow.geology.chemistry import Assay
from oddrow.kernels.arrays import Floats, require
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.rule import FINDING_ODDS, FLAG_ODDS, MOST_ODDS, Breaches, Rule, Wording

# By an assay's role: the odds at so many spreads above the background. From twice the odds of a
# flag a sample leads all that have no such evidence, which a pathfinder alone never does.
_ODDS = {
    "commodity": {2.0: FINDING_ODDS, 2.5: 10 * FLAG_ODDS, 16.0: MOST_ODDS},
    "pathfinder": {3.0: FINDING_ODDS, 4.0: FLAG_ODDS, 16.0: 1.5 * FLAG_ODDS},
    "ore": {3.0: FINDING_ODDS, 4.0: FLAG_ODDS, 4.25: 2 * FLAG_ODDS, 16.0: MOST_ODDS},
}
# Among many elements, a small factor is no ore however even the background is, and a very large
# one is however uneven.
_NARROWEST, _WIDEST = math.log(2), math.log(4)


@stored("rule-high", kw_only=True)
class High(Rule):
    unit: float  # the assay's, which turns the model's scale into the log of the enrichment
    steps: Floats  # such logs, rising
    odds: Floats  # at each

    kind = "high"

    def __post_init__(self) -> None:
        fits = self.steps.ndim == 1 and self.steps.shape == self.odds.shape and self.steps.size
        require(fits and self.unit > 0 and (self.odds > 0).all(), "highs")

    @property
    def sentence(self) -> str:
        return f"{self.column} is under {_rough(np.exp(self.steps[0]))} times its background"

    @property
    def is_conclusive(self) -> bool:
        return True

    @property
    def safe_range(self) -> tuple[float, float]:
        return -math.inf, float(self.steps[0]) / self.unit

    @property
    def is_unbroken(self) -> bool:
        return False  # lesser highs are not counted

    def check(self, batch: Batch) -> Breaches:
        logs = batch.values(self.column) * self.unit
        rows = np.flatnonzero(logs > self.steps[0])
        return Breaches(rows, np.exp(np.interp(logs[rows], self.steps, np.log(self.odds))))

    def describe(self, batch: Batch) -> list[Wording]:
        assay = batch.layout.plan.numbers[batch.layout.numbers[self.column]]
        values = batch.values(self.column)
        factors = np.exp(values * self.unit)
        backgrounds = map(_rough, assay.read(batch.frame) / factors)
        return [
            Wording(f"{cell} is {_rough(factor)} times its background ({usual})", f"about {usual}")
            for row, (factor, usual) in enumerate(zip(factors, backgrounds, strict=True))
            for _, cell in [assay.say(batch.frame, row, values[row])]
        ]


def _rough(number: float) -> str:
    return show_number(float(f"{number:.2g}"))


def learn_highs(plan: Plan, cells: Cells) -> Iterator[Rule]:
    for assay, values in zip(plan.numbers, cells.numbers.T, strict=True):
        if not isinstance(assay, Assay) or assay.role not in _ODDS:
            continue
        spread = min(assay.spread, _WIDEST)
        if assay.role != "commodity":
            spread = max(spread, _NARROWEST)
        heights, odds = np.array([*_ODDS[assay.role].items()]).T
        if assay.role == "commodity":  # whose highest values must not tie
            heights[-1] *= max(1, _NARROWEST / spread)
        logs = values[np.isfinite(values)] * assay.unit
        n_high = int((logs > heights[0] * spread).sum())
        yield High(
            column=assay.name,
            support=len(logs) - n_high,
            breaches=n_high,
            unit=assay.unit,
            steps=heights * spread,
            odds=odds.copy(),
        )
