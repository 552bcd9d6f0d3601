"""Members that compare a row with its nearest rows in a sample of fixed size."""

from dataclasses import dataclass

import numpy as np

from oddrow.kernels.arrays import Floats
from oddrow.kernels.linear import project, squared_lengths, weighted_means
from oddrow.kernels.neighbours import NeighbourIndex, Neighbours
from oddrow.tables.encode import Rows

_MOST_COLUMNS_TO_WHITEN = 500
_RIDGE = 0.02
_MOST_COPIES = 5


@dataclass(frozen=True)
class Remoteness:
    """Measures the mean distance to the k nearest rows."""

    index: NeighbourIndex
    k: int

    @classmethod
    def fit(cls, Z: Floats, k: int) -> "Remoteness":
        return cls(NeighbourIndex.of(Z)[0], max(1, min(k, len(Z) // 2)))

    def measure(self, rows: Rows) -> list[Floats]:
        return [self.index.query(rows.X, self.k, rows.own).by_row(self.k).mean(axis=1)]


@dataclass(frozen=True)
class LocalRemoteness:
    """Measures that distance as a ratio to the same distance of those neighbours."""

    index: NeighbourIndex
    k: int
    sparseness: Floats  # of each point, among distinct points
    floor: float  # keeps the ratio finite among copies

    @classmethod
    def fit(cls, Z: Floats, k: int) -> "LocalRemoteness":
        index, k = NeighbourIndex.of(Z)[0], max(1, min(k, len(Z) // 3))
        sparseness = _mean_distance(index.query_own(k))
        return cls(index, k, sparseness, 0.02 * _typical(sparseness))

    def measure(self, rows: Rows) -> list[Floats]:
        neighbours = self.index.query(rows.X, self.k, rows.own)
        distance = neighbours.by_row(self.k).mean(axis=1)
        around = _once_each(neighbours).mean(self.sparseness.take(neighbours.indices))
        return [(distance + self.floor) / (around + self.floor)]


@dataclass(frozen=True)
class Residual:
    """Measures how far a row is from a weighted mean of its neighbours, plainly and whitened.

    The mean cancels noise that a single neighbour carries. Whitening stresses the directions in
    which normal rows are well predicted by their neighbours.
    """

    index: NeighbourIndex
    k: int
    floor: float
    whitening: Floats | None
    n_rows: int

    @classmethod
    def fit(cls, Z: Floats, k: int) -> "Residual":
        index, inverse = NeighbourIndex.of(Z)
        neighbours = index.query_own(k)
        floor = 0.1 * _typical(_mean_distance(neighbours))
        whitening = None
        if Z.shape[1] <= _MOST_COLUMNS_TO_WHITEN:
            residuals = _residuals(index.points, index, neighbours, floor)[inverse]
            variances, axes = np.linalg.eigh(residuals.T @ residuals / len(Z))
            variances = np.maximum(variances, 0) + _RIDGE * max(variances.mean(), floor**2 / 1e4)
            whitening = axes / np.sqrt(variances)
        return cls(index, k, floor, whitening, len(Z))

    def measure(self, rows: Rows) -> list[Floats]:
        neighbours = self.index.query(rows.X, self.k, rows.own)
        residuals = _residuals(rows.X, self.index, neighbours, self.floor)
        plain = squared_lengths(residuals)
        if self.whitening is None:
            return [np.sqrt(plain)] * 2
        whitened = squared_lengths(project(residuals, self.whitening))
        if rows.own is not None:  # Sherman-Morrison takes the row out of the covariance
            whitened /= np.maximum(1 - whitened / self.n_rows, 0.05)
        return [np.sqrt(plain), np.sqrt(whitened)]


def _residuals(Z: Floats, index: NeighbourIndex, neighbours: Neighbours, floor: float) -> Floats:
    padded = neighbours.distances + floor
    closeness = padded[:, -1:] / padded
    closeness *= closeness * closeness
    weights = np.minimum(neighbours.counts, _MOST_COPIES) * np.minimum(closeness, 1e100) ** 2
    return Z - weighted_means(index.points, neighbours.indices, weights + 1e-300)


def _once_each(neighbours: Neighbours) -> Neighbours:
    return neighbours._replace(counts=np.minimum(neighbours.counts, 1))


def _mean_distance(neighbours: Neighbours) -> Floats:
    return _once_each(neighbours).mean(neighbours.distances)


def _typical(distances: Floats) -> float:
    return float(np.median(distances)) or 1.0
