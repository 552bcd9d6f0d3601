"""The first pass of the neighbour search: rule out most points with 16-bit arithmetic.

Sixteen nearby queries walk the tree together. In a leaf, queries and points are taken from the
leaf's centre, and each is held as a length and a direction rounded to int16. That rounding has
a known bound, so no true neighbour is ever ruled out, whatever the scale of the data.
"""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Bools, Ints, Singles
from oddrow.kernels.jit import inlined_kernel
from oddrow.kernels.neighbours.coarse import LARGEST_COARSE
from oddrow.kernels.neighbours.kdtree import KDTree
from oddrow.kernels.simd import lanes
from oddrow.kernels.simd.lanes import (
    WIDTH,
    at_most,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
)

_UNIT = 32_000.0  # the length of a direction; a dot product of two fits an int32
_MAX_DEPTH = 64
_CLIPPED_SQUARE = LARGEST_COARSE**2 / 2  # a row this long may have been cut to fit float32
_TINY = 1e-24  # added to squared lengths, which then neither vanish nor underflow
# Going to float32 moves a distance by at most 2^-23 |query| plus a share of itself. With
# (a + b)^2 <= (1 + t) a^2 + (1 + 1/t) b^2, these cover that error on both sides of a test.
_RELATIVE_MARGIN = 1e-3
_MARGIN_PER_COLUMN = 1e-6
_ABSOLUTE_MARGIN = 2e-10

# What is known of a query besides its direction.
_LENGTH, _LEADING_SQUARE, _SQUARE = range(3)
_MARGIN, _LIMIT = 3, 4  # a point farther than the limit cannot be a neighbour


class Leaves(NamedTuple):
    """The tree's points, in its order."""

    centres: Singles
    directions: Singles  # see `in_fours`
    lengths: Singles
    leading: Singles  # the squared length in the leading columns, over the whole length
    clipped: Bools  # for each leaf, whether some points are farther away than they seem


class Scratch(NamedTuple):
    panel: Singles  # the queries, one in each lane
    directions: Singles
    sizes: Singles
    best: Singles  # upper bounds of each lane's k smallest squared distances, in order
    bounds: Singles  # lower bounds of the squared distances to the shortlisted points
    points: Ints
    stack: Ints


