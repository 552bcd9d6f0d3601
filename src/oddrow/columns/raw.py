"""A column whose kind is still to be decided, and what a kind makes of it."""

import re
import shlex
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.fields import Field
from oddrow.columns.locale import SAMPLE, Locale
from oddrow.columns.numerals import NUMERAL, Notation, find_notation, usual_notation
from oddrow.columns.shapes import Shape
from oddrow.columns.spellings import Spellings
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, sample_rows
from oddrow.messages import counted

_LARGEST_WHOLE = 1e40  # every huge float is whole
_GLANCE = 48
_TYPED_SHARE = 0.6  # of the filled cells must parse; the others stay visible as strays


class Reading(NamedTuple):
    kind: str
    detail: str = ""
    fields: tuple[Field, ...] = ()
    note: str = ""  # of a guess that the user should check
    typical_day: float | None = None  # of a column of dates


class Levels(NamedTuple):
    """A column's values, commonest first."""

    rows: dict[str, int]  # by key
    spellings: list[str]  # the usual one of each

    @property
    def filled(self) -> dict[str, int]:
        return {key: count for key, count in self.rows.items() if key != cells.GAP}


@dataclass
class RawColumn:
    """Whatever several kinds ask of a column is worked out once."""

    frame: pl.DataFrame
    name: str
    locale: Locale
    asked: str = ""  # the kind that the user gave it, which then takes it if it can
    sentinels: list[float] = field(default_factory=list)

    @cached_property
    def series(self) -> pl.Series:
        return self.frame.get_column(self.name)

    @cached_property
    def dtype(self) -> type[pl.DataType]:
        return self.series.dtype.base_type()

    @property
    def is_asked(self) -> bool:
        return bool(self.asked)

    def doubt(self, reading: str, other: str, kind: str) -> str:
        """A note on a close call."""
        option = shlex.quote(f"{self.name}={kind}")
        return f"Read {self.name!r} {reading}; if they are {other}, give --types {option}."

    @cached_property
    def gap_words(self) -> list[str]:
        return self.locale.options.missing_words

    @property
    def decimal_comma(self) -> bool:
        return bool(self.locale.decimal_comma(self.name))

    @cached_property
    def filled(self) -> pl.Series:
        """A sample of the text of the cells that are not blank."""
        if self._is_plain:
            return self._sample
        filled = self._sample.filter(~cells.is_blank(self._sample))
        if self.gap_words or filled.is_empty():  # the few others decide, wherever
            text = cells.as_text(self.series)
            spellings = self.spellings.distinct
            blank = spellings.filter(cells.is_blank(cells.without_words(spellings, self.gap_words)))
            filled = _sampled(text.filter(~text.is_in(blank.implode())))
        return filled

    def is_most(self, count: Any) -> bool:
        """Whether so many of the `filled` cells are enough to give the column their kind."""
        return bool(count >= max(1, 0 if self.is_asked else _TYPED_SHARE * len(self.filled)))

    @cached_property
    def glance(self) -> list[str]:
        """A few filled cells, to rule a kind out sooner than a call to Polars could."""
        some = cells.as_text(_sampled(self.series, _GLANCE)).to_list()
        filled = [cell for cell in some if cell.strip().lower() not in cells.BLANK_WORDS]
        if self.gap_words or 2 * len(filled) <= len(some):
            return _sampled(self.filled, _GLANCE).to_list()
        return filled

    def may_match(self, pattern: re.Pattern[str]) -> bool:
        """False if it is no text, or if far too few of its cells match for that to be its kind."""
        if self.is_asked:
            return True
        if self.dtype not in (pl.String, pl.Time):  # a frame's categories are no guess
            return False
        return 4 * sum(bool(pattern.search(cell[:100])) for cell in self.glance) > len(self.glance)

    @cached_property
    def notation(self) -> Notation | None:
        """How its numbers are written; None if it holds none."""
        dtype, usual = self.dtype, usual_notation(self.decimal_comma, self.gap_words)
        if dtype.is_numeric() or dtype == pl.Duration:
            return usual
        if dtype == pl.Boolean:
            return usual if self.asked == "number" else None
        if dtype == pl.String and self._is_plain:
            return usual
        if not self.may_match(NUMERAL):
            return None
        found = find_notation(self.filled, usual)
        return found if self.is_most(np.isfinite(found.parse(self.filled)).sum()) else None

    @cached_property
    def _sample(self) -> pl.Series:
        if self.dtype == pl.String and not self.series.has_nulls():
            return self.locale.rows.get_column(self.name)
        return cells.as_text(_sampled(self.series))

    @cached_property
    def _is_plain(self) -> bool:
        return not self._sample.cast(pl.Float64, strict=False).has_nulls()

    @cached_property
    def as_written(self) -> Floats:
        return self.notation.read(self.frame, self.name) if self.notation else np.empty(0)

    @cached_property
    def numbers(self) -> Floats:
        """The finite ones that are not sentinels."""
        is_known = np.isfinite(self.as_written)
        if self.sentinels:
            is_known &= ~np.isin(self.as_written, self.sentinels)
        return self.as_written if is_known.all() else self.as_written[is_known]

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.numbers)

    @cached_property
    def are_whole(self) -> bool:
        numbers = self.numbers
        is_whole = len(numbers) and numbers[0] % 1 == 0 and (numbers == np.rint(numbers)).all()
        return bool(is_whole and max(numbers.max(), -numbers.min()) < _LARGEST_WHOLE)

    @cached_property
    def spellings(self) -> Spellings:
        return cells.spellings(self.frame, self.name)

    @cached_property
    def levels(self) -> Levels:
        text, counts = self.spellings.distinct.fill_null(cells.GAP), self.spellings.counts
        order = text.arg_sort().to_numpy()
        order = order[np.argsort(-counts[order], kind="stable")]
        text = text[order]
        of_cells = cells.category_keys(cells.without_words(text, self.gap_words)).to_list()
        rows, usual = dict[str, int](), dict[str, str]()
        for key, cell, count in zip(of_cells, text.to_list(), counts[order].tolist(), strict=True):
            rows[key] = rows.get(key, 0) + count
            usual.setdefault(key, cell)
        keys = sorted(sorted(rows), key=rows.__getitem__, reverse=True)
        return Levels({key: rows[key] for key in keys}, [usual[key].strip() for key in keys])


def _sampled(text: pl.Series, size: int = SAMPLE) -> pl.Series:
    filled = text.drop_nulls() if text.has_nulls() else text
    return filled if len(filled) <= size else filled[sample_rows(len(filled), size)]


def described(*details: str, gaps: int = 0, strays: int = 0) -> str:
    counts = counted(gaps, "gap"), f"{counted(strays, 'cell')} not a number"
    return ", ".join(filter(None, [*details, *compress(counts, (gaps, strays))]))
