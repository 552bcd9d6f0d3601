"""Take many rows through a forest at once, by trying every split on all of them.

A walk waits on memory at each step. Here a value is replaced by its rank among its column's
thresholds, which is exact and nearly always fits 16 bits, so one instruction serves many rows.

Each row holds the number of the branch that it is on. A tree's root is on branch 0, and its
n-th split sends rows to the right on to branch n; those that go left stay on theirs.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.jit import inlined_kernel, instruction, kernel
from oddrow.kernels.simd.lanes import WIDTH, empty_lanes, first_lane, repeated
from oddrow.kernels.threads import share_rows

Ranks = NDArray[np.signedinteger]
Keys = NDArray[np.uint64]

_TOGETHER = 128
_BLOCK = 512


class Splits(NamedTuple):
    """Each tree has one item for each of its branches, parents first."""

    tree_starts: Ints
    # The split that starts the branch: a used column, the least rank that goes right, the branch
    # that is split, and the new one. A 16-bit number is held twice, as 32 bits are quicker to put
    # in every lane.
    tests: Ranks
    values: Floats  # of the leaf in which the branch ends
    columns: Ints  # those that are used
    column_starts: Ints
    # Each column's thresholds, as a complete search tree whose root is 2. From node n, a larger
    # value goes to 2n - 1 and any other to 2n: subtracting a comparison takes one instruction.
    keys: Keys

    @classmethod
    def of(cls, column: NDArray[np.uint32], threshold: Floats, leaf_value: Floats) -> "Splits":
        is_split = threshold < np.inf
        is_split[:, 0] = False
        nodes, per_tree = np.flatnonzero(is_split), np.count_nonzero(is_split, axis=1) + 1
        cuts, cut_columns = threshold.take(nodes) + 0.0, column.take(nodes)
        sizes = np.bincount(cut_columns)
        columns, n_branches = np.flatnonzero(sizes), len(nodes) + len(per_tree)
        room = [1 + 2 ** size.bit_length() for size in sizes[columns].tolist()]
        column_starts = np.cumsum([0, *room])
        splits = cls(
            np.append(0, np.cumsum(per_tree)),
            np.zeros((n_branches, 4), np.int32),
            np.empty(n_branches),
            columns,
            column_starts,
            np.full(column_starts[-1], 2**64 - 1, np.uint64),
        )
        items, used = np.empty_like(nodes), (np.cumsum(sizes > 0) - 1).take(cut_columns)
        branches = np.zeros(2 * threshold.shape[1], np.int64)
        _number_branches(is_split, leaf_value, branches, items, splits.tests, splits.values)
        ranked = np.zeros_like(columns)
        _rank_cuts(
            cuts.view(np.uint64),
            np.argsort(cuts),
            used,
            items,
            ranked,
            column_starts,
            splits.tests,
            splits.keys,
        )
        if splits.tests.max() >= 2**15 - 1:
            return splits
        return splits._replace(tests=(splits.tests << 16 | splits.tests & 0xFFFF).view(np.int16))

    def total_leaf_value(self, X: Floats) -> Floats:
        bits, totals = np.ascontiguousarray(X).view(np.uint64), np.zeros(len(X))

        def sweep_block(rows: slice) -> None:
            n_lanes = (len(self.columns) + 1) * _TOGETHER * self.tests.itemsize // 4
            ranks = empty_lanes(n_lanes // WIDTH).view(self.tests.dtype).reshape(-1, _TOGETHER)
            _sweep(bits[rows], *self, np.zeros(_TOGETHER, np.uint64), ranks, totals[rows])

        share_rows(sweep_block, len(X), _BLOCK)
        return totals


@kernel
def _number_branches(
    is_split: Bools, leaf_value: Floats, branches: Ints, items: Ints, tests: Ranks, values: Floats
) -> None:
    """`items` gets the place of each split in `tests`."""
    n_leaves, start = is_split.shape[1], 0
    for tree in range(len(is_split)):
        newest = 0
        for node in range(1, n_leaves):
            branches[2 * node], branches[2 * node + 1] = branches[node], -1  # no row is on -1
            if is_split[tree, node]:
                newest += 1
                branches[2 * node + 1], items[start - tree + newest - 1] = newest, start + newest
                tests[start + newest, 2], tests[start + newest, 3] = branches[node], newest
        for leaf in range(n_leaves):
            if branches[n_leaves + leaf] >= 0:
                values[start + branches[n_leaves + leaf]] = leaf_value[tree, leaf]
        start += newest + 1


@kernel
def _rank_cuts(
    bits: Keys,
    order: Ints,
    used: Ints,
    items: Ints,
    ranked: Ints,
    starts: Ints,
    tests: Ranks,
    keys: Keys,
) -> None:
    for cut in order:
        column = used[cut]
        ranked[column] += 1
        tests[items[cut], 0], tests[items[cut], 1] = column, ranked[column]
        # Less one, nodes have the usual numbers; a cut is where the paths to two leaves part.
        leaf = 2 * (starts[column + 1] - starts[column] - 1) - ranked[column]
        keys[starts[column] + 1 + (leaf >> first_lane(leaf) + 1)] = _key(bits[cut])


@inlined_kernel
def _key(bits: np.uint64) -> np.uint64:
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
    cells: Keys,
    ranks: Ranks,
    totals: Floats,
) -> None:
    reached = ranks[len(columns)]
    for first in range(0, len(bits), _TOGETHER):
        n_rows, sums = min(_TOGETHER, len(bits) - first), totals[first:]
        for used in range(len(columns)):
            for row in range(n_rows):
                cells[row] = _key(bits[np.uint64(first + row), np.uint64(columns[used])])
            cuts = keys[column_starts[used] : column_starts[used + 1]]
            _rank_cells(cells, n_rows, cuts, ranks[used])
        for tree in range(len(tree_starts) - 1):
            start, stop = tree_starts[tree], tree_starts[tree + 1]
            _descend(tests[start:stop], ranks, reached)
            leaves = values[start:stop]
            for row in range(n_rows):
                sums[row] += leaves[np.uint64(reached[row])]


@inlined_kernel
def _rank_cells(cells: Keys, n_rows: int, cuts: Keys, below: Ranks) -> None:
    """Count the cuts below each cell. Four searches side by side hide each one's waits."""
    end = np.uint64(2 * len(cuts) - 2)
    for four in range((n_rows + 3) >> 2):
        row = 4 * (four & _TOGETHER - 1)  # the mask shows the compiler that no index is negative
        a = b = c = d = np.uint64(2)
        for _ in range(first_lane(len(cuts) - 1)):
            a = a + a - np.uint64(cuts[a] < cells[row])
            b = b + b - np.uint64(cuts[b] < cells[row + 1])
            c = c + c - np.uint64(cuts[c] < cells[row + 2])
            d = d + d - np.uint64(cuts[d] < cells[row + 3])
        below[row], below[row + 1] = end - a, end - b
        below[row + 2], below[row + 3] = end - c, end - d


