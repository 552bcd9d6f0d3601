"""The things that a model reads from a table, and what every kind of column must say of them."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.columns import cells
from oddrow.columns.locale import Locale
from oddrow.kernels.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from oddrow.columns.record import Record

Said = tuple[float | str | None, str]  # a cell's value, and that in words with its name

_LONGEST_VALUE = 40


class Field:
    """One value for each row. A subclass is a stored dataclass with a `name`."""

    expects: ClassVar[str] = ""  # such as "a date", if some cells can fail to be that
    advances: ClassVar[bool] = False  # whether it moves on with time, which is then no drift

    if TYPE_CHECKING:  # at run time, a property would be a dataclass field's default

        @property
        def name(self) -> str: ...

    @property
    def columns(self) -> list[str]:
        """The user's columns from which it is read."""
        return [self.name]

    def read(self, frame: pl.DataFrame) -> NDArray[Any]:
        raise NotImplementedError

    def read_one(self, record: "Record") -> float | None:
        """What `read` would give, if the cell is plain enough to tell at once."""
        return None

    def respelt(self, locale: Locale) -> Self:
        """The field for a new table, which may be spelt unlike the training table."""
        return self

    def sort_keys(self, frame: pl.DataFrame) -> Floats | None:
        """Numbers in the order of its one column's cells, if that is not the order of text."""
        return None

    @property
    def tells_time(self) -> bool:
        """Whether it is a period, or a place in the year. If so, it has the next two methods."""
        return False

    def in_years(self, values: NDArray[Any]) -> Floats:
        """Roughly when, from what it reads; NaN for what is no ordinary period."""
        raise NotImplementedError

    def is_later(self, frame: pl.DataFrame, values: NDArray[Any]) -> Bools:
        """Whether each cell is a period that training did not have, but that was to come."""
        return np.zeros(len(values), np.bool_)


class NumberField(Field):
    expects = "a number"

    def read(self, frame: pl.DataFrame) -> Floats:
        """NaN for a gap, infinite for a word."""
        raise NotImplementedError

    @property
    def is_plain(self) -> bool:
        """Whether it reads a column of floats as it stands."""
        return False

    def in_units(self, values: Floats) -> Floats:
        """From what a model sees to what the user would write."""
        return values

    def reworded(self, text: str) -> str:
        """A value or a range in plain numbers, as the column would write it."""
        return text

    def amounts(self, frame: pl.DataFrame) -> Floats:
        """The values to draw, in the user's units."""
        return self.read(frame)

    def say(self, frame: pl.DataFrame, row: int, number: float) -> Said:
        """`number` is what was read from this row, in the user's units."""
        if math.isnan(number):
            return None, f"{self.name} is missing"
        if math.isinf(number):
            text = str(frame.get_column(self.columns[0])[row])
            return text, f"{self.name} {quoted(text)} is not {self.expects}"
        return number, f"{self.name} {self.reworded(show_number(number))}"


class CategoryField(Field):
    def read(self, frame: pl.DataFrame) -> Ints:
        """Each row's place among the levels."""
        raise NotImplementedError

    @property
    def levels(self) -> list[str]:
        """The last stands for every other value: one not seen in training, or not as expected."""
        raise NotImplementedError

    @property
    def gap(self) -> int | None:
        """The code of a row without a value, if that has a level."""
        return None

    @property
    def gap_label(self) -> str:
        return "missing"

    def say(self, frame: pl.DataFrame, row: int, code: int) -> Said:
        value, column = self.levels[code], self.columns[0]
        if is_other := code == len(self.levels) - 1:
            cell = frame.get_column(column)[row]
            value = "" if cell is None else str(cell).strip()
        if code == self.gap or (is_other and cells.category_key(value) == cells.GAP):
            return None, f"{column} is missing"
        if not self.expects:
            return value, f"{self.name} {quoted(value)}"
        if is_other:
            return value, f"{column} {quoted(value)} is not {self.expects}"
        return value, f"{self.name} {value}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "...")


def show_number(number: float) -> str:
    """As it would be typed: whole numbers whole, and others to at most seven digits."""
    if 1e4 <= abs(number) < 1e15:
        return f"{number:,.3f}".rstrip("0").rstrip(".")
    return f"{number:,.7g}"
