"""Reasons in the user's column names and units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.detectors.expectation import Expectation
from oddrow.detectors.model import Inputs
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.spread import or_one
from oddrow.tables.chemistry import Assay
from oddrow.tables.fields import Category, DateGap, DatePart, Field, Number
from oddrow.tables.groups import group_places
from oddrow.tables.plan import Cells

BROKEN = 3.0  # usual errors by which a value misses what the rest of its row suggests

_MOST_REASONS = 3
_WEAKEST_REASON = 0.2  # of the strongest
_MOST_SOURCES_NAMED = 3
_LOOSE, _TIGHT = 0.75, 0.25  # a relation's error, as a share of its column's spread
_LONGEST_VALUE = 40
_RARE_SHARE = 0.05


@dataclass(frozen=True)
class Reason:
    """One column that drives a row's score."""

    column: str
    value: float | str | None
    usual: tuple[float, float] | str  # the range of 95% of numbers, or the commonest category
    share: float  # of the effect that all columns have on the score
    text: str
    expected: float | None = None  # what the rest of the row suggests, if the value is far from it


@dataclass(frozen=True)
class Explanation:
    """A row's reasons, strongest first, and each used column's share of the effect on its score."""

    reasons: tuple[Reason, ...]
    shares: dict[str, float] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return "; ".join(reason.text for reason in self.reasons)


class _Said(NamedTuple):
    reason: Reason
    is_plain: bool  # whether the text shows what is odd
    field: int
    sources: list[int]  # the other fields that the text names


class Wording:
    """Puts the cells of some rows into words."""

    def __init__(
        self, inputs: Inputs, frame: pl.DataFrame, cells: Cells, expected: Expectation, taught: bool
    ) -> None:
        # What to say of an ordinary value. With labels, it may just be common among anomalies.
        self._ordinary = "raises the score" if taught else "does not fit the rest of the row"
        self._plan, self._usual, self._frame = inputs.plan, inputs.usual, frame
        self._cells, self._expected = cells, expected
        self._factors = inputs.plan.unit_factors(frame)
        self._numbers = self._factors.copy()
        for place, one in enumerate(inputs.plan.numbers):
            self._numbers[:, place] *= one.in_units(cells.numbers[:, place])
        self._group_places = group_places(inputs.plan).tolist()
        self._levels: dict[int, list[str]] = {}

    def explanations(self, effects: Floats) -> list[Explanation]:
        """From each field's effect on each row's score."""
        shares = effects / or_one(effects.sum(axis=1, keepdims=True))
        order = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_REASONS]
        strongest = np.take_along_axis(shares, order, axis=1)
        rows, ranks = np.nonzero(strongest > _WEAKEST_REASON * strongest[:, :1])
        fields, n_numbers = order[rows, ranks], len(self._plan.numbers)
        said: list[list[_Said]] = [[] for _ in shares]
        for place in np.unique(fields).tolist():
            some = rows[fields == place]
            say = self._say_numbers if place < n_numbers else self._say_categories
            for row, one in zip(some.tolist(), say(some, place, shares[some, place]), strict=True):
                said[row].append(one)
        return list(map(Explanation, map(_worth_saying, said), self._by_column(shares)))

    def _by_column(self, shares: Floats) -> list[dict[str, float]]:
        sources = [_columns_of(one) for one in self._plan.fields]
        none = {column.name: 0.0 for column in self._plan.columns if column.used}
        by_row, (rows, fields) = [none.copy() for _ in shares], np.nonzero(shares)
        found = zip(rows.tolist(), fields.tolist(), shares[rows, fields].tolist(), strict=True)
        for row, place, share in found:
            for name in sources[place]:
                by_row[row][name] += share / len(sources[place])
        return by_row

    def _say_numbers(self, rows: Ints, place: int, shares: Floats) -> Iterator[_Said]:
        one, expected = self._plan.numbers[place], self._expected
        hints = expected.hints(rows, np.full(len(rows), place))
        read = self._cells.numbers[rows, place]
        limits = expected.low[rows, place], expected.high[rows, place]
        inside = (limits[0] <= read) & (read <= limits[1])
        # A range is easier to check, so a value outside it gives way only to a tight relation.
        related = (hints.strain > BROKEN) & (hints.looseness < np.where(inside, _LOOSE, _TIGHT))
        related &= hints.sources[:, 0] >= 0
        shown = (one.in_units(v) * self._factors[rows, place] for v in (*limits, hints.values))
        columns = rows, shares, inside, related, hints.sources, *shown
        for row, share, is_inside, is_related, sources, low, high, hint in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            value, text = self._number(row, place)
            if is_related:
                sources = [source for source in sources if source >= 0]
                about = _about(hint, self._numbers[row, place])
                text += f" where {self._suggesting(row, sources)} about {about}{self._group(row)}"
            else:
                sources, hint = [], None
                text += f" {self._ordinary}" if is_inside else ""
                text += f" ({_show_range(low, high)}{self._group(row)})"
            reason = Reason(one.name, value, (low, high), share, text, hint)
            yield _Said(reason, is_related or not is_inside, place, sources)

    def _number(self, row: int, place: int) -> tuple[float | str | None, str]:
        """A cell's value, and how it is said."""
        one, number = self._plan.numbers[place], float(self._numbers[row, place])
        if math.isnan(number):
            return (
                None,
                f"{one.name} {'was not measured' if isinstance(one, Assay) else 'is missing'}",
            )
        if math.isinf(self._cells.numbers[row, place]) and isinstance(one, Number):
            text = str(self._frame.get_column(one.name)[row])
            return text, f"{one.name} {_quoted(text)} is not a number"
        value = one.shown(self._frame, row) if isinstance(one, Assay) else number
        if isinstance(value, str):
            return value, f"{one.name} {value}"
        return (
            value,
            f"{one.name} {show_number(value if isinstance(one, Number) else round(value, 2))}",
        )

    def _suggesting(self, row: int, sources: list[int]) -> str:
        if len(sources) > _MOST_SOURCES_NAMED:
            return "the rest of the row suggests"
        *others, last = (self._number(row, source)[1] for source in sources)
        return f"{', '.join(others)} and {last} suggest" if others else f"{last} suggests"

    def _group(self, row: int) -> str:
        """Whom a row's numbers are compared with."""
        if not self._group_places:
            return ""
        if not self._expected.has_peers[row]:
            return " across groups"
        names = (self._category(row, place)[1] for place in self._group_places)
        return " for " + " and ".join(names).replace(" is missing", " missing")

    def _say_categories(self, rows: Ints, place: int, shares: Floats) -> Iterator[_Said]:
        among = place - len(self._plan.numbers)
        one, counts = self._plan.categories[among], self._usual.counts[among]
        total, commonest = int(counts.sum()), self._level(among, int(counts.argmax()))
        rare = max(2, _RARE_SHARE * min(total, 2 * counts.max())) * (
            among not in self._group_places
        )
        own_counts = counts[self._cells.codes[rows, among]].tolist()
        for row, share, count in zip(rows.tolist(), shares.tolist(), own_counts, strict=True):
            value, text = self._category(row, among)
            if count >= rare:
                text += f" {self._ordinary}"
            elif count:
                text += f" (rare: {count:,} of {total:,} rows)"
            else:
                text += " (never seen)" if text.endswith(("missing", "a date")) else " never seen"
            yield _Said(Reason(one.name, value, commonest, share, text), count < rare, place, [])

    def _category(self, row: int, place: int) -> tuple[str, str]:
        """A cell's value, and how it is said."""
        one, code = self._plan.categories[place], int(self._cells.codes[row, place])
        value, unknown = self._level(place, code), code == len(self._usual.counts[place]) - 1
        if unknown:
            cell = self._frame.get_column(_columns_of(one)[0])[row]
            value = "missing" if cell is None else str(cell).strip() or "missing"
        if value == "missing":
            return value, f"{one.name} is missing"
        if isinstance(one, Category):
            return value, f"{one.name} {_quoted(value)}"
        return value, f"{one.name} {f'{_quoted(value)} is not a date' if unknown else value}"

    def _level(self, place: int, code: int) -> str:
        if place not in self._levels:
            self._levels[place] = self._plan.categories[place].levels
        return self._levels[place][code]


