"""Windows of a series: each one's nearest reference, and what those over a reading say of it."""

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Bools, Floats, Ints, Singles, require
from oddrow.kernels.jit import kernel, summing_kernel

WIDTH = 10  # summaries of a window; fixed, so that the loop over them unrolls

_ROUNDING = 64  # steps of single precision, by which a sum of squares may be out
_LAST = np.int32(2**31 - 1)


def nearest_distances(windows: Singles, folds: Ints, points: Singles, usable: Bools) -> Floats:
    """From each window to the nearest point that its fold may use. The points are few."""
    require(windows.shape == (len(folds), WIDTH) == (len(folds), points.shape[1]), "windows")
    require(
        usable.shape[1] == len(points) and ((folds >= 0) & (folds < len(usable))).all(), "folds"
    )
    by_summary = np.array(points.T, np.float32, order="C")
    penalties = np.where(usable, 0, np.inf).astype(np.float32)
    rough, least = np.empty(len(points), np.float32), np.full(len(windows), np.inf)
    windows, scratch = np.ascontiguousarray(windows.T, np.float32), (rough, rough.view(np.int32))
    _least_squares(windows, folds, by_summary, penalties, *scratch, least)
    return np.asarray(np.sqrt(least))


@summing_kernel
def _least_squares(
    windows: Singles,
    folds: Ints,
    points: Singles,
    penalties: Singles,
    rough: Singles,
    bits: NDArray[np.int32],
    least: Floats,
) -> None:
    """All in single precision, and then in double those that may be the nearest."""
    for row in range(len(folds)):
        fold, lowest = folds[row], _LAST
        a, b, c, d, e, f, g, h, i, j = windows[:, row]
        window = a, b, c, d, e, f, g, h, i, j  # a tuple stays in registers
        for point in range(len(rough)):
            total = penalties[fold, point]
            for summary in range(WIDTH):
                gap = points[summary, point] - window[summary]
                total += gap * gap
            rough[point] = total
        for point in range(len(bits)):  # which are in the same order, and vectorise
            lowest = min(lowest, bits[point])
        limit, first, last = np.int32(lowest + _ROUNDING), _LAST, np.int32(0)
        for point in range(len(bits)):
            is_near = bits[point] <= limit
            first = min(first, np.int32(point) if is_near else _LAST)
            last = max(last, np.int32(point) if is_near else np.int32(0))
        for point in range(first, last + 1):
            if bits[point] <= limit:
                exact = np.float64(penalties[fold, point])
                for summary in range(WIDTH):
                    exact += (np.float64(points[summary, point]) - window[summary]) ** 2
                if exact < least[row]:
                    least[row] = exact
                if not exact:
                    break


def by_reading(
    oddness: Floats,
    starts: Ints,
    size: int,
    finer: Floats,
    typical: float,
    blame: float,
    chance: float,
) -> tuple[Floats, Floats, NDArray[np.int32]]:
    """Of the windows over each reading: their least oddness, their mean, and the middle one.

    They are `typical` and -1 where there is none. The least is lowered, by `blame` times, where
    each of the windows holds a `finer` fault elsewhere that passes the reading's own by `chance`.
    """
    fit = (starts >= 0) & (starts <= len(finer) - size)
    require(len(oddness) == len(starts) and size > 0 and fit.all(), "windows")
    within, near = np.full(len(finer), typical), np.full(len(finer), typical)
    middle, held = np.full(len(finer), -1, np.int32), np.empty(len(starts))
    _cover(oddness, starts, size, finer, typical, blame, chance, held, within, near, middle)
    return within, near, middle


@kernel
def _cover(
    oddness: Floats,
    starts: Ints,
    size: int,
    finer: Floats,
    typical: float,
    blame: float,
    chance: float,
    held: Floats,
    within: Floats,
    near: Floats,
    middle: NDArray[np.int32],
) -> None:
    first, stop, least, mean, elsewhere = 0, 0, 0.0, 0.0, 0.0
    for place in range(len(finer)):
        before = first + stop
        while stop < len(starts) and starts[stop] <= place:
            most = 0.0
            for value in finer[starts[stop] : starts[stop] + size]:
                most = max(most, value)
            held[stop] = most
            stop += 1
        while first < stop and starts[first] + size <= place:
            first += 1
        if first == stop:
            continue
        if first + stop > before:
            least, mean, elsewhere = np.inf, 0.0, np.inf
            for window in range(first, stop):
                least, elsewhere = min(least, oddness[window]), min(elsewhere, held[window])
                mean += oddness[window]
            mean /= stop - first
        excuse = min(blame * (elsewhere - finer[place] - chance), least - typical)
        within[place], near[place] = least - max(excuse, 0.0), mean
        middle[place] = (first + stop) // 2
