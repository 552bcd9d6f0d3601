"""Approximate functional dependencies: rows that share one column's value share another's."""

from itertools import repeat

import numpy as np

from oddrow.columns.fields import quoted
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints, require
from oddrow.kernels.transforms.rounding import decimals
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, half_unit, shown_date
from oddrow.rules.lookup import Lookup
from oddrow.rules.rule import FINDING_ODDS, NO_BREACHES, Breaches, Rule, Wording

# How many rows, and dissenters, the whole rule's record counts for beside a group's own.
PRIOR_ROWS, PRIOR_DISSENTERS = 10, 2

_WEIGHT = 0.08  # so that slips scattered over a tenth of the rows are just flagged
_LEAST_MIXING = 0.002
_ENOUGH_WITNESSES = 20
_LOOSE = 0.05


@stored("rule-dependency", kw_only=True)
class Dependency(Rule):
    key: str
    groups: Floats  # a row for each value of the key: it, the usual value, and that value's share
    counts: Ints  # and the rows with the usual value, with any value, and with none
    minorities: Floats  # a row for each other value that recurs: its group, it, and its rows
    error: float  # the share of rows that dissent
    mixing: float  # near 0 if they look like slips, near 1 if groups truly hold several values
    between_categories: bool
    of_records: bool  # whether rows with one key are records of one thing

    kind = "dependency"

    def __post_init__(self) -> None:
        require(self.groups.shape == self.counts.shape == (len(self.groups), 3), "groups")
        require(len(self.groups) and self.minorities.shape[1:] == (3,), "groups")

    @property
    def sources(self) -> list[str]:
        return [self.key]

    @property
    def sentence(self) -> str:
        return f"{self.key} {'mostly ' * (self.error > _LOOSE)}determines {self.column}"

    @property
    def is_conclusive(self) -> bool:
        return self.between_categories

    @property
    def is_unbroken(self) -> bool:
        return False  # gaps are not counted

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.groups[:, 0])

    @cached_property
    def _minorities(self) -> dict[tuple[float, float], float]:
        return {(group, value): rows for group, value, rows in self.minorities.tolist()}

    def _group(self, batch: Batch) -> Ints:
        return self._lookup.places(batch.values(self.key))

    def check(self, batch: Batch) -> Breaches:
        group, values = self._group(batch), batch.values(self.column)
        rows = np.flatnonzero(values != self.groups[:, 1].take(group))
        rows = rows[self._lookup.keys.take(group[rows]) == batch.values(self.key)[rows]]
        if not len(rows):
            return NO_BREACHES
        group, values = group[rows], values[rows]
        odds = self._odds(group, values, batch.training)
        if self.column in batch.layout.numbers:
            usual = self.groups[group, 1]
            # A number that is mostly 0 is no constant.
            odds[(usual == 0) | _may_be_rounded(values, usual)] = 0
        odds[np.isnan(values)] = self._least_odds
        blank = batch.blank(self.column)[rows]
        return Breaches(rows, np.where(blank, self._odds_of_gaps(group), odds))

    def _odds(self, group: Ints, values: Floats, training: bool) -> Floats:
        agreeing, filled, _ = self.counts[group].T
        cells = zip(group.tolist(), values.tolist(), strict=True)
        alike = np.fromiter(map(self._minorities.get, cells, repeat(0)), np.float64, len(group))
        alike = np.maximum(alike + (not training), 1)
        # A group's own dissenters may show it to be mixed, as one name may be two towns.
        others = np.maximum(filled - agreeing - training, 0)
        error = (others + PRIOR_ROWS * self.error) / (agreeing + others + PRIOR_ROWS)
        mixing = (alike - 1 + PRIOR_DISSENTERS * self.mixing) / (others + PRIOR_DISSENTERS)
        error, mixing = np.maximum(error, self.error), np.maximum(mixing, self.mixing)
        # Agreeing on what nearly the whole column holds says nothing of the key.
        witnesses = (1 - self.groups[group, 2]) * (agreeing - alike) / _ENOUGH_WITNESSES
        odds = np.minimum(witnesses, 1) * odds_of_dissent(error, mixing)
        return np.asarray(np.maximum(odds, self._least_odds * (agreeing > alike)))

    def _odds_of_gaps(self, group: Ints) -> Floats:
        """A gap that most of its group could fill is a finding, but no contradiction."""
        agreeing, filled, gaps = self.counts[group].T
        witnesses = (1 - self.groups[group, 2]) * agreeing / (filled + gaps) * (agreeing > 2)
        return np.asarray(np.maximum(2 * FINDING_ODDS * witnesses, self._least_odds))

    @property
    def _least_odds(self) -> float:
        """Records of one thing that disagree are a finding, however often they do."""
        return 1.1 * FINDING_ODDS * self.of_records

    def describe(self, batch: Batch) -> list[Wording]:
        groups, wordings = self._group(batch).tolist(), []
        facts = {at: (self._usual(batch, at), *self.counts[at].tolist()) for at in set(groups)}
        for cell, key, at in zip(
            batch.named(self.column), batch.named(self.key), groups, strict=True
        ):
            usual, agreeing, filled, gaps = facts[at]
            said = quoted(usual) if self.column in batch.layout.categories else usual
            text = f"{cell} where {key} has {said} in {agreeing:,} of {filled + gaps:,} rows"
            wordings.append(Wording(text, usual))
        return wordings

    def _usual(self, batch: Batch, group: int) -> str:
        value = self.groups[group, 1]
        if self.column in batch.layout.categories:
            return batch.layout.category(self.column).spellings[int(value)]
        if self.column in batch.layout.dates:
            return shown_date(value, batch.layout.date(self.column).column.format)
        return batch.layout.worded(self.column, value)


def odds_of_dissent(error: Floats | float, mixing: Floats | float) -> Floats:
    return np.asarray(_WEIGHT / error**1.5 / (mixing**3 + _LEAST_MIXING))


def _may_be_rounded(values: Floats, usual: Floats) -> Bools:
    places = decimals(values)
    is_shorter = (places < decimals(usual)) & (np.abs(values - usual) <= half_unit(places) * 1.001)
    is_single = (places > 0) & np.isclose(values, usual, rtol=1e-7, atol=0)
    return np.asarray(is_shorter | is_single)
