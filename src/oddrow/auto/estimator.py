"""The default detector."""

from oddrow.auto.ensemble import Ensemble
from oddrow.auto.recipes import fit_ensemble
from oddrow.detectors import thresholds
from oddrow.detectors.base import Detector, detector, generator
from oddrow.kernels.arrays import Floats
from oddrow.tables.encode import Rows


@detector
class Auto(Detector):
    """The default: distances, local density, relations between columns and rare values."""

    random_state: int | None = 0

    scorer_type = Ensemble
    takes_raw_tables = True
    stores_rows = True

    def _fit(self, rows: Rows, labels: Floats) -> tuple[Ensemble, Floats]:
        clean = bool((labels == 0).all())
        return fit_ensemble(rows, clean, generator(self.random_state))

    def _bulk_cut(self, ordered: Floats) -> float:
        return thresholds.bulk_cut(ordered, power=1)
