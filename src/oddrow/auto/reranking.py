"""The order of the rows that are not flagged, by weights that were learnt across data sets."""

import numpy as np

from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats, require
from oddrow.modelfile.tags import stored

_MOST_SHIFT = 20  # in logs; a score that came still nearer to the cut would round to it


@stored("reranking")
class Reranking:
    """Adds a weighted sum of measures to a usual score, and less to one that is nearer the cut.

    These measures tell which rows are more often anomalies, but are no evidence against any one
    row: ordinary tables have rare zeros too. So they move no row across the cut.
    """

    weights: Floats
    cut: float
    headroom: float  # from a usual score to the cut

    def __post_init__(self) -> None:
        require(self.weights.ndim == 1 and self.headroom > 0, "reranking")

    @classmethod
    def fit(cls, weights: Floats, ordered: Floats, cut: float) -> "Reranking":
        median = float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
        return cls(weights, cut, max(cut - median, 1.0))

    def apply(self, scores: Floats, scaled_measures: Floats) -> Floats:
        return self.shifted(scores, self.shifts(self.weights, scaled_measures))

    @staticmethod
    def shifts(weights: Floats, scaled_measures: Floats) -> Floats:
        return project(scaled_measures, weights[:, None])[:, 0]

    def shifted(self, scores: Floats, shifts: Floats) -> Floats:
        left = (self.cut - scores) * np.exp(-np.minimum(shifts / self.headroom, _MOST_SHIFT))
        return np.where(scores > self.cut, scores, self.cut - left)
