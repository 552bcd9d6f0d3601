"""Exact Euclidean nearest neighbours: the one interface of every distance method."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, Singles, require
from oddrow.kernels.jit import kernel
from oddrow.kernels.neighbours.coarse import CoarseView
from oddrow.kernels.neighbours.kdtree import KDTree, build_tree, order_by_leaf
from oddrow.kernels.neighbours.ranking import (
    Candidates,
    deal,
    make_candidates,
    measure,
    sort_nearest,
)
from oddrow.kernels.neighbours.shortlist import (
    Leaves,
    Scratch,
    make_scratch,
    pack_leaves,
    shortlist,
)
from oddrow.kernels.scratch import kept_by_thread
from oddrow.kernels.simd.lanes import WIDTH, align_stack, prefetch
from oddrow.kernels.statistics.distinct import distinct_rows
from oddrow.kernels.threads import share_rows
from oddrow.modelfile.tags import stored

_BLOCK = 256
_MOST_POINTS_FOR_KEPT_SPACE = 1 << 14
_EVERY_COPY = 2**62
_NO_VALUES = np.empty(0)


class Neighbours(NamedTuple):
    """Each row's nearest distinct points, nearest first."""

    distances: Floats
    indices: Ints
    counts: Ints  # how many training rows each neighbour stands for

    def by_row(self, k: int) -> Floats:
        """Distances to the k nearest training rows, where every copy counts."""
        distances = np.empty((len(self.distances), k))
        _repeat_copies(self.distances, self.counts, distances)
        return distances

    def mean_of_rows(self, k: int) -> Floats:
        """The mean of `by_row`."""
        means = np.empty(len(self.distances))
        _mean_of_rows(self.distances, self.counts, k, means)
        return means

    def mean_distance(self, least: Floats = _NO_VALUES, most_copies: int = _EVERY_COPY) -> Floats:
        """Weighted by copies. `least` gives, for each point, the least distance to count."""
        return self._mean(least, True, most_copies)

    def mean(self, by_point: Floats, most_copies: int = _EVERY_COPY) -> Floats:
        """The mean over the neighbours of a value that each point has, weighted by copies."""
        return self._mean(by_point, False, most_copies)

    def _mean(self, by_point: Floats, with_distances: bool, most_copies: int) -> Floats:
        means = np.empty(len(self.distances))
        if len(means) <= _BLOCK:
            _weighted_mean(*self, by_point, with_distances, most_copies, means)
            return means

        def average(rows: slice) -> None:
            some = self.distances[rows], self.indices[rows], self.counts[rows]
            _weighted_mean(*some, by_point, with_distances, most_copies, means[rows])

        share_rows(average, len(means), 16 * _BLOCK)
        return means


@dataclass
class Index:
    """Distinct points, each with its number of copies."""

    points: Floats
    counts: Ints

    def __post_init__(self) -> None:
        require(self.points.ndim == 2 and self.points.size, "neighbour points")
        require(np.isfinite(self.points).all(), "neighbour points")
        require(self.counts.shape == (len(self.points),), "neighbour counts")
        require(self.counts.min() > 0, "neighbour counts")

    def query(self, X: Floats, k: int, own: Floats | None = None) -> Neighbours:
        """The k nearest points to each row, or all points if there are fewer.

        `own` gives, for each row, a training row to leave out. The result then has a spare
        column, and a count of zero marks the point that is not among the k.
        """
        require(X.shape[1:] == self.points.shape[1:] and k > 0, "neighbour query")
        shape = len(X), min(k + (own is not None), len(self.points))
        found = Neighbours(np.empty(shape), np.empty(shape, np.int64), np.empty(shape, np.int64))
        self._search(np.ascontiguousarray(X), found)
        if own is not None:
            require(own.shape == X.shape, "rows to leave out")
            _leave_out(np.ascontiguousarray(own), own is X, self.points, k, found)
        return found

    def query_own(self, k: int) -> Neighbours:
        """The neighbours of each point, with one copy of it left out."""
        return self.query(self.points, k, own=self.points)

    def _search(self, X: Floats, found: Neighbours) -> None:
        raise NotImplementedError


