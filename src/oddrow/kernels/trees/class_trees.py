"""Randomised trees that tell anomalies from other rows, averaged or boosted.

Each candidate cut falls at random between the values of an anomaly and another row in the node.
So it needs no sorting, and it lands where it matters even when anomalies are very rare.

A tree sees a sample of the rows. Where the other rows are known to be normal, it can draw those
that look most like anomalies, and weigh each by the rows that it stands for (importance sampling).
That is nearly as good as seeing them all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.jit import inlined_kernel, kernel, summing_kernel
from oddrow.kernels.trees.forest import Columns, Forest

_TRIES_PER_CUT = 4  # a draw fails where both rows have the same value
_EVEN_SHARE = 0.25  # of an importance sample is drawn evenly, which bounds the weights
_MOST_DRAWN = 0.7  # the chance of any row to be in a boosted tree, since samples keep trees unlike


class Growth(NamedTuple):
    n_trees: int
    depth: int
    n_cuts: int  # candidates at each node
    n_anomalies: int  # the most rows of each class that one tree sees
    n_others: int
    rate: float = 0.0  # above 0, each tree corrects those before it
    damping: float = 1.0  # of a boosted tree's leaves


class _Scratch(NamedTuple):
    pools: Ints  # the other rows, then the anomalies
    rows: Ints
    pull: Floats  # for each of `rows`: minus the gradient of the loss
    weight: Floats  # and its curvature
    spans: Ints  # for each node: its first row, its first anomaly, its end
    values: Floats
    log_odds: Floats  # by row
    chances: Floats  # of being an anomaly, for each of `pools`; empty if rows are drawn evenly
    state: NDArray[np.uint64]


def grow_class_trees(
    by_column: Floats,
    others: Ints,
    anomalies: Ints,
    growth: Growth,
    seed: int,
    log_odds: Floats | None = None,
) -> tuple[Forest, Floats]:
    """The trees, and how much each column helped. `by_column` is the table, transposed.

    The trees' mean is a weighted share of anomalies, or if they are boosted, its log odds.
    With each row's `log_odds` so far, samples are by importance. Boosting adds to them in place.
    """
    n_columns, n_rows = by_column.shape
    growth = growth._replace(
        n_anomalies=min(growth.n_anomalies, len(anomalies)),
        n_others=min(growth.n_others, len(others)),
    )
    shape, size = (growth.n_trees, 1 << growth.depth), len(others) + len(anomalies)
    column, threshold = np.zeros(shape, np.uint32), np.full(shape, np.inf)
    leaf_value, gains = np.empty(shape), np.zeros(n_columns)
    scratch = _Scratch(
        np.concatenate([others, anomalies]),
        np.empty(max(size, n_rows), np.int64),
        np.empty(size),
        np.empty(size),
        np.zeros((2 * shape[1], 3), np.int64),
        np.empty(2 * shape[1]),
        np.zeros(n_rows) if log_odds is None else log_odds,
        np.empty(0 if log_odds is None else size),
        np.array([seed], np.uint64),
    )
    _grow(by_column, len(others), growth, scratch, column, threshold, leaf_value, gains)
    if growth.rate:
        leaf_value *= growth.rate * growth.n_trees
    return Forest(n_columns, column, threshold, leaf_value), gains


@inlined_kernel
def _uniform(state: NDArray[np.uint64]) -> float:
    """SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(bits >> np.uint64(11)) / 2.0**53


@inlined_kernel
def _between(state: NDArray[np.uint64], start: int, stop: int) -> int:
    return start + int(_uniform(state) * (stop - start))


@kernel
def _grow(
    by_column: Floats,
    n_pooled_others: int,
    growth: Growth,
    scratch: _Scratch,
    column: Columns,
    threshold: Floats,
    leaf_value: Floats,
    gains: Floats,
) -> None:
    pools, values, leaves = scratch.pools, scratch.values, column.shape[1]
    for tree in range(growth.n_trees):
        if len(scratch.chances):
            for place in range(len(pools) if growth.rate or not tree else 0):
                scratch.chances[place] = _chance(scratch.log_odds[pools[place]])
            _draw_by_importance(n_pooled_others, growth, scratch)
        else:
            _draw_evenly(n_pooled_others, growth, scratch)
        for node in range(1, 2 * leaves):
            if node > 1 and threshold[tree, node >> 1] == np.inf:
                values[node] = values[node >> 1]
            else:
                _split(by_column, growth, scratch, node, column[tree], threshold[tree], gains)
        for leaf in range(leaves):
            leaf_value[tree, leaf] = values[leaves + leaf]
        if growth.rate:
            _add_tree(by_column, growth, scratch, column[tree], threshold[tree])


@inlined_kernel
def _chance(log_odds: float) -> float:
    return float(1 / (1 + np.exp(-log_odds)))


@inlined_kernel
def _take(
    scratch: _Scratch, place: int, row: int, is_anomaly: bool, weight: float, chance: float
) -> None:
    """`chance` is NaN for trees that are averaged."""
    is_boosted = not np.isnan(chance)
    scratch.rows[place] = row
    scratch.pull[place] = weight * (is_anomaly - (chance if is_boosted else 0.0))
    scratch.weight[place] = weight * (chance * (1 - chance) if is_boosted else 1.0)


