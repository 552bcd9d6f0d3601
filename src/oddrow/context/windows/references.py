"""How far a window lies from the nearest of some ordinary ones, as in a matrix profile."""

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Singles, require, sample_rows
from oddrow.kernels.statistics.windows import WIDTH, nearest_distances
from oddrow.modelfile.tags import stored

_MOST, _FOLDS = 256, 10
_USUAL = 0.9  # the quantile of the training distances that counts as 1
_FLOOR = 0.3  # in scales; it is added to every distance, so that no speck on a flat line looms


@stored("reference-windows")
class References:
    """A window from the time of training is not matched in its own tenth of that time."""

    size: int
    points: Singles  # by window and summary
    edges: Floats  # of the folds, in time
    usable: np.ndarray  # by fold and point; the last fold is all other time
    floor: float = _FLOOR
    usual: float = 0.0  # distance
    typical: float = 0.0  # the median oddness

    def __post_init__(self) -> None:
        require(self.points.shape[1:] == (WIDTH,) and np.isfinite(self.points).all(), "windows")
        require(self.usable.dtype == np.bool_ and self.usable.any(axis=-1).all(), "windows")
        require(self.usable.shape == (len(self.edges), len(self.points)), "reference windows")

    @classmethod
    def of(cls, size: int, windows: Singles, starts: Floats, ends: Floats) -> "References | None":
        """None if the windows, which last from `starts` to `ends`, are too few."""
        if not len(windows):
            return None
        some, length = sample_rows(len(windows), _MOST), np.median(ends - starts)
        edges = np.quantile(starts, np.linspace(0, 1, _FOLDS + 1))
        edges[-1] = np.nextafter(edges[-1], np.inf)
        apart = (ends[some] < edges[:-1, None]) | (starts[some] > edges[1:, None] + length)
        if apart.mean(axis=1).min() < 0.5:
            return None
        usable = np.vstack([apart, np.ones(len(some), np.bool_)])
        distances = cls(size, windows[some], edges, usable).distances(windows, starts)
        middle, usual = np.quantile(distances, [0.5, _USUAL]).tolist()
        typical = float(np.log((middle + _FLOOR) / (usual + _FLOOR)))
        return cls(size, windows[some], edges, usable, _FLOOR, usual, typical)

    def oddness(self, windows: Singles, starts: Floats) -> Floats:
        """The log of each one's distance over the usual one."""
        return np.log((self.distances(windows, starts) + self.floor) / (self.usual + self.floor))

    def distances(self, windows: Singles, starts: Floats) -> Floats:
        folds = self.edges.searchsorted(starts, "right") - 1
        folds[folds < 0] = len(self.edges) - 1
        return nearest_distances(windows, folds, self.points, self.usable)

    @cached_property
    def ranges(self) -> Floats:
        """By summary: a low, the middle and a high value."""
        return np.quantile(self.points.astype(np.float64), [0.1, 0.5, 0.9], axis=0)
