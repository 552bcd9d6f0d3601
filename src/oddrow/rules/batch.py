"""Some rows of a table, as rules see them: by column name, each read at most once."""

import re
from collections.abc import Sequence
from copy import copy
from types import UnionType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import cells as cell_text
from oddrow.columns.dates import TIME_ONLY
from oddrow.columns.fields import Field, quoted
from oddrow.columns.frames import Table
from oddrow.columns.kinds.category import Category
from oddrow.columns.kinds.date import DateGap, DatePart, DateSpan
from oddrow.columns.kinds.duration import Duration
from oddrow.columns.kinds.number import Number
from oddrow.columns.plan import Cells, Plan
from oddrow.features.scales import known_numbers
from oddrow.keeping import cached_property, once
from oddrow.kernels.arrays import LARGEST, Bools, Floats, Ints

_NEEDLESS_ZERO = re.compile(r"-?\d+\.0")
_SPACES = " \t\r\n\u00a0\u3000"


class Layout(NamedTuple):
    """Where a plan keeps each column. Names are sorted, so the order of columns never matters."""

    plan: Plan
    numbers: dict[str, int]
    durations: set[str]  # among the numbers, in seconds
    categories: dict[str, int]
    dates: dict[str, int]  # one of each date's parts among the categories
    periods: dict[tuple[str, ...], int]  # the days from one date to the next, in order of time
    spans: dict[str, int]  # how far each date is from the others, among the numbers
    advancing: set[str]  # columns whose next period is read as a recent one
    texts: list[str]  # ids and free text
    gap_codes: dict[str, int]  # of the categories that had gaps in training

    @classmethod
    def of(cls, plan: Plan) -> "Layout":
        def places(kind: type | UnionType, fields: Sequence[Field]) -> dict[str, int]:
            named = ((one.columns[0] if kind is DatePart else one.name, one) for one in fields)
            found = {name: at for at, (name, one) in enumerate(named) if isinstance(one, kind)}
            return dict(sorted(found.items()))

        gap_codes = {
            one.name: one.keys.index(cell_text.GAP)
            for one in plan.categories
            if isinstance(one, Category) and cell_text.GAP in one.keys
        }
        return cls(
            plan,
            places(Number | Duration, plan.numbers),
            set(places(Duration, plan.numbers)),
            places(Category, plan.categories),
            places(DatePart, plan.categories),
            {
                tuple(one.columns): at
                for at, one in enumerate(plan.numbers)
                if isinstance(one, DateGap)
            },
            places(DateSpan, plan.numbers),
            {one.name for one in plan.fields if one.advances and not isinstance(one, DateSpan)},
            sorted(column.name for column in plan.columns if column.kind in ("id", "text")),
            gap_codes,
        )

    def worded(self, name: str, number: float) -> str:
        """A value of a column of numbers, for a sentence."""
        return self.plan.numbers[self.numbers[name]].reworded(grouped(number))

    def category(self, name: str) -> Category:
        field = self.plan.categories[self.categories[name]]
        assert isinstance(field, Category)
        return field

    def date(self, name: str) -> DatePart:
        field = self.plan.categories[self.dates[name]]
        assert isinstance(field, DatePart)
        return field


