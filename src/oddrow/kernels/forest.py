"""Isolation trees, stored complete so that rows can walk them without branching."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.threads import map_blocks

Columns = NDArray[np.uint32]
Keys = NDArray[np.uint64]

_TOGETHER = 8  # rows walked side by side, which hides the wait for each load
_TILE_CELLS = 2048  # rows that stay in the fastest cache while all trees pass over them
_BLOCK = 1024
_TREES_PER_BLOCK = 25


@dataclass
class Forest:
    """One tree a row. Node i has the children 2i and 2i + 1; the root is 1."""

    n_columns: int
    column: Columns
    threshold: Floats  # a larger value goes right; infinite below an early leaf
    leaf_value: Floats
    _cuts: Keys = field(init=False, repr=False)

    def __post_init__(self) -> None:
        shape = self.column.shape
        require(len(shape) == 2 and shape[0] > 0 and shape[1].bit_count() == 1, "trees")
        require(shape == self.threshold.shape == self.leaf_value.shape, "trees")
        require(self.column.max() < self.n_columns, "tree columns")
        self._cuts = np.empty(shape, np.uint64)
        _fill_keys((self.threshold + 0.0).view(np.uint64).ravel(), self._cuts.ravel())

    def mean_leaf_value(self, X: Floats) -> Floats:
        require(X.shape[1] == self.n_columns, "forest input")
        bits = np.ascontiguousarray(X).view(np.uint64)
        groups = min(-(-len(X) // _TOGETHER), max(8, _TILE_CELLS // (_TOGETHER * self.n_columns)))
        totals = np.zeros(len(X))
        depth = self.column.shape[1].bit_length() - 1

        def walk_block(rows: slice) -> None:
            tile = np.zeros((groups, self.n_columns * _TOGETHER), np.uint64)
            _walk(bits[rows], self.column, self._cuts, self.leaf_value, depth, tile, totals[rows])

        map_blocks(walk_block, len(X), max(_BLOCK, len(X) // 32))
        return totals / len(self.column)


def expected_path_length(n_rows: Ints) -> Floats:
    """The mean depth at which a random tree isolates one of n rows: 2 H(n) - 2."""
    lengths: Floats = 2 * (digamma(n_rows + 1.0) + np.euler_gamma - 1)
    return np.where(n_rows > 1, lengths, 0.0)


def grow_isolation_forest(
    X: Floats, n_trees: int, sample_size: int, columns_per_tree: int, rng: np.random.Generator
) -> Forest:
    """Grow trees on random rows and columns. A leaf's value is the path length to it."""
    depth = max(1, (sample_size - 1).bit_length())
    shape = (n_trees, 1 << depth)
    column, threshold, leaf_value = (
        np.zeros(shape, np.uint32),
        np.full(shape, np.inf),
        np.empty(shape),
    )
    offsets = rng.random((n_trees, sample_size)) * (len(X) - np.arange(sample_size))
    samples = offsets.astype(np.int64)
    _draw_without_replacement(np.arange(len(X)), samples)
    every_column = np.tile(np.arange(X.shape[1]), (n_trees, 1))
    allowed = rng.permuted(every_column, axis=1)[:, :columns_per_tree].copy()
    draws = rng.random((*shape, 2))
    remaining = expected_path_length(np.arange(sample_size + 1))

    def grow_block(trees: slice) -> None:
        spans = np.zeros((2 * shape[1], 3), np.int64)  # each node's first row, end and depth
        outputs = column[trees], threshold[trees], leaf_value[trees]
        _grow(
            X,
            samples[trees],
            allowed[trees],
            draws[trees],
            remaining,
            spans,
            np.empty(sample_size),
            *outputs,
        )

    map_blocks(grow_block, n_trees, _TREES_PER_BLOCK)
    return Forest(X.shape[1], column, threshold, leaf_value)


@kernel
def _draw_without_replacement(rows: Ints, samples: Ints) -> None:
    """Fisher and Yates' shuffle, cut short. Each random offset becomes the row that it picks."""
    for sample in samples:
        for place in range(len(sample)):
            pick = place + sample[place]
            rows[place], rows[pick] = rows[pick], rows[place]
            sample[place] = rows[place]


