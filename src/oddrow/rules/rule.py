"""What every kind of rule has in common.

A rule gives each cell that breaks it *odds*: how many rows keep the rule for each that breaks it
in a like way, times a weight for how seldom a breach of that kind is innocent.
"""

from typing import NamedTuple, Self

import numpy as np

from oddrow.frozen import frozen
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.rules.batch import Batch

FINDING_ODDS = 30.0
FLAG_ODDS = 1000.0
MOST_ODDS = 1e9
LEAST_KEPT = 0.85  # share of the rows, so that a rule holds up when a tenth of them are wrong
FEWEST_ROWS = 20
MOST_COLUMNS = 60  # that a search among pairs or sets of columns takes in


class Breaches(NamedTuple):
    rows: Ints
    odds: Floats

    @classmethod
    def where(cls, broken: Bools, odds: float) -> "Breaches":
        rows = np.flatnonzero(broken)
        return cls(rows, np.full(len(rows), odds))


NO_BREACHES = Breaches(np.empty(0, np.int64), np.empty(0))


class Wording(NamedTuple):
    text: str
    expected: str | None = None


@frozen(kw_only=True)
class Rule:
    column: str  # whose cell a breach is put down to
    support: int  # training rows that keep the rule
    breaches: int  # and that break it
    ceiling: float = MOST_ODDS  # lower where rows known to be normal break it

    @property
    def kind(self) -> str:
        raise NotImplementedError

    @property
    def sources(self) -> list[str]:
        """The other columns that it reads."""
        return []

    @property
    def name(self) -> str:
        return ":".join([self.kind, self.column, *self.sources])

    @property
    def sentence(self) -> str:
        raise NotImplementedError

    @property
    def is_conclusive(self) -> bool:
        """Whether a breach is an error however many there are, and not just something rare."""
        return False

    @property
    def safe_range(self) -> tuple[float, float] | None:
        """If its column holds numbers, those that cannot break it."""
        return None

    @property
    def is_unbroken(self) -> bool:
        """Whether it is known, on being learnt, that no training row has any odds."""
        return not self.breaches

    def check(self, batch: Batch) -> Breaches:
        raise NotImplementedError

    def describe(self, batch: Batch) -> list[Wording]:
        """For rows that all break it."""
        raise NotImplementedError

    def recounted(self, found: Breaches) -> Self:
        """For a rule that can count its breaches only by checking the training rows."""
        return self

    def rarity(self, training: bool) -> float:
        """The rows that keep it for each that breaks it, counting the one in hand once."""
        return self.support / max(self.breaches + (not training), 1)

    def record(self, batch: Batch) -> str:
        """How often other rows break it."""
        if self.breaches > batch.training:
            return f"(only {self.breaches:,} of {self.support + self.breaches:,} rows)"
        return f"(never in {self.support:,}{' other' * batch.training} rows)"
