"""Files from several countries as one table, in which 1,234 and 01/02/2026 mean one thing."""

from collections.abc import Sequence

import polars as pl

from oddrow.columns import cells, dates
from oddrow.columns.locale import DAY_AND_MONTH, Locale, ordered_dates
from oddrow.columns.options import ReadOptions
from oddrow.frozen import frozen
from oddrow.io.read.source import Source
from oddrow.messages import InputError, listed, note


@frozen()
class Respelling:
    """The columns of one file that must be rewritten to agree with the other files."""

    to_points: tuple[str, ...] = ()
    to_day_first: tuple[str, ...] = ()

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        if frame.is_empty():
            return frame
        swapped = pl.col(self.to_day_first).str.replace(DAY_AND_MONTH, "${1}${4}${3}${2}${5}")
        return frame.with_columns(swapped, *(_with_points(frame[n]) for n in self.to_points))


@frozen()
class Habits:
    """How a file writes each column of numbers or dates; None where it could be either way."""

    source: Source
    commas: dict[str, bool | None]
    orders: dict[str, str | None]

    @classmethod
    def of(cls, source: Source, head: pl.DataFrame, options: ReadOptions) -> "Habits":
        locale = Locale(head, options)
        orders = {name: locale.date_format(name) for name in ordered_dates(head)}
        numeric = (c.name for c in head if c.str.contains(r"^\W*[0-9][0-9.,' ]*\W*$").any())
        commas = {name: locale.decimal_comma(name) for name in numeric if name not in orders}
        return cls(source, commas, {n: o for n, o in orders.items() if not o or dates.order_of(o)})


def respellings(habits: Sequence[Habits], with_typed_files: bool) -> dict[Source, Respelling]:
    """For the text files that need one. A typed file's numbers become text with a point."""
    pointed = {name for one in habits for name, comma in one.commas.items() if comma is False}
    orders = {pair for one in habits for pair in one.orders.items()}
    clashing = {n for n, _ in orders if {(n, dates.DAY_FIRST), (n, dates.MONTH_FIRST)} <= orders}

    def respelling(one: Habits) -> Respelling | None:
        if unsettled := [n for n, order in one.orders.items() if n in clashing and order is None]:
            raise InputError(
                f"{one.source}: day and month could be swapped in {listed(unsettled)}, and the "
                "other files have both orders; run it alone, with --dates dmy or --dates mdy."
            )
        numbers = [
            n for n, comma in one.commas.items() if comma and (with_typed_files or n in pointed)
        ]
        days = [n for n, order in one.orders.items() if n in clashing and order != dates.DAY_FIRST]
        for names, how in ((numbers, "with decimal points"), (days, "with the day first")):
            if names:
                note(f"{one.source}: rewrote {listed(names)} {how}, to agree with the other files.")
        return Respelling(tuple(numbers), tuple(days)) if numbers or days else None

    return {one.source: needed for one in habits if (needed := respelling(one))}


def _with_points(text: pl.Series) -> pl.Series:
    is_number = cells.parse_numbers(text, decimal_comma=True).is_not_null()
    return text.str.replace_many([".", ","], ["", "."]).zip_with(is_number, text)