class Batch:
    """With `training`, these rows were learnt from, so none may count as support for itself."""

    def __init__(self, table: Table, layout: Layout, cells: Cells, training: bool) -> None:
        self._table, self.layout, self.cells, self.training = table, layout, cells, training
        self._rows: Ints | None = None  # of the table, if not all
        self._seconds: dict[str, Floats] = {}
        self.kept: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.cells.numbers)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """Made only if needed, since numbers are checked without it."""
        return self.layout.plan.matched(
            self._table if self._rows is None else self._table[self._rows]
        )

    @once
    def column(self, name: str) -> pl.Series:
        """Of a few rows in a wide table, sooner than their frame."""
        table, rows = self._table, self._rows
        if rows is None or isinstance(table, np.ndarray) or not self.layout.plan.named:
            return self.frame.get_column(name)
        return table.get_column(name).gather(rows) if name in table else self.frame[name]

    def has(self, name: str) -> bool:
        """A new table may lack the columns that its model does not use."""
        return name in self.layout.numbers or name in self._names

    @cached_property
    def _names(self) -> set[str]:
        return set(self.frame.columns)

    def take(self, rows: Ints) -> "Batch":
        some = Batch(self._table, self.layout, self.cells.take(rows), self.training)
        some._rows = rows if self._rows is None else self._rows[rows]
        some._seconds = {name: seconds[rows] for name, seconds in self._seconds.items()}
        return some

    def without_transformed(self) -> "Batch":
        """On a scale of their own, numbers have lost their signs, sums and decimals."""
        if not (hidden := set(self.layout.plan.transformed)):
            return self
        some = copy(self)
        numbers = {name: at for name, at in self.layout.numbers.items() if at not in hidden}
        some.layout, some.kept = self.layout._replace(numbers=numbers), {}
        return some

    def numbers(self, name: str) -> Floats:
        """NaN for a gap, infinite for a word."""
        return self.cells.numbers[:, self.layout.numbers[name]]

    def codes(self, name: str) -> Ints:
        place = self.layout.categories.get(name)
        return self.cells.codes[:, self.layout.dates[name] if place is None else place]

    def text(self, name: str, rows: Ints | None = None) -> pl.Series:
        column = self.column(name)
        return cell_text.as_text(column if rows is None else column[rows])

    @once
    def stripped(self, name: str) -> pl.Series:
        return stripped(self.text(name))

    @once
    def values(self, name: str) -> Floats:
        """Numbers, a category's codes or a date's seconds; NaN if blank or unreadable."""
        if name in self.layout.dates:
            if name not in self._seconds:
                self._seconds[name] = self.layout.date(name).column.seconds(self.frame)
            return self._seconds[name]
        if name in self.layout.categories:
            values = self.codes(name).astype(np.float64)
            values[self.blank(name)] = np.nan
            return values
        values = np.ascontiguousarray(self.numbers(name))
        is_wild = (values > LARGEST).any() or (values < -LARGEST).any()
        return known_numbers(values) if is_wild else values

    def amounts(self, name: str) -> Floats:
        """As `values`, but a running number has its own value, as a relation needs."""
        if self.training or name not in self.layout.advancing:
            return self.values(name)
        return known_numbers(
            self.layout.plan.numbers[self.layout.numbers[name]].amounts(self.frame)
        )

    @once
    def blank(self, name: str) -> Bools:
        layout = self.layout
        if name in layout.numbers:
            return np.asarray(np.isnan(self.numbers(name)))
        if name in layout.dates:
            return np.asarray(self.codes(name) == len(layout.date(name).levels) - 2)
        if name in layout.categories:
            field, codes = layout.category(name), self.codes(name)
            if name in layout.gap_codes:
                return np.asarray(codes == layout.gap_codes[name])
            blank = np.asarray(codes == len(field.keys))  # a first gap is one more new value
            if blank.any():
                words = [*cell_text.GAP_WORDS, *map(str.lower, field.gap_words)]
                blank[blank] = _are_blank(stripped(self.text(name, np.flatnonzero(blank))), words)
            return blank
        column = self.column(name)
        if column.dtype.is_float():
            column = column.fill_nan(None)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return _are_blank(self.stripped(name), cell_text.BLANK_WORDS)
        return column.is_null().to_numpy()

    def unreadable(self, name: str) -> Bools:
        """Whether each cell of a column of numbers or dates holds something else."""
        if name in self.layout.dates:
            return np.asarray(self.codes(name) == len(self.layout.date(name).levels) - 1)
        return np.asarray(np.isinf(self.numbers(name)))

    def written(self, name: str, rows: Ints | None = None) -> list[str]:
        """Each cell as it stands in the table."""
        return (
            [] if rows is not None and not len(rows) else stripped(self.text(name, rows)).to_list()
        )

    def worded(self, name: str) -> list[str]:
        """As `written`, but a number that has no spelling of its own is given one."""
        if name not in self.layout.numbers:
            return self.written(name)
        if self.column(name).dtype in (pl.String, pl.Categorical, pl.Enum):
            return [c[:-2] if _NEEDLESS_ZERO.fullmatch(c) else c for c in self.written(name)]
        is_duration = name in self.layout.durations
        cells = zip(self.written(name), self.numbers(name).tolist(), strict=True)
        return [
            self.layout.worded(name, value if is_duration else float(cell))
            if np.isfinite(value) and (is_duration or self.column(name).dtype.is_numeric())
            else cell
            for cell, value in cells
        ]

    def named(self, name: str) -> list[str]:
        """Each cell with its column's name, to begin a sentence."""
        is_plain = name in self.layout.numbers or name in self.layout.dates
        plain = (
            ~self.unreadable(name)
            if is_plain
            else np.full(len(self), self.column(name).dtype.is_numeric())
        )
        cells = zip(self.worded(name), self.blank(name), plain, strict=True)
        return [
            f"{name} is empty" if blank else f"{name} {cell if bare else quoted(cell)}"
            for cell, blank, bare in cells
        ]


def stripped(text: pl.Series) -> pl.Series:
    if len(text) <= cell_text.FEW:
        return pl.Series([(cell or "").strip(_SPACES) for cell in text.to_list()], dtype=pl.String)
    return text.fill_null("").str.strip_chars(_SPACES)


def _are_blank(text: pl.Series, words: list[str]) -> Bools:
    if len(text) <= cell_text.FEW:
        return np.array([cell.lower() in words for cell in text.to_list()], np.bool_)
    blank = text.str.len_bytes().to_numpy() <= max(len(word.encode()) for word in words)
    if blank.any():
        pattern = f"(?i)^(?:{'|'.join(map(pl.escape_regex, words))})$"
        blank[blank] = text.filter(blank).str.contains(pattern).to_numpy()
    return np.asarray(blank)


def half_unit(places: Ints | int) -> Floats:
    """How far from its true value a number may be, if it was rounded to so many decimals."""
    return np.asarray(0.5 * 10.0 ** -np.asarray(places))


def shown(number: float) -> str:
    return f"{number + 0.0:.12g}"


def grouped(number: float) -> str:
    """With marks between thousands from five digits on, so that a year has none."""
    return f"{number:,.12g}" if abs(number) >= 1e4 else shown(number)


def shown_date(seconds: float, spec: str) -> str:
    day, clock = str(np.datetime64(round(seconds), "s")).split("T")
    clock = clock.removesuffix(":00")
    return clock if spec == TIME_ONLY else f"{day} {clock}".removesuffix(" 00:00")
