"""What a cell alone cannot say: whether 1,234 is over a thousand, and which day 01/02/2026 is."""

from collections.abc import Iterable
from itertools import chain

import polars as pl

from oddrow.columns import cells, dates
from oddrow.columns.options import ReadOptions
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import sample_rows

SWAPPABLE = "dates whose day and month could be swapped; give --dates dmy or --dates mdy"
DAY_AND_MONTH = r"^(\s*)([0-9]{1,2})([./-])([0-9]{1,2})([./-](?:[0-9]{2}){1,2}(?:[^0-9]|$))"
SAMPLE = 2000

_ENOUGH_TO_BE_SURE = 10
_MARKS = (",", r"\."), (r"\.", ",")  # the decimal mark, and the other
_BY_SIZE = r"[1-9][0-9]{0,2}\.[0-9]{3}", "[1-9][0-9]{2}", "[1-9][0-9]{3,}"  # 1.234, 987, 1234
_ONE_ORDER = [dates.DAY_FIRST], [dates.MONTH_FIRST]
_HUNDREDS = r"^\s*-?\d{3}\s*$"


class Locale:
    """How a table is spelt. A column that fits either way follows the others, if they say.

    `later` batches of the table are read only while every date so far would fit either order.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        options: ReadOptions | None = None,
        later: Iterable[pl.DataFrame] = (),
    ) -> None:
        self.options = options or ReadOptions()
        self._text, self._later = _text_of(frame), later
        self._names = set(self._text.columns)
        self.rows = self._text[sample_rows(self._text.height, SAMPLE)]  # a sample of its text
        self._commas, self._grouped = _decimal_commas(self.rows)
        self._fitting: dict[str, list[str]] = {}
        self._lead = sum(1 if comma else -1 for comma in self._commas.values())

    def sample(self, name: str) -> pl.Series:
        """Some of a text column's cells that are not blank."""
        text = self.rows.get_column(name) if name in self._names else pl.Series(dtype=pl.String)
        return text.filter(~cells.is_blank(text))

    def gap_words(self, known: list[str]) -> list[str]:
        return list(dict.fromkeys([*known, *self.options.missing_words]))

    def decimal_comma(self, name: str) -> bool | None:
        """None if nothing says."""
        if name not in self._names:
            return None
        if self.options.decimal:
            return self.options.decimal == "comma"
        if name in self._commas or self._lead:
            return self._commas.get(name, self._lead > 0)
        return True if self._grouped else None

    def doubt_about_marks(self, name: str) -> str:
        """A note for a number column whose commas or points could be either mark."""
        if name not in self._names or self.decimal_comma(name) is not None:
            return ""
        column = self._text.get_column(name)
        if not column.str.contains(r"\d[,.]\d{3}").any():
            return ""
        commas, points = (
            column.filter(column.str.contains(rf"\d{m}\d{{3}}")) for m in (",", "[.]")
        )
        # Beside 1,234, a plain 987 or a dollar sign shows that the comma marks thousands.
        if len(commas) and not column.str.contains(r"^\D*\d{3}\D*$|,\d{3}\.\d|[$£]").any():
            mark, cell, reading = "comma", commas[0], "thousands"
        elif len(points) and column.str.contains(_HUNDREDS).any():
            mark, cell, reading = "point", points[0], "decimals"
        else:
            return ""
        return (
            f"In {name!r}, the {mark} of {cell!r} could mark thousands or decimals, "
            f"and was read as {reading}; --decimal comma or --decimal point settles it."
        )

    def date_format(self, name: str, fitting: list[str] | None = None) -> str | None:
        """None if nothing says. Pass the formats `fitting` a sample, which often settle it."""
        if self.options.dates and fitting != [dates.TIME_ONLY]:
            return dates.ORDERS[self.options.dates]
        if fitting is None or len(fitting) > 1:
            if name not in self._fitting:
                self._fitting[name] = self._fitting_formats(name)
            fitting = self._fitting[name] or fitting
        fitting = fitting or [dates.ISO]
        return self._usual_order if len(fitting) > 1 else fitting[0]

    def _fitting_formats(self, name: str) -> list[str]:
        """The whole column is read only if it may give an order, and its sample does not."""
        for text in (self.rows[name], self._text[name]) if name in self._names else ():
            undecided = text.filter(~text.str.contains(dates.YEAR_FIRST))
            if undecided.str.contains(r"\d\d?[\s./-]+\d\d?[\s./-]+\d\d").any():
                fitting = dates.fitting_formats(text)[0]
                if len(text) == self._text.height or fitting in _ONE_ORDER:
                    return fitting
        return []

    @cached_property
    def _usual_order(self) -> str | None:
        for text in chain([self._text], map(_text_of, self._later)):
            fitting = (dates.fitting_formats(text[name])[0] for name in ordered_dates(text))
            if orders := {dates.order_of(one[0]) for one in fitting if len(one) == 1} - {None}:
                return orders.pop() if len(orders) == 1 else None
        return None


