"""The scales on which Auto's members compare rows."""

from typing import Literal

import numpy as np

from oddrow.features.matrix import Features
from oddrow.features.scaling import Scaler
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.statistics.spread import mean_deviation, or_one, standardised, winsorised
from oddrow.modelfile.tags import stored

Kind = Literal["asinh", "standard", "range"]


@stored("member-scaler")
class MemberScaler:
    """Rescales an encoded table's numbers and coordinates, and leaves its surprise out."""

    scaler: Scaler
    asinh: bool
    weight: Floats

    @classmethod
    def fit(cls, rows: Features, kind: Kind) -> "MemberScaler":
        n_numbers = rows.n_numbers
        centre, deviations = winsorised(rows.values)
        scale = mean_deviation(deviations)
        low, high = deviations.min(axis=0), deviations.max(axis=0)
        # A rare 1 in a column of 0s is one step away, not a far value.
        two_valued = ((deviations == low) | (deviations == high)).all(axis=0) & (low < high)
        scale[two_valued] = (high - low)[two_valued] / 2
        scale[n_numbers:] = 1  # coordinates arrive with their proper weight
        Z = np.arcsinh(deviations / scale) if kind == "asinh" else deviations / scale
        weight = np.ones(len(scale))
        if kind != "asinh":
            weight = 1 / or_one(np.ptp(Z, axis=0) if kind == "range" else Z.std(axis=0))
        if kind == "standard":
            weight[two_valued] = 1
        spreads = (Z.std(axis=0) * weight)[:n_numbers]
        weight[n_numbers:] = spreads[spreads > 0].mean() if spreads.any() else 1
        return cls(Scaler(centre, scale), kind == "asinh", weight)

    @classmethod
    def identity(cls, rows: Features) -> "MemberScaler":
        ones = np.ones(rows.values.shape[1])
        return cls(Scaler(0 * ones, ones), False, ones)

    def apply(self, rows: Features) -> Features:
        Z = self._scaled(rows.X)
        own = Z if rows.own is rows.X else None if rows.own is None else self._scaled(rows.own)
        return Features(Z, rows.gaps, own, 0, rows.codes)

    def undo(self, Z: Floats, columns: Ints) -> Floats:
        Z = Z / self.weight[columns]
        Z = np.sinh(np.clip(Z, -300, 300)) if self.asinh else Z
        return np.asarray(Z * self.scaler.scale[columns] + self.scaler.centre[columns])

    def _scaled(self, X: Floats) -> Floats:
        Z = standardised(X, self.scaler.centre, self.scaler.scale, X.shape[1] - 1, self.asinh)
        Z *= self.weight
        return Z
