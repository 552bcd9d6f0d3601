"""Dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which took a tenth of a small scan.
Here only `__init__` is compiled, and it is the type checker that refuses an assignment.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, kw_only: bool = False, eq: bool = True) -> Callable[[Class], Class]:
    def define(cls: Class) -> Class:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or a signature is worked out for it
        shared = {"__repr__": _repr} | ({"__eq__": _equal, "__hash__": _hash} if eq else {})
        for name in shared.keys() - vars(cls):
            setattr(cls, name, shared[name])
        dataclass(kw_only=kw_only, eq=False, repr=False)(cls)
        return cls

    return define


@cache
def _compared(cls: type, hashed: bool = False) -> Callable[[Any], Any]:
    names = [
        f.name for f in fields(cls) if (f.hash if hashed and f.hash is not None else f.compare)
    ]
    return attrgetter(*names, "__class__", "__class__")  # a tuple, however few the fields


def _equal(self: Any, other: Any) -> Any:
    if type(self) is not type(other):
        return NotImplemented
    values = _compared(self.__class__)
    return values(self) == values(other)


def _hash(self: Any) -> int:
    return hash(_compared(self.__class__, True)(self))


def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
