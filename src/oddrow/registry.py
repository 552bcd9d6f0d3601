"""Methods by name. A scan with the default does not wait for the others to be imported."""

from typing import TypeVar

from oddrow.auto.estimator import Auto
from oddrow.core.detector import Detector
from oddrow.files import PathLike
from oddrow.geology import chemistry  # noqa: F401 (a model file may hold its classes)
from oddrow.messages import InputError, suggestion
from oddrow.modelfile import archive
from oddrow.modelfile.codec import UnknownClassError

__all__ = ["Auto"]

Method = TypeVar("Method", bound=type[Detector])

_OUTSIDE: dict[str, type[Detector]] = {}


def all_methods() -> dict[str, type[Detector]]:
    from oddrow.methods import catalogue

    built_in = Auto, *(getattr(catalogue, name) for name in catalogue.__all__)
    return {method.__name__.lower(): method for method in built_in} | _OUTSIDE


def register(method: Method) -> Method:
    """Let `method=` take a detector by its class's name, and let model files hold it."""
    name = method.__name__.lower()
    if name not in _OUTSIDE and (own := _found(name)):
        raise InputError(f"oddrow has its own {own.__name__}; choose another name.")
    _OUTSIDE[name], method.registered_as = method, method.__name__
    return method


def _found(name: str) -> type[Detector] | None:
    return Auto if name.lower() == "auto" else all_methods().get(name.lower())


def method_named(name: str) -> type[Detector]:
    if (method := _found(name)) is None:
        raise InputError(f"There is no method {name!r}; {suggestion(name, all_methods())}")
    return method


def load(path: PathLike) -> Detector:
    """Open a model file."""
    with archive.opened(path) as read:
        if (method := _found(name := read("method", str))) is None:
            raise UnknownClassError(name)
        return method.restored(read)
