"""Cuts and p-values, from training scores in rising order. A row is flagged above the cut."""

import numpy as np

from oddrow.kernels.arrays import Floats

_FIRST_BULK = 0.7
_REACH = 2.6
_SMALL_SAMPLE = 4.0


def bulk_cut(ordered: Floats) -> float:
    """Where scores leave the bulk, given a scale on which their tail is at most exponential.

    The bulk starts as the lowest 70% and grows until no further score is within reach of it, so
    many outliers cannot widen it. With an exponential tail, about 0.15% of rows lie beyond.
    """
    size = int(np.ceil(_FIRST_BULK * len(ordered)))
    # Copies of one score say nothing about spread, so the bulk needs some variety.
    changes = np.flatnonzero(np.diff(ordered) > 1e-9) + 1
    while True:
        middle, upper = ordered[size // 2], ordered[int(0.9 * (size - 1) + 0.5)]
        if upper - middle <= 1e-9 and 100 * (len(ordered) - size) > len(ordered):
            later = changes[changes > size]
            upper = ordered[later[0] - 1] if len(later) else ordered[-1]
        cut = upper + (_REACH + _SMALL_SAMPLE / np.sqrt(size)) * (upper - middle) + 1e-9
        reached = int(np.searchsorted(ordered, cut, side="right"))
        if reached <= size:
            return float(cut)
        size = reached


def bulk_cut_of_logs(ordered: Floats) -> float:
    """For scores that are never negative. Zeros, which copies of a row get, are set aside."""
    positive = ordered[ordered > 0]
    if 100 * len(positive) <= len(ordered):
        return 0.0
    return float(np.exp(min(bulk_cut(np.log(positive)), 700)))


def top_cut(ordered: Floats, count: int) -> float:
    """The cut that flags the `count` highest scores, or fewer where scores tie at it."""
    if count >= len(ordered):
        return float(np.nextafter(ordered[0], -np.inf))
    return float(ordered[-1 - count])


def false_alarm_cut(ordered: Floats, rate: float) -> float:
    """The cut above which a p-value is at most `rate`; failing that, the largest score."""
    return top_cut(ordered, max(0, int(rate * (len(ordered) + 1) + 1e-9) - 1))


def p_values(ordered: Floats, scores: Floats) -> Floats:
    at_least = len(ordered) - np.searchsorted(ordered, scores, side="left")
    return np.asarray((at_least + 1) / (len(ordered) + 1))
