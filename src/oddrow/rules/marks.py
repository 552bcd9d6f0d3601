"""A percent or currency sign that the other numbers of the column do not have."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from oddrow.columns.cells import plain_numbers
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
    broken = np.zeros(len(batch), np.bool_)
    if _may_have_signs(batch, name):
        text = batch.text(name)
        differs = (
            text.str.extract(_MARK) != usual if usual else text.str.contains("%", literal=True)
        )
        broken = differs.fill_null(False).to_numpy() & ~batch.unreadable(name)
    return broken


def _may_have_signs(batch: Batch, name: str) -> bool:
    text = batch.frame.get_column(name)
    return text.dtype == pl.String and plain_numbers(batch.frame, name).count() < text.count()


def learn(batch: Batch, sample: Batch) -> Iterator[Mark]:
    sample = sample.take(np.arange(min(len(sample), _SAMPLE)))
    for name in filter(partial(_may_have_signs, batch), batch.layout.numbers):
        uses = Counter(
            sample.text(name).filter(~sample.blank(name)).str.extract(_MARK).fill_null("")
        )
        usual = max(sorted(uses), key=uses.__getitem__, default="")
        breaches = int(np.count_nonzero(_has_another(batch, name, usual)))
        support = int(np.count_nonzero(~batch.blank(name))) - breaches
        # A later export may well write the % that this one leaves out.
        if (usual or breaches) and support >= LEAST_KEPT * (support + breaches):
            yield Mark(column=name, support=support, breaches=breaches, usual=usual)
