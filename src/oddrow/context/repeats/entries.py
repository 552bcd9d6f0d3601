"""Some rows as the search for repeats sees them: each column read once, and hashed."""

import zlib
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.columns import cells, memo
from oddrow.columns.dates import TIME_ONLY
from oddrow.columns.frames import Table
from oddrow.columns.kinds.date import DatePart
from oddrow.columns.kinds.number import Number
from oddrow.columns.names import find_column
from oddrow.columns.plan import Plan
from oddrow.context.repeats.hashes import GAP, Hashes, as_written, group_sizes, text_hashes
from oddrow.keeping import Lazy, once
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.threads import map_blocks
from oddrow.kernels.transforms.hashing import scrambled


class Entries:
    """A part of them, from `take`, shares the reading of whole columns."""

    def __init__(self, table: Table, plan: Plan) -> None:
        self.plan, self._frame = plan, plan.matched(table)
        self.numbers = {one.name: one for one in plan.numbers if isinstance(one, Number)}
        parts = (one.column for one in plan.categories if isinstance(one, DatePart))
        self.dates = {one.name: one for one in parts if one.format != TIME_ONLY}
        self._unique = set(self.of_kind("id", "text"))
        self._rows: Ints | slice = slice(None)
        self._n_rows = self._frame.height
        self._whole: dict[tuple[str, str], Lazy] = {}
        self.kept: dict[object, Any] = {}

    def __len__(self) -> int:
        return self._n_rows

    def take(self, rows: Ints | slice) -> Self:
        some = copy(self)
        some._rows, some.kept = rows, {}
        some._n_rows = len(range(len(self))[rows] if isinstance(rows, slice) else rows)
        return some

    def read(self, names: list[str]) -> None:
        """Ahead of their use, on all threads."""
        none = self.take(slice(0))
        map_blocks(lambda at: none.is_filled(names[at.start]), len(names), 1)

    def has(self, name: str) -> bool:
        """New rows need not have the ids and texts, which no model reads."""
        return find_column(name, self._frame.columns) is not None

    def of_kind(self, *kinds: str) -> list[str]:
        return [column.name for column in self.plan.columns if column.kind in kinds]

    def is_filled(self, name: str) -> Bools:
        if name in self.numbers:
            return ~np.isnan(self.values(name))
        if name in self.dates:
            return ~np.isnan(self.seconds(name))
        return np.asarray(self.text_hashes(name) != GAP)

    def row_hashes(self, names: Iterable[str]) -> Hashes:
        """A sum, so that a column can be taken out of it again."""
        total = np.zeros(len(self), np.uint64)
        for name in names:
            total += self.hashes(name)
        return total

    def text(self, name: str, rows: Ints | slice = slice(None)) -> pl.Series:
        """Of rising rows, and without outer spaces. Whole numbers stay as they are."""
        column, places = self._column(name), self._places[rows]
        text = as_written(column if len(places) == len(column) else column[places])
        return text.str.strip_chars() if text.dtype == pl.String else text

    def filled_text(self, name: str) -> pl.Series:
        return self.text(name, np.flatnonzero(self.is_filled(name)))

    @once
    def values(self, name: str) -> Floats:
        return self._read("values", name, lambda: self.numbers[name].as_written(self._frame))

    @once
    def seconds(self, name: str) -> Floats:
        return self._read("seconds", name, lambda: self.dates[name].instants(self._frame))

    @once
    def text_hashes(self, name: str) -> Hashes:
        return self._read("text", name, lambda: self._hashed(name, any_case=False))

    def party_hashes(self, name: str) -> Hashes:
        """In any letter case."""
        return self._read("party", name, lambda: self._hashed(name, any_case=True))

    @once
    def hashes(self, name: str) -> Hashes:
        """Unlike those of the same cells in another column."""
        salt = np.uint64(zlib.crc32(name.encode()))
        if name not in self.numbers and name not in self.dates:
            return scrambled(self.text_hashes(name), salt)
        values = self.values(name) if name in self.numbers else self.seconds(name)
        bits = (values + 0.0).view(np.uint64)
        if len(unread := np.flatnonzero(~np.isfinite(values))):  # two stray words may differ
            bits[unread] = text_hashes(self._column(name)[self._places[unread]])
        return scrambled(scrambled(bits), salt)

    @once
    def group_sizes(self, name: str) -> Ints:
        return group_sizes(self.hashes(name))

    @property
    def _places(self) -> Ints:
        if isinstance(self._rows, slice):
            return np.arange(*self._rows.indices(self._frame.height))
        return self._rows

    def _column(self, name: str) -> pl.Series:
        return self._frame.get_column(str(find_column(name, self._frame.columns)))

    def _read(self, what: str, name: str, read: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self._whole.setdefault((what, name), Lazy()).get(read)[self._rows]

    def _hashed(self, name: str, any_case: bool) -> Hashes:
        frame, column = self._frame, self._column(name)
        if column.dtype.is_numeric():
            return text_hashes(column)
        spelt = None if name in self._unique else cells.spellings(frame, column.name)
        hashes = memo.parsed(
            frame,
            column.name,
            (text_hashes, any_case, spelt is None),
            lambda text: text_hashes(text if spelt is None else spelt.distinct, any_case),
        )
        return hashes if spelt is None else hashes.take(spelt.codes)
