"""What scikit-learn's tools for classifiers ask of a fitted model."""

from typing import Any

import numpy as np

from oddrow.core.model import Model
from oddrow.kernels.arrays import Floats


class Classifier(Model):
    @property
    def classes_(self) -> Any:
        """The labels of a normal row and of an anomaly: 0 and 1, unless y was two words."""
        return np.array(words) if (words := self.training_.classes) else np.arange(2)

    def predict(self, X: Any) -> Any:
        """For each new row, the anomalies' label if it is flagged, and otherwise the normal one."""
        return self.classes_[super().predict(X)]

    def predict_proba(self, X: Any) -> Floats:
        """For each new row, the chances that it is normal and that it is an anomaly."""
        chances = self.training_.calibration.chances(self.decision_function(X))
        return np.column_stack([1 - chances, chances])
