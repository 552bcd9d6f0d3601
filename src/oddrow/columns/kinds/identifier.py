"""Columns that measure nothing: ids, codes and free text."""

import re

import numpy as np
import polars as pl

from oddrow.columns import cells, hints
from oddrow.columns.kinds import category
from oddrow.columns.locale import SAMPLE
from oddrow.columns.raw import RawColumn, Reading
from oddrow.columns.shapes import Shape
from oddrow.columns.spellings import Spellings
from oddrow.kernels.arrays import sample_rows

_LONG_TEXT = 80
_MANY_SPELLINGS = 20_000  # make no category, even if some differ only in letter case
_UNIQUE, _UNIQUE_SHARE = "different in nearly every row", 0.9
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_ADDRESS = re.compile(r"^(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}$")
_LETTERED = r"^(?:[A-Za-z]+[-/_]?\d{3,}[\w-]*|\d{3,}[-/]\d+|\d{3,}-?[A-JN-Z]\d*)$"
_PADDED = re.compile(r"""^(?:="|')?0\d\d+"?$""")
_LONGEST_STEP = 50  # on average, of a counter that skips


def recognise(raw: RawColumn) -> Reading | None:
    if _PANDAS_INDEX.fullmatch(raw.name):
        return Reading("id", "a pandas index")
    if raw.notation is None or _are_addresses(raw):
        return _unique_text(raw) or category.recognise(raw)
    if not raw.are_whole or raw.dtype == pl.Duration or raw.notation.unit:
        return None
    if why := _why_a_counter(raw):
        return Reading("id", why)
    why, is_sure = _why_codes(raw)
    if not why:
        return None
    is_id = raw.shape.unique_share > _UNIQUE_SHARE and len(raw.shape.values) > 2
    reading = Reading("id", why) if is_id else category.recognise(raw)
    is_rare = not is_id and raw.shape.counts.min() == 1 and not hints.may_name_code(raw.name)
    if is_sure or not (raw.shape.has_extremes or is_rare):
        return reading
    return reading._replace(note=raw.doubt(f"as codes ({why})", "amounts", "number"))


def doubt_about_amounts(raw: RawColumn) -> str:
    """A note for numbers that could be codes, if some of them would lead the ranking."""
    if raw.is_asked or not raw.are_whole or (raw.notation and raw.notation.unit):
        return ""
    if hints.names_measure(raw.name) or hints.calendar_unit(raw.name):
        return ""
    is_named = hints.names_code(raw.name) or hints.may_name_code(raw.name)
    if raw.numbers.max() < 100 and not is_named:
        return ""
    is_alike = raw.shape.is_lumpy and not raw.shape.is_round and raw.shape.quantile(0.5) >= 100
    if (is_named or is_alike) and raw.shape.has_extremes:
        return raw.doubt("as amounts, some of them extreme", "codes", "category")
    return ""


def _why_a_counter(raw: RawColumn) -> str:
    values = raw.numbers
    span = np.ptp(values)
    if len(values) < 4 or span < _UNIQUE_SHARE * len(values) - 1:
        return ""
    steps = np.diff(values)
    if span == len(values) - 1 and (np.abs(steps) == 1).all():
        return "row counter"
    if hints.names_measure(raw.name) or len(values) < 20:
        return ""
    # Sorted measurements rise too, but by larger and less even steps.
    if steps.min() > 0 and steps.mean() <= _LONGEST_STEP and raw.shape.is_even:
        return "row counter"
    return "close together, and never the same" if raw.shape.is_packed else ""


def _why_codes(raw: RawColumn) -> tuple[str, bool]:
    """Why these whole numbers are labels, if they are, and whether that is beyond doubt."""
    is_named, may_be_named = hints.names_code(raw.name), hints.may_name_code(raw.name)
    is_small = raw.numbers.max() < 1000 and not (is_named or may_be_named)
    if is_small and np.isfinite(raw.as_written).all() and not raw.may_match(_PADDED):
        return "", False
    if _share(raw, _LETTERED) > (0.01 if is_named or may_be_named else 0.1):
        return "letters among digits", True
    if hints.names_measure(raw.name) or _share(raw, r"\d[,\s']\d|\p{Sc}|%") > 0.1:
        return "", False
    if _share(raw, _PADDED.pattern) > 0.02:
        return "leading zeros", True
    if is_named:
        return "" if raw.shape.is_bell and raw.shape.width < 4 else "named like an id", True
    if raw.numbers.min() < 0 or hints.calendar_unit(raw.name):
        return "", False
    return _why_by_shape(raw.shape, raw.name)


def _why_by_shape(shape: Shape, name: str) -> tuple[str, bool]:
    may_be_named = hints.may_name_code(name)
    if may_be_named and shape.unique_share <= _UNIQUE_SHARE:  # unless they are counts or a scale
        is_thing = hints.names_thing(name)
        may_be_named = shape.quantile(0.95) > 10 if is_thing else shape.quantile(0.05) >= 100
    if may_be_named and (shape.peak is None or shape.quantile(0.05) >= 1e6):
        return "named like an id", shape.is_lumpy and not shape.is_round
    if shape.is_round or 1800 <= shape.quantile(0.05) <= shape.quantile(0.95) < 2100:
        return "", False
    if shape.is_lumpy and (shape.width >= 4 or shape.quantile(0.98) >= 1e11):
        return "a few long numbers that repeat", False
    is_serial = shape.width >= 9 and shape.unique_share > _UNIQUE_SHARE and len(shape.values) >= 20
    return "long serial number" if is_serial and (shape.is_even or shape.width > 12) else "", False


def _are_addresses(raw: RawColumn) -> bool:
    """172.24.249.224 could also be a number with its thousands marked."""
    return raw.may_match(_ADDRESS) and _share(raw, _ADDRESS.pattern) > _UNIQUE_SHARE


def _share(raw: RawColumn, pattern: str) -> float:
    """Of the filled cells, in a column of text."""
    if raw.dtype != pl.String:
        return 0.0
    return int(raw.filled.str.contains(pattern).sum()) / max(len(raw.filled), 1)


def _unique_text(raw: RawColumn) -> Reading | None:
    if _is_long_free_text(text := cells.as_text(raw.series)):
        return Reading("text", _UNIQUE)
    text = text.drop_nulls()
    if 2 * len(raw.spellings) <= len(text):  # and so can be listed, as a category will be
        filled = raw.levels.filled
        if len(filled) <= _UNIQUE_SHARE * sum(filled.values()):
            return None
    if len(raw.spellings) > max(_UNIQUE_SHARE * len(text), _MANY_SPELLINGS):
        text = text[sample_rows(len(text), _MANY_SPELLINGS)]
    keys = cells.category_keys(cells.without_words(text, raw.gap_words))
    keys = keys.filter(keys != cells.GAP)
    if (n_keys := len(Spellings(keys))) <= max(2, _UNIQUE_SHARE * len(keys)):
        return None
    has_words = 2 * len(Spellings(keys.filter(keys.str.contains(r"\s")))) > n_keys
    return Reading("text" if has_words else "id", _UNIQUE)


def _is_long_free_text(text: pl.Series) -> bool:
    """Told without folding each cell's spelling, which would take longer than the scan."""
    lengths = text.str.len_bytes()
    is_long, most = lengths > _LONG_TEXT, _UNIQUE_SHARE * int((lengths > 0).sum())
    return is_long.sum() > max(SAMPLE, most) and len(Spellings(text.filter(is_long))) > most
