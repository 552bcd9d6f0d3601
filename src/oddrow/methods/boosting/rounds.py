"""The detectors that are boosted in turn, each at the few sizes from which its round chooses."""

from collections.abc import Iterator

import numpy as np

from oddrow.features.matrix import Features
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints, require
from oddrow.kernels.clustering.kmeans import lloyd
from oddrow.kernels.neighbours.index import NeighbourIndex, Neighbours
from oddrow.methods.classic.iforest import Isolation
from oddrow.methods.classic.kmeans import RelativeDistance
from oddrow.methods.classic.lof import LocalOutlierFactor
from oddrow.modelfile.tags import stored

_TREE_ROWS = 256
_NEIGHBOURS = (5, 10, 20, 35, 50)
_CLUSTERS = (2, 4, 8, 16)
_CLUSTER_STEPS = 20
_MIN_POINTS = (5, 10, 20)


@stored("core-reach")
class CoreReach:
    """The least radius at which DBSCAN would take a row into a cluster, and not call it noise."""

    index: NeighbourIndex
    k: int  # how many points are tried as its core point
    core_distance: Floats

    def __post_init__(self) -> None:
        require(self.core_distance.shape == self.index.counts.shape, "core distances")

    def score(self, rows: Features) -> Floats:
        return self.radius(self.index.query(rows.X, self.k, rows.own))

    def radius(self, neighbours: Neighbours) -> Floats:
        reach = np.maximum(neighbours.distances, self.core_distance.take(neighbours.indices))
        return np.asarray(reach.min(axis=1, where=neighbours.counts > 0, initial=reach.max()))


Member = Isolation | LocalOutlierFactor | RelativeDistance | CoreReach
Candidates = Iterator[tuple[Member, Floats]]


class Trials:
    """Fits detectors on some rows of Z, and scores the judged rows with them.

    Neighbour methods can leave a row out, so they use the whole reference. The others use the
    part of it that is `taught`.
    """

    def __init__(
        self, Z: Floats, reference: Ints, taught: Ints, judged: Ints, rng: np.random.Generator
    ) -> None:
        self._taught, self._judged, self._rng = Z[taught], Features(Z[judged]), rng
        self._index, inverse = NeighbourIndex.of(Z[reference])
        point_of = np.full(len(Z), -1)
        point_of[reference] = inverse
        self._points = point_of[judged]  # -1 for a row outside the reference
        self._most = max(1, min(_NEIGHBOURS[-1], len(self._index.points) - 1))

    @cached_property
    def _neighbours(self) -> tuple[Neighbours, Neighbours]:
        """Of the reference points and of the judged rows: one search serves every size."""
        own, outside = self._index.query_own(self._most), self._points < 0
        judged = Neighbours(*(part[self._points] for part in own))
        if outside.any():
            found = self._index.query(self._judged.X[outside], self._most + 1)
            for whole, part in zip(judged, found, strict=True):
                whole[outside] = part
        return own, judged

    def forests(self, sizes: tuple[int, ...]) -> Candidates:
        X = self._taught if len(self._taught) > 1 else self._taught.repeat(2, axis=0)
        for n_trees in sizes:
            forest = Isolation.fit(X, n_trees, _TREE_ROWS, X.shape[1], self._rng)
            yield forest, forest.score(self._judged)

    def outlier_factors(self) -> Candidates:
        for k in sorted({min(k, self._most) for k in _NEIGHBOURS}):
            own, judged = (_nearest(found, k) for found in self._neighbours)
            lof = LocalOutlierFactor.of(self._index, k, own)
            yield lof, lof.factor(judged)

    def clusterings(self, trusted: Bools) -> Candidates:
        """K-means, from centres drawn among these judged rows."""
        rows = self._judged.X[trusted]
        for k in sorted({min(k, len(rows)) for k in _CLUSTERS}):
            starts = self._rng.choice(rows, k, replace=False)
            distance = RelativeDistance.of(lloyd(self._taught, starts, _CLUSTER_STEPS))
            yield distance, distance.score(self._judged)

    def core_reaches(self) -> Candidates:
        own, judged = self._neighbours
        for others in sorted({min(size - 1, self._most) for size in _MIN_POINTS}):
            reach = CoreReach(self._index, self._most, own.by_row(others)[:, -1].copy())
            yield reach, reach.radius(_nearest(judged, self._most))


def _nearest(neighbours: Neighbours, k: int) -> Neighbours:
    """What a search for k would have found, with the spare column for a row that is left out."""
    found = Neighbours._make(part[:, : k + 1].copy() for part in neighbours)
    found.counts[np.cumsum(found.counts > 0, axis=1) > k] = 0
    return found
