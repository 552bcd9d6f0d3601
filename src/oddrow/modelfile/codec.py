"""Stored classes to JSON and back. Arrays stand in it by name."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import MISSING, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from oddrow.messages import InputError
from oddrow.modelfile.tags import CLASSES, TAGS, stored_fields

# Looked up whole, since NumPy's versions differ in what NDArray is made of.
_DTYPES: dict[Any, Any] = {
    NDArray[dtype]: dtype  # type: ignore[valid-type]
    for dtype in (np.bool_, np.int16, np.int32, np.int64, np.uint32, np.float32, np.float64)
}

_annotations = cache(get_type_hints)


class UnknownClassError(Exception):
    """A file names a method or a stored class that this process has not been given."""


def encode(contents: dict[str, Any], store: Callable[[NDArray[Any]], str]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            if not value.ndim:
                raise InputError("A model file cannot hold an array without axes; use a float.")
            return store(value)
        if (tag := TAGS.get(type(value))) is not None:
            return {"type": tag} | {name: getattr(value, name) for name in stored_fields(value)}
        if isinstance(value, Iterable):
            return list(value)
        raise InputError(
            f"A model file cannot hold a {type(value).__name__}; keep the fitted state in arrays "
            "and plain values, in classes marked with @oddrow.stored."
        )

    return json.dumps(contents, default=plain, indent=1)


def fingerprint(contents: dict[str, Any]) -> str:
    """The same for two models only if they hold the same."""
    text = encode(contents, lambda array: hashlib.sha256(array.tobytes()).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()


def decode(value: Any, kind: Any, fetch: Callable[[str], NDArray[Any]]) -> Any:
    """`value` as the annotation `kind` says, or a ValueError if it is something else."""
    origin, options = get_origin(kind), [kind]
    if origin in (Union, UnionType):
        options = [option for option in get_args(kind) if (option is NoneType) == (value is None)]
        if len(options) == 1:
            return decode(value, options[0], fetch)
    elif origin in (list, Iterable):
        items, own = decode(value, list, fetch), get_args(kind)[0]
        if own in (str, int, float) and set(map(type, items)) <= {own}:
            return items
        return [decode(item, own, fetch) for item in items]
    elif kind is np.ndarray or kind in _DTYPES:
        array = fetch(decode(value, str, fetch))
        dtype = _DTYPES.get(kind, array.dtype)
        _expect(array.ndim and np.can_cast(array.dtype, dtype, "equiv"), kind)
        return array.astype(dtype, order="C", copy=False)
    if isinstance(value, dict) and kind is not dict:
        return _instance(value, options, fetch)
    if isinstance(value, int) and type(value) not in options:
        value = int(value) if int in options else float(value) if float in options else value
    _expect(isinstance(value, tuple(options)), kind)
    return value


def _instance(value: dict[str, Any], kinds: Sequence[Any], fetch: Any) -> Any:
    if (cls := CLASSES.get(decode(value["type"], str, fetch))) is None:
        raise UnknownClassError(value["type"])
    _expect(any(kind in cls.__mro__ for kind in kinds), kinds)
    names = value.keys() - {"type"}
    needed = {f.name for f in fields(cls) if f.init and f.default is f.default_factory is MISSING}
    _expect(needed <= names <= set(stored_fields(cls)), cls)
    return cls(**{name: decode(value[name], _annotations(cls)[name], fetch) for name in names})


def _expect(condition: object, kind: Any) -> None:
    if not condition:
        raise ValueError(f"expected {kind}")
