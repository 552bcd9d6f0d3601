"""A text or an id that has another column's number in it, as a location has the latitude."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Floats, require
from oddrow.kernels.transforms.rounding import decimals
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, half_unit
from oddrow.rules.rule import FEWEST_ROWS, LEAST_KEPT, MOST_COLUMNS, Breaches, Rule, Wording

_WEIGHT = 10.0
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"  # without a sign, which may be a hyphen
_ORDINALS = "first", "second", "third", "fourth"
_SAMPLE, _MOST_TEXTS = 100, 10
_MOST_CHANCE = 0.5


@stored("rule-part", kw_only=True)
class Part(Rule):
    source: str
    place: int  # among the numbers in the text, from 0

    kind = "dependency"

    def __post_init__(self) -> None:
        require(0 <= self.place < len(_ORDINALS), "place")

    @property
    def sources(self) -> list[str]:
        return [self.source]

    @property
    def sentence(self) -> str:
        return f"the {_ORDINALS[self.place]} number in {self.column} is {self.source}"

    def check(self, batch: Batch) -> Breaches:
        broken = _excess(batch, self.column, self.place, self.source) > 0
        return Breaches.where(broken, _WEIGHT * self.rarity(batch.training))

    def describe(self, batch: Batch) -> list[Wording]:
        cells = zip(batch.named(self.column), batch.named(self.source), strict=True)
        return [
            Wording(f"{cell} does not match {source} {self.record(batch)}")
            for cell, source in cells
        ]


def _numbers_in(text: pl.Series, place: int) -> Floats:
    found = text.str.extract_all(_NUMBER).list.get(place, null_on_oob=True)
    return np.asarray(np.minimum(found.cast(pl.Float64).to_numpy(), 1e100))


def _excess(batch: Batch, name: str, place: int, source: str) -> Floats:
    """The difference beyond what rounding explains; NaN if either is missing."""
    parts, values = _numbers_in(batch.text(name), place), np.abs(batch.amounts(source))
    excess = np.abs(parts - values)
    if len(rows := np.flatnonzero(excess > 0)):
        places = np.minimum(decimals(parts[rows]), decimals(values[rows]))
        excess[rows] -= 1.001 * half_unit(places) + 1e-7 * values[rows] * (places > 0)
    return np.asarray(excess)


def learn(batch: Batch, sample: Batch) -> Iterator[Part]:
    names = list(batch.layout.numbers)[:MOST_COLUMNS]
    sample = sample.take(np.arange(min(len(sample), _SAMPLE)))
    table = np.abs([sample.values(name) for name in names])
    for name in batch.layout.texts[:_MOST_TEXTS] if names else ():
        text = sample.text(name)
        for place in range(len(_ORDINALS)):
            parts = _numbers_in(text, place)
            if (n_parts := np.count_nonzero(~np.isnan(parts))) < max(FEWEST_ROWS, len(text) / 2):
                break
            # Close beside the differences between rows, so that neither rounding nor chance tells.
            close = np.median(np.abs(np.diff(parts[~np.isnan(parts)]))) / 100
            equal, by_chance = (
                np.count_nonzero(np.abs(table - some) <= close, axis=1)
                for some in (parts, np.roll(parts, 1))
            )
            best = int(equal.argmax())
            if equal[best] >= LEAST_KEPT * n_parts and by_chance[best] < _MOST_CHANCE * n_parts:
                yield from _part(batch, name, place, names[best])


def _part(batch: Batch, name: str, place: int, source: str) -> Iterator[Part]:
    excess = _excess(batch, name, place, source)
    support, breaches = int(np.count_nonzero(excess <= 0)), int(np.count_nonzero(excess > 0))
    if support >= LEAST_KEPT * (support + breaches):
        yield Part(column=name, support=support, breaches=breaches, source=source, place=place)
