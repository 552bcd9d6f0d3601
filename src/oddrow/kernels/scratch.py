"""Working memory that outlives a call: for one row, making it takes longer than the work."""

from collections.abc import Callable
from functools import lru_cache
from threading import get_ident
from typing import TypeVar

Made = TypeVar("Made")

_MOST_KEPT = 64


def kept_by_thread(make: Callable[..., Made]) -> Callable[..., Made]:
    """For the same sizes, give a thread what it got before, with whatever it left there."""
    kept = lru_cache(_MOST_KEPT)(lambda thread, *sizes: make(*sizes))
    return lambda *sizes: kept(get_ident(), *sizes)
