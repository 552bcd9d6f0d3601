"""Categories that take their values from a closed list."""

import re
from collections.abc import Iterator

import numpy as np

from oddrow.columns.fields import quoted
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.levels import levels
from oddrow.rules.rule import NO_BREACHES, Breaches, Rule, Wording

_WEIGHT = 0.25
_LEAST_LISTED = 0.7
_GAP = 20  # times its own count, up to which other values make a rare one look natural
_NEXT_IN_SERIES = 5.0  # the most odds for '2026-07' after '2026-06'
_MOST_SHOWN, _MOST_SERIES = 4, 100
_DIGITS = re.compile(r"\d+")


@stored("rule-vocabulary", kw_only=True)
class Vocabulary(Rule):
    """In a column with a long tail of rare values, one more is nothing odd."""

    odds: Floats  # by code, for training rows and for new ones
    latest: list[str]  # of each series of listed values that differ in their numbers alone
    listed: list[str]  # the commonest few
    n_listed: int

    kind = "vocabulary"

    def __post_init__(self) -> None:
        require(self.odds.ndim == len(self.odds) == 2 and self.odds.size, "vocabulary")

    @property
    def _choices(self) -> str:
        if self.n_listed > len(self.listed):
            return f"one of its {self.n_listed:,} usual values"
        return " or ".join(map(quoted, self.listed))

    @property
    def sentence(self) -> str:
        return f"{self.column} is {self._choices}"

    def check(self, batch: Batch) -> Breaches:
        odds = self.odds[int(not batch.training)].take(batch.codes(self.column), mode="clip")
        if not len(rows := np.flatnonzero((odds > 1) & ~batch.blank(self.column))):
            return NO_BREACHES
        odds = odds[rows]
        if self.latest and not batch.training:
            follows = [self._follows(cell) for cell in batch.written(self.column, rows)]
            odds = np.where(follows, np.minimum(odds, _NEXT_IN_SERIES), odds)
        return Breaches(rows, odds)

    def _follows(self, cell: str) -> bool:
        last = self._latest.get(_masked(cell))
        return last is not None and _numbers(cell) > last

    @cached_property
    def _latest(self) -> dict[str, list[float]]:
        return {_masked(text): _numbers(text) for text in self.latest}

    def describe(self, batch: Batch) -> list[Wording]:
        fault = f"is not {self._choices} ({self.support:,} rows)"
        return [Wording(f"{cell} {fault}", self._choices) for cell in batch.named(self.column)]


def _masked(text: str) -> str:
    return _DIGITS.sub("9", text.lower())


def _numbers(text: str) -> list[float]:
    """Highest first, so that a later year counts before an earlier month."""
    return sorted(map(float, _DIGITS.findall(text)), reverse=True)


def _last_of_series(listed: list[str]) -> list[str]:
    numbered = sorted(filter(_DIGITS.search, listed), key=_numbers)
    return [*{_masked(text): text for text in numbered}.values()][:_MOST_SERIES]


def learn(batch: Batch, misspelt: dict[str, list[int]]) -> Iterator[Rule]:
    """`misspelt` has, by column, the codes of values that are slips of others."""
    for name in batch.layout.categories:
        if name in batch.layout.plan.within:  # a new peer group is judged by the whole table
            continue
        spellings = batch.layout.category(name).spellings
        counts = levels(batch, name).counts
        real = np.delete(counts, misspelt.get(name, []))
        odds = np.array([_odds(counts + is_new, counts, real) for is_new in (0, 1)])
        order = np.argsort(-counts, kind="stable")
        listed = order[(counts[order] > 0) & (odds[0, order] <= 1)].tolist()
        support = int(counts[listed].sum())
        if odds[1, -1] > 2 and listed and support >= _LEAST_LISTED * counts.sum():
            yield Vocabulary(
                column=name,
                support=support,
                breaches=int(counts.sum()) - support,
                odds=odds,
                latest=_last_of_series([spellings[at] for at in listed]),
                listed=[spellings[code] for code in listed[:_MOST_SHOWN]],
                n_listed=len(listed),
            )


def _odds(own: Ints, counts: Ints, real: Ints) -> Floats:
    """High for a value that is rare where few values lie between it and the common ones."""
    own, counts, real = np.maximum(own, 1), np.sort(counts), np.sort(real)
    rows_up_to = np.append(0, np.cumsum(counts))
    as_rare = np.maximum(rows_up_to[np.searchsorted(counts, 2 * own, side="right")], 1)
    common = counts.sum() - rows_up_to[np.searchsorted(counts, _GAP * own)]
    between = np.searchsorted(real, _GAP * own) - np.searchsorted(real, 2 * own, side="right")
    # A long tail has about as many rare values as middling ones; slips are far more numerous.
    natural = np.minimum(1, (2 * between + 0.25) * own / as_rare)
    return np.asarray(_WEIGHT * common / as_rare / natural / own / (1 + between) ** 2)
