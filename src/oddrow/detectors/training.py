"""What a model remembers of its training rows, from which every cut and p-value follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrow.detectors import thresholds
from oddrow.kernels.arrays import Floats


@dataclass(frozen=True)
class Training:
    scores: Floats
    labels: Floats | None  # None where nothing was known
    bulk_cut: float
    own_cut: float | None  # of a method that learnt one from labels

    def best_cut(self, cost: float | None) -> float | None:
        if cost not in self._best_cuts and self.labels is not None:
            self._best_cuts[cost] = thresholds.best_cut(self.scores, self.labels, cost)
        return self._best_cuts.get(cost)

    @cached_property
    def _best_cuts(self) -> dict[float | None, float | None]:
        return {}

    @cached_property
    def clean(self) -> bool:
        return self.labels is not None and bool((self.labels == 0).all())

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.scores)

    @cached_property
    def ordered_normal(self) -> Floats:
        """The scores of the rows that are not known anomalies."""
        return self.ordered if self.labels is None else np.sort(self.scores[self.labels != 1])
