"""Isolation trees, stored complete so that rows can walk them without branching."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import kernel
from oddrow.kernels.threads import map_blocks

Columns = NDArray[np.uint32]

_TOGETHER = 8  # rows walked side by side, which hides the wait for each load
_TILE_CELLS = 2048  # rows that stay in the fastest cache while all trees pass over them
_BLOCK = 1024
_TREES_PER_BLOCK = 25


@dataclass(frozen=True)
class Forest:
    """One tree a row. Node i has the children 2i and 2i + 1; the root is 1."""

    n_columns: int
    column: Columns
    threshold: Floats  # a larger value goes right; infinite below an early leaf
    leaf_value: Floats

    def __post_init__(self) -> None:
        shape = self.column.shape
        require(len(shape) == 2 and shape[0] > 0 and shape[1].bit_count() == 1, "trees")
        require(shape == self.threshold.shape == self.leaf_value.shape, "trees")
        require(self.column.max() < self.n_columns, "tree columns")

    def mean_leaf_value(self, X: Floats) -> Floats:
        require(X.shape[1] == self.n_columns, "forest input")
        X = np.ascontiguousarray(X)
        totals = np.zeros(len(X))
        depth = self.column.shape[1].bit_length() - 1

        def walk_block(rows: slice) -> None:
            _walk(X[rows], self.column, self.threshold, self.leaf_value, depth, totals[rows])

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
    forest = Forest(X.shape[1], np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros(shape))
    samples = np.array([rng.choice(len(X), sample_size, replace=False) for _ in range(n_trees)])
    every_column = np.tile(np.arange(X.shape[1]), (n_trees, 1))
    allowed = rng.permuted(every_column, axis=1)[:, :columns_per_tree].copy()
    draws = rng.random((*shape, 2))
    remaining = expected_path_length(np.arange(sample_size + 1))

    def grow_block(trees: slice) -> None:
        spans = np.zeros((2 * shape[1], 2), np.int64)
        outputs = forest.column[trees], forest.threshold[trees], forest.leaf_value[trees]
        _grow(X, samples[trees], allowed[trees], draws[trees], remaining, spans, *outputs)

    map_blocks(grow_block, n_trees, _TREES_PER_BLOCK)
    return forest


@kernel
def _grow(
    X: Floats,
    samples: Ints,
    allowed: Ints,
    draws: Floats,
    remaining: Floats,
    spans: Ints,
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
                chosen = choices[pick]
                low = high = X[rows[start], chosen]
                for place in range(start + 1, stop):
                    low = min(low, X[rows[place], chosen])
                    high = max(high, X[rows[place], chosen])
                if low < high:
                    cut = low + draws[tree, node, 1] * (high - low)
                    cut = cut if cut < high else low
                    column[tree, node], threshold[tree, node] = chosen, cut
                    middle = start
                    for place in range(start, stop):
                        row = rows[place]
                        rows[place], rows[middle] = rows[middle], row
                        middle += X[row, chosen] <= cut
                    break
                untried -= 1
                choices[pick], choices[untried] = choices[untried], chosen
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop
        for node in range(leaves, 2 * leaves):
            length = remaining[spans[node, 1] - spans[node, 0]]
            ancestor = node >> 1
            while ancestor:
                length += threshold[tree, ancestor] < np.inf
                ancestor >>= 1
            leaf_value[tree, node - leaves] = length


@kernel
def _walk(
    X: Floats, column: Columns, threshold: Floats, leaf_value: Floats, depth: int, totals: Floats
) -> None:
    # Unsigned indices spare the test for a negative one.
    leaves, root = np.uint64(column.shape[1]), np.uint64(1)
    tile = _TOGETHER * max(4, _TILE_CELLS // (_TOGETHER * X.shape[1]))
    for first in range(0, len(X), tile):
        last = min(first + tile, len(X))
        whole = last - (last - first) % _TOGETHER
        for tree in range(len(column)):
            columns, cuts, values = column[tree], threshold[tree], leaf_value[tree]
            for row in range(first, whole, _TOGETHER):
                rows, sums = X[row : row + _TOGETHER], totals[row : row + _TOGETHER]
                a = b = c = d = e = f = g = h = root
                for _ in range(depth):
                    a = a + a + np.uint64(rows[0, columns[a]] > cuts[a])
                    b = b + b + np.uint64(rows[1, columns[b]] > cuts[b])
                    c = c + c + np.uint64(rows[2, columns[c]] > cuts[c])
                    d = d + d + np.uint64(rows[3, columns[d]] > cuts[d])
                    e = e + e + np.uint64(rows[4, columns[e]] > cuts[e])
                    f = f + f + np.uint64(rows[5, columns[f]] > cuts[f])
                    g = g + g + np.uint64(rows[6, columns[g]] > cuts[g])
                    h = h + h + np.uint64(rows[7, columns[h]] > cuts[h])
                for offset, leaf in enumerate((a, b, c, d, e, f, g, h)):
                    sums[offset] += values[leaf - leaves]
            for row in range(whole, last):
                a = root
                for _ in range(depth):
                    a = a + a + np.uint64(X[row, columns[a]] > cuts[a])
                totals[row] += values[a - leaves]
