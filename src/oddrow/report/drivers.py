"""The columns behind the reasons: how their values are spread, and which rows share a reason."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.fields import CategoryField, NumberField
from oddrow.columns.plan import Plan
from oddrow.explain.reasons import IN_TIME, KINDS, NO_REASON, Explanation, Reason
from oddrow.features.groups.groups import group_places
from oddrow.io.write.added import ADDED_COLUMNS, ROW
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import counted
from oddrow.report.contents import Contents
from oddrow.report.text import legible

_BINS, _LEVELS_SHOWN, _LONGEST_LEVEL = 30, 4, 30
_MOST_CHARTS = 600
_TAIL = 0.005

Chart = dict[str, Any]


class Spreads:
    """What the page needs to draw a reason's value against the rest of its column.

    The bars count rows of the table in hand, which for a scoring are not the training rows.
    """

    def __init__(self, contents: Contents, listed: pl.DataFrame) -> None:
        self._plan = plan = contents.model.plan_
        self._sample, self._listed = (
            plan.matched(rows.drop(ROW, *ADDED_COLUMNS, strict=False))
            for rows in (contents.sample, listed)
        )
        self._n_rows, self._is_new = contents.summary["rows"], "drift" in contents.summary
        self._numbers = {field.name: field for field in plan.numbers}
        self._levels = {field.name: field for field in plan.categories}
        self._groups, self._groups_listed = map(self._group_keys, (self._sample, self._listed))
        self._trained = contents.model.preprocessor_.stats.counts
        self._values: dict[str, list[str]] = {}
        self._counts: dict[tuple[str, int | None], Counter[str]] = {}
        self._places: dict[tuple[str, int | None], int] = {}
        self.charts: list[Chart] = []

    def of(self, row: int, reason: Reason) -> dict[str, Any] | None:
        """`row` is a place among the listed rows."""
        if reason.kind in IN_TIME:  # the chart against time shows these
            return None
        if isinstance(reason.usual, str) and (field := self._levels.get(reason.column)):
            is_grouped = self._plan.within and field.name not in self._plan.within
            group = int(self._groups_listed[row]) if is_grouped else None
            place = self._place((field.name, group), lambda: self._of_levels(field, group))
            if place is None:
                return None
            value = self._values[field.name][row]
            count = max(self._counts[field.name, group][value], 1)
            return {"column": place, "value": legible(value, _LONGEST_LEVEL), "count": count}
        if reason.column not in self._numbers or isinstance(reason.usual, str):
            return None
        key = reason.column, int(self._groups_listed[row])
        place = self._place(key, lambda: self._of_numbers(self._numbers[key[0]], key[1]))
        number = reason.value if isinstance(reason.value, float) else None
        marks = {"column": place, "value": number, "usual": reason.usual}
        finite = np.isfinite([number or 0, reason.expected or 0, *reason.usual]).all()
        return marks | {"expected": reason.expected} if finite else None  # JSON has no infinity

    def _place(self, key: tuple[str, int | None], make: Callable[[], Chart]) -> int | None:
        if key not in self._places and len(self.charts) < _MOST_CHARTS:
            self._places[key] = len(self.charts)
            self.charts.append(make())
        return self._places.get(key)

    def _group_keys(self, frame: pl.DataFrame) -> Ints:
        keys = np.zeros(frame.height, np.int64)
        for place in group_places(self._plan):
            field = self._plan.categories[place]
            keys = keys * len(field.levels) + field.read(frame)
        return keys

    def _of_numbers(self, field: NumberField, group: int) -> Chart:
        values = field.amounts(self._sample[field.columns].filter(self._groups == group))
        is_whole = self._sample.height == self._n_rows
        if self._plan.within:
            size = counted(len(values), "row")
            whose = f"{'the' if is_whole else 'a sample of'} {size} of this row's group"
        else:
            whose = "the whole table" if is_whole else "a sample of the table"
        usual = "the training rows" if self._is_new else "comparable rows"
        bars = _histogram(values)
        return bars and bars | {
            "caption": f"Bars show {whose}. The usual range holds 95% of {usual}."
        }

    def _of_levels(self, field: CategoryField, group: int | None) -> Chart:
        scale = self._n_rows / max(self._sample.height, 1)
        rows = self._sample if group is None else self._sample.filter(self._groups == group)
        counts = Counter(self._names(field, rows))
        counts = Counter({name: round(count * scale) for name, count in counts.items()})
        trained = self._trained[self._plan.categories.index(field)]
        if scale > 1 and group is None and not self._is_new and trained.sum() == self._n_rows:
            counts, scale = Counter(dict(zip(field.levels, trained.tolist(), strict=True))), 1
        self._counts[field.name, group] = counts
        if field.name not in self._values:
            self._values[field.name] = self._names(field, self._listed)
        return {
            "levels": [
                (legible(k, _LONGEST_LEVEL), n) for k, n in counts.most_common(_LEVELS_SHOWN) if n
            ],
            "caption": ("Rows of the whole table" if group is None else "Rows of this row's group")
            + (", estimated from a sample." if scale > 1 else "."),
        }

    @staticmethod
    def _names(field: CategoryField, frame: pl.DataFrame) -> list[str]:
        """Values that the model does not know keep their own names."""
        levels, other = field.levels, len(field.levels) - 1
        return [
            levels[code] if code < other else str(field.say(frame, row, code)[0] or field.gap_label)
            for row, code in enumerate(field.read(frame).tolist())
        ]


def ranks(plan: Plan, cells: pl.DataFrame) -> dict[int, list[int | None]]:
    """By place, the order within each column of numbers or dates, whatever its spelling."""
    fields, found = {field.columns[0]: field for field in plan.fields}, {}
    for place, name in enumerate(cells.columns):
        if name in fields and (keys := fields[name].sort_keys(cells)) is not None:
            values = np.nan_to_num(keys, nan=np.nan, posinf=np.nan)
            found[place] = pl.Series(values, nan_to_null=True).rank("dense").to_list()
    return found


def _histogram(values: Floats) -> dict[str, Any]:
    values = values[np.abs(values) < 1e300]
    if not len(values):
        return {}
    low, middle, high = np.quantile(values, (_TAIL, 0.5, 1 - _TAIL), method="nearest")
    log = bool(low > 0 and high - middle > 10 * (middle - low) and high > 20 * low)
    if log:
        values, low, high = np.log10(values[values > 0]), np.log10(low), np.log10(high)
    margin = max((high - low) / _BINS, 1e-9 * abs(high)) if high > low else max(abs(low), 1)
    counts, edges = np.histogram(values, _BINS, (low - margin / 2, high + margin / 2))
    return {"log": log, "from": edges[0], "to": edges[-1], "counts": counts.tolist()}


def shared_reason(why: Explanation) -> str:
    """A row's first reason without its value, so that other rows can have it too."""
    if not why.reasons:
        return NO_REASON
    first = why.reasons[0]
    subject = "the row" if first.kind == "repeat" else legible(first.column)
    return f"{subject} {KINDS.get(first.kind, 'breaks a rule')}"
