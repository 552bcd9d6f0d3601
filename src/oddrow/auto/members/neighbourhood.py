"""Members that compare a row with its nearest rows in a sample of fixed size."""

import numpy as np

from oddrow.auto.settings import SETTINGS
from oddrow.features.matrix import Features
from oddrow.features.whitening import whitening
from oddrow.kernels.algebra.linear import project, squared_lengths, weighted_means
from oddrow.kernels.arrays import Floats, require
from oddrow.kernels.neighbours.index import NeighbourIndex, Neighbours
from oddrow.kernels.neighbours.rough import MOST_COLUMNS, RoughIndex
from oddrow.modelfile.tags import stored

_MOST_COLUMNS_TO_WHITEN = 500
_FEWEST_STEPS, _CROWDED_SHARE = 30, 0.02


@stored("knn-distance")
class KNNDistance:
    """Measures the mean distance to the k nearest rows."""

    index: NeighbourIndex | RoughIndex
    k: int

    @classmethod
    def fit(cls, Z: Floats, k: int) -> "KNNDistance":
        k = max(1, min(k, len(Z) // 2))
        return cls(_quickest_index(Z, k), k)

    def measure(self, rows: Features) -> list[Floats]:
        return [self.index.query(rows.X, self.k, rows.own).mean_of_rows(self.k)]


@stored("knn-distance-ratio")
class KNNDistanceRatio:
    """Measures that distance as a ratio to the same distance of those neighbours."""

    index: NeighbourIndex | RoughIndex
    k: int
    sparseness: Floats  # of each point, among distinct points
    floor: float  # keeps the ratio finite among copies

    def __post_init__(self) -> None:
        require(self.sparseness.shape == self.index.counts.shape, "sparseness")

    @classmethod
    def fit(cls, Z: Floats, k: int) -> "KNNDistanceRatio":
        k = max(1, min(k, len(Z) // 3))
        index = _quickest_index(Z, k)
        return cls.of(index, k, index.query_own(k))

    @classmethod
    def of(
        cls, index: NeighbourIndex | RoughIndex, k: int, own_neighbours: Neighbours
    ) -> "KNNDistanceRatio":
        sparseness = own_neighbours.mean_distance(most_copies=1)
        return cls(index, k, sparseness, 0.02 * (float(np.median(sparseness)) or 1.0))

    def measure(self, rows: Features) -> list[Floats]:
        return [self.ratio(self.index.query(rows.X, self.k, rows.own))]

    def ratio(self, neighbours: Neighbours) -> Floats:
        distance = neighbours.mean_of_rows(self.k)
        around = neighbours.mean(self.sparseness, most_copies=1)
        return np.asarray((distance + self.floor) / (around + self.floor))


@stored("residual")
class Residual:
    """Measures a row's distance from a weighted mean of its neighbours, plain and whitened, and
    then its distance ratio among them.

    The mean cancels noise that a single neighbour carries. Whitening stresses the directions in
    which normal rows are well predicted by their neighbours.
    """

    local: KNNDistanceRatio
    whitening: Floats | None
    most_copies: int = SETTINGS.most_copies

    @classmethod
    def fit(cls, Z: Floats, k: int) -> "Residual":
        (index, inverse), k = NeighbourIndex.of(Z), max(1, min(k, len(Z) // 3))
        neighbours = index.query_own(k)
        local = KNNDistanceRatio.of(index, k, neighbours)
        if Z.shape[1] > _MOST_COLUMNS_TO_WHITEN:
            return cls(local, None)
        residuals = _residuals(index.points, local, neighbours, cls.most_copies)[inverse]
        covariance = residuals.T @ residuals / len(Z)
        ridge = SETTINGS.residual_ridge * max(np.diag(covariance).mean(), (local.floor / 20) ** 2)
        return cls(local, whitening(covariance, ridge)[0])

    def measure(self, rows: Features) -> list[Floats]:
        index = self.local.index
        neighbours = index.query(rows.X, self.local.k, rows.own)
        residuals = _residuals(rows.X, self.local, neighbours, self.most_copies)
        whitened = plain = squared_lengths(residuals)
        if self.whitening is not None:
            whitened = squared_lengths(project(residuals, self.whitening))
            # Sherman-Morrison takes a row that was left out of its neighbours out of the whitening.
            left_out = neighbours.counts[:, 0] < index.counts[neighbours.indices[:, 0]]
            if np.count_nonzero(left_out):
                whitened[left_out] /= np.maximum(1 - whitened[left_out] / index.counts.sum(), 0.05)
        return [np.sqrt(plain), np.sqrt(whitened), self.local.ratio(neighbours)]


def _quickest_index(Z: Floats, k: int) -> NeighbourIndex | RoughIndex:
    """The exact search only where some points crowd too closely for the rough one's grid."""
    if Z.shape[1] <= MOST_COLUMNS:
        rough = RoughIndex.of(Z)
        spacing = rough.query(rough.points, k + 1).distances[:, -1]
        if np.mean(spacing < _FEWEST_STEPS * rough.step) <= _CROWDED_SHARE:
            return rough
    return NeighbourIndex.of(Z)[0]


def _residuals(
    Z: Floats, local: KNNDistanceRatio, neighbours: Neighbours, most_copies: int
) -> Floats:
    padded = neighbours.distances + 5 * local.floor
    closeness = padded[:, -1:] / padded
    closeness *= closeness * closeness
    weights = np.minimum(neighbours.counts, most_copies) * np.minimum(closeness, 1e100) ** 2
    return Z - weighted_means(local.index.points, neighbours.indices, weights + 1e-300)
