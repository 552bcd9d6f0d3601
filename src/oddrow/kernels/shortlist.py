"""The first pass of the neighbour search: rule out most points with 16-bit arithmetic.

Sixteen nearby queries walk the tree together. In a leaf, queries and points are taken from the
leaf's centre, and each is held as a length and a direction rounded to int16. That rounding has
a known bound, so no true neighbour is ever ruled out, whatever the scale of the data.
"""

from typing import Any, NamedTuple

import numpy as np

from oddrow.kernels import lanes
from oddrow.kernels.arrays import Ints, Singles
from oddrow.kernels.coarse import LARGEST_COARSE
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.kdtree import KDTree
from oddrow.kernels.lanes import WIDTH, at_most, load, maximum, minimum, multiply_add, splat, store

_UNIT = 32_000.0  # the length of a direction; a dot product of two fits an int32
_MAX_DEPTH = 64
_TINY = 1e-24  # added to squared lengths, which then neither vanish nor underflow
# Going to float32 moves a distance by at most 2^-23 |query| plus a share of itself. With
# (a + b)^2 <= (1 + t) a^2 + (1 + 1/t) b^2, these cover that error on both sides of a test.
_RELATIVE_MARGIN = 1e-3
_MARGIN_PER_COLUMN = 1e-6
_ABSOLUTE_MARGIN = 2e-10

# What is known of a vector besides its direction: rows for queries, columns for points.
_LENGTH, _LEADING_SQUARE, _SQUARE = range(3)
_MARGIN, _LIMIT = 3, 4  # a point farther than the limit cannot be a neighbour


class Leaves(NamedTuple):
    """The tree's points, in its order."""

    centres: Singles
    directions: Singles  # each item holds two columns, as int16
    sizes: Singles
    clipped: Ints  # for each leaf, how many points are farther away than they seem


class Scratch(NamedTuple):
    panel: Singles  # the queries, one in each lane
    directions: Singles
    sizes: Singles
    best: Singles  # upper bounds of each lane's k smallest squared distances, in order
    bounds: Singles  # lower bounds of the squared distances to the shortlisted points
    points: Ints
    stack: Ints


def make_scratch(tree: KDTree, k: int) -> Scratch:
    n_points, n_columns = tree.points.shape
    heights = n_columns, n_columns // 2, 5, k, n_points + 1
    panel, directions, sizes, best, bounds = map(lanes.empty_lanes, heights)
    points, stack = np.empty(n_points + 1, np.int64), np.empty(_MAX_DEPTH, np.int64)
    return Scratch(panel, directions, sizes, best, bounds, points, stack)


