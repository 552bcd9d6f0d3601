"""Plain and logarithmic scales, on which sums and products become straight lines."""

import numpy as np

from oddrow.features.scaling import Scaler
from oddrow.kernels.arrays import LARGEST, Floats, require
from oddrow.kernels.statistics.spread import (
    column_quantiles,
)
from oddrow.modelfile.tags import stored

_FARTHEST = 1e12
_STRAY_SHARE = 0.02  # of values may be negative in a column of amounts


def known_numbers(numbers: Floats) -> Floats:
    """With NaN for strays too."""
    return np.where(np.isinf(numbers), np.nan, np.clip(numbers, -LARGEST, LARGEST))


def log_units(numbers: Floats) -> Floats:
    """For each column of amounts, the size above which to take logs; 0 for other columns."""
    positive = numbers > 0
    few = _STRAY_SHARE * (~np.isnan(numbers)).sum(axis=0)
    small = column_quantiles(np.where(positive, numbers, np.nan), (_STRAY_SHARE,))[0]
    # Where 0 is an ordinary value, it must lie just one step below the others.
    units = np.where((numbers == 0).sum(axis=0) > few / 4, small, small / 100)
    return np.where((numbers < 0).sum(axis=0) > few, 0, np.where(units > 1e-100, units, 0))


@stored("log-scaler")
class LogScaler:
    """Takes asinh(x / unit) of the columns that have a unit, and standardises all."""

    units: Floats
    scaler: Scaler

    def __post_init__(self) -> None:
        require(self.units.shape == self.scaler.centre.shape, "scales")
        require((self.units <= LARGEST).all(), "scales")

    @classmethod
    def fit(cls, numbers: Floats, units: Floats) -> "LogScaler":
        return cls(units, Scaler.robust(_bent(numbers, units)))

    def apply(self, numbers: Floats) -> Floats:
        Z = self.scaler.transform(_bent(numbers, self.units))
        return np.minimum(np.maximum(Z, -_FARTHEST, out=Z), _FARTHEST, out=Z)

    def undo(self, Z: Floats) -> Floats:
        values, logged = Z * self.scaler.scale + self.scaler.centre, self.units > 0
        values[:, logged] = np.sinh(np.clip(values[:, logged], -300, 300)) * self.units[logged]
        return values

    def stretch(self, numbers: Floats) -> Floats:
        """Each column's mean log slope at these values, by which errors on two scales compare."""
        known, logged = ~np.isnan(numbers), self.units > 0
        logs = np.zeros(numbers.shape)
        logs[:, logged] = np.log(np.hypot(numbers[:, logged], self.units[logged]))
        mean = logs.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        return np.asarray(-mean - np.log(self.scaler.scale))


def _bent(numbers: Floats, units: Floats) -> Floats:
    if not len(logged := (units > 0).nonzero()[0]):
        return numbers
    if len(logged) == len(units):
        return np.arcsinh(np.divide(numbers, units, order="C"))
    values = np.array(numbers, order="C")
    values[:, logged] = np.arcsinh(values.take(logged, axis=1) / units[logged])
    return values
