"""Columns whose values name groups of rows."""

from dataclasses import field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.fields import CategoryField
from oddrow.columns.locale import Locale
from oddrow.columns.raw import RawColumn, Reading, described
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Ints, require
from oddrow.messages import counted
from oddrow.modelfile.tags import stored

if TYPE_CHECKING:
    from oddrow.columns.record import Record

_BOOLEANS = ({"true", "false"}, {"yes", "no"}, {"y", "n"}, {"t", "f"})


@stored("category")
class Category(CategoryField):
    name: str
    keys: list[str]
    spellings: list[str]  # how the training rows wrote each key
    gap_words: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(len(self.keys) == len(self.spellings), "categories")

    @cached_property
    def levels(self) -> list[str]:
        pairs = zip(self.keys, self.spellings, strict=True)
        return [*(text if key else self.gap_label for key, text in pairs), "another value"]

    @property
    def gap_label(self) -> str:
        return "(blank)" if "missing" in self.keys else "missing"

    @cached_property
    def gap(self) -> int | None:
        return self.keys.index(cells.GAP) if cells.GAP in self.keys else None

    def read(self, frame: pl.DataFrame) -> Ints:
        def read_all(text: pl.Series) -> Ints:
            return np.array(self._codes(cells.category_keys(text).to_list()), np.int64)

        if frame.height <= cells.FEW:
            return read_all(cells.as_text(frame.get_column(self.name)))
        return cells.spellings(frame, self.name).each(read_all)

    def read_one(self, record: "Record") -> int | None:
        cell = record.cells[self.name]
        if type(cell) is float and 0 < cell < 1e15 and cell.is_integer():
            cell = int(cell)  # as pandas holds codes among gaps
        if type(cell) is int and abs(cell) < 2**63:
            cell = str(cell)
        if type(cell) is not str or not cell.isprintable():
            return None
        return self._by_key.get(cells.category_key(cell), len(self.keys))

    def respelt(self, locale: Locale) -> Self:
        return replace(self, gap_words=locale.gap_words(self.gap_words))

    def _codes(self, keys: list[str]) -> list[int]:
        return [self._by_key.get(key, len(self.keys)) for key in keys]

    @cached_property
    def _by_key(self) -> dict[str, int]:
        # A model file may hold keys with a final period, which keys now lose.
        keys = cells.category_keys(pl.Series(self.keys, dtype=pl.String)).to_list()
        codes = {key: code for code, key in reversed(list(enumerate(keys)))}
        gap = codes.get(cells.GAP, len(keys))
        return codes | dict.fromkeys(map(cells.category_key, self.gap_words), gap)


def recognise(raw: RawColumn) -> Reading:
    if not (filled := raw.levels.filled):
        return Reading("empty")
    fields = (Category(raw.name, [*raw.levels.rows], raw.levels.spellings, raw.gap_words),)
    gaps = raw.levels.rows.get(cells.GAP, 0)
    if any(filled.keys() <= pair for pair in _BOOLEANS):
        return Reading("boolean", described(gaps=gaps), fields)
    return Reading("category", described(counted(len(filled), "value"), gaps=gaps), fields)