def make_scratch(n_points: int, n_columns: int, k: int) -> Scratch:
    ends = list(accumulate((0, n_columns, n_columns // 2, 5, k, n_points + 1)))
    space = lanes.empty_lanes(ends[-1])
    panel, directions, sizes, best, bounds = (space[start:end] for start, end in pairwise(ends))
    points, stack = np.empty(n_points + 1, np.int64), np.empty(_MAX_DEPTH, np.int64)
    return Scratch(panel, directions, sizes, best, bounds, points, stack)


def pack_leaves(tree: KDTree) -> Leaves:
    points, starts, n_leading = tree.points, tree.bounds[:-1], tree.low.shape[1]
    centres = points[(starts + tree.bounds[1:]) // 2]
    offsets = np.repeat(centres, np.diff(starts, append=len(points)), axis=0)
    np.subtract(points, offsets, out=offsets)
    leading = _squares(offsets[:, :n_leading]) + _TINY
    lengths = np.sqrt(leading + _squares(offsets[:, n_leading:]))
    offsets *= (_UNIT / lengths)[:, None]
    directions = in_fours(np.rint(offsets, out=offsets).astype(np.int16))
    clipped = np.logical_or.reduceat(_squares(points) >= _CLIPPED_SQUARE, starts)
    return Leaves(centres, directions, lengths, leading / lengths, clipped)


def in_fours(points: NDArray[np.int16]) -> Singles:
    """Two columns in each item, and four points taking turns in each row, for `add_dots`."""
    in_turns = points.view(np.float32).reshape(len(points) // 4, 4, -1).transpose(0, 2, 1)
    return np.ascontiguousarray(in_turns).reshape(len(points) // 4, -1)


def _squares(X: Singles) -> Singles:
    return np.asarray(np.einsum("ij,ij->i", X, X))


@inlined_kernel
def _fill_panel(X: Singles, rows: Ints, panel: Singles, sizes: Singles) -> None:
    """Put a row in each lane. The last row fills those that are left."""
    for column in range(len(panel)):
        for lane in range(WIDTH):
            panel[column, lane] = X[np.uint64(rows[min(lane, len(rows) - 1)]), column]
    squares = splat(0.0)
    for column in range(len(panel)):
        squares = multiply_add(load(panel, column), load(panel, column), squares)
    store(sizes, _MARGIN, multiply_add(squares, splat(_ABSOLUTE_MARGIN), splat(100 * _TINY)))
    clipped = at_most(splat(_CLIPPED_SQUARE), squares)
    while clipped:
        sizes[_MARGIN, lanes.first_lane(clipped)] = np.inf
        clipped &= clipped - 1


@inlined_kernel
def _pack_panel(centre: Singles, n_leading: int, scratch: Scratch) -> None:
    panel, sizes = scratch.panel, scratch.sizes
    even, odd = splat(_TINY), splat(0.0)
    for pair in range(len(scratch.directions)):
        a = lanes.subtract(load(panel, 2 * pair), splat(centre[2 * pair]))
        b = lanes.subtract(load(panel, 2 * pair + 1), splat(centre[2 * pair + 1]))
        even, odd = multiply_add(a, a, even), multiply_add(b, b, odd)
        if 2 * pair + 2 == n_leading:
            store(sizes, _LEADING_SQUARE, lanes.add(even, odd))
    store(sizes, _SQUARE, lanes.add(even, odd))
    store(sizes, _LENGTH, lanes.square_root(load(sizes, _SQUARE)))
    scale = lanes.divide(splat(_UNIT), load(sizes, _LENGTH))
    for pair in range(len(scratch.directions)):
        a = lanes.subtract(load(panel, 2 * pair), splat(centre[2 * pair]))
        b = lanes.subtract(load(panel, 2 * pair + 1), splat(centre[2 * pair + 1]))
        packed = lanes.pack(lanes.multiply(a, scale), lanes.multiply(b, scale))
        store(scratch.directions, pair, packed)


@inlined_kernel
def still_wanted(scratch: Scratch, entry: int) -> Any:
    """A bit for each lane that has not ruled out a shortlisted point."""
    return at_most(load(scratch.bounds, entry), load(scratch.sizes, _LIMIT))


@inlined_kernel
def shortlist(tree: KDTree, leaves: Leaves, X: Singles, rows: Ints, scratch: Scratch) -> Any:
    """List every point that may be among the k nearest of up to 16 rows. Returns their number."""
    panel, stack, low, high = scratch.panel, scratch.stack, tree.low, tree.high
    first_leaf = len(tree.split_column)
    # How far the cosine between two rounded directions can be from the true one.
    error = 1.1 * np.sqrt(len(panel)) / _UNIT + _MARGIN_PER_COLUMN * len(panel) / 4
    _fill_panel(X, rows, panel, scratch.sizes)
    store(scratch.sizes, _LIMIT, splat(np.inf))
    for place in range(len(scratch.best)):
        store(scratch.best, place, splat(np.inf))
    count, depth = np.int64(0), 1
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
        count = _scan_leaf(leaves, start, stop, low.shape[1] // 2, error, scratch, count)
        if not leaves.clipped[leaf]:
            _tighten(leaves.lengths, error, scratch, before, count)
    return count


@inlined_kernel
def _scan_leaf(
    leaves: Leaves,
    first: int,
    stop: int,
    leading_pairs: int,
    error: float,
    scratch: Scratch,
    count: Any,
) -> Any:
    queries, sizes, lengths = scratch.directions, scratch.sizes, leaves.lengths
    before = count
    favour = lanes.splat_integer(np.int32(error * _UNIT**2 + 1))
    factor = lanes.multiply(load(sizes, _LENGTH), splat(-2 / _UNIT**2))
    for start in range(first, stop, 4):
        four, dots = leaves.directions[np.uint64(start >> 2)], (favour, favour, favour, favour)
        dots = _add_long_dots(dots, queries, four, np.int64(0), leading_pairs)
        if leading_pairs < len(queries):
            square = load(sizes, _LEADING_SQUARE)
            a, b, c, d = _lower_bounds(dots, factor, square, lengths, leaves.leading, start)
            if not at_most(minimum(minimum(a, b), minimum(c, d)), load(sizes, _LIMIT)):
                continue
            dots = _add_long_dots(dots, queries, four, leading_pairs, len(queries))
        a, b, c, d = _lower_bounds(dots, factor, load(sizes, _SQUARE), lengths, lengths, start)
        limit = load(sizes, _LIMIT)
        if at_most(minimum(minimum(a, b), minimum(c, d)), limit):
            count = _keep_if_wanted(a, limit, start, scratch.bounds, scratch.points, count)
            count = _keep_if_wanted(b, limit, start + 1, scratch.bounds, scratch.points, count)
            count = _keep_if_wanted(c, limit, start + 2, scratch.bounds, scratch.points, count)
            count = _keep_if_wanted(d, limit, start + 3, scratch.bounds, scratch.points, count)
    while count > before and scratch.points[count - 1] >= stop:  # padding
        count -= 1
    return count


@inlined_kernel
def add_dots(dots: Any, queries: Singles, four: Singles, first: Any, stop: Any) -> Any:
    a, b, c, d = dots
    for pair in range(first, stop):
        query = load(queries, pair)  # unsigned indices spare the test for a negative one
        a = lanes.add_products(query, splat(four[np.uint64(4 * pair)]), a)
        b = lanes.add_products(query, splat(four[np.uint64(4 * pair + 1)]), b)
        c = lanes.add_products(query, splat(four[np.uint64(4 * pair + 2)]), c)
        d = lanes.add_products(query, splat(four[np.uint64(4 * pair + 3)]), d)
    return a, b, c, d


@inlined_kernel
def _add_long_dots(dots: Any, queries: Singles, four: Singles, first: Any, stop: Any) -> Any:
    """Two pairs at a time are added up apart, so that the sums wait on no multiplication."""
    (a, b, c, d), zero, pair = dots, lanes.splat_integer(np.int32(0)), first

    def both(sums: Any, one: Any, two: Any, at: Any) -> Any:
        part = lanes.add_products(one, splat(four[np.uint64(at)]), zero)
        return lanes.add_apart(sums, lanes.add_products(two, splat(four[np.uint64(at + 4)]), part))

    while pair + 1 < stop:
        one, two, at = load(queries, pair), load(queries, pair + 1), 4 * pair
        a, b = both(a, one, two, at), both(b, one, two, at + 1)
        c, d = both(c, one, two, at + 2), both(d, one, two, at + 3)
        pair += 2
    return add_dots((a, b, c, d), queries, four, pair, stop)


@inlined_kernel
def _lower_bounds(
    dots: Any, factor: Any, square: Any, lengths: Singles, parts: Singles, first: int
) -> Any:
    """The law of cosines for four points, as (part - 2 |query| cosine) |point| + |query|^2."""

    def bound(point: Any, dot: Any) -> Any:
        along = multiply_add(lanes.to_float(dot), factor, splat(parts[np.uint64(point)]))
        return multiply_add(along, splat(lengths[np.uint64(point)]), square)

    a, b, c, d = dots
    return bound(first, a), bound(first + 1, b), bound(first + 2, c), bound(first + 3, d)


@inlined_kernel
def _keep_if_wanted(
    bound: Any, limit: Any, point: int, bounds: Singles, points: Ints, count: Any
) -> Any:
    # Always written, and kept by counting: a branch here would often be mispredicted.
    store(bounds, count, bound)
    points[np.uint64(count)] = point
    return count + (at_most(bound, limit) != 0)


@inlined_kernel
def _tighten(lengths: Singles, error: float, scratch: Scratch, first: Any, stop: Any) -> None:
    """Lower the limits, given the entries that the last leaf added.

    Few lanes want any one entry, so the entries form groups and only each group's least is
    ranked. A limit that misses a near point in this way is a little looser, and still a limit.
    """
    best, sizes, bounds = scratch.best, scratch.sizes, scratch.bounds
    wanted = splat(0.0)
    for entry in range(first, stop):
        wanted = lanes.tally(load(bounds, entry), load(sizes, _LIMIT), wanted)
    n_groups = min(stop - first, min(lanes.largest(wanted) * 3 // 2, 2 * len(best) + 4))
    doubt = lanes.multiply(load(sizes, _LENGTH), splat(4 * error))
    for group in range(n_groups):
        least, entry = splat(np.inf), first + group
        while entry < stop:
            length = splat(lengths[np.uint64(scratch.points[np.uint64(entry)])])
            least = lanes.lesser(least, multiply_add(doubt, length, load(bounds, entry)))
            entry += n_groups
        insert(best, len(best), least)
    widen = splat(1 + _RELATIVE_MARGIN + _MARGIN_PER_COLUMN * len(scratch.panel))
    store(sizes, _LIMIT, multiply_add(load(best, len(best) - 1), widen, load(sizes, _MARGIN)))


@inlined_kernel
def insert(ordered: Any, n_rows: int, values: Any) -> Any:
    """Put a value in its place among each lane's first rows. Returns those that drop out."""
    for place in range(n_rows):
        held = load(ordered, place)
        store(ordered, place, lanes.lesser(held, values))
        values = lanes.greater(held, values)
    return values
