"""The public names besides the detectors, which users import from `oddrow`."""

from oddrow.core.detector import Detector
from oddrow.explain.reasons import Explanation, Reason
from oddrow.features.matrix import Features
from oddrow.jobs.compare import compare
from oddrow.jobs.comparison import Comparison
from oddrow.jobs.gate import GateError
from oddrow.jobs.result import Result
from oddrow.jobs.scan import scan
from oddrow.jobs.score import score, score_batches
from oddrow.messages import InputError, OddrowWarning
from oddrow.modelfile.tags import stored
from oddrow.registry import load, register

__all__ = [
    "Comparison",
    "Detector",
    "Explanation",
    "Features",
    "GateError",
    "InputError",
    "OddrowWarning",
    "Reason",
    "Result",
    "compare",
    "load",
    "register",
    "scan",
    "score",
    "score_batches",
    "stored",
]
