"""A slip of unit: in up to a fifth of the rows, one column is the usual times a large factor."""

from collections.abc import Iterator

import numpy as np

from oddrow.features.gaps import CLUMP_SHARE
from oddrow.kernels.arrays import Bools, Floats, sample_rows
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, grouped
from oddrow.rules.rule import FLAG_ODDS, Breaches, Rule, Wording

_LEAST_FACTOR = np.log(40)  # about 50, as the medians of few values tell it
_MOST_SHARE, _FEWEST_ROWS = 0.22, 3
_SPREADS_APART = 5.5
_FEWEST_LEVELS = 5
_SAMPLE = 5000


@stored("rule-unit", kw_only=True)
class Unit(Rule):
    limit: float  # the size midway between the two
    factor: float
    usual: float

    kind = "unit"

    @property
    def name(self) -> str:
        return f"{super().name}:{'high' if self.factor > 1 else 'low'}"

    @property
    def sentence(self) -> str:
        return f"{self.column} is in one unit, in which it is about {_rough(self.usual)}"

    @property
    def is_conclusive(self) -> bool:
        return True

    def check(self, batch: Batch) -> Breaches:
        return Breaches.where(self.has_slipped(batch), 10 * FLAG_ODDS)

    def has_slipped(self, batch: Batch) -> Bools:
        sizes = np.abs(batch.values(self.column))
        return sizes > self.limit if self.factor > 1 else (sizes > 0) & (sizes < self.limit)

    def describe(self, batch: Batch) -> list[Wording]:
        size = (
            f"{_rough(self.factor)} times" if self.factor > 1 else f"1/{_rough(1 / self.factor)} of"
        )
        fault = f"may be in another unit: {self.breaches:,} rows have about {size} the usual"
        usual = _rough(self.usual)
        return [
            Wording(f"{cell} {fault} {usual}", f"about {usual}")
            for cell in batch.named(self.column)
        ]


def _rough(number: float) -> str:
    return grouped(float(f"{number:.2g}"))


def learn(batch: Batch, name: str, ordered: Floats, is_normal: Bools) -> Iterator[Rule]:
    logs = np.log(_sizes_in_order(ordered))
    for side in (1, -1) if len(logs) >= 10 and logs[-1] - logs[0] > _LEAST_FACTOR else ():
        if (found := _two_sizes(side * logs[::side])) is None:
            continue
        usual, limit, slipped, count = found
        rule = Unit(
            column=name,
            support=len(ordered) - count,
            breaches=count,
            limit=float(np.exp(side * limit)),
            factor=float(np.exp(np.clip(side * (slipped - usual), -700, 700))),
            usual=float(np.exp(side * usual)),
        )
        group = rule.has_slipped(batch)
        is_large = count > CLUMP_SHARE * len(ordered)
        if not (group & is_normal).any() and not (is_large and _differs(batch, group, name)):
            yield rule


def _sizes_in_order(ordered: Floats) -> Floats:
    """Without the zeros."""
    negative = ordered[: ordered.searchsorted(0)]
    positive = ordered[ordered.searchsorted(0, "right") :]
    return np.sort(np.concatenate([-negative, positive])) if len(negative) else positive


def _two_sizes(logs: Floats) -> tuple[float, float, float, int] | None:
    """By 2-medians: the rest's median, the border, the higher group's median and its size."""
    border = logs[len(logs) // 2] + _LEAST_FACTOR / 2
    for _ in range(5):
        if not 0 < (n_below := int(logs.searchsorted(border))) < len(logs):
            return None
        rest, group = logs[:n_below], logs[n_below:]
        usual, slipped = rest[len(rest) // 2], group[len(group) // 2]
        border = (usual + slipped) / 2
    apart = slipped - usual
    in_between = logs.searchsorted(border + apart / 12) - logs.searchsorted(border - apart / 12)
    fits = (
        _FEWEST_ROWS <= len(group) <= _MOST_SHARE * len(logs)
        and in_between <= len(group) / 12
        and apart > max(_LEAST_FACTOR, _SPREADS_APART * (spread := rest.std()))
        and _is_varied(group)
        and group.std() < 2 * spread + 0.1  # a factor keeps the shape
        and len(np.unique(rest)) >= _FEWEST_LEVELS
    )
    return (usual, border, slipped, len(group)) if fits else None


def _is_varied(ordered: Floats) -> bool:
    """A group that is mostly one value is a code, such as -1 or a port, and no slip."""
    half = max(2, len(ordered) // 2)
    return not (ordered[half:] == ordered[:-half]).any()


def _differs(batch: Batch, group: Bools, name: str) -> bool:
    """Whether another column sets the same rows apart, as it would for another kind of row."""
    rows = sample_rows(len(batch), _SAMPLE)
    inside = group[rows]
    for other in batch.layout.numbers.keys() - {name}:
        ours, theirs = (
            v[~np.isnan(v)] for v in (batch.values(other)[rows][m] for m in (inside, ~inside))
        )
        if len(ours) and len(theirs) > 1:
            outside = (ours < np.quantile(theirs, 0.02), ours > np.quantile(theirs, 0.98))
            if max(side.mean() for side in outside) > 0.75:
                return True
    for other in batch.layout.categories:
        codes = batch.codes(other)[rows]
        counts, within = np.bincount(codes), np.bincount(codes, inside)
        if within[(within > 0.8 * counts) & (counts >= _FEWEST_ROWS)].sum() > 0.8 * inside.sum():
            return True
    return False
