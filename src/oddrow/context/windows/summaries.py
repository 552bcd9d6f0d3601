"""A few numbers that describe each window of a series."""

from collections.abc import Iterator, Sequence
from math import isqrt

import numpy as np

from oddrow.context.windows.series import Series
from oddrow.kernels.arrays import Floats, Ints, Singles

MEAN, SPREAD, LOWEST, HIGHEST, MEAN_STEP, LARGEST_STEP = range(6)  # and then its four quarters

_FARTHEST = 1e12  # scales, so that squares fit single precision


def summaries(
    series: Series, scaled: Floats, sizes: Sequence[int]
) -> Iterator[tuple[Ints, Singles]]:
    """For each size, a power of two from 4: where its windows start, and their summaries.

    Each doubling joins two windows, so no rounding error passes from one stretch to the next.
    """
    mean = lowest = highest = scaled.clip(-_FARTHEST, _FARTHEST).astype(np.float32)
    step = largest = np.where(series.grid.opens, 0, np.abs(np.diff(mean, prepend=mean[:1])))
    variance, half, width = np.zeros_like(mean), mean, 1
    for size in sizes:
        while width < size:
            left, right = slice(None, -width), slice(width, None)
            quarter, half = half, mean
            apart = (mean[left] - mean[right]) / 2
            variance = (variance[left] + variance[right]) / 2 + apart**2
            mean, step = (mean[left] + mean[right]) / 2, (step[left] + step[right]) / 2
            lowest = np.minimum(lowest[left], lowest[right])
            highest = np.maximum(highest[left], highest[right])
            largest, width = np.maximum(largest[left], largest[right]), 2 * width
        starts = series.grid.windows(size, isqrt(size))
        level = mean[starts]
        parts = [level, np.sqrt(variance[starts]), lowest[starts] - level, highest[starts] - level]
        parts += [step[starts], largest[starts]]
        parts += [quarter[starts + n * size // 4] - level for n in range(4)]
        yield starts, np.array(parts).T
