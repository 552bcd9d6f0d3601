"""The table of all detectors."""

from pathlib import Path

from oddrow import modelfile
from oddrow.auto.estimator import Auto
from oddrow.detectors.base import Detector
from oddrow.detectors.ecod import ECOD
from oddrow.detectors.iforest import IForest
from oddrow.detectors.knn import KNN
from oddrow.detectors.lof import LOF
from oddrow.detectors.mcd import MCD
from oddrow.files import PathLike
from oddrow.messages import InputError, suggestion

METHODS: dict[str, type[Detector]] = {
    method.__name__.lower(): method for method in (Auto, IForest, KNN, LOF, ECOD, MCD)
}


def method_named(name: str) -> type[Detector]:
    if name.lower() not in METHODS:
        raise InputError(f"There is no method {name!r}; {suggestion(name, METHODS)}")
    return METHODS[name.lower()]


def load(path: PathLike) -> Detector:
    """Open a model file."""
    with modelfile.opened(Path(path)) as file:
        return method_named(file.read("method", str)).restored(file)
