"""Detectors, from the names and parameters that the user gave."""

from collections.abc import Iterable, Mapping
from typing import Any

from oddrow.columns.names import Names, as_list, unique_names
from oddrow.core.detector import Detector
from oddrow.messages import InputError, suggestion
from oddrow.registry import method_named

_LONGEST = 48


def configured(methods: Iterable[Any], parameters: Mapping[str, Any]) -> list[Detector]:
    """New detectors, each with those of the parameters that it has."""
    models = list(map(_unfitted, methods))
    known = [name for model in models for name in model.get_params()]
    for name in parameters:
        if name not in known:
            owner = models[0].method_name + " has no" if len(models) == 1 else "No method has a"
            raise InputError(f"{owner} parameter {name!r}; {suggestion(name, known)}")
    for model in models:
        model.set_params(**{k: v for k, v in parameters.items() if k in model.get_params()})
    return models


def _unfitted(method: Any) -> Detector:
    method = method_named(method) if isinstance(method, str) else method
    method = method() if isinstance(method, type) else method
    if isinstance(method, Detector):
        return method.unfitted()
    from oddrow.methods.foreign import Foreign  # which imports scikit-learn

    return Foreign.of(method)


def method_list(methods: Any) -> Any:
    """A dict stays as it is. A forest is one method, though it can be iterated."""
    if isinstance(methods, Mapping):
        return methods
    return [methods] if hasattr(methods, "fit") else as_list(methods)


def named(methods: Any, parameters: Mapping[str, Any]) -> dict[str, Detector]:
    """From a list of methods, or a dict that names them."""
    if isinstance(methods, Mapping):
        return dict(zip(map(str, methods), configured(methods.values(), parameters), strict=True))
    names = (m.lower() if isinstance(m, str) else _short(m) for m in methods)
    return dict(zip(unique_names(names), configured(methods, parameters), strict=True))


def _short(method: Any) -> str:
    """PyOD's detectors print every parameter."""
    text = method.__name__ if isinstance(method, type) else " ".join(repr(method).split())
    return text if isinstance(method, Detector) or len(text) <= _LONGEST else text.partition("(")[0]


def skip_more_rules(model: Detector, names: Names) -> None:
    """A method without rules has none to skip."""
    if names and model.learns_rules:
        model.set_params(skip_rules=[*model._skipped, *as_list(names)])