@kernel
def _draw_evenly(n_pooled_others: int, growth: Growth, scratch: _Scratch) -> None:
    pools, n_others, size = scratch.pools, growth.n_others, growth.n_others + growth.n_anomalies
    for place in range(size):
        is_anomaly = place >= n_others
        at = place + is_anomaly * (n_pooled_others - n_others)
        pick = _between(scratch.state, at, len(pools) if is_anomaly else n_pooled_others)
        pools[at], pools[pick] = pools[pick], pools[at]
        weight = np.sqrt(n_others / growth.n_anomalies) if is_anomaly else 1.0
        chance = _chance(scratch.log_odds[pools[at]]) if growth.rate else np.nan
        _take(scratch, place, pools[at], is_anomaly, weight, chance)
    scratch.spans[1, 1], scratch.spans[1, 2] = n_others, size


@kernel
def _draw_by_importance(n_others: int, growth: Growth, scratch: _Scratch) -> None:
    """The classes weigh as the roots of their sizes, as they do in an even sample."""
    pools, chances, size = scratch.pools, scratch.chances, 0
    n_anomalies, total = len(pools) - n_others, 1e-300
    for place in range(n_others):
        total += chances[place]
    even, slope = _EVEN_SHARE / n_others, (1 - _EVEN_SHARE) / total
    most, balance = _MOST_DRAWN if growth.rate else 1.0, np.sqrt(n_anomalies / n_others)
    for place in range(len(pools)):
        if place == n_others:
            scratch.spans[1, 1] = size
        drawn, weight = growth.n_anomalies / n_anomalies, 1.0
        if place < n_others:
            drawn, weight = min(most, growth.n_others * (even + slope * chances[place])), balance
        if _uniform(scratch.state) < drawn:
            chance = chances[place] if growth.rate else np.nan
            _take(scratch, size, pools[place], place >= n_others, weight / drawn, chance)
            size += 1
    scratch.spans[1, 2] = size


@kernel
def _add_tree(
    by_column: Floats, growth: Growth, scratch: _Scratch, column: Columns, threshold: Floats
) -> None:
    """A level at a time, so that no row waits for another."""
    nodes, log_odds = scratch.rows, scratch.log_odds
    nodes[:] = 1
    for _ in range(growth.depth):
        for row in range(len(log_odds)):
            node = np.uint64(nodes[row])
            nodes[row] = 2 * nodes[row] + (by_column[column[node], row] > threshold[node])
    for row in range(len(log_odds)):
        log_odds[row] += growth.rate * scratch.values[nodes[row]]


@summing_kernel
def _split(
    by_column: Floats,
    growth: Growth,
    scratch: _Scratch,
    node: int,
    column: Columns,
    threshold: Floats,
    gains: Floats,
) -> None:
    """Give a node its value, and split it if it holds both classes."""
    spans, state = scratch.spans, scratch.state
    start, middle, stop = spans[node, 0], spans[node, 1], spans[node, 2]
    rows, pull, weight = (
        scratch.rows[start:stop],
        scratch.pull[start:stop],
        scratch.weight[start:stop],
    )
    damping = growth.damping if growth.rate else 1e-9
    all_pull = all_weight = 0.0
    for place in range(len(rows)):
        all_pull += pull[place]
        all_weight += weight[place]
    scratch.values[node] = all_pull / (all_weight + damping)
    if node >= len(column) or start == middle or middle == stop:
        return
    best, cuts_left = -np.inf, growth.n_cuts
    for _ in range(_TRIES_PER_CUT * growth.n_cuts + len(by_column)):
        chosen = _between(state, 0, len(by_column))
        cells = by_column[chosen]
        a = cells[rows[_between(state, 0, middle - start)]]
        b = cells[rows[_between(state, middle - start, len(rows))]]
        cut = a + _uniform(state) * (b - a)
        if cut >= max(a, b):
            continue
        left_pull = left_weight = 0.0
        for place in range(len(rows)):
            goes_left = np.float64(cells[np.uint64(rows[place])] <= cut)
            left_pull += goes_left * pull[place]
            left_weight += goes_left * weight[place]
        gain = left_pull**2 / (left_weight + damping)
        gain += (all_pull - left_pull) ** 2 / (all_weight - left_weight + damping)
        if gain > best:
            best, column[node], threshold[node] = gain, chosen, cut
        cuts_left -= 1
        if not cuts_left:
            break
    if best == -np.inf:
        return
    gains[column[node]] += max(0.0, best - all_pull * scratch.values[node])
    cells, cut = by_column[column[node]], threshold[node]
    # Three passes leave the rows as: left others, left anomalies, right others, right anomalies.
    left_others = _move_up(scratch, start, middle, cells, cut)
    left_anomalies = _move_up(scratch, middle, stop, cells, cut)
    for offset in range(min(left_anomalies, middle - start - left_others)):
        _swap(scratch, start + left_others + offset, middle + left_anomalies - 1 - offset)
    border = start + left_others + left_anomalies
    spans[2 * node, 0], spans[2 * node, 1], spans[2 * node, 2] = start, start + left_others, border
    right = spans[2 * node + 1]
    right[0], right[1], right[2] = border, middle + left_anomalies, stop


@inlined_kernel
def _swap(scratch: _Scratch, first: int, second: int) -> None:
    i, j = np.uint64(first), np.uint64(second)
    scratch.rows[i], scratch.rows[j] = scratch.rows[j], scratch.rows[i]
    scratch.pull[i], scratch.pull[j] = scratch.pull[j], scratch.pull[i]
    scratch.weight[i], scratch.weight[j] = scratch.weight[j], scratch.weight[i]


@kernel
def _move_up(scratch: _Scratch, start: int, stop: int, cells: Floats, cut: float) -> int:
    """Move the rows at or below the cut to the front of a span. Returns how many there are."""
    count = 0
    for place in range(start, stop):
        goes_left = cells[scratch.rows[place]] <= cut
        _swap(scratch, start + count, place)
        count += goes_left
    return count
