"""Distance to the nearest k-means centre, relative to what is usual in that cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrow.detectors import checks
from oddrow.detectors.base import Detector, detector, generator
from oddrow.kernels.arrays import Floats, require, sample_rows
from oddrow.kernels.kmeans import Clustering, assign, lloyd, spread_centres
from oddrow.tables.encode import Rows

_FEWEST_MEMBERS = 5
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class RelativeDistance:
    centres: Floats
    radii: Floats  # each cluster's median distance

    def __post_init__(self) -> None:
        require(self.radii.shape == (len(self.centres),) and (self.radii > 0).all(), "radii")

    @classmethod
    def fit(cls, X: Floats, starts: Floats) -> tuple[Self, Floats]:
        """Cluster the rows from these starting centres. Also returns the rows' scores."""
        scorer = cls.of(lloyd(X, starts))
        return scorer, scorer.score(Rows(X))

    @classmethod
    def of(cls, found: Clustering) -> Self:
        """A cluster of a few rows loses its centre, or an outlier would be its own centre."""
        distances = np.sqrt(found.squared)
        sizes = np.bincount(found.labels, minlength=len(found.centres))
        kept = np.flatnonzero(sizes >= min(_FEWEST_MEMBERS, sizes.max()))
        radii = np.array([np.median(distances[found.labels == label]) for label in kept])
        # Clusters of copies have no radius of their own.
        extent = np.ptp(found.centres, axis=0).max()
        overall = np.median(distances) or distances.mean() or extent or 1.0
        return cls(found.centres[kept], np.where(radii > 1e-9 * overall, radii, overall))

    def score(self, rows: Rows) -> Floats:
        found = assign(rows.X, self.centres)
        with np.errstate(over="ignore"):
            return np.asarray(np.sqrt(found.squared) / self.radii[found.labels])


@detector
class KMeans(Detector):
    """Distance to the nearest cluster centre, over that cluster's median distance.

    n_clusters: how many centres to place; one with under five rows is then dropped.
    """

    n_clusters: int = 8
    random_state: int | None = 0

    scorer_type = RelativeDistance
    leaves_own_row_out = False

    def _check_parameters(self) -> None:
        checks.check_count("n_clusters", self.n_clusters)

    def _fit(self, rows: Rows, labels: Floats) -> tuple[RelativeDistance, None]:
        rng = generator(self.random_state)
        X = rows.X[sample_rows(len(rows.X), _MOST_ROWS, int(rng.integers(2**31)))]
        return RelativeDistance.of(lloyd(X, spread_centres(X, self.n_clusters, rng))), None
