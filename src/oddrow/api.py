"""The public names, which users import from `oddrow`."""

from oddrow.auto.estimator import Auto
from oddrow.detectors.base import Detector
from oddrow.detectors.ecod import ECOD
from oddrow.detectors.iforest import IForest
from oddrow.detectors.knn import KNN
from oddrow.detectors.lof import LOF
from oddrow.detectors.mcd import MCD
from oddrow.detectors.reasons import Explanation, Reason
from oddrow.messages import InputError, OddrowWarning
from oddrow.methods import load
from oddrow.workflow.compare import Comparison, compare
from oddrow.workflow.result import Result
from oddrow.workflow.scan import scan, score

__all__ = [
    "ECOD",
    "KNN",
    "LOF",
    "MCD",
    "Auto",
    "Comparison",
    "Detector",
    "Explanation",
    "IForest",
    "InputError",
    "OddrowWarning",
    "Reason",
    "Result",
    "compare",
    "load",
    "scan",
    "score",
]
