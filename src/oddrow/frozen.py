"""Dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which took a tenth of a small scan.
Here only `__init__` is compiled, and it is the type checker that refuses an assignment.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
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


def _compared(self: Any) -> tuple[Any, ...]:
    return tuple([getattr(self, one.name) for one in fields(self) if one.compare])


def _equal(self: Any, other: Any) -> Any:
    return _compared(self) == _compared(other) if type(self) is type(other) else NotImplemented


def _hash(self: Any) -> int:
    hashed = [one for one in fields(self) if (one.compare if one.hash is None else one.hash)]
    return hash(tuple([getattr(self, one.name) for one in hashed]))


def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
