"""Forests of binary trees, stored complete, and how isolation trees are grown."""

from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import kernel
from oddrow.kernels.threads import map_blocks
from oddrow.kernels.trees.sweep import Splits
from oddrow.modelfile.tags import stored

Columns = NDArray[np.uint32]

_TREES_PER_BLOCK = 50
_FEW_ROWS = 6  # a sweep takes as long for one row as for 128


@stored("forest", frozen=False)
class Forest:
    """One tree a row. Node i has the children 2i and 2i + 1; the root is 1."""

    n_columns: int
    column: Columns
    threshold: Floats  # a larger value goes right; infinite below an early leaf
    leaf_value: Floats
    _splits: Splits = field(init=False, repr=False)

    def __post_init__(self) -> None:
        shape = self.column.shape
        require(len(shape) == 2 and shape[0] > 0 and shape[1].bit_count() == 1, "trees")
        require(shape == self.threshold.shape == self.leaf_value.shape, "trees")
        require(self.column.max() < self.n_columns, "tree columns")
        self._splits = Splits.of(self.column, self.threshold, self.leaf_value)

    def mean_leaf_value(self, X: Floats) -> Floats:
        require(X.shape[1] == self.n_columns, "forest input")
        if len(X) > _FEW_ROWS:
            return self._splits.total_leaf_value(X) / len(self.column)
        means, nodes = np.empty(len(X)), np.empty(len(self.column), np.uint64)
        _walk(np.ascontiguousarray(X), self.column, self.threshold, self.leaf_value, nodes, means)
        return means


def expected_path_length(n_rows: Ints) -> Floats:
    """The mean depth at which a random tree isolates one of n rows: 2 H(n) - 2."""
    steps = 2 / np.arange(2, n_rows.max() + 1)
    return np.asarray(np.concatenate([[0, 0], np.cumsum(steps)])[n_rows])


def grow_isolation_forest(
    X: Floats,
    n_trees: int,
    sample_size: int,
    columns_per_tree: int,
    rng: np.random.Generator,
    columns: Ints | None = None,
) -> Forest:
    """Grow trees on random rows and columns. A leaf's value is the path length to it.

    `columns` puts the columns in another order for the draws.
    """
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
    every_column = np.tile(np.arange(X.shape[1]) if columns is None else columns, (n_trees, 1))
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
def _walk(
    X: Floats,
    column: Columns,
    threshold: Floats,
    leaf_value: Floats,
    nodes: NDArray[np.uint64],
    means: Floats,
) -> None:
    """All trees take each step together, so that their waits for memory overlap."""
    n_trees, n_leaves = column.shape
    for row in range(len(X)):
        for tree in range(n_trees):
            nodes[tree] = 1
        while nodes[0] < n_leaves:
            for tree in range(n_trees):
                node = nodes[tree]
                goes_right = X[row, column[tree, node]] > threshold[tree, node]
                nodes[tree] = node + node + np.uint64(goes_right)
        total = 0.0
        for tree in range(n_trees):
            total += leaf_value[tree, nodes[tree] - np.uint64(n_leaves)]
        means[row] = total / n_trees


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
