"""Nearly the nearest neighbours among few points, for measures that average over them.

Choosing the exact k nearest costs more than measuring so few points. Here rows are rounded to a
16-bit grid, the points are dealt into many groups, and only each group's nearest competes. So the
very nearest is always found, and about one in eight of the others gives way to the next in line.
"""

from dataclasses import field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.algebra.linear import squared_lengths
from oddrow.kernels.arrays import Floats, Ints, Singles, require
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.neighbours.index import Index, Neighbours
from oddrow.kernels.neighbours.shortlist import add_dots, in_fours
from oddrow.kernels.scratch import kept_by_thread
from oddrow.kernels.simd import lanes
from oddrow.kernels.simd.lanes import WIDTH, load, splat_integer, store
from oddrow.kernels.statistics.distinct import find_copies
from oddrow.kernels.threads import share_rows
from oddrow.modelfile.tags import stored

MOST_POINTS = 1024
MOST_COLUMNS = 40_000  # beyond these, rounding could carry a row past its reach

_NUMBER = MOST_POINTS - 1  # the low bits of a squared distance give way to the point's number
_LAST_KEY = 2**31 - 1
# In steps of the grid. Within these reaches, every squared distance fits an int32.
_POINTS_REACH, _ROWS_REACH = 15_000.0, 30_000.0
_PADDING_SQUARE = 1_200_000_000  # farther from any row than a real point is
_BLOCK = 256

_Scratch = tuple[Singles, NDArray[np.int16], Singles, NDArray[np.int32], Floats]


class _Grid(NamedTuple):
    centre: Floats
    step: float
    fours: Singles  # the points, times -2
    squares: NDArray[np.int32]  # and their squared lengths


@stored("rough-index", frozen=False)
class RoughIndex(Index):
    _grid: _Grid = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        n_points, n_columns = self.points.shape
        require(n_points <= MOST_POINTS and n_columns <= MOST_COLUMNS, "neighbour points")
        centre = self.points.mean(axis=0)
        offsets = self.points - centre
        step = float(np.sqrt(squared_lengths(offsets).max())) / _POINTS_REACH or 1.0
        cells = np.zeros((n_points + -n_points % 4, n_columns + n_columns % 2), np.int16)
        cells[:n_points, :n_columns] = np.rint(offsets * (1 / step))
        squares = np.square(cells, dtype=np.int32).sum(axis=1, dtype=np.int32)
        squares[n_points:] = _PADDING_SQUARE
        self._grid = _Grid(centre, step, in_fours(-2 * cells), squares)

    @classmethod
    def of(cls, X: Floats) -> "RoughIndex":
        """The points keep the order of the rows, so that no change of units moves the groups."""
        first, kinds = find_copies(X)
        return cls(X[first], np.bincount(kinds))

    @property
    def step(self) -> float:
        """Of the grid. A distance is off by about half of this, and by 1 part in 10,000."""
        return self._grid.step

    def _search(self, X: Floats, found: Neighbours) -> None:
        k = found.distances.shape[1]
        sizes = X.shape[1], min(len(self._grid.squares), 4 * max(4, k - 1)), k
        if len(X) <= _BLOCK:
            return _search(self._grid, self.counts, X, *_scratch(*sizes), *found)

        def search_block(rows: slice) -> None:
            some = found.distances[rows], found.indices[rows], found.counts[rows]
            _search(self._grid, self.counts, X[rows], *_scratch(*sizes), *some)

        return share_rows(search_block, len(X), _BLOCK)


@kept_by_thread
def _scratch(n_columns: int, n_groups: int, k: int) -> _Scratch:
    n_pairs = (n_columns + 1) // 2
    space = lanes.empty_lanes(n_pairs + n_groups + k)
    space[:n_pairs] = 0  # which the half of an odd last pair stays
    pairs, least, best = space[:n_pairs], space[n_pairs:-k], space[-k:].view(np.int32)
    return pairs, pairs.view(np.int16), least, best, np.empty(WIDTH)


