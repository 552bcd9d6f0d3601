"""Numbers far outside what the other rows of their category have."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from oddrow.features.scales import log_units
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import LARGEST, Floats, Ints, require
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.levels import levels, places
from oddrow.rules.pairs import Pairs
from oddrow.rules.rule import FINDING_ODDS, FLAG_ODDS, MOST_COLUMNS, Breaches, Rule, Wording

_LOOSEST = 0.7  # the spread within groups, as a share of the column's own
_FEWEST_IN_GROUP, _FEWEST_ROWS, _FEWEST_VALUES = 8, 200, 30
_PRIOR_ROWS = 20  # how far a group's own spread gives way to the pooled one
_MOST_GROUPS, _MOST_RULES = 20_000, 10
# From decades past the edge to log odds: about one table in a hundred has a finding by chance.
_ODDS = (0, 2, 2.5, 100), np.log10([1, FINDING_ODDS, FLAG_ODDS, FLAG_ODDS**2])
_SHARES = np.array([0.9, 0.99, 0.997])
_ORDINARY = 2.75  # times the distance within which four rows in five lie


@stored("rule-group-range", kw_only=True)
class GroupRange(Rule):
    key: str
    unit: float  # the size above which values are compared by their ratio; 0 for none
    codes: Ints
    centres: Floats
    spreads: Floats
    edge: float  # the squared distance, in spreads, that one training row should reach by chance
    decade: float  # and how much further makes that ten times less likely

    kind = "range"

    def __post_init__(self) -> None:
        require(self.codes.shape == self.centres.shape == self.spreads.shape != (0,), "groups")
        require(abs(self.unit) <= LARGEST, "groups")
        require(0 <= self.codes.min() <= self.codes.max() < 2**24, "codes")  # they size a table

    @property
    def sources(self) -> list[str]:
        return [self.key]

    @property
    def sentence(self) -> str:
        return f"{self.column} is near what its {self.key} usually has"

    @property
    def is_unbroken(self) -> bool:
        return False  # breaches short of a finding are not counted

    @cached_property
    def _by_code(self) -> Floats:
        """Centres and spreads; NaN for a code without a group, and at the end for a higher one."""
        table = np.full((2, self.codes.max() + 2), np.nan)
        table[:, self.codes] = self.centres, self.spreads
        return table

    def _usual(self, batch: Batch) -> Floats:
        return self._by_code.take(batch.codes(self.key), axis=1, mode="clip")

    def check(self, batch: Batch) -> Breaches:
        centres, spreads = self._usual(batch)
        squares = ((_scaled(batch.values(self.column), self.unit) - centres) / spreads) ** 2
        rows = np.flatnonzero(squares > self.edge)
        return Breaches(rows, 10 ** np.interp((squares[rows] - self.edge) / self.decade, *_ODDS))

    def describe(self, batch: Batch) -> list[Wording]:
        centres, spreads = self._usual(batch)
        ends = centres[:, None] + spreads[:, None] * [-2, 2]
        ends = np.sinh(ends.clip(0, 300)) * self.unit if self.unit else ends
        spans = [_span(batch, self.column, low, high) for low, high in ends.tolist()]
        cells = zip(batch.named(self.column), batch.named(self.key), spans, strict=True)
        return [
            Wording(f"{cell} where {key} usually has {span}", span) for cell, key, span in cells
        ]


def _span(batch: Batch, name: str, low: float, high: float) -> str:
    size = min(high - low, low if low > 0 else np.inf)
    digits = 1 - int(np.floor(np.log10(max(size, 1e-12))))
    return " to ".join(batch.layout.worded(name, round(end, digits)) for end in (low, high))


def _scaled(values: Floats, unit: float) -> Floats:
    values = np.clip(values, -1e100, 1e100)
    return np.arcsinh(values / unit) if unit else values


def learn(batch: Batch, pairs: Pairs) -> Iterator[Rule]:
    keys = [key for key in pairs.by_key if key in batch.layout.categories]
    found = []
    for name in list(batch.layout.numbers)[:MOST_COLUMNS] if keys else ():
        values = pairs.sample.values(name)
        known = values[~np.isnan(values)]
        if len(known) < _FEWEST_ROWS or len(levels(pairs.sample, name).values) < _FEWEST_VALUES:
            continue
        unit = float(log_units(known[:, None])[0])
        scaled = _scaled(values, unit)
        if overall := _usual_difference(scaled[1:], scaled[:-1]):
            within = [(_usual_difference(*scaled[pairs.by_key[key]]), key) for key in keys]
            spread, key = min((one for one in within if one[0]), default=(overall, ""))
            found.append((spread / overall, name, key, unit))
    for ratio, name, key, unit in sorted(found)[:_MOST_RULES]:
        if ratio < _LOOSEST and (rule := _group_range(batch, key, name, unit)):
            yield rule


def _usual_difference(left: Floats, right: Floats) -> float:
    sizes = np.abs(left - right)
    sizes = np.sort(sizes[~np.isnan(sizes)])
    return float(sizes[len(sizes) // 2]) if len(sizes) >= _FEWEST_ROWS / 2 else 0.0


def _sort_within(values: Floats, sizes: Ints) -> Floats:
    """In place, in runs of these sizes."""
    for start, stop in pairwise([0, *sizes.cumsum().tolist()]):
        values[start:stop].sort()
    return values


def _quantiles(ordered: Floats, sizes: Ints, share: float) -> Floats:
    at = sizes.cumsum() - sizes + share * (sizes - 1)
    below = at.astype(np.int64)
    return np.asarray(ordered[below] + (ordered[below + 1] - ordered[below]) * (at - below))


def _group_range(batch: Batch, key: str, name: str, unit: float) -> GroupRange | None:
    values, keys = batch.values(name), places(batch, key)
    known = ~np.isnan(values) & ~batch.blank(key)
    sizes = np.bincount(keys[known], minlength=len(levels(batch, key).values) + 1)
    known &= (sizes >= _FEWEST_IN_GROUP).take(keys)
    if np.count_nonzero(known) < _FEWEST_ROWS:
        return None
    codes = np.flatnonzero(sizes >= _FEWEST_IN_GROUP)
    sizes, values = sizes[codes], values[known].take(np.argsort(keys[known], kind="stable"))
    values = _scaled(_sort_within(values, sizes), unit)
    centres = _quantiles(values, sizes, 0.5)
    distances = _sort_within(np.abs(values - centres.repeat(sizes)), sizes)
    group = np.repeat(np.arange(len(sizes)), sizes)
    ordinary = distances <= (_ORDINARY * _quantiles(distances, sizes, 0.8)).repeat(sizes)
    spreads = np.sqrt(np.bincount(group, distances**2 * ordinary) / np.bincount(group, ordinary))
    # A group that nearly always has one value, such as a rent, says nothing of how others vary.
    kept = spreads > 0
    kept[np.argsort(-sizes * kept, kind="stable")[_MOST_GROUPS:]] = False
    distances = distances[kept[group]]
    codes, sizes, centres, spreads = codes[kept], sizes[kept], centres[kept], spreads[kept]
    if sizes.sum() < _FEWEST_ROWS:
        return None
    pooled = np.median(spreads)
    shrunk = np.sqrt((sizes * spreads**2 + _PRIOR_ROWS * pooled**2) / (sizes + _PRIOR_ROWS))
    spreads = np.maximum(shrunk, spreads) * (1 + 2 / sizes)
    squares = (distances / np.repeat(spreads, sizes)) ** 2
    # The tail is extended from the steepest of its parts that enough rows vouch for.
    shares = _SHARES[: 2 + (len(squares) > 3000)]
    quantiles = np.quantile(squares, shares)
    decade = float(max(np.max(np.diff(quantiles) / -np.diff(np.log10(1 - shares))), 3))
    edge = float(quantiles[1] + decade * np.log10(len(squares) / 100))
    breaches = int(np.count_nonzero(squares > edge + decade * _ODDS[0][1]))
    return GroupRange(
        column=name,
        support=len(squares) - breaches,
        breaches=breaches,
        key=key,
        unit=unit,
        codes=codes.astype(np.int64),
        centres=centres,
        spreads=spreads,
        edge=edge,
        decade=decade,
    )
