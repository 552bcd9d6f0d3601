"""What a cell's text means: a gap, a number or a category."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import polars as pl

from oddrow.columns import memo
from oddrow.columns.spellings import Spellings
from oddrow.kernels.arrays import Floats

FEW = 16  # this many cells are read sooner one by one than by Polars
STRAY = np.inf  # stands for a cell that holds something other than a finite number
GAP = ""
GAP_WORDS = [GAP, "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"]
# In a category column these may be real answers; among numbers and dates they cannot.
BLANK_WORDS = [*GAP_WORDS, "none", "nil", "missing", "unknown", "-", "--", "\u2013", "\u2014", "."]

_FEW_KEYS = 2000
_GAPS = frozenset(GAP_WORDS)
_OF_WORDS = "L", "M", "Nd", "Nl", "Pc"  # Unicode's categories of the characters in words
_TICKS_A_DAY, _MOST_DAYS = {"d": 1, "ms": 864 * 10**5, "us": 864 * 10**8}, 90_000_000
_CURRENCY = (
    r"\p{Sc}|^(?:usd|eur|gbp|chf|us|r)\s?\p{Sc}|^(?:usd|eur|gbp|chf)\s|\s(?:usd|eur|gbp|chf)$"
)
_DECORATION = rf"{_CURRENCY}|^[<>]=?|%$|[\s'\u2019]"


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return within_calendar(column).cast(pl.String)


def spellings(frame: pl.DataFrame, name: str) -> Spellings:
    """Of a column's text, and shared by all who ask while the frame is remembered."""
    return memo.parsed(frame, name, Spellings, lambda column: Spellings(as_text(column)))


def within_calendar(column: pl.Series) -> pl.Series:
    """Databases have dates of infinity, at which Polars panics. They become very distant ones."""
    unit = "d" if column.dtype == pl.Date else getattr(column.dtype, "time_unit", "")
    if not (ticks := _TICKS_A_DAY.get(unit)):
        return column
    return column.to_physical().clip(-_MOST_DAYS * ticks, _MOST_DAYS * ticks).cast(column.dtype)


def is_ascii(text: pl.Series) -> bool:
    return text.str.len_bytes().equals(text.str.len_chars())


def fold(cell: str) -> str:
    """Without the differences that people do not mean: outer spaces, letter case and width."""
    return unicodedata.normalize("NFKC", cell).strip().lower()


def folded(text: pl.Series) -> pl.Series:
    """The same for many cells."""
    cell = pl.first().fill_null(GAP)
    cell = cell if is_ascii(text) else cell.str.normalize("NFKC")
    return _applied(cell.str.strip_chars().str.to_lowercase(), text)


def is_blank(column: pl.Series) -> pl.Series:
    return folded(as_text(column)).is_in(BLANK_WORDS)


def category_key(cell: str) -> str:
    """One spelling for each category. 007, 7 and 7.0 agree, since spreadsheets swap them."""
    key = fold(cell)
    whole, point, decimals = key.partition(".")
    if whole.isdecimal() and not decimals.strip("0"):
        return whole.lstrip("0") or "0"
    if point and key[-1] == "." and len(key) > 1 and "\n" not in key:
        key = key[:-1] if unicodedata.category(key[-2]).startswith(_OF_WORDS) else key
    return GAP if key in _GAPS else key


def category_keys(text: pl.Series) -> pl.Series:
    """Most cells need only be folded."""
    if len(text) <= _FEW_KEYS:
        return pl.Series(text.name, [category_key(c or GAP) for c in text.to_list()], pl.String)
    keys, key = folded(text), pl.first()
    has_more = key.str.starts_with("0") | key.str.ends_with(".") | key.is_in(GAP_WORDS)
    has_more |= key.str.ends_with("0") & key.str.contains(".0", literal=True)
    if len(rest := _applied(has_more.arg_true(), keys)):
        keys.scatter(rest, [*map(category_key, text.gather(rest).fill_null(GAP).to_list())])
    return keys


def without_words(column: pl.Series, words: list[str]) -> pl.Series:
    """With a gap in place of each cell that is one of these words."""
    if not words or column.dtype.is_temporal():
        return column
    text, keys = as_text(column), [*map(category_key, words)]
    is_word = Spellings(text).each(lambda some: category_keys(some).is_in(keys).to_numpy())
    return text.set(pl.Series(is_word), None)


