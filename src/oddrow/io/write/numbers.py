"""Numbers that came as text. A column is given a type only when that loses nothing.

Layout may go: thousands marks, outer spaces, the spelling of a gap. A currency, a unit, a leading
zero, a word and a digit that a float cannot hold are all part of the value.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.kinds.number import Number
from oddrow.columns.plan import Plan
from oddrow.columns.spellings import Spellings
from oddrow.kernels.threads import map_blocks

EXACT_DIGITS = 15  # in a float, and so in a spreadsheet
_FROM_A_FLOAT = r"\..*[eE][+-]?[0-9]{1,2}$"
_GLANCE = 20


class Spelling(NamedTuple):
    """What some cells of a text column allow. The default is that of no cells."""

    whole: bool = True  # each is a 64-bit integer
    real: bool = True  # each is a float
    places: frozenset[int] = frozenset()  # how many digits follow the points
    padded: bool = False  # some end in a needless zero, as 1.10 does
    measured: bool = False  # some, such as 1.05 or -1.5, cannot be a version or a section

    def joined(self, later: "Spelling") -> "Spelling":
        return Spelling(
            self.whole and later.whole,
            self.real and later.real,
            self.places | later.places,
            self.padded or later.padded,
            self.measured or later.measured,
        )

    @property
    def dtype(self) -> pl.DataType:
        if self.whole:
            return pl.Int64() if self.places else pl.String()
        zeros_matter = self.padded and len(self.places - {0}) > 1 and not self.measured  # 1.9, 1.10
        return pl.Float64() if self.real and not zeros_matter else pl.String()


TEXT = Spelling(whole=False, real=False)


def decimal_commas(plan: Plan) -> dict[str, bool]:
    """For each column that was read as numbers, whether its decimal mark is a comma."""
    fields = [one for one in plan.numbers if isinstance(one, Number)]
    if plan.coordinates is not None:
        fields += [plan.coordinates.east, plan.coordinates.north]
    return {one.name: one.decimal_comma for one in fields}


def with_numbers(frame: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """A whole table, with numbers for text wherever nothing is lost."""
    commas = decimal_commas(plan)

    def converted(place: slice) -> pl.Series:
        column = frame.to_series(place.start)
        if column.dtype != pl.String:
            return column
        spelling, numbers = read_column(frame, column.name, commas.get(column.name))
        return column if spelling.dtype == pl.String else numbers

    return pl.DataFrame(map_blocks(converted, frame.width, 1))


def with_types(frame: pl.DataFrame, plan: Plan, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """One batch, with the types that were found to suit every batch."""
    commas = decimal_commas(plan)

    def converted(column: pl.Series) -> pl.Series:
        kind = types[column.name]
        if column.dtype == pl.String and kind.is_numeric():
            comma = commas.get(column.name)
            return parsed(column, comma, kind, _as_read(frame, column.name, comma))[1]
        return column.cast(kind)

    return pl.DataFrame(list(map(converted, frame)))


def read_column(
    frame: pl.DataFrame, name: str, decimal_comma: bool | None
) -> tuple[Spelling, pl.Series]:
    return read_exactly(frame.get_column(name), decimal_comma, _as_read(frame, name, decimal_comma))


def _as_read(frame: pl.DataFrame, name: str, decimal_comma: bool | None) -> pl.Series | None:
    return cells.plain_numbers(frame, name) if decimal_comma is False else None


def read_exactly(
    text: pl.Series, decimal_comma: bool | None, cast: pl.Series | None = None
) -> tuple[Spelling, pl.Series]:
    """What the cells allow, and their numbers if any. With no decimal mark, only integers count."""
    if text.null_count() == len(text):
        return Spelling(), text
    if (read := _all_parsed(text, decimal_comma, pl.Int64(), cast)) is not None:
        whole = read[1]
        real = decimal_comma is not None and ((whole >= -(2**53)) & (whole <= 2**53)).all()
        places = frozenset([0] if whole.count() else [])
        return Spelling(True, real, places, measured=(whole < 0).any()), whole
    if decimal_comma is None or not (read := _all_parsed(text, decimal_comma, pl.Float64(), cast)):
        return TEXT, text
    plain, numbers = read
    if not numbers.is_finite().all() or not _floats_hold(plain, numbers):
        return TEXT, text
    if _is_measured(numbers.head(_GLANCE**2)) or _is_measured(numbers):
        return Spelling(whole=False, measured=True), numbers
    if (plain := Spellings(plain).distinct).str.contains("[eE]").any():
        return Spelling(whole=False, measured=True), numbers
    decimals = plain.str.extract(r"\.([0-9]*)")
    places = frozenset(decimals.str.len_bytes().drop_nulls().unique())
    return Spelling(False, True, places, decimals.str.contains(".0$").any()), numbers


def _is_measured(numbers: pl.Series) -> bool:
    values = numbers.to_numpy()
    fractions = values - np.floor(values)
    return bool(((values < 0) | (fractions > 0) & (fractions < 0.0999)).any())


def parsed(
    text: pl.Series, decimal_comma: bool | None, kind: pl.DataType, cast: pl.Series | None = None
) -> tuple[pl.Series, pl.Series]:
    """The cells without their layout, and their numbers: null for a gap or for anything else."""
    if not decimal_comma:
        source = cast if cast is not None and cast.dtype in (kind, pl.Int64) else text
        numbers = source.cast(kind, strict=False)
        if numbers.null_count() == text.null_count() and not (
            kind.is_float() and numbers.is_nan().any()
        ):
            return text, numbers
    plain = text.str.strip_chars()
    plain = plain.set(plain.str.to_lowercase().is_in(cells.GAP_WORDS).fill_null(False), None)
    if decimal_comma is not None:
        group = r"[.\p{Zs}'\u2019]" if decimal_comma else r"[,\p{Zs}'\u2019]"
        point = "," if decimal_comma else r"\."
        whole = rf"-?[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
        if (is_grouped := plain.str.contains(rf"^{whole}(?:{point}[0-9]+)?$")).any():
            plain = plain.str.replace_all(group, "").zip_with(is_grouped, plain)
        if decimal_comma:  # a point that is left marks nothing, and must not be read
            plain = plain.str.replace_many([",", "."], [".", ","])
    return plain, plain.cast(kind, strict=False)


def _all_parsed(
    text: pl.Series, decimal_comma: bool | None, kind: pl.DataType, cast: pl.Series | None
) -> tuple[pl.Series, pl.Series] | None:
    # Most columns that fail do so at a glance.
    marks = "-+.,eE" if kind.is_float() else "." if decimal_comma else ","
    for cell in map(str.strip, filter(None, text.head(_GLANCE).to_list())):
        if (
            not re.fullmatch(rf"[-+]?[{marks}0-9\s'\u2019]*", cell)
            and cell.lower() not in cells.GAP_WORDS
        ):
            return None
    plain, numbers = parsed(text, decimal_comma, kind, cast)
    return (
        None if numbers.null_count() > plain.null_count() or _has_codes(plain) else (plain, numbers)
    )


def _has_codes(plain: pl.Series) -> bool:
    """Such as 007 and +4930123. Comparing text is many times quicker than matching it."""
    if not (n_low := (plain < "0:").sum()):  # the colon comes after the digits
        return False
    if (plain < "00").sum() < n_low:
        return True
    if not (is_signed := plain < "0").any():
        return False
    signed = plain.filter(is_signed)
    odd = signed.filter((signed < "-") | (signed >= "-00") & (signed < "-0:"))
    return len(odd) > 0 and odd.str.contains(r"^(?:[+-]0[0-9]|\+[0-9]+$)").any()


def _floats_hold(plain: pl.Series, numbers: pl.Series) -> bool:
    """Whether each float, printed to as many places as its cell has, gives that cell."""
    lengths = plain.str.len_bytes()
    is_long = (lengths > EXACT_DIGITS) | ((numbers == 0) & (lengths >= len("1e-999")))
    if not is_long.any():
        return True
    plain = plain.filter(is_long)
    plain = plain.filter(numbers.filter(is_long).cast(pl.String) != plain)
    for cell in plain.filter(~plain.str.contains(_FROM_A_FLOAT)).unique().to_list():
        number = float(cell)
        printed = f"{number:.{len(cell.partition('.')[2])}f}"
        if printed != cell and Decimal(cell) not in (Decimal(printed), Decimal(repr(number))):
            return False
    return True
