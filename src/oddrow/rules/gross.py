"""A value that is gross in its own column: far beyond a gap, however skewed the column is."""

import math
from collections.abc import Iterator

import numpy as np

from oddrow.features.gaps import Bulks, distinct_levels
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.transforms.rounding import decimals
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, grouped, half_unit
from oddrow.rules.rule import FLAG_ODDS, Breaches, Rule, Wording

FEWEST_VALUES = 8

_STEPS, _LEAST_RATIO = 1.5, 2.0
_BASE_SHARE = 0.05


@stored("rule-gross", kw_only=True)
class Gross(Rule):
    lowest: float  # of the other values
    highest: float
    low: float  # a value past these is gross
    high: float
    on_a_clock: str = ""  # the others' range, if they are durations

    kind = "gross"

    @property
    def _others(self) -> str:
        ends = (
            float(f"{end:.7g}") if abs(end) < 1e4 else round(end, 3)
            for end in (self.lowest, self.highest)
        )
        return self.on_a_clock or " to ".join(map(grouped, ends))

    @property
    def sentence(self) -> str:
        return f"{self.column} is not far outside {self._others}"

    @property
    def is_conclusive(self) -> bool:
        return True

    @property
    def safe_range(self) -> tuple[float, float]:
        return self.low, self.high

    def check(self, batch: Batch) -> Breaches:
        values = batch.values(self.column)
        rows = np.flatnonzero((values < self.low) | (values > self.high))
        excess = np.maximum(self.low - values[rows], values[rows] - self.high)
        if not batch.training:  # a new export may have been rounded
            excess -= half_unit(np.maximum(decimals(values[rows]), 1))
        rows, excess = rows[excess > 0], np.minimum(excess[excess > 0], 1e100)
        return Breaches(rows, FLAG_ODDS * (1.01 + excess / (self.highest - self.lowest + 1e-100)))

    def describe(self, batch: Batch) -> list[Wording]:
        cells = zip(batch.named(self.column), batch.values(self.column) > self.high, strict=True)
        return [
            Wording(f"{cell} is far {'above' if high else 'below'} the rest ({others})", others)
            for cell, high in cells
            for others in [self._others]
        ]


def learn(batch: Batch, name: str, ordered: Floats, is_normal: Bools) -> Iterator[Rule]:
    """`ordered` are the column's values. One that is known to be normal is never gross."""
    normal = batch.values(name)[is_normal]
    levels, n_above = distinct_levels(ordered)
    if len(levels) < 2:
        return
    n_below = len(ordered) - np.concatenate([[len(ordered)], n_above[:-1]])
    high = _limit(levels, n_above, len(ordered), np.fmax.reduce(normal, initial=-np.inf))
    lowest_normal = np.fmin.reduce(normal, initial=np.inf)
    low = -_limit(-levels[::-1], n_below[::-1], len(ordered), -lowest_normal)
    rest = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
    if len(rest) and (math.isfinite(low) or math.isfinite(high)):
        limits = {"lowest": rest[0], "highest": rest[-1], "low": low, "high": high}
        limits = {key: min(max(float(value), -1e300), 1e300) for key, value in limits.items()}
        ends = (rest[0], rest[-1]) if name in batch.layout.durations else ()
        yield Gross(
            column=name,
            support=len(rest),
            breaches=len(ordered) - len(rest),
            on_a_clock=" to ".join(batch.layout.worded(name, end) for end in ends),
            **limits,
        )


def _limit(levels: Floats, n_above: Ints, n_rows: int, highest_normal: float) -> float:
    """Above which a value is gross; infinite if the column has too few values to say.

    Distances from near the bottom of the column are compared as ratios, which suits heavy tails.
    """
    nth = int(_BASE_SHARE * len(levels))
    base = levels[nth] if nth else 2 * levels[0] - levels[1]
    bulks = Bulks.of(levels - base, n_above, n_rows)
    with np.errstate(all="ignore"):
        ratios = np.maximum((bulks.upper / bulks.middle) ** (_STEPS * bulks.doubt), _LEAST_RATIO)
        limits = bulks.last * ratios
    # A few values beside a point mass say nothing of how far the others may go.
    fewest = max(2, min(len(levels) - 3, (len(levels) + 1) // 2))
    counts = -np.diff(n_above[:FEWEST_VALUES], prepend=n_rows)
    beside = counts.cumsum() - np.maximum.accumulate(counts)
    fewest = max(fewest, int(beside.searchsorted(min(FEWEST_VALUES, n_rows // 10))) + 1)
    fewest = max(fewest, int(levels.searchsorted(highest_normal)) + 1)
    limits[: max(fewest - 1 - len(levels) + len(limits), 0)] = np.inf
    limits[~(bulks.middle > 0)] = np.inf
    return float(base + limits[bulks.first_past(limits)])