def pack_leaves(tree: KDTree) -> Leaves:
    n_points, n_columns = tree.points.shape
    leaves = Leaves(
        tree.points[(tree.bounds[:-1] + tree.bounds[1:]) // 2],
        np.empty((n_points, n_columns // 2), np.float32),
        np.empty((n_points, 3), np.float32),
        np.zeros(len(tree.bounds) - 1, np.int64),
    )
    _pack_leaves(tree, leaves, make_scratch(tree, 1))
    return leaves


@kernel
def _pack_leaves(tree: KDTree, leaves: Leaves, scratch: Scratch) -> None:
    for leaf in range(len(leaves.centres)):
        for first in range(tree.bounds[leaf], tree.bounds[leaf + 1], WIDTH):
            for lane in range(WIDTH):
                leaves.clipped[leaf] += place_in_lane(tree.points[first + lane], lane, scratch)
            _pack_panel(leaves.centres[leaf], tree.low.shape[1], scratch)
            for lane in range(WIDTH):
                for pair in range(len(scratch.directions)):
                    leaves.directions[first + lane, pair] = scratch.directions[pair, lane]
                for size in range(3):
                    leaves.sizes[first + lane, size] = scratch.sizes[size, lane]


@kernel
def place_in_lane(row: Singles, lane: int, scratch: Scratch) -> bool:
    """Put a row in the panel. Returns whether it may have been clipped to fit float32."""
    square = 0.0
    for column in range(len(row)):
        scratch.panel[column, lane] = row[column]
        square += np.float64(row[column]) ** 2
    clipped = square > LARGEST_COARSE**2 / 2
    scratch.sizes[_MARGIN, lane] = np.inf if clipped else square * _ABSOLUTE_MARGIN + 100 * _TINY
    return clipped


@kernel
def _pack_panel(centre: Singles, n_leading: int, scratch: Scratch) -> None:
    panel, sizes = scratch.panel, scratch.sizes
    even, odd = splat(_TINY), splat(0.0)
    for pair in range(len(centre) // 2):
        a, b = _from_centre(panel, centre, 2 * pair), _from_centre(panel, centre, 2 * pair + 1)
        even, odd = multiply_add(a, a, even), multiply_add(b, b, odd)
        if 2 * pair + 2 == n_leading:
            store(sizes, _LEADING_SQUARE, lanes.add(even, odd))
    store(sizes, _SQUARE, lanes.add(even, odd))
    store(sizes, _LENGTH, lanes.square_root(load(sizes, _SQUARE)))
    scale = lanes.divide(splat(_UNIT), load(sizes, _LENGTH))
    for pair in range(len(centre) // 2):
        a, b = _from_centre(panel, centre, 2 * pair), _from_centre(panel, centre, 2 * pair + 1)
        packed = lanes.pack(lanes.multiply(a, scale), lanes.multiply(b, scale))
        store(scratch.directions, pair, packed)


@inlined_kernel
def _from_centre(panel: Singles, centre: Singles, column: int) -> Any:
    return lanes.subtract(load(panel, column), splat(centre[np.uint64(column)]))


@inlined_kernel
def still_wanted(scratch: Scratch, entry: int) -> Any:
    """A bit for each lane that has not ruled out a shortlisted point."""
    return at_most(load(scratch.bounds, entry), load(scratch.sizes, _LIMIT))


@kernel
def shortlist(tree: KDTree, leaves: Leaves, scratch: Scratch) -> int:
    """List every point that may be among a lane's k nearest. Returns how many there are."""
    panel, stack, low, high = scratch.panel, scratch.stack, tree.low, tree.high
    first_leaf = len(tree.split_column)
    store(scratch.sizes, _LIMIT, splat(np.inf))
    for place in range(len(scratch.best)):
        store(scratch.best, place, splat(np.inf))
    count, depth = 0, 1
    stack[0] = 1
    while depth:
        depth -= 1
        node = stack[depth]
        to_box = splat(0.0)
        for column in range(low.shape[1]):
            query = load(panel, column)
            inside = minimum(maximum(query, splat(low[node, column])), splat(high[node, column]))
            gap = lanes.subtract(query, inside)
            to_box = multiply_add(gap, gap, to_box)
        if not at_most(to_box, load(scratch.sizes, _LIMIT)):
            continue
        if node < first_leaf:
            right = panel[tree.split_column[node], WIDTH // 2] >= tree.split_value[node]
            stack[depth], stack[depth + 1] = 2 * node + 1 - right, 2 * node + right
            depth += 2
            continue
        leaf, before = node - first_leaf, count
        _pack_panel(leaves.centres[leaf], low.shape[1], scratch)
        start, stop = tree.bounds[leaf], tree.bounds[leaf + 1]
        count = _scan_leaf(leaves, start, stop, low.shape[1] // 2, scratch, count)
        if not leaves.clipped[leaf]:
            _tighten(leaves, scratch, before, count)
    return count


@inlined_kernel
def _cosine_error(n_columns: int) -> float:
    """How far the cosine between two rounded directions can be from the true one."""
    return 1.1 * float(np.sqrt(n_columns)) / _UNIT + _MARGIN_PER_COLUMN * n_columns / 4


@kernel
def _scan_leaf(
    leaves: Leaves, first: int, stop: int, leading_pairs: int, scratch: Scratch, count: int
) -> int:
    n_pairs, zero = len(scratch.directions), splat(0.0)
    error = np.float32(_cosine_error(2 * n_pairs) * _UNIT**2)
    for start in range(first, stop, 4):
        four, sizes = leaves.directions[start:], leaves.sizes[start:]
        dots = _add_dots((zero, zero, zero, zero), scratch.directions, four, 0, leading_pairs)
        if leading_pairs < n_pairs:
            if not _any_wanted(
                _lower_bounds(dots, error, sizes, _LEADING_SQUARE, scratch), scratch
            ):
                continue
            dots = _add_dots(dots, scratch.directions, four, leading_pairs, n_pairs)
        bounds = _lower_bounds(dots, error, sizes, _SQUARE, scratch)
        if _any_wanted(bounds, scratch):
            count = _keep_if_wanted(bounds[0], start, stop, scratch, count)
            count = _keep_if_wanted(bounds[1], start + 1, stop, scratch, count)
            count = _keep_if_wanted(bounds[2], start + 2, stop, scratch, count)
            count = _keep_if_wanted(bounds[3], start + 3, stop, scratch, count)
    return count


@inlined_kernel
def _add_dots(dots: Any, queries: Singles, four: Singles, first: int, stop: int) -> Any:
    a, b, c, d = dots
    for pair in range(np.uint64(first), np.uint64(stop)):  # unsigned: no test for a negative index
        query = load(queries, pair)
        a = lanes.add_products(query, splat(four[0, pair]), a)
        b = lanes.add_products(query, splat(four[1, pair]), b)
        c = lanes.add_products(query, splat(four[2, pair]), c)
        d = lanes.add_products(query, splat(four[3, pair]), d)
    return a, b, c, d


@inlined_kernel
def _lower_bounds(dots: Any, error: Any, sizes: Singles, part: int, scratch: Scratch) -> Any:
    """The law of cosines for four points, with the cosine's error in their favour."""
    query = lanes.multiply(load(scratch.sizes, _LENGTH), splat(-2 / _UNIT**2))
    square = load(scratch.sizes, part)

    def bound(point: int, dot: Any) -> Any:
        return multiply_add(
            lanes.add(lanes.to_float(dot), splat(error)),
            lanes.multiply(query, splat(sizes[point, _LENGTH])),
            lanes.add(square, splat(sizes[point, part])),
        )

    return bound(0, dots[0]), bound(1, dots[1]), bound(2, dots[2]), bound(3, dots[3])


@inlined_kernel
def _any_wanted(bounds: Any, scratch: Scratch) -> Any:
    least = minimum(minimum(bounds[0], bounds[1]), minimum(bounds[2], bounds[3]))
    return at_most(least, load(scratch.sizes, _LIMIT))


@inlined_kernel
def _keep_if_wanted(bound: Any, point: int, stop: int, scratch: Scratch, count: int) -> int:
    # Always written, and kept by counting: a branch here would often be mispredicted.
    store(scratch.bounds, count, bound)
    scratch.points[np.uint64(count)] = point
    return count + int((at_most(bound, load(scratch.sizes, _LIMIT)) != 0) & (point < stop))


@kernel
def _tighten(leaves: Leaves, scratch: Scratch, first: int, stop: int) -> None:
    """Lower the limits, given the entries that the last leaf added."""
    best, sizes, n_columns = scratch.best, scratch.sizes, len(scratch.panel)
    doubt = lanes.multiply(load(sizes, _LENGTH), splat(4 * _cosine_error(n_columns)))
    for entry in range(first, stop):
        length = splat(leaves.sizes[scratch.points[entry], _LENGTH])
        found = multiply_add(doubt, length, load(scratch.bounds, entry))
        for place in range(len(best)):
            held = load(best, place)
            store(best, place, minimum(held, found))
            found = maximum(held, found)
    widen = splat(1 + _RELATIVE_MARGIN + _MARGIN_PER_COLUMN * n_columns)
    store(sizes, _LIMIT, multiply_add(load(best, len(best) - 1), widen, load(sizes, _MARGIN)))