@kernel
def _grow(
    X: Floats,
    samples: Ints,
    allowed: Ints,
    draws: Floats,
    remaining: Floats,
    spans: Ints,
    values: Floats,
    column: Columns,
    threshold: Floats,
    leaf_value: Floats,
) -> None:
    leaves = column.shape[1]
    for tree in range(len(samples)):
        rows, choices = samples[tree], allowed[tree]
        spans[1, 0], spans[1, 1] = 0, len(rows)
        for node in range(1, leaves):
            start, stop = spans[node, 0], spans[node, 1]
            middle = stop
            untried = len(choices) if stop - start > 1 else 0
            draw = draws[tree, node, 0]
            while untried:  # until a column varies here
                pick = int(draw * untried)
                draw = draw * untried - pick
                chosen = np.uint64(choices[pick])
                low, high = np.inf, -np.inf
                for place in range(np.uint64(start), np.uint64(stop)):
                    value = values[place] = X[np.uint64(rows[place]), chosen]
                    low, high = min(low, value), max(high, value)
                if low < high:
                    cut = low + draws[tree, node, 1] * (high - low)
                    cut = cut if cut < high else low
                    column[tree, node], threshold[tree, node] = chosen, cut
                    left = np.uint64(start)
                    for place in range(np.uint64(start), np.uint64(stop)):
                        rows[place], rows[left] = rows[left], rows[place]
                        left += np.uint64(values[place] <= cut)
                    middle = np.int64(left)
                    break
                untried -= 1
                choices[pick], choices[untried] = choices[untried], chosen
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop
            spans[2 * node, 2] = spans[2 * node + 1, 2] = spans[node, 2] + (middle < stop)
        for node in range(leaves, 2 * leaves):
            size = spans[node, 1] - spans[node, 0]
            leaf_value[tree, node - leaves] = spans[node, 2] + remaining[size]


@inlined_kernel
def _key(bits: np.uint64) -> np.uint64:
    """An integer in the same order as the float with these bits. Integers compare faster."""
    return bits ^ (np.uint64(np.int64(bits) >> 63) | np.uint64(1 << 63))


@kernel
def _fill_keys(bits: Keys, keys: Keys) -> None:
    for place in range(len(bits)):
        keys[place] = _key(bits[place])


@kernel
def _walk(
    bits: Keys,
    column: Columns,
    cut: Keys,
    leaf_value: Floats,
    depth: int,
    tile: Keys,
    totals: Floats,
) -> None:
    # Unsigned indices spare the test for a negative one.
    leaves, root, together = np.uint64(column.shape[1]), np.uint64(1), np.uint64(_TOGETHER)
    for first in range(0, len(bits), _TOGETHER * len(tile)):
        n_rows = min(_TOGETHER * len(tile), len(bits) - first)
        for row in range(n_rows):
            source, cells = bits[first + row], tile[row // _TOGETHER, row % _TOGETHER :]
            for place in range(len(source)):
                cells[place * _TOGETHER] = _key(source[place])
        for tree in range(len(column)):
            columns, cuts, values = column[tree], cut[tree], leaf_value[tree]
            for row in range(0, n_rows, _TOGETHER):
                cells, sums = tile[row // _TOGETHER], totals[first + row :]
                a = b = c = d = e = f = g = h = root
                for _ in range(depth):
                    a = a + a + np.uint64(cuts[a] < cells[together * columns[a]])
                    b = b + b + np.uint64(cuts[b] < cells[together * columns[b] + np.uint64(1)])
                    c = c + c + np.uint64(cuts[c] < cells[together * columns[c] + np.uint64(2)])
                    d = d + d + np.uint64(cuts[d] < cells[together * columns[d] + np.uint64(3)])
                    e = e + e + np.uint64(cuts[e] < cells[together * columns[e] + np.uint64(4)])
                    f = f + f + np.uint64(cuts[f] < cells[together * columns[f] + np.uint64(5)])
                    g = g + g + np.uint64(cuts[g] < cells[together * columns[g] + np.uint64(6)])
                    h = h + h + np.uint64(cuts[h] < cells[together * columns[h] + np.uint64(7)])
                reached = a, b, c, d, e, f, g, h
                for lane in range(_TOGETHER):
                    if lane < len(sums):
                        sums[lane] += values[reached[lane] - leaves]
