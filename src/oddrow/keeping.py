"""Results that are worked out once."""

import functools
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast


class Keeper(Protocol):
    kept: dict[object, Any]


Kept = TypeVar("Kept")
Rows = TypeVar("Rows", bound=Keeper)


if sys.version_info >= (3, 12) or TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Python 3.11 has one lock for all instances, so threads would take columns in turn."""

        def __init__(self, function):
            super().__init__(function)
            self.lock = nullcontext()


def once(read: Callable[[Rows, str], Kept]) -> Callable[[Rows, str], Kept]:
    """Keeps what is worked out of a column with its rows. Callers must not change it.

    Unlike `functools.cache`, it makes no cycle, which would hold the rows until a collection.
    """

    @functools.wraps(read)
    def kept(rows: Rows, name: str) -> Kept:
        if (read, name) not in rows.kept:
            rows.kept[read, name] = read(rows, name)
        return cast(Kept, rows.kept[read, name])

    return kept


class Lazy:
    """A result for which other threads wait, while the first to ask works it out."""

    def __init__(self) -> None:
        self._lock, self._results = threading.Lock(), list[Any]()

    def get(self, work: Callable[[], Kept]) -> Kept:
        with self._lock:
            self._results = self._results or [work()]
        return cast(Kept, self._results[0])
