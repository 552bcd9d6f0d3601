"""Principal component scores (Shyu, Chen, Sarinnapakorn and Chang, 2003)."""

import numpy as np

from oddrow.detectors import checks
from oddrow.detectors.base import Detector, detector
from oddrow.detectors.mcd import Mahalanobis
from oddrow.detectors.reducers import ColumnScaling, count_holding, principal_axes
from oddrow.kernels.arrays import Floats
from oddrow.messages import note
from oddrow.tables.encode import Rows

_LEAST_VARIANCE = 1e-9  # where columns have a variance of 1


@detector
class PCA(Detector):
    """Squared distance along the principal components, each over its variance.

    n_components: a count, or a share of the variance; the other components share one variance.
    n_selected_components: score on this many of the narrowest components; by default on all.
    """

    n_components: int | float | None = None
    n_selected_components: int | None = None

    scorer_type = Mahalanobis
    leaves_own_row_out = False

    def _check_parameters(self) -> None:
        wanted = self.n_components
        valid = wanted is None or checks.is_count(wanted) or checks.is_share(wanted)
        expected = "a count, or a share above 0 and at most 1"
        checks.check_parameter("n_components", wanted, valid, expected)
        if self.n_selected_components is not None:
            checks.check_count("n_selected_components", self.n_selected_components)

    def _fit(self, rows: Rows, labels: Floats) -> tuple[Mahalanobis, None]:
        scaling = ColumnScaling.fit(rows.X, "z")
        mean, variances, axes = principal_axes(scaling.transform(rows.X))
        kept = self._count_kept(variances, len(rows.X))
        if kept < len(variances):
            variances[kept:] = variances[kept:].mean()
        whitening = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
        selected = whitening[:, -(self.n_selected_components or len(variances)) :]
        return Mahalanobis(
            scaling.centre, scaling.scale, mean, np.ascontiguousarray(selected)
        ), None

    def _count_kept(self, variances: Floats, n_rows: int) -> int:
        if (wanted := self.n_components) is not None:
            return int(wanted) if checks.is_count(wanted) else count_holding(variances, wanted)
        if n_rows <= len(variances) + 1:  # each row would get a component, and all would tie
            note("PCA: there are too few rows to relate the columns, so each is taken alone.")
            return 0
        return len(variances)
