"""Cuts and p-values, from training scores in rising order. A row is flagged above the cut."""

import numpy as np

from oddrow.core.roc import roc_counts
from oddrow.features.gaps import CLUMP_SHARE, Bulks, distinct_levels
from oddrow.kernels.arrays import Floats
from oddrow.kernels.statistics.counts import binomial_tail

_FENCE, WIDE_FENCE = 2.6, 3.0  # for Auto's ensemble, whose tail on noise is known; for other scores
_LEAST_GAP = 0.15  # of the way from the median, so that a heavy tail has no gap by chance
_FEWEST_ANOMALIES, _FEWEST_NORMALS = 5, 20
_CHANCE = 0.01


def in_order(scores: Floats, weights: Floats | None) -> Floats:
    """With weights, as many scores again, distributed as those of the rows that they stand for."""
    if weights is None:
        return np.sort(scores)
    order = np.argsort(scores)
    totals = np.cumsum(weights[order])
    places = (np.arange(len(scores)) + 0.5) * totals[-1] / len(scores)
    return np.asarray(scores[order[totals.searchsorted(places)]])


def outlying_cut(
    logs: Floats, power: float, fence: float = _FENCE, most: float = CLUMP_SHARE, gap: float = 1
) -> float:
    """Above which rows lie far beyond the rest, alone or in a clump of `most` at most.

    `logs` are the scores on a logarithmic scale, and exp(power * logs) should have a tail no
    heavier than exponential on noise. There, a step is the way from the median to the 90th
    percentile. A row is far if it lies past a gap of `gap` steps, or `fence` steps past that
    percentile. Copies of a score count once.
    """
    levels, n_above = distinct_levels(logs, 1e-9)
    origin = levels[len(levels) // 2]
    bulks = Bulks.of(levels, n_above, len(logs), most).on_scale(
        lambda some: np.exp(np.clip(power * (some - origin), -300, 300))
    )
    steps = (bulks.upper - bulks.middle) * (2 * bulks.doubt - 1)
    limits = bulks.last + gap * np.maximum(steps, _LEAST_GAP * (bulks.last - bulks.middle))
    first = bulks.first_past(limits)
    far = bulks.upper[first] + fence * max(steps[first], 1e-300)
    cut = origin + np.log(min(limits[first], far)) / power
    # Many copies are no outliers, even among few distinct scores.
    return float(max(cut, logs[int(min(0.9, 1 - most) * (len(logs) - 1))]) + 1e-9)


def outlying_cut_of_sizes(ordered: Floats, power: float) -> float:
    """For scores such as distances. Negative ones count from the lowest."""
    if (lowest := float(ordered[0])) < 0:
        return lowest + outlying_cut_of_sizes(ordered - lowest, power)
    least = 1e-3 * ordered[ordered > 0].min(initial=max(ordered[-1], 1e-300))
    logs = np.log(np.maximum(ordered, least))
    return float(np.exp(min(outlying_cut(logs, power, WIDE_FENCE), 700)))


def cut_at_known(scores: Floats, labels: Floats, weights: Floats | None) -> float:
    """Just below the known anomalies' median; infinite if chance could put them so high."""
    known = np.sort(scores[labels == 1])
    cut = float(np.nextafter(known[len(known) // 2], -np.inf))
    sizes = None if weights is None else weights[labels != 1]
    share = np.average(scores[labels != 1] > cut, weights=sizes)
    chance = binomial_tail(int((known > cut).sum()), len(known), float(share))
    return cut if chance < _CHANCE and share < 0.2 else np.inf


def top_cut(ordered: Floats, count: int) -> float:
    """The cut that flags the `count` highest scores, or fewer where scores tie at it."""
    if count >= len(ordered):
        return float(np.nextafter(ordered[0], -np.inf))
    return float(ordered[-1 - count])


def false_alarm_cut(ordered: Floats, rate: float) -> float:
    """The cut above which a p-value is at most `rate`; failing that, the largest score."""
    return top_cut(ordered, max(0, int(rate * (len(ordered) + 1) + 1e-9) - 1))


def best_cut(
    scores: Floats, labels: Floats, cost: float | None, weights: Floats | None, steadiness: float
) -> float | None:
    """The cut with the least cost, or else the best F1; None for unrepresentative labels.

    Cuts that are nearly as good, within `steadiness` standard errors, share in a mean. Otherwise
    the least change of a score could move it from one end of a plateau to the other.
    """
    known = ~np.isnan(labels)
    n_known, n_anomalies = int(known.sum()), int((labels == 1).sum())
    if n_anomalies < _FEWEST_ANOMALIES or n_known - n_anomalies < _FEWEST_NORMALS:
        return None
    weights = np.ones(len(scores)) if weights is None else weights
    falling, found, false = roc_counts(labels[known], scores[known], weights[known])
    f1 = 2 * found / (found + false + found[-1])
    best = f1.argmax()
    # A fair sample of the table is flagged about as often as the rest of it.
    if (total := found[-1] + false[-1]) < weights.sum() / 2:
        shares = (found + false)[best] / total, np.mean(scores[~known] >= falling[best])
        fewer, more = sorted(n_known * float(share) for share in shares)
        if more > 1.5 * fewer + 3 * np.sqrt(fewer + 1):
            return None
    merit = np.append(0, f1 if cost is None else (found - false / cost) / found[-1])
    count, top = int(merit.argmax()), float(merit.max())
    if count and (doubt := steadiness * np.sqrt(max(top * (1 - top), 0) / n_anomalies)):
        sizes = np.log(found + false)
        shares = np.exp((merit[1:] - top) / doubt) * np.diff(sizes, prepend=sizes[0] - 1)
        count = 1 + int(np.abs(sizes - np.average(sizes, weights=shares)).argmin())
    if count in (0, len(falling)):
        return top_cut(falling[::-1], count)
    return float(falling[count - 1] + falling[count]) / 2


def p_values(ordered: Floats, scores: Floats | float) -> Floats:
    at_least = len(ordered) - ordered.searchsorted(scores)
    return np.asarray((at_least + 1) / (len(ordered) + 1))
