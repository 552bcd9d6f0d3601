"""A frame's text is parsed once, though inference and several fields each ask for it."""

import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import polars as pl

Parsed = TypeVar("Parsed")

_FEWEST_ROWS = 100


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    column: pl.Series | None = None
    parsed: Any = None


class _Memo(NamedTuple):
    entries: dict[Hashable, _Entry]
    is_private: bool
    frame: Any  # a weak reference, which ends the memo with the frame


_frames: dict[int, _Memo] = {}


def remember(table: object, is_private: bool = False) -> None:
    """Keep what is parsed from a frame, until its end. No user can change a private one."""
    is_worth_it = isinstance(table, pl.DataFrame) and table.height >= _FEWEST_ROWS
    if is_worth_it and (key := id(table)) not in _frames:
        _frames[key] = _Memo({}, is_private, weakref.ref(table, lambda _: _frames.pop(key, None)))


def sharing(frame: pl.DataFrame, source: pl.DataFrame) -> pl.DataFrame:
    """A new frame, which is the source with more or fewer columns, shares what is parsed."""
    remember(source)
    if (kept := _frames.get(id(source))) is not None and id(frame) not in _frames:
        remember(frame)
        if (own := _frames.get(id(frame))) is not None:
            _frames[id(frame)] = kept._replace(frame=own.frame)
    return frame


@contextmanager
def remembering(frame: pl.DataFrame) -> Iterator[None]:
    """For a while, unless the frame is remembered already."""
    is_new = id(frame) not in _frames
    remember(frame, is_private=True)
    try:
        yield
    finally:
        if is_new:
            _frames.pop(id(frame), None)


def parsed(
    frame: pl.DataFrame, name: str, how: Hashable, parse: Callable[[pl.Series], Parsed]
) -> Parsed:
    """`how` tells one way of parsing from another. The result is shared: do not change it."""
    column = frame.get_column(name)
    if (kept := _frames.get(id(frame))) is None or column.dtype.is_numeric():
        return parse(column)
    entry = kept.entries.setdefault((name, how), _Entry())
    with entry.lock:
        if entry.column is None or not (
            kept.is_private or entry.column.equals(column, check_dtypes=True)
        ):
            entry.parsed, entry.column = parse(column), column.clone()
        return cast(Parsed, entry.parsed)
