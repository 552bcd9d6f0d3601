"""Exact Euclidean nearest neighbours: the one interface of every distance method."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, Singles, require
from oddrow.kernels.coarse import CoarseView
from oddrow.kernels.distinct import distinct_rows
from oddrow.kernels.jit import kernel, summing_kernel
from oddrow.kernels.kdtree import KDTree, build_tree, find_leaves
from oddrow.kernels.lanes import WIDTH, first_lane
from oddrow.kernels.shortlist import (
    Leaves,
    Scratch,
    make_scratch,
    pack_leaves,
    place_in_lane,
    shortlist,
    still_wanted,
)
from oddrow.kernels.threads import map_blocks

_BLOCK = 512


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

    def mean(self, values: Floats) -> Floats:
        """The mean of one value for each neighbour, weighted by its copies."""
        means = np.empty(len(values))
        _weighted_mean(values, self.counts, means)
        return means


@dataclass
class NeighbourIndex:
    """Distinct points, each with its number of copies."""

    points: Floats
    counts: Ints
    _view: CoarseView = field(init=False, repr=False)
    _tree: KDTree = field(init=False, repr=False)
    _leaves: Leaves = field(init=False, repr=False)

    def __post_init__(self) -> None:
        require(self.points.ndim == 2 and self.points.size, "neighbour points")
        require(np.isfinite(self.points).all(), "neighbour points")
        require(self.counts.shape == (len(self.points),), "neighbour counts")
        require(self.counts.min() > 0, "neighbour counts")
        self._view = CoarseView.of(self.points)
        self._tree = build_tree(self._view.apply(self.points), self._view.n_leading)
        self._leaves = pack_leaves(self._tree)

    @classmethod
    def of(cls, X: Floats) -> tuple["NeighbourIndex", Ints]:
        """Index the rows of X. Also returns the point that stands for each row."""
        rows, counts, inverse = distinct_rows(X)
        return cls(rows, counts), inverse

    def query(self, X: Floats, k: int, own: Floats | None = None) -> Neighbours:
        """The k nearest points to each row, or all points if there are fewer.

        `own` gives, for each row, a training row to leave out. The result then has a spare
        column, and a count of zero marks the point that is not among the k.
        """
        require(X.shape[1:] == self.points.shape[1:] and k > 0, "neighbour query")
        queries = np.ascontiguousarray(X)
        coarse = self._view.apply(queries)
        if X is self.points:
            order = self._tree.order
        else:
            leaves = np.empty(len(X), np.int64)
            find_leaves(coarse, self._tree, leaves)
            order = np.argsort(leaves)
        found = self._search(queries, coarse, order, k + (own is not None))
        if own is not None:
            itself = found if own is X else self.query(own, 1)
            left_out = np.where(itself.distances[:, 0] == 0, itself.indices[:, 0], -1)
            _leave_out(left_out, k, found.indices, found.counts)
        return found

    def query_own(self, k: int) -> Neighbours:
        """The neighbours of each point, with one copy of it left out."""
        return self.query(self.points, k, own=self.points)

    def _search(self, X: Floats, coarse: Singles, order: Ints, k: int) -> Neighbours:
        k = min(k, len(self.points))
        squared, indices = np.empty((len(X), k)), np.empty((len(X), k), np.int64)

        def search_block(rows: slice) -> None:
            scratch = make_scratch(self._tree, k)
            index = self._tree, self._leaves, self.points
            _search(*index, X, coarse, order[rows], scratch, squared, indices)

        map_blocks(search_block, len(X), max(_BLOCK, len(X) // (64 * _BLOCK) * _BLOCK))
        return Neighbours(np.sqrt(squared, out=squared), indices, self.counts.take(indices))


@summing_kernel
def _search(
    tree: KDTree,
    leaves: Leaves,
    points: Floats,
    queries: Floats,
    coarse: Singles,
    rows: Ints,
    scratch: Scratch,
    squared: Floats,
    indices: Ints,
) -> None:
    """Measure each query's shortlist in float64, and keep the nearest; ties go by index."""
    k = squared.shape[1]
    for first in range(0, len(rows), WIDTH):
        used = min(WIDTH, len(rows) - first)
        for lane in range(WIDTH):
            row = rows[first + min(lane, used - 1)]
            place_in_lane(coarse[row], lane, scratch)
            for place in range(k):
                squared[row, place], indices[row, place] = np.inf, len(points)
        for entry in range(shortlist(tree, leaves, scratch)):
            wanting = still_wanted(scratch, entry) & ((1 << used) - 1)
            while wanting:
                row, point = rows[first + first_lane(wanting)], tree.order[scratch.points[entry]]
                wanting &= wanting - 1
                query, other, nearest, found = (
                    queries[row],
                    points[point],
                    squared[row],
                    indices[row],
                )
                total = 0.0
                for column in range(len(query)):
                    total += (query[column] - other[column]) ** 2
                place = k
                while place > 0 and (total, point) < (nearest[place - 1], found[place - 1]):
                    place -= 1
                    if place + 1 < k:
                        nearest[place + 1], found[place + 1] = nearest[place], found[place]
                if place < k:
                    nearest[place], found[place] = total, point


@kernel
def _leave_out(points: Ints, k: int, indices: Ints, counts: Ints) -> None:
    for row in range(len(points)):
        kept = 0
        for place in range(indices.shape[1]):
            count = counts[row, place] - (indices[row, place] == points[row])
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
def _weighted_mean(values: Floats, counts: Ints, means: Floats) -> None:
    for row in range(len(means)):
        total, weight = 0.0, 0
        for place in range(counts.shape[1]):
            total += values[row, place] * counts[row, place]
            weight += counts[row, place]
        means[row] = total / max(weight, 1)
