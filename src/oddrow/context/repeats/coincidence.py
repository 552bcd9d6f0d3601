"""How many pairs of rows would share an amount, and be as close and as alike, by chance.

The controls are a party's rows with neighbouring amounts: pairs like any other, except that they
are no repeats. Pairs that share an amount months apart are a second check, which sees habit too.
"""

from bisect import bisect
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddrow.columns.dates import DAY
from oddrow.context.repeats.rule import is_significant
from oddrow.kernels.arrays import Bools, Floats, Ints

MOST_WITNESSES = 6  # other columns, on which a pair may also agree
WINDOW = 25 * DAY  # short of a month, since rents and salaries are no repeats
FAR = 35 * DAY
GAPS = np.array(
    [0, 2, 10, 60, 300, 1800, 3 * 3600, *DAY * np.array([0.5, 1, 2, 4, 7, 11, 16]), WINDOW]
)
_RATES = 2 ** (np.arange(-52, 1) / 2)  # bins for the chance that a row's amount comes again
_PATTERNS = np.arange(1 << MOST_WITNESSES)
_INCLUDES = (_PATTERNS[:, None] & _PATTERNS) == _PATTERNS[:, None]
_LEAST_FAR_SHARE = 0.25
# How many more repeats there must be, for each more coincidence, to flag them or to rank them high.
_COST_OF_A_FLAG, _COST_OF_A_LOOK = 3, 1.5
_WORTH_A_LOOK = 0.1  # expected coincidences
_MARGIN = 2  # since chance is estimated from few controls, and the best place to stop is chosen


class Pairs(NamedTuple):
    rates: Ints  # each is a place among the bins
    patterns: Ints  # a bit for each witness that agrees
    gaps: Floats  # in seconds
    starts: Floats  # the time of the earlier row

    def take(self, some: Ints | Bools) -> "Pairs":
        return Pairs(self.rates[some], self.patterns[some], self.gaps[some], self.starts[some])


class Background(NamedTuple):
    """Counts, which add up over buckets."""

    amounts: Ints  # distinct ones, by rate
    controls: Ints  # by pattern and gap; the last gap is beyond the window
    far: Ints  # by rate and pattern

    @classmethod
    def of(cls, rates: Ints, controls: Pairs, pairs: Pairs) -> Self:
        far, near = pairs.gaps > FAR, np.flatnonzero(controls.gaps <= WINDOW)
        gaps = np.full(len(controls.gaps), len(GAPS))
        gaps[near] = GAPS.searchsorted(controls.gaps[near])
        return cls(
            np.bincount(rates, minlength=len(_RATES)),
            _table(controls.patterns, gaps, len(_PATTERNS), len(GAPS) + 1),
            _table(pairs.rates[far], pairs.patterns[far], len(_RATES), len(_PATTERNS)),
        )

    def joined(self, other: "Background") -> "Background":
        return Background(*map(np.add, self, other))

    def expected(self, pairs: Pairs, least: int) -> Floats:
        """For each pair within the window, the chance pairs that are at least as unlikely.

        Only pairs count that agree on the witnesses of the pattern `least`.
        """
        total, counts = self.controls.sum() + 1, _INCLUDES[least][:, None]
        at_least = (_INCLUDES @ self.controls).cumsum(axis=1)
        alike, close = (at_least[:, -1] + 1) / total, (at_least[0, :-1] + 1) / total
        # The product is smoother, and the count sees that, say, a period goes with its dates.
        tails = np.maximum(alike[:, None] * close, at_least[:, :-1] / total)
        far_share = max(1 - close[-1], _LEAST_FAR_SHARE)
        rates = _RATES + self._habit_rate(far_share)
        chances = rates[pairs.rates] * tails[pairs.patterns, GAPS.searchsorted(pairs.gaps)]
        levels, places = np.unique(chances, return_inverse=True)
        limits = levels[:, None] / rates * (1 + 1e-9)  # the tail as unlikely, at each rate
        order = np.argsort(tails, axis=None)
        reached = np.append(0, (counts * self.controls[:, :-1]).ravel()[order].cumsum()) / total
        shares = reached[tails.ravel()[order].searchsorted(limits, "right")]
        shares = np.maximum(shares, np.minimum(limits, tails[least, -1]))
        by_far = np.zeros(len(levels))
        for rate, pattern in np.argwhere(self.far * counts.T):
            share = np.minimum(limits[:, rate] / alike[pattern], close[-1])
            by_far += self.far[rate, pattern] * share / far_share
        return np.asarray(np.maximum(shares @ (self.amounts * rates / 2), by_far)[places])

    def weigh(self, pairs: Pairs) -> tuple[Floats, Bools, Bools]:
        """Each pair's expected coincidences; which to flag, and which only to rank high.

        A repeat is as a rule a copy, so pairs that agree on more are also judged among themselves.
        """
        fewest = np.full(len(pairs.gaps), np.inf)
        real, likely = np.zeros((2, len(fewest)), np.bool_)
        tried = {0, *np.flatnonzero(np.bincount(pairs.patterns) > 1).tolist()}
        for least in tried:
            some = np.flatnonzero(_INCLUDES[least, pairs.patterns])
            expected = self.expected(pairs.take(some), least)
            fewest[some] = np.minimum(fewest[some], expected)
            real[some] |= expected <= _most_expected(expected, _COST_OF_A_FLAG, len(tried))
            likely[some] |= expected <= _most_expected(expected, _COST_OF_A_LOOK, len(tried))
        return fewest, real, likely | (fewest < _WORTH_A_LOOK)

    def _habit_rate(self, far_share: float) -> float:
        """How much oftener an amount comes again, months later, than its neighbours would say."""
        surely = self.far.sum() - 2 * np.sqrt(self.far.sum())
        return float(max(2 * surely / far_share - self.amounts @ _RATES, 0) / self.amounts.sum())


def _most_expected(expected: Floats, cost: float, n_tried: int) -> float:
    """Where to stop, going from the least likely pair: as coincidences begin to outweigh."""
    ordered = np.sort(expected)
    gains = np.arange(1, len(ordered) + 1) - cost * ordered
    # Pairs that are each beyond chance cannot vouch for doubtful ones.
    n_sure = bisect(ordered, False, key=lambda one: not is_significant(1, _MARGIN * one, n_tried))
    for place in np.argsort(-gains)[: (gains > 0).sum()].tolist():
        if is_significant(max(place + 1 - n_sure, 1), _MARGIN * ordered[place], n_tried):
            return float(ordered[place])
    return -1.0


def rate_bins(rates: Floats) -> Ints:
    """The nearest, by ratio."""
    return np.asarray(np.rint(2 * np.log2(rates.clip(_RATES[0], 1) / _RATES[0])), np.int64)


def _table(rows: Ints, columns: Ints, height: int, width: int) -> NDArray[np.int64]:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
