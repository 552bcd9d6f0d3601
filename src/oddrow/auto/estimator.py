"""The default detector."""

import numpy as np

from oddrow.auto.assembly import fit_ensemble
from oddrow.auto.ensemble import Ensemble
from oddrow.auto.supervised import Supervised, fit_supervised
from oddrow.detectors import checks, thresholds
from oddrow.detectors.base import Detector, detector, generator
from oddrow.kernels.arrays import Floats
from oddrow.messages import note
from oddrow.tables.encode import Rows


@detector
class Auto(Detector):
    """The default: uses whatever is known, from no labels to all.

    cost: with representative labels, how many false alarms one miss is worth. By default the cut
        has the best F1.
    """

    cost: float | None = None
    random_state: int | None = 0

    scorer_type = Ensemble | Supervised
    learns_from_labels = True
    takes_raw_tables = True
    stores_rows = True

    def _fit(self, rows: Rows, labels: Floats) -> tuple[Ensemble | Supervised, Floats]:
        rng = generator(self.random_state)
        base = fit_ensemble(rows, labels, rng)
        if (labels == 1).any():
            return fit_supervised(rows, labels, base, rng)
        return base.ensemble, base.ensemble.blend(base.measures, rows.X[:, -1])

    def _check_parameters(self) -> None:
        if self.cost is not None:
            checks.check_size("cost", self.cost)

    def _bulk_cut(self, scorer: Ensemble | Supervised, ordered: Floats) -> float:
        if isinstance(scorer, Ensemble):
            return thresholds.bulk_cut(ordered, power=1)
        return float(np.sinh(thresholds.bulk_cut(np.arcsinh(ordered), power=2)))

    def _cut_from_labels(self) -> tuple[float, str] | None:
        self._check_parameters()
        cut = self.training_.best_cut(self.cost)
        aim = (
            "the best F1" if self.cost is None else f"the least cost, at {self.cost:g} for a miss,"
        )
        return None if cut is None else (cut, f"{aim} on held-out labels")

    def _note_what_the_cut_gives(self) -> None:
        super()._note_what_the_cut_gives()
        if self.cost is not None and self._cut_from_labels() is None:
            note("cost has no effect: it needs representative labels of both kinds.")
