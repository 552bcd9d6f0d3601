"""The chance that a row is an anomaly, from its score and the labelled rows' held-out scores."""

from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Floats

_BENDS = np.array([-np.inf, 0, 2, 3.5, np.inf])  # log odds of ranks: 50%, 88% and 97%
_USUAL_SLOPE, _PENALTY = 0.7, 0.5  # a prior, which keeps a handful of labels from certainty
_UNKNOWN_AS_NORMAL, _ORDINARY = 800, 0.95  # rows at most; below this quantile of the scores


class Calibration(NamedTuple):
    """Platt scaling on a rising spline of a score's rank, so that no method's scale matters."""

    levels: Floats  # the distinct training scores
    ranks: Floats  # of each, as log odds
    centre: float
    scale: float
    coefficients: Floats  # slopes, none negative, and then the intercept

    @classmethod
    def fit(
        cls, scores: Floats, labels: Floats, weights: Floats | None, ordered: Floats
    ) -> "Calibration":
        from scipy.optimize import minimize
        from scipy.special import expit, logit

        levels, counts = np.unique(ordered, return_counts=True)
        ranks = logit((np.cumsum(counts) - counts / 2) / len(ordered))
        centre, high = np.quantile(ordered, [0.5, 0.9])
        unfitted = cls(levels, ranks, centre, (high - centre) or 1.0, np.empty(0))
        sizes = _row_weights(scores, labels, weights)
        rows = np.flatnonzero(sizes)
        X, truth, sizes = unfitted._basis(scores[rows]), labels[rows] == 1, sizes[rows]
        is_slope = np.arange(X.shape[1]) < X.shape[1] - 1

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            odds, strays = X @ coefficients, (coefficients - _USUAL_SLOPE) * is_slope
            misfit = sizes @ (np.logaddexp(0, odds) - truth * odds)
            gradient = (sizes * (expit(odds) - truth)) @ X + _PENALTY * strays
            return misfit + _PENALTY * strays @ strays / 2, gradient

        bounds = [(0 if one else None, None) for one in is_slope]
        best = minimize(loss, _USUAL_SLOPE * is_slope, jac=True, bounds=bounds, method="L-BFGS-B")
        return unfitted._replace(coefficients=best.x)

    def chances(self, scores: Floats) -> Floats:
        from scipy.special import expit

        return np.asarray(expit((self._basis(scores) * self.coefficients).sum(axis=1)))

    def _basis(self, scores: Floats) -> Floats:
        """The size of a score still counts past the highest rank."""
        ranks = np.interp(scores, self.levels, self.ranks)[:, None]
        pieces = np.clip(ranks, _BENDS[:-1], _BENDS[1:]) - np.maximum(_BENDS[:-1], 0)
        with np.errstate(over="ignore"):
            sizes = np.arcsinh(np.nan_to_num((scores - self.centre) / self.scale))
        return np.column_stack([sizes, pieces / 2, np.ones(len(scores))])


def _row_weights(scores: Floats, labels: Floats, weights: Floats | None) -> Floats:
    """Five hand-picked rows of each kind do not show that half of the table is anomalous.

    So ordinary rows without a label count a little as normal: the more, the less the labels look
    like a fair sample of a table whose anomalies are rare. Many labels outweigh them.
    """
    is_known = ~np.isnan(labels)
    sizes = is_known * (1.0 if weights is None else weights / weights[is_known].mean())
    share = np.average(labels == 1, weights=sizes)
    if (ordinary := ~is_known & (scores <= np.quantile(scores, _ORDINARY))).any():
        sizes[ordinary] = min(1, _UNKNOWN_AS_NORMAL * share**3 / ordinary.sum())
    return sizes
