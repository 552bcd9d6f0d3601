"""What a column writes around its numbers: a unit, a currency, or marks for credit and debit."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import cells, cldr, memo
from oddrow.kernels.arrays import Floats

# A cell that could be a number with something around it; not a code such as P2936 or Level 3.
NUMERAL = re.compile(
    r"^(?![A-Za-z]+[-_]?\d+$|[A-Za-z]{5}[\w -]*$)\D*\d[\d.,\s'\u2019]*(?:[eE][+-]?\d+)?\D*[23]?$"
)

# In an affix, # is the number's place. Each pair is a debit and a credit, or a fall and a rise.
_MARKS = [("#dr", "#cr"), ("#db", "#cr"), ("#debit", "#credit"), ("▼#", "▲#"), ("▽#", "△#")]
# These are also units or parts of codes, and so count only where both stand by sums of money.
_LETTER_MARKS = [("#d", "#c"), ("#s", "#h"), ("dr#", "cr#")]
_USUAL_MINUS, _USUAL_PLUS = ("#cr", "▲#", "△#"), ("#dr", "#/-")
_FORMULA = r"""^'?="(.*)"$"""  # which keeps a spreadsheet from respelling a cell
_PREFIX = r"^[^\pL\d]*(\pL[\pL./]{0,5}?)\.?[^\pL\d./]*\d[^\pL]*$"
_SUFFIX = r"^[^\pL]*\d[^\pL]*(\pL[\pL.]{0,5}?)\.?\)?$"
_UNIT = r"^'?[-+<>\u2212]?(?:[0-9.,\s'\u2019]*[0-9])\s*([^0-9\s.,:/-]\D{0,11}[23]?)$"
_MONEY = r"\d[.,]\d\d\D*$|\d[,.\s']\d{3}\D*$"
_FEW_VALUES = 10
_NEARLY_ALL = 0.9


class Notation(NamedTuple):
    decimal_comma: bool = False
    gap_words: tuple[str, ...] = ()
    unit: str = ""
    minus: tuple[str, ...] = ()  # affixes that make a number negative
    plus: tuple[str, ...] = ()  # and that leave it as it is

    def read(self, frame: pl.DataFrame, name: str) -> Floats:
        """NaN for a gap, infinite for a word."""

        def parse(column: pl.Series) -> Floats:
            is_plain = column.dtype == pl.String and not self.decimal_comma
            return self.parse(column, cells.plain_numbers(frame, name) if is_plain else None)

        return memo.parsed(frame, name, self, parse)

    def parse(self, column: pl.Series, plain: pl.Series | None = None) -> Floats:
        if column.dtype == pl.Float64:
            return column.to_numpy()
        if column.dtype == pl.Duration:
            return (column.dt.total_microseconds() / 1e6).to_numpy()
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.cast(pl.Float64).to_numpy()
        text = cells.as_text(column)
        values = cells.as_numbers(text, self.decimal_comma, plain)
        strays = np.flatnonzero(np.isinf(values))
        if len(strays) and not (self.gap_words or self.unit):
            strays = strays[text.gather(strays).str.contains(self._any_affix).to_numpy()]
        if len(strays):
            rest, signs = self._bare(cells.without_words(text.gather(strays), [*self.gap_words]))
            values = values.copy()
            numbers = cells.as_numbers(rest, self.decimal_comma)
            values[strays] = np.where(np.isfinite(numbers), signs * numbers, numbers)
        return values

    @property
    def _any_affix(self) -> str:
        words = (re.escape(affix.strip("#")) for affix in (*self.minus, *self.plus))
        return "(?i)" + "|".join(['="', *words])

    def _bare(self, text: pl.Series) -> tuple[pl.Series, Floats]:
        """The cells without their affixes, and the sign that those give them."""
        text, signs = cells.folded(text), np.ones(len(text))
        if self.minus:
            text = text.str.replace(_FORMULA, "$1")
        for affix in (*self.minus, *self.plus):
            if (has := text.str.contains(_pattern(affix))).any():
                text = text.str.replace(_pattern(affix), "$1$2")
                signs[has.to_numpy()] *= -1 if affix in self.minus else 1
        if self.unit:
            text = text.str.strip_chars_end().str.strip_suffix(self.unit).str.strip_chars_end()
        return text, signs


