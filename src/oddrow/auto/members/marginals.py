"""The member that judges each number by how often its own column holds that very value."""

import numpy as np

from oddrow.features.matrix import Features
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.statistics.by_row import marginal_rarities
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

_CELLS_PER_UNIT, _REACH = 64, 8  # of the grid, on the asinh scale
_MOST_ONE_OFFS = 0.02  # the share of a discrete column's rows whose value no other row has
_FEWEST_ON_A_FLOOR = 3
_GRAIN = 2.0**-30  # sums of its multiples are exact, and so the same in any order


@stored("marginals")
class Marginals:
    """Measures, in nats, the mean rarity of a row's values in discrete columns; and then its
    rarest 0, its rarest value on a floor that several rows share, and its rarest lowest value.

    Distances miss these: a 0 or a -1 that stands for "none" lies beside the ordinary values.
    """

    discrete: Ints
    rarity: Floats  # for new and for training rows, by discrete column and cell of the grid
    zeros: Floats
    lowest: Floats
    nats: Floats  # by column: of a 0, a floor and a lowest value
    cells_per_unit: int = _CELLS_PER_UNIT

    def __post_init__(self) -> None:
        require_shapes(self, discrete="some", rarity="2 some cells", zeros="n", lowest="n")
        require(self.nats.shape == (3, len(self.zeros)), "marginals")

    @classmethod
    def fit(cls, rows: Features, zeros: Floats) -> "Marginals":
        """From rows on the asinh scale, and where each number's 0 lies on it."""
        columns = by_column(rows, len(zeros))
        ordered = np.sort(columns, axis=1)
        known = np.maximum((~np.isnan(ordered)).sum(axis=1), 1)
        is_new = np.diff(ordered, axis=1, prepend=-np.inf, append=np.inf) != 0
        one_offs = (is_new[:, 1:] & is_new[:, :-1] & ~np.isnan(ordered)).sum(axis=1)
        discrete = np.flatnonzero(one_offs < _MOST_ONE_OFFS * known)

        n_cells = 2 * _REACH * _CELLS_PER_UNIT + 1
        cells = _cells(columns[discrete], _CELLS_PER_UNIT, n_cells)[~np.isnan(columns[discrete])]
        counts = np.bincount(cells, minlength=len(discrete) * n_cells).reshape(-1, n_cells)
        rarity = -np.log([counts + 1, np.maximum(counts, 1)])  # a new row counts itself too
        rarity -= (counts * rarity[1]).sum(axis=1, keepdims=True) / known[discrete, None]

        lowest = np.nan_to_num(ordered[:, 0])
        n_zeros, n_lowest = ((ordered == value[:, None]).sum(axis=1) for value in (zeros, lowest))
        of_zero, of_lowest = np.log((known + 1) / (np.array([n_zeros, n_lowest]) + 0.5))
        of_zero[(n_zeros == 0) & (lowest < zeros)] = 0  # among signed values, it is one more
        nats = np.array([of_zero, of_lowest * (n_lowest >= _FEWEST_ON_A_FLOOR), of_lowest])
        return cls(discrete, np.rint(rarity / _GRAIN) * _GRAIN, zeros, lowest, nats)

    @cached_property
    def _marks(self) -> Floats:
        return np.vstack([self.zeros, self.lowest, self.nats])

    def measure(self, rows: Features) -> list[Floats]:
        X = rows.X if rows.gaps is None else np.where(rows.gaps, np.nan, rows.X)
        table = self.rarity[int(rows.own is not None)]
        found = marginal_rarities(X, self.discrete, table, self.cells_per_unit, self._marks)
        return [found[0], found[1], found[2], found[3]]


def by_column(rows: Features, n_numbers: int) -> Floats:
    """With NaN for the values that were filled in. NumPy is slow along short rows."""
    columns = np.array(rows.X[:, :n_numbers].T, order="C")
    if rows.gaps is not None:
        columns[rows.gaps[:, :n_numbers].T] = np.nan
    return columns


def _cells(columns: Floats, cells_per_unit: int, n_cells: int) -> Ints:
    """Each value's place in a table with a row of cells for each column. NaN gets the first."""
    places = np.fmin(np.fmax(columns * cells_per_unit + n_cells / 2, 0), n_cells - 1)
    return places.astype(np.int64) + np.arange(0, len(columns) * n_cells, n_cells)[:, None]
