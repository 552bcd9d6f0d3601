"""Reasons in the user's column names and units."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddrow.detectors.model import Usual
from oddrow.kernels.arrays import Ints
from oddrow.tables.fields import Category, DatePart, Number
from oddrow.tables.plan import Cells, Plan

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


@dataclass(frozen=True)
class Explanation:
    """A row's reasons, strongest first."""

    reasons: tuple[Reason, ...]

    def __str__(self) -> str:
        return "; ".join(reason.text for reason in self.reasons)


class Wording:
    """Puts the cells of one table into words."""

    def __init__(
        self, plan: Plan, usual: Usual, frame: pl.DataFrame, cells: Cells, taught: bool
    ) -> None:
        # What to say of an ordinary value. With labels, it may just be common among anomalies.
        self._ordinary = "raises the score" if taught else "does not fit the rest of the row"
        self._plan, self._usual, self._frame, self._cells = plan, usual, frame, cells
        self._levels = [field.levels for field in plan.categories]
        self._ranges = list(map(_show_range, usual.low.tolist(), usual.high.tolist()))

    def explanation(self, row: int, shares: list[tuple[int, float]]) -> Explanation:
        reasons = [self._reason(row, field, share) for field, share in shares]
        # Beside a value that is odd by itself, an ordinary one matters only by contrast.
        if reasons and self._ordinary not in reasons[0].text:
            reasons = [reason for reason in reasons if self._ordinary not in reason.text]
        return Explanation(tuple(reasons))

    def _reason(self, row: int, field: int, share: float) -> Reason:
        n_numbers = len(self._plan.numbers)
        if field < n_numbers:
            return self._number(row, field, share)
        return self._category(row, field - n_numbers, share)

    def _number(self, row: int, place: int, share: float) -> Reason:
        field, number = self._plan.numbers[place], float(self._cells.numbers[row, place])
        low, high = float(self._usual.low[place]), float(self._usual.high[place])
        value: float | str | None = number
        if np.isnan(number):
            value, text = None, "is missing"
        elif np.isinf(number) and isinstance(field, Number):
            value = str(self._frame.get_column(field.name)[row])
            text = f"{_quoted(value)} is not a number"
        else:
            text = show_number(number if isinstance(field, Number) else round(number, 2))
            text += f" {self._ordinary}" if low <= number <= high else ""
        return Reason(
            field.name, value, (low, high), share, f"{field.name} {text} ({self._ranges[place]})"
        )

    def _category(self, row: int, place: int, share: float) -> Reason:
        field, code = self._plan.categories[place], int(self._cells.codes[row, place])
        levels, counts = self._levels[place], self._usual.counts[place]
        value = levels[code]
        if code == len(levels) - 1:  # an unknown value, or not a date
            cell = self._frame.get_column(
                (field.column if isinstance(field, DatePart) else field).name
            )[row]
            value = "missing" if cell is None else str(cell).strip() or "missing"
        if value == "missing":
            shown = "is missing"
        elif isinstance(field, Category):
            shown = _quoted(value)
        else:
            shown = f"{_quoted(value)} is not a date" if code == len(levels) - 1 else value
        text = f"{field.name} {shown} {_if_rare(counts, code) or self._ordinary}"
        return Reason(field.name, value, levels[int(counts.argmax())], share, text)


def _if_rare(counts: Ints, code: int) -> str:
    count, total = int(counts[code]), int(counts.sum())
    if not count:
        return "(never seen)"
    if count == 1 or count < _RARE_SHARE * min(total, 2 * counts.max()):
        return f"(rare: {count:,} of {total:,} rows)"
    return ""


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "...")


def _show_range(low: float, high: float) -> str:
    """Rounded inwards to about a hundredth of its width, so that a value outside looks outside."""
    if high == low:
        return f"usually {show_number(low)}"
    step = 10.0 ** max(np.floor(np.log10(high - low) - 1.5), -300)
    low, high = np.ceil(low / step - 1e-6) * step + 0.0, np.floor(high / step + 1e-6) * step + 0.0
    return f"usually {show_number(low)} to {show_number(high)}"


def show_number(number: float) -> str:
    """As it would be typed: whole numbers whole, and others to at most seven digits."""
    if 1e4 <= abs(number) < 1e15:
        return f"{number:,.3f}".rstrip("0").rstrip(".")
    return f"{number:.7g}"