@kernel
def _search(
    grid: _Grid,
    copies: Ints,
    X: Floats,
    pairs: Singles,  # some rows, one in each lane
    halves: NDArray[np.int16],  # the same memory
    least: Singles,  # of each group
    best: NDArray[np.int32],
    beyond: Floats,
    distances: Floats,
    indices: Ints,
    counts: Ints,
) -> None:
    centre, step, fours, squares = grid
    for first in range(0, len(X), WIDTH):
        n_lanes = min(WIDTH, len(X) - first)
        for lane in range(n_lanes):
            beyond[lane] = _round_row(X[first + lane], centre, step, halves, lane)
        _nearest_of_groups(fours, squares, pairs, least)
        for place in range(len(best)):
            store(best, place, splat_integer(np.int32(_LAST_KEY)))
        for group in range(0, len(least), 4):
            _insert_four(best, min(group + 4, len(best)), least, group)
        for place in range(len(best)):
            square = lanes.with_low_bits(load(best, place), _NUMBER, 0)
            store(least, place, lanes.square_root(square))
        for lane in range(n_lanes):
            row = np.uint64(first + lane)
            for place in range(len(best)):
                point = min(np.uint64(best[place, lane] & _NUMBER), np.uint64(len(copies) - 1))
                distances[row, place] = least[place, lane] * step + beyond[lane]
                indices[row, place], counts[row, place] = point, copies[point]


@inlined_kernel
def _insert_four(best: NDArray[np.int32], n_places: int, keys: Singles, first: int) -> None:
    """Among each lane's first places, which are in order."""
    a, b = load(keys, first), load(keys, first + 1)
    c, d = load(keys, first + 2), load(keys, first + 3)
    for place in range(n_places):
        held = load(best, place)
        held, a = lanes.lesser(held, a), lanes.greater(held, a)
        held, b = lanes.lesser(held, b), lanes.greater(held, b)
        held, c = lanes.lesser(held, c), lanes.greater(held, c)
        held, d = lanes.lesser(held, d), lanes.greater(held, d)
        store(best, place, held)


@inlined_kernel
def _round_row(
    row: Floats, centre: Floats, step: float, halves: NDArray[np.int16], lane: int
) -> float:
    """A far row is drawn straight in to its reach. Returns by how much."""
    square = 0.0
    for column in range(len(row)):
        square += (row[column] - centre[column]) ** 2
    length = np.sqrt(square)
    factor = 1 / max(step, length / _ROWS_REACH)
    for column in range(len(row)):
        cell = np.int32(np.rint((row[column] - centre[column]) * factor))
        halves[np.uint64(column >> 1), np.uint64(2 * lane + (column & 1))] = cell
    return float(max(0.0, length - _ROWS_REACH * step))


@inlined_kernel
def _nearest_of_groups(
    fours: Singles, squares: NDArray[np.int32], pairs: Singles, least: Singles
) -> None:
    own = splat_integer(np.int32(0))
    for pair in range(len(pairs)):
        own = lanes.add_products(load(pairs, pair), load(pairs, pair), own)
    for group in range(0, len(least), 4):
        p = q = r = s = splat_integer(np.int32(_LAST_KEY))
        point = group
        while point < len(squares):
            four = fours[np.uint64(point >> 2)]
            a, b, c, d = add_dots((own, own, own, own), pairs, four, np.int64(0), len(pairs))
            p, q = _lesser(p, a, squares, point, 0), _lesser(q, b, squares, point, 1)
            r, s = _lesser(r, c, squares, point, 2), _lesser(s, d, squares, point, 3)
            point += len(least)
        for nth, keys in enumerate((p, q, r, s)):
            store(least, group + nth, lanes.with_low_bits(keys, 3, np.int32(nth)))


@inlined_kernel
def _lesser(least: Any, sums: Any, squares: NDArray[np.int32], first: int, nth: int) -> Any:
    """Four points share the number of the first, until each group's least is known."""
    square = lanes.to_float(
        lanes.add_integers(sums, splat_integer(squares[np.uint64(first + nth)]))
    )
    return lanes.lesser(least, lanes.with_low_bits(square, _NUMBER, np.int32(first)))
