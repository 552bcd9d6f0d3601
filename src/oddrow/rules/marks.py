"""A percent or currency sign that the other numbers of the column do not have."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Bools
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.rule import LEAST_KEPT, Breaches, Rule, Wording

_WEIGHT = 5.0
_MARK = r"([%\p{Sc}])"
_SAMPLE = 50


@stored("rule-mark", kw_only=True)
class Mark(Rule):
    """The sign is dropped when the number is read, so nothing else would see it."""

    usual: str  # empty for none

    kind = "unit"

    @property
    def name(self) -> str:
        return f"{super().name}:sign"

    @property
    def sentence(self) -> str:
        return f"{self.column} is {self._expected}"

    @property
    def _expected(self) -> str:
        return f"in {self.usual}" if self.usual else "no percentage"

    def check(self, batch: Batch) -> Breaches:
        broken = _has_another(batch, self.column, self.usual)
        return Breaches.where(broken, _WEIGHT * self.rarity(batch.training))

    def describe(self, batch: Batch) -> list[Wording]:
        fault = f"is not in {self.usual}" if self.usual else "is a percentage among plain numbers"
        return [
            Wording(f"{cell} {fault} {self.record(batch)}", self._expected)
            for cell in batch.named(self.column)
        ]


def _has_another(batch: Batch, name: str, usual: str) -> Bools:
    """To write the currency or to leave any sign out is only a matter of style."""
    if (text := batch.frame.get_column(name)).dtype != pl.String:
        return np.zeros(len(batch), np.bool_)
    differs = text.str.extract(_MARK) != usual if usual else text.str.contains("%", literal=True)
    return np.asarray(differs.fill_null(False).to_numpy() & ~batch.unreadable(name))


def learn(batch: Batch, sample: Batch) -> Iterator[Mark]:
    schema = batch.frame.schema
    if not (names := [name for name in batch.layout.numbers if schema[name] == pl.String]):
        return
    sample = sample.take(np.arange(min(len(sample), _SAMPLE)))
    some = sample.frame[:, names]
    marks = pl.concat(some.get_columns()).str.extract(_MARK).fill_null("").to_numpy()
    cells = pl.concat(batch.frame[:, names].get_columns(), rechunk=False)
    has_percentages = cells.str.contains("%", literal=True).any()
    for name, its_marks in zip(names, marks.reshape(len(names), -1), strict=True):
        uses = Counter(its_marks[~sample.blank(name)])
        usual = max(sorted(uses), key=uses.__getitem__, default="")
        if not (usual or has_percentages):
            continue
        breaches = int(np.count_nonzero(_has_another(batch, name, usual)))
        support = int(np.count_nonzero(~batch.blank(name))) - breaches
        # A later export may well write the % that this one leaves out.
        if (usual or breaches) and support >= LEAST_KEPT * (support + breaches):
            yield Mark(column=name, support=support, breaches=breaches, usual=usual)
