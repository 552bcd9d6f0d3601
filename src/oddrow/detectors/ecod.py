"""Empirical cumulative distributions (Li, Zhao, Hu, Botta, Ionescu and Chen, 2022)."""

from dataclasses import dataclass

import numpy as np

from oddrow.detectors.base import Detector, detector
from oddrow.kernels.arrays import Floats, require
from oddrow.kernels.threads import map_blocks
from oddrow.tables.encode import Rows

_BLOCK_CELLS = 1 << 15


@dataclass(frozen=True)
class Tails:
    ordered: Floats  # each training column as a sorted row

    def score(self, rows: Rows) -> Floats:
        return self.surprise(rows.X, joining=1)

    def surprise(self, X: Floats, joining: int) -> Floats:
        """Minus the log of each cell's smaller tail, summed. A new row joins the rest alone."""
        n_columns, n_rows = self.ordered.shape
        require(X.shape[1] == n_columns, "tail input")
        terms = np.empty((n_columns, len(X)))

        def fill(some: slice) -> None:
            for ordered, cells, term in zip(
                self.ordered[some], X.T[some], terms[some], strict=True
            ):
                order = cells.argsort()  # a search for rising keys stays in the cache
                keys = cells.take(order)
                left, right = (
                    ordered.searchsorted(keys, "right"),
                    n_rows - ordered.searchsorted(keys),
                )
                term[order] = -np.log((np.minimum(left, right) + joining) / (n_rows + joining))

        map_blocks(fill, n_columns, _BLOCK_CELLS // len(X) + 1)
        return np.asarray(sum(terms))  # in one order, whatever the batch


@detector
class ECOD(Detector):
    """How far into the tails of its columns a row lies, each column taken alone."""

    scorer_type = Tails
    tail_power = 2.0
    stores_rows = True

    def _fit(self, rows: Rows, labels: Floats) -> tuple[Tails, Floats]:
        ordered = np.array(rows.X.T, order="C")
        map_blocks(lambda some: ordered[some].sort(), len(ordered), _BLOCK_CELLS // len(rows.X) + 1)
        scorer = Tails(ordered)
        return scorer, scorer.surprise(rows.X, joining=0)