def ordered_dates(text: pl.DataFrame) -> list[str]:
    """The columns in which most cells with digits give day and month as numbers."""
    return [
        column.name
        for column in text
        if 2 * column.str.contains(DAY_AND_MONTH).sum() > column.str.contains(r"\d").sum()
    ]


def _text_of(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(pl.selectors.string(include_categorical=True).cast(pl.String))


def _decimal_commas(text: pl.DataFrame) -> tuple[dict[str, bool], bool]:
    """For each column whose own cells fit only one decimal mark.

    And whether some column has so many like 987 among those like 1.234 that the point must group.
    """
    if text.is_empty():
        return {}, False
    marked = _counts(text, "[.,]")
    if not (names := [name for name, count in marked.items() if count]):
        return {}, False
    text = text[:, names]
    if not cells.is_ascii(pl.concat(text.get_columns())):
        text = pl.DataFrame(map(_with_plain_letters, text))
    commas, points = (_counts(text, _whole(_only_with(*marks))) for marks in _MARKS)
    found = {
        name: commas[name] > points[name]
        for name in names
        if commas[name] != points[name] and 50 * max(commas[name], points[name]) >= marked[name]
    }
    if not (rest := [name for name in names if name not in found and not points[name]]):
        return found, False
    grouped, hundreds, thousands = (_counts(text[:, rest], _whole(size)) for size in _BY_SIZE)
    # A few like 987 may be grams among kilograms, and then some are like 1234.
    likely = (name for name in rest if grouped[name] >= _ENOUGH_TO_BE_SURE and not thousands[name])
    return found, any(hundreds[name] > max(3, grouped[name] / 10) for name in likely)


def _with_plain_letters(text: pl.Series) -> pl.Series:
    """Patterns with all of Unicode's letters are slow to compile."""
    if cells.is_ascii(text):
        return text
    return text.str.replace_all(r"[\pL--a-zA-Z]", "a").str.replace_all(r"[\w--[:word:]]", "_")


def _counts(text: pl.DataFrame, pattern: str) -> dict[str, int]:
    stack = pl.concat(text.get_columns())
    fits = stack.str.contains(pattern).fill_null(False).to_numpy().reshape(text.width, -1)
    return dict(zip(text.columns, fits.sum(axis=1).tolist(), strict=True))


def _whole(number: str) -> str:
    """A cell that is such a number, perhaps with a currency or a unit."""
    sign = "[^[:word:].,]"
    before = rf"{sign}*(?:[a-zA-Z]{{1,3}}{sign}+|[a-zA-Z]{{2,3}}\.\s*)?"
    return rf"^{before}(?:{number}){sign}*(?:[a-zA-Z][a-zA-Z/]{{0,7}}\.?)?$"


def _only_with(mark: str, other: str) -> str:
    """Numbers that make sense only with this decimal mark."""
    digits = rf"[0-9{other}\s'\u2019]"
    return (
        rf"{digits}*{mark}(?:[0-9]{{1,2}}|[0-9]{{4,}}|[0-9]+[eE][+-]?[0-9]+)"
        rf"|(?:0?|{digits}{{3,}}[0-9]){mark}[0-9]{{3}}"
        rf"|[0-9]{{1,3}}(?:{other}[0-9]{{2,3}})+{other}[0-9]{{3}}"
    )
