"""Columns of amounts and measurements."""

import re
from dataclasses import field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from oddrow.columns.fields import NumberField
from oddrow.columns.kinds.identifier import doubt_about_amounts
from oddrow.columns.locale import Locale
from oddrow.columns.numerals import Notation
from oddrow.columns.raw import RawColumn, Reading, described
from oddrow.columns.sentinels import doubt_about_sentinels
from oddrow.kernels.arrays import Floats
from oddrow.modelfile.tags import stored

if TYPE_CHECKING:
    from oddrow.columns.record import Record

_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]+)?")


@stored("number")
class Number(NumberField):
    name: str
    decimal_comma: bool = False
    missing: list[float] = field(default_factory=list)  # sentinels, which stand for a gap
    gap_words: list[str] = field(default_factory=list)  # and words, besides the usual ones
    suffix: str = ""  # a unit that cells may end in; any other makes a stray
    minus: list[str] = field(default_factory=list)  # see `Notation`
    plus: list[str] = field(default_factory=list)

    def read(self, frame: pl.DataFrame) -> Floats:
        values = self.as_written(frame)
        return np.where(np.isin(values, self.missing), np.nan, values) if self.missing else values

    def read_one(self, record: "Record") -> float | None:
        if isinstance(cell := record.cells[self.name], str):
            is_plain = _PLAIN.fullmatch(cell) and not (self.decimal_comma and "." in cell)
        else:
            is_plain = isinstance(cell, float | int | np.integer) and not (
                cell > 2**62 or cell < -(2**62)
            )
        if not is_plain:
            return None
        return np.nan if (value := float(cell)) in self.missing else value

    def as_written(self, frame: pl.DataFrame) -> Floats:
        affixes = self.suffix, tuple(self.minus), tuple(self.plus)
        return Notation(self.decimal_comma, tuple(self.gap_words), *affixes).read(frame, self.name)

    @property
    def is_plain(self) -> bool:
        return not self.missing

    def sort_keys(self, frame: pl.DataFrame) -> Floats:
        return self.read(frame)

    def respelt(self, locale: Locale) -> Self:
        comma, sentinels = locale.decimal_comma(self.name), locale.options.missing_numbers
        return replace(
            self,
            decimal_comma=self.decimal_comma if comma is None else comma,
            missing=self.missing if sentinels is None else sentinels,
            gap_words=locale.gap_words(self.gap_words),
        )


def recognise(raw: RawColumn) -> Reading | None:
    if (notation := raw.notation) is None:
        return None
    known, n_strays = raw.numbers, int(np.isinf(raw.as_written).sum())
    if not len(known):
        return Reading("empty")
    is_marked = raw.dtype == pl.String and known.min() < 0
    minus = [mark.strip("#") for mark in notation.minus] if is_marked else []
    detail = described(
        f"always {known[0]:g}" if known.min() == known.max() else "",
        f"in {notation.unit}" if notation.unit else "",
        "decimal comma" if notation.decimal_comma else "",
        *(f"{m.upper()} is negative" for m in minus if raw.filled.str.contains(f"(?i){m}").any()),
        *(f"{sentinel:g} means missing" for sentinel in raw.sentinels),
        gaps=len(raw.series) - len(known) - n_strays,
        strays=n_strays,
    )
    number = Number(
        raw.name,
        notation.decimal_comma,
        raw.sentinels,
        raw.gap_words,
        notation.unit,
        list(notation.minus),
        list(notation.plus),
    )
    note = raw.locale.doubt_about_marks(raw.name) or doubt_about_amounts(raw)
    if not note and raw.locale.options.missing_numbers is None:
        note = doubt_about_sentinels(raw.name, known)
    return Reading("number", detail, (number,), note)
