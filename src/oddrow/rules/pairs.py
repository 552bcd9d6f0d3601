"""Pairs of rows that share a column's value: a cheap test of what that column determines."""

from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Ints
from oddrow.rules.batch import Batch
from oddrow.rules.levels import levels, places
from oddrow.rules.rule import FEWEST_ROWS, MOST_COLUMNS

_MOST_PAIRS = 1000
_MOST_DISTINCT = 0.8


class Pairs(NamedTuple):
    sample: Batch
    repeating: list[str]  # the columns whose values recur
    by_key: dict[str, Ints]  # two rows of row numbers
    coverage: dict[str, float]  # the share of the rows whose key an earlier row has

    @classmethod
    def of(cls, sample: Batch, copies: Ints) -> "Pairs":
        """The sample is shuffled, so neighbours within a group are a fair draw.

        Rows with the same number in `copies` agree on everything, which shows nothing.
        """
        layout = sample.layout
        names = [*layout.categories, *layout.dates, *layout.numbers][: 2 * MOST_COLUMNS]
        repeating = [name for name in names if _repeats(sample, name)][:MOST_COLUMNS]
        by_key, coverage = {}, {}
        for name in repeating if len(names) > 1 else ():
            values = levels(sample, name).values
            if name in layout.numbers and (values != np.rint(values)).any():
                continue  # a measurement names nothing
            order = np.argsort(places(sample, name), kind="stable")
            ordered = places(sample, name)[order[: levels(sample, name).counts.sum()]]
            same = np.flatnonzero(ordered[1:] == ordered[:-1])
            same = same[copies[order[same]] != copies[order[same + 1]]]
            if len(same) >= FEWEST_ROWS:
                coverage[name] = len(same) / len(sample)
                same = same[:: -(-len(same) // _MOST_PAIRS)]
                by_key[name] = order[np.array([same, same + 1])]
        return cls(sample, repeating, by_key, coverage)


def _repeats(sample: Batch, name: str) -> bool:
    if name in sample.layout.advancing:
        return False
    if name in sample.layout.categories:
        return bool(np.ptp(sample.codes(name)))
    counts = levels(sample, name).counts
    return bool(0 < len(counts) - 1 < _MOST_DISTINCT * counts.sum())