def by_spelling(text: pl.Series, read: Callable[[pl.Series], pl.Series]) -> Floats:
    """Read each distinct cell once. NaN where there is none."""

    def read_filled(some: pl.Series) -> Floats:
        values, is_filled = np.full(len(some), np.nan), some.is_not_null()
        values[is_filled.to_numpy()] = read(some.filter(is_filled)).cast(pl.Float64).to_numpy()
        return values

    return Spellings(text).each(read_filled)


def plain_numbers(frame: pl.DataFrame, name: str) -> pl.Series:
    """The cells that a cast reads, and null for others. The model and the output share them."""
    return memo.parsed(frame, name, _cast, _cast)


def _cast(text: pl.Series) -> pl.Series:
    for some in text.head(FEW), text:
        if (numbers := some.cast(pl.Int64, strict=False)).null_count() > some.null_count():
            return text.cast(pl.Float64, strict=False).rechunk()
    return numbers


def as_numbers(text: pl.Series, decimal_comma: bool, plain: pl.Series | None = None) -> Floats:
    """NaN for a gap and STRAY for a word. Each cell's value depends on that cell alone."""
    if len(text) <= FEW:
        return np.array([_as_number(cell, decimal_comma) for cell in text.to_list()], np.float64)
    simple = text if plain is None else plain
    if decimal_comma:
        simple = text.set(text.str.contains(".", literal=True), None).str.replace(
            ",", ".", literal=True
        )
    values = simple.cast(pl.Float64, strict=False)
    if values.null_count() == text.null_count():
        return values.to_numpy()
    rest = (values.is_null() & text.is_not_null()).arg_true()
    numbers = values.to_numpy(writable=True)
    numbers[rest.to_numpy()] = by_spelling(
        text.gather(rest), lambda some: _spelt_out(some, decimal_comma)
    )
    return numbers


def _as_number(cell: str | None, decimal_comma: bool) -> float:
    if cell is None:
        return np.nan
    if re.fullmatch(r"-?[0-9]+(?:,[0-9]+)?" if decimal_comma else r"-?[0-9]+(?:\.[0-9]+)?", cell):
        return float(cell.replace(",", "."))
    return _unusual_number(cell, decimal_comma)


@lru_cache(4096)
def _unusual_number(cell: str, decimal_comma: bool) -> float:
    return float(as_numbers(pl.Series([cell] * (FEW + 1)), decimal_comma)[0])


def _spelt_out(text: pl.Series, decimal_comma: bool) -> pl.Series:
    return read_numbers(text, decimal_comma).fill_null(STRAY).set(is_blank(text), None)


def parse_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Numbers as people write them, or null: 1,234.5, $12, 7 %, (300)."""
    return _with_mark(_undecorated(text), decimal_comma)


def read_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Parse with the given decimal mark, and with the other one where only that can be meant."""
    usual = _with_mark(bare := _undecorated(text), decimal_comma)
    return usual.fill_null(_with_mark(bare, not decimal_comma)) if usual.has_nulls() else usual


def _with_mark(bare: pl.Series, decimal_comma: bool) -> pl.Series:
    group, point = (r"\.", ",") if decimal_comma else (",", r"\.")
    whole = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*"
    fits = bare.str.contains(rf"^[+-]?(?:{whole})(?:{point}[0-9]*)?(?:e[+-]?[0-9]+)?$")
    if not fits.any():
        return bare.clear().cast(pl.Float64).clear(len(bare))
    plain = bare.str.replace_all(group, "").str.replace(point, ".")
    return plain.cast(pl.Float64, strict=False).set(~fits, None)


def _undecorated(text: pl.Series) -> pl.Series:
    # A space between digits marks thousands only before a group of three.
    cell = pl.first().str.replace(r"[0-9]\s+(?:[0-9]{1,2}|[0-9]{4,})(?:[^0-9]|$)", "x")
    cell = cell.str.replace_all(_DECORATION, "").str.replace("\u2212", "-")
    cell = cell.str.replace(r"([0-9])\.$", "$1").str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    return _applied(cell, folded(text))


def _applied(steps: pl.Expr, text: pl.Series) -> pl.Series:
    """In one call, as each has a fixed cost that outweighs the work on a small table."""
    return text.to_frame().select_seq(steps).to_series()
