"""The member that judges each number by how near it lies to an edge of its own column."""

import numpy as np

from oddrow.auto.members.marginals import by_column
from oddrow.features.matrix import Features
from oddrow.kernels.arrays import Floats
from oddrow.kernels.statistics.by_row import edge_measures
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

_KNOTS, _NATS_PER_KNOT = 16, 0.5
_SPACINGS = 10  # of a column's outermost values, which an overshoot is measured against
# A column with so few repeats may be a running total, and grow by this share of its range.
_FEW_REPEATS, _GROWTH = 0.5, 0.25
_LEAST_REACH = 1e-3  # so that a slip in the last digits is none


@stored("edges")
class Edges:
    """Measures, in nats, how far a row's values lie in the short tails of skewed columns, on
    average; and then its largest overshoot of a column's range.

    Distances miss these: an amount of 0.01 lies near those of 5, and so does a value just past a
    limit that all other rows keep.
    """

    steps: Floats  # what passing a knot adds; negative where the short tail is the lower one
    knots: Floats  # by column, times the sign of its step
    ends: Floats  # for new and for training rows: the lowest and highest values, and their reaches
    nats: float  # of any overshoot

    def __post_init__(self) -> None:
        require_shapes(self, steps="n", knots="n knots", ends="2 4 n")

    @classmethod
    def fit(cls, rows: Features, n_numbers: int) -> "Edges":
        """From rows on the asinh scale."""
        ordered = np.sort(by_column(rows, n_numbers), axis=1)
        is_known = ~np.isnan(ordered)
        ordered[~is_known], known = 0, np.maximum(is_known.sum(axis=1, keepdims=True), 1)

        def from_both_ends(ranks: Floats) -> tuple[Floats, Floats]:
            places = np.minimum(ranks, known - 1).astype(np.int64)
            return (
                np.take_along_axis(ordered, places, 1),
                np.take_along_axis(ordered, known - 1 - places, 1),
            )

        deviations = (ordered - ordered.sum(axis=1, keepdims=True) / known) * is_known
        squares = deviations * deviations
        second, third = (part.sum(axis=1) / known[:, 0] for part in (squares, squares * deviations))
        steps = -np.tanh(third / (second**1.5 + 1e-30)) * _NATS_PER_KNOT / n_numbers
        ranks = known * np.exp(-_NATS_PER_KNOT * (np.arange(_KNOTS) + 0.5))
        low, high = from_both_ends(ranks)
        knots = np.where(ranks < 1, np.inf, np.where(steps[:, None] < 0, -low, high))

        # A training row is judged against the others, whose range may end one value sooner.
        low, high = (side.T for side in from_both_ends(np.array([[0.0, 1, _SPACINGS]])))
        reaches = np.array([low[2] - low[0], high[0] - high[2]]) + _LEAST_REACH
        repeats = ((ordered[:, 1:] == ordered[:, :-1]) & is_known[:, 1:]).sum(axis=1)
        may_grow = repeats <= _FEW_REPEATS * known[:, 0]
        reaches[1] = np.maximum(reaches[1], _GROWTH * (high[0] - low[0]) * may_grow)
        ends = np.array([[low[own], high[own], *reaches] for own in (0, 1)])
        n_beyond = (low[0] < low[1]).sum() + (high[0] > high[1]).sum() + 0.5
        return cls(steps, knots, ends, float(-np.log(-np.expm1(-n_beyond / len(rows.X)))))

    def measure(self, rows: Features) -> list[Floats]:
        X = rows.X if rows.gaps is None else np.where(rows.gaps, np.nan, rows.X)
        found = edge_measures(X, self.steps, self.knots, self.ends[int(rows.own is not None)])
        return [found[0], self.nats * found[1] ** 2]  # squared, since slight ones come by chance
