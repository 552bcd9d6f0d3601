"""Take many rows through a forest at once, by trying every split on all of them.

A walk waits on memory at each step. Here a value is replaced by its rank among its column's
thresholds, which is exact and nearly always fits 16 bits, so one instruction serves many rows.

Each row holds the number of the branch that it is on. A tree's root is on branch 0, and its
n-th split sends rows to the right on to branch n; those that go left stay on theirs.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.lanes import WIDTH, empty_lanes, first_lane, repeated
from oddrow.kernels.threads import share_rows

Ranks = NDArray[np.signedinteger]
Keys = NDArray[np.uint64]

_TOGETHER = 64
_BLOCK = 512


class Splits(NamedTuple):
    """Each tree has one item for each of its branches, parents first."""

    tree_starts: Ints
    tests: Ranks  # the split that starts the branch: a used column, a rank, and its own branch
    values: Floats  # of the leaf in which the branch ends
    columns: Ints  # those that are used
    column_starts: Ints
    keys: Keys  # each column's thresholds, as a complete search tree whose root is 1

    @classmethod
    def of(cls, column: NDArray[np.uint32], threshold: Floats, leaf_value: Floats) -> "Splits":
        n_leaves = threshold.shape[1]
        starts_branch = threshold < np.inf
        starts_branch[:, 0] = True  # the root counts as the right child of a node 0
        items = np.flatnonzero(starts_branch)
        node = items & (n_leaves - 1)
        row_start, is_split = items - node, node > 0
        branch = np.full(threshold.size, -1)  # no row is on the right of an early leaf
        tree_starts = np.append(np.flatnonzero(~is_split), len(items))
        branch[items] = np.arange(len(items)) - np.repeat(tree_starts[:-1], np.diff(tree_starts))
        leaf = ((2 * node + 1) * n_leaves >> _bit_lengths(node)) - n_leaves

        splits = np.flatnonzero(is_split)
        splits = splits[np.argsort(threshold.take(items[splits]))]
        cut = column.take(items[splits])
        splits = splits[np.argsort(cut.astype(np.min_scalar_type(column.max())), kind="stable")]
        sizes = np.bincount(cut)
        columns = np.flatnonzero(sizes)
        sizes = sizes[columns]
        used = np.repeat(np.arange(len(columns)), sizes)
        rank = np.arange(len(splits)) - (np.cumsum(sizes) - sizes)[used]

        largest = max(n_leaves - 1, len(columns), sizes.max(initial=0))
        tests = np.zeros((len(items), 3), np.int16 if largest < 2**15 else np.int32)
        tests[splits, 0], tests[splits, 1] = used, rank
        tests[:, 2] = branch[row_start + _last_right_turn(node)]

        room = np.int64(1) << _bit_lengths(sizes)
        column_starts = np.append(0, np.cumsum(room))
        keys = np.full(column_starts[-1], np.iinfo(np.uint64).max, np.uint64)
        places = column_starts[used] + _last_right_turn(room[used] + rank + 1)
        keys[places] = _key((threshold.take(items[splits]) + 0.0).view(np.uint64))
        values = leaf_value.take(row_start + leaf)
        return cls(tree_starts, tests, values, columns, column_starts, keys)

    def total_leaf_value(self, X: Floats) -> Floats:
        bits, totals = np.ascontiguousarray(X).view(np.uint64), np.zeros(len(X))

        def sweep_block(rows: slice) -> None:
            n_lanes = (len(self.columns) + 1) * _TOGETHER * self.tests.itemsize // 4
            ranks = empty_lanes(n_lanes // WIDTH).view(self.tests.dtype).reshape(-1, _TOGETHER)
            _sweep(bits[rows], *self, ranks, totals[rows])

        share_rows(sweep_block, len(X), _BLOCK)
        return totals


def _bit_lengths(numbers: Ints) -> Ints:
    return np.frexp(numbers)[1].astype(np.int64)


def _last_right_turn(nodes: Ints) -> Ints:
    """For each node, the last one from which the path to it goes right; 0 if there is none."""
    return nodes >> _bit_lengths(nodes & -nodes)


@inlined_kernel
def _key(bits: Any) -> Any:
    """An integer in the same order as the float with these bits. Integers compare faster."""
    return bits ^ (np.uint64(np.int64(bits) >> 63) | np.uint64(1 << 63))


@kernel
def _sweep(
    bits: Keys,
    tree_starts: Ints,
    tests: Ranks,
    values: Floats,
    columns: Ints,
    column_starts: Ints,
    keys: Keys,
    ranks: Ranks,
    totals: Floats,
) -> None:
    reached = ranks[len(columns)]
    for first in range(0, len(bits), _TOGETHER):
        n_rows, sums = min(_TOGETHER, len(bits) - first), totals[first:]
        last = np.uint64(first + n_rows - 1)
        for used in range(len(columns)):
            cuts, below = keys[column_starts[used] : column_starts[used + 1]], ranks[used]
            column, room = np.uint64(columns[used]), np.uint64(len(cuts))
            for row in range(0, n_rows, 4):  # four searches side by side hide each one's waits
                p = _key(bits[np.uint64(first + row), column])
                q = _key(bits[min(np.uint64(first + row + 1), last), column])
                r = _key(bits[min(np.uint64(first + row + 2), last), column])
                s = _key(bits[min(np.uint64(first + row + 3), last), column])
                a = b = c = d = np.uint64(1)
                for _ in range(first_lane(room)):
                    a, b = a + a + np.uint64(cuts[a] < p), b + b + np.uint64(cuts[b] < q)
                    c, d = c + c + np.uint64(cuts[c] < r), d + d + np.uint64(cuts[d] < s)
                below[row], below[row + 1] = a - room, b - room
                below[row + 2], below[row + 3] = c - room, d - room
        for tree in range(len(tree_starts) - 1):
            start, stop = tree_starts[tree], tree_starts[tree + 1]
            _descend(tests[start:stop], ranks, reached)
            leaves = values[start:stop]
            for row in range(n_rows):
                sums[row] += leaves[np.uint64(reached[row])]


def _emit_descent(context: Any, builder: Any, signature: Any, values: Any) -> None:
    tests, ranks, reached = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
    )
    number, index = context.get_value_type(signature.args[0].dtype), cgutils.intp_t
    rows = ir.VectorType(number, _TOGETHER)
    branches, newest = (cgutils.alloca_once_value(builder, rows(None)) for _ in range(2))
    n_branches = builder.extract_value(tests.shape, 0)
    with cgutils.for_range(builder, n_branches, start=index(1)) as loop:
        test = builder.gep(tests.data, [builder.mul(loop.index, index(3))])
        column, rank, parent = (builder.load(builder.gep(test, [index(at)])) for at in range(3))
        cells = builder.gep(builder.bitcast(ranks.data, rows.as_pointer()), [column])
        held = builder.load(branches)
        turning = builder.and_(
            builder.icmp_signed("==", held, repeated(builder, parent, _TOGETHER)),
            builder.icmp_signed(
                ">", builder.load(cells, align=2), repeated(builder, rank, _TOGETHER)
            ),
        )
        right = builder.add(builder.load(newest), rows([1] * _TOGETHER))
        builder.store(right, newest)
        builder.store(builder.select(turning, right, held), branches)
    builder.store(builder.load(branches), builder.bitcast(reached.data, rows.as_pointer()), align=2)


# (one tree's tests, the rows' ranks, reached): writes the branch on which each row ends.
_descend = intrinsic(
    lambda _, tests, ranks, reached: (types.void(tests, ranks, reached), _emit_descent)
)
