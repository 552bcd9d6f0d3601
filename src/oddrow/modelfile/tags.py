"""The classes that a model file can hold, each under a tag that never changes."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar, dataclass_transform

from oddrow.frozen import frozen as frozen_class

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
TAGS: dict[type, str] = {}


@dataclass_transform(frozen_default=True)
def stored(tag: str, *, frozen: bool = True, kw_only: bool = False) -> Callable[[Class], Class]:
    """Make a dataclass that model files hold under this tag, and read back by its annotations.

    The class is free to move or change its name. Its tag and its fields are the file's format.
    `frozen` speaks to the type checker alone.
    """

    def register(cls: Class) -> Class:
        # The same name again is a reloaded module, or a notebook's cell run twice.
        if (taken := CLASSES.get(tag, cls)).__qualname__ != cls.__qualname__:
            raise ValueError(f"The tag {tag!r} belongs to {taken.__qualname__}; choose another.")
        frozen_class(kw_only=kw_only)(cls)
        CLASSES[tag], TAGS[cls] = cls, tag
        return cls

    return register


def stored_fields(cls: Any) -> list[str]:
    return [field.name for field in fields(cls) if field.init]