def usual_notation(decimal_comma: bool, gap_words: list[str]) -> Notation:
    return Notation(decimal_comma, tuple(gap_words), "", _USUAL_MINUS, _USUAL_PLUS)


def find_notation(filled: pl.Series, usual: Notation) -> Notation:
    """From a sample of a column's cells, none of them blank."""
    has_debits = filled.str.contains(r"\d[\s.]*(?i:d[rb]|debit|credit)|[▼▽]").any()
    if not has_debits and 4 * filled.str.contains(r"[^ -@]").sum() < len(filled):
        return usual
    found = _with_marks(usual, cells.folded(filled))
    text = found._bare(filled)[0].str.strip_chars()
    if unit := _usual_unit(text):
        return found._replace(unit=unit)
    return found._replace(plus=(*found.plus, *_currencies(text)))


def _with_marks(usual: Notation, text: pl.Series) -> Notation:
    """A debit is negative beside credits. A lone mark is negative beside unmarked numbers."""
    if not text.str.contains(r"\d\W*(?:[dcsh]|cr|d[rb]|debit|credit)\.?$|[▼▽]|^dr[^a-z]").any():
        return usual
    for pair in (*_MARKS, *_LETTER_MARKS):
        debits, credits = (
            int(text.str.contains(_pattern(mark)).sum()) / len(text) for mark in pair
        )
        is_money = text.str.contains(_MONEY).sum() > len(text) / 2
        if pair in _LETTER_MARKS and not (is_money and debits * credits and debits + credits > 0.5):
            continue
        if debits or (credits and pair[1] not in usual.minus) or credits > _NEARLY_ALL:
            is_debit_minus = credits > _NEARLY_ALL or bool(debits and credits)
            is_debit_minus |= 0 < debits <= _NEARLY_ALL
            minus, plus = pair if is_debit_minus else pair[::-1]
            return usual._replace(minus=(minus,), plus=(plus,))
    return usual


def _usual_unit(text: pl.Series) -> str:
    """What follows the number in nearly all cells, as in 12 kg, unless they are few categories."""
    units = text.str.extract(_UNIT)
    if not units.count():
        return ""
    if text.n_unique() <= _FEW_VALUES and text.str.contains(_MONEY).sum() < len(text) / 2:
        return ""
    unit, count = units.drop_nulls().value_counts(sort=True, name="rows!").row(0)
    return unit if count >= _NEARLY_ALL * len(text) else ""


def _currencies(text: pl.Series) -> list[str]:
    """The currencies' names that many of the cells have. Codes such as P2936 look much the same."""
    found = []
    for pattern, affix in ((_PREFIX, "{}#"), (_SUFFIX, "#{}")):
        words = text.str.extract(pattern).alias("word")
        named = text.filter(words.is_not_null())
        if 4 * len(named) < len(text) or words.n_unique() > 2 * _FEW_VALUES:
            continue
        # As in A$12, where the sign says so.
        is_signed = named.str.contains(r"\pL\p{Sc}|\p{Sc}\pL").all()
        is_money = named.str.contains(_MONEY).sum() >= _NEARLY_ALL * len(named)
        is_apart = named.str.contains(r"\pL\pL[.\s]+\W*\d|\d\s+\pL\pL").all()
        is_spread = named.str.extract(r"(\d[\d,]*)").str.len_bytes().n_unique() > 1
        n_signs = is_money + is_apart + is_spread
        if is_signed or is_apart or n_signs >= 2:
            counts = words.drop_nulls().value_counts().sort("word")
            common = counts.filter(50 * pl.col("count") >= len(named))["word"].to_list()
            known = cldr.is_currency if n_signs >= 2 else cldr.is_currency_code
            if is_signed or all(known(word.replace(".", "")) for word in common):
                found += [affix.format(word) for word in common]
    return found


def _pattern(affix: str) -> str:
    before, _, after = (re.escape(part) for part in affix.partition("#"))
    if before:
        return rf"^([^\pL\d]*){before}\.?([^\pL\d]*\d)"
    return rf"(\d[^\pL]*?)\s*{after}\.?(\)?)$"