@stored("neighbour-index", frozen=False)
class NeighbourIndex(Index):
    _view: CoarseView = field(init=False, repr=False)
    _tree: KDTree = field(init=False, repr=False)
    _leaves: Leaves = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._view = CoarseView.of(self.points)
        self._tree = build_tree(self._view.apply(self.points), self._view.n_leading)
        self._leaves = pack_leaves(self._tree)

    @classmethod
    def of(cls, X: Floats) -> tuple["NeighbourIndex", Ints]:
        """Index the rows of X. Also returns the point that stands for each row."""
        rows, counts, inverse = distinct_rows(X)
        return cls(rows, counts), inverse

    def _search(self, X: Floats, found: Neighbours) -> None:
        coarse, sizes = self._view.apply(X), (*self._tree.points.shape, found.distances.shape[1])
        index = self._tree, self._leaves, self.points, self.counts
        if len(X) <= WIDTH and len(self.points) <= _MOST_POINTS_FOR_KEPT_SPACE:
            return _search(*index, X, coarse, np.arange(len(X)), *_kept_space(*sizes), found)
        order = self._tree.order if X is self.points else order_by_leaf(coarse, self._tree)

        def search_block(rows: slice) -> None:
            _search(*index, X, coarse, order[rows], *_space(*sizes), found)

        return share_rows(search_block, len(X), _BLOCK)


def _space(n_points: int, n_columns: int, k: int) -> tuple[Scratch, Candidates]:
    return (scratch := make_scratch(n_points, n_columns, k)), make_candidates(scratch)


_kept_space = kept_by_thread(_space)


@kernel
def _search(
    tree: KDTree,
    leaves: Leaves,
    points: Floats,
    copies: Ints,
    queries: Floats,
    coarse: Singles,
    rows: Ints,
    scratch: Scratch,
    candidates: Candidates,
    found: Neighbours,
) -> None:
    align_stack()
    chosen, squares, k = candidates.points, candidates.squares, len(scratch.best)
    for first in range(0, len(rows), WIDTH):
        some = rows[first : first + WIDTH]
        for row in some:  # rows come in the tree's order, which the processor cannot foresee
            prefetch(queries, row)
            prefetch(found.distances, row)
            prefetch(found.indices, row)
            prefetch(found.counts, row)
        n_entries = shortlist(tree, leaves, coarse, some, scratch)
        entry_mask = deal(scratch, n_entries, len(some), candidates, tree.order, points, copies)
        for lane in range(len(some)):
            row, count = some[lane], candidates.counts[lane]
            for place in range(count):
                entry = np.uint64(candidates.keys[place, lane] & entry_mask)
                chosen[place] = scratch.points[entry]
            measure(queries, row, points, chosen, count, squares)
            sort_nearest(squares, chosen, count, k)
            nearest, indices, counts = found.distances[row], found.indices[row], found.counts[row]
            for place in range(k):
                nearest[place] = np.sqrt(squares[place])
            for place in range(k):
                indices[place], counts[place] = chosen[place], copies[np.uint64(chosen[place])]


@kernel
def _leave_out(own: Floats, queried: bool, points: Floats, k: int, found: Neighbours) -> None:
    """`queried`: the rows to leave out are the queries, so only a distance of 0 can be one."""
    distances, indices, counts = found
    for row in range(len(own)):
        if queried and distances[row, 0] > 0:
            counts[row, min(k, counts.shape[1] - 1)] *= k >= counts.shape[1]
            continue
        kept = 0
        for place in range(indices.shape[1]):
            same, column = not queried or distances[row, place] == 0, 0
            while same and column < own.shape[1]:
                same = own[row, column] == points[indices[row, place], column]
                column += 1
            count = counts[row, place] - same
            counts[row, place] = count if kept < k else 0
            kept += count > 0


@kernel
def _repeat_copies(distances: Floats, counts: Ints, out: Floats) -> None:
    for row in range(len(out)):
        source, left = 0, counts[row, 0]
        for place in range(out.shape[1]):
            while left <= 0 and source + 1 < distances.shape[1]:
                source += 1
                left = counts[row, source]
            out[row, place] = distances[row, source]
            left -= 1


@kernel
def _mean_of_rows(distances: Floats, counts: Ints, k: int, means: Floats) -> None:
    for row in range(len(means)):
        total, left = 0.0, k
        for place in range(counts.shape[1]):
            taken = min(counts[row, place], left)
            total += distances[row, place] * taken
            left -= taken
        means[row] = (total + left * distances[row, -1]) / k


@kernel
def _weighted_mean(
    distances: Floats,
    indices: Ints,
    counts: Ints,
    by_point: Floats,
    with_distances: bool,
    most_copies: int,
    means: Floats,
) -> None:
    for row in range(len(means)):
        total, weight = 0.0, 0
        for place in range(counts.shape[1]):
            point, copies = np.uint64(indices[row, place]), min(counts[row, place], most_copies)
            value = by_point[point] if point < len(by_point) else 0.0
            total += (max(value, distances[row, place]) if with_distances else value) * copies
            weight += copies
        means[row] = total / max(weight, 1)