def _worth_saying(said: list[_Said]) -> tuple[Reason, ...]:
    """Beside a value that is plainly odd, an ordinary one matters only by contrast.

    And a broken relation is told once, not once for each of its columns.
    """
    said.sort(key=lambda one: -one.reason.share)
    kept = said[:1]
    for one in said[1:]:
        repeats = any(old.field in one.sources for old in kept)
        if not repeats and (one.is_plain or not kept[0].is_plain):
            kept.append(one)
    return tuple(one.reason for one in kept)


def _columns_of(one: Field) -> list[str]:
    if isinstance(one, DateGap):
        return [one.start.name, one.end.name]
    return [(one.column if isinstance(one, DatePart) else one).name]


def _about(number: float, value: float) -> str:
    """To two digits, or to as many as show how far the value is from it."""
    size = min(abs(number), 3 * abs(number - value)) or abs(number) or 1.0
    digits = 1 - math.floor(math.log10(max(size, 1e-6 * abs(value))))
    return show_number(round(number, digits) + 0.0)


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "...")


@lru_cache(maxsize=1024)
def _show_range(low: float, high: float) -> str:
    """Rounded inwards to about a hundredth of its width, so that a value outside looks outside."""
    if high == low:
        return f"usually {show_number(low)}"
    step = 10.0 ** max(math.floor(math.log10(high - low) - 1.5), -300)
    low, high = (
        math.ceil(low / step - 1e-6) * step + 0.0,
        math.floor(high / step + 1e-6) * step + 0.0,
    )
    return f"usually {show_number(low)} to {show_number(high)}"


def show_number(number: float) -> str:
    """As it would be typed: whole numbers whole, and others to at most seven digits."""
    if 1e4 <= abs(number) < 1e15:
        return f"{number:,.3f}".rstrip("0").rstrip(".")
    return f"{number:.7g}"