@instruction("void", "array", "array", "array")
def _descend(builder: Any, tests: Any, ranks: Any, reached: Any) -> None:
    """From one tree's tests and the rows' ranks, write the branch on which each row ends."""
    from numba.core import cgutils

    number, index = tests.data.type.pointee, cgutils.intp_t
    rows, word = ir.VectorType(number, _TOGETHER), ir.IntType(32)
    words = builder.bitcast(tests.data, word.as_pointer())
    branches = cgutils.alloca_once_value(builder, rows(None))
    with cgutils.for_range(builder, builder.extract_value(tests.shape, 0), start=index(1)) as loop:
        test = builder.gep(words, [builder.mul(loop.index, index(4))])
        column, *others = (builder.load(builder.gep(test, [index(at)])) for at in range(4))
        rank, parent, right = (
            builder.bitcast(repeated(builder, value, _TOGETHER * number.width // 32), rows)
            for value in others
        )
        all_cells = builder.bitcast(ranks.data, rows.as_pointer())
        cells = builder.load(builder.gep(all_cells, [builder.trunc(column, number)]), align=2)
        held = builder.load(branches)
        # Rows that go left ask for branch -1. Then only one comparison waits on the last split.
        wanted = builder.or_(parent, builder.sext(builder.icmp_signed("<", cells, rank), rows))
        turning = builder.icmp_signed("==", held, wanted)
        builder.store(builder.select(turning, right, held), branches)
    builder.store(builder.load(branches), builder.bitcast(reached.data, rows.as_pointer()), align=2)
