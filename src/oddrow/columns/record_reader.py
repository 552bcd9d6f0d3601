"""A record as a plan reads it: each field's `read_one`, or else its `read`, remembered."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from oddrow.columns.fields import Field
from oddrow.columns.plan import Cells, Plan
from oddrow.columns.record import Record

Read = TypeVar("Read")
Values = list[Any]  # a record's numbers, and then its codes

_PLAIN_TYPES = {str, int, float, bool, type(None)}
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 10_000, 200


class RecordReader:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._fields = plan, plan.fields
        self._needed = {column.name for column in plan.columns if column.used}
        self._is_by_cell = plan.named and not plan.transforms and plan.stage is None
        self._timed = [place for place, one in enumerate(self._fields) if one.tells_time]
        self._advancing = [one.name for one in self._fields if one.tells_time and one.advances]
        self._remembered: dict[str, Any] = {}

    def can_read(self, record: Record) -> bool:
        return self._is_by_cell and self._needed <= record.cells.keys()

    def read(self, record: Record) -> tuple[Cells, Values]:
        values: Values = [one.read_one(record) for one in self._fields]
        if None in values:
            for place, one in enumerate(self._fields):
                if values[place] is None:
                    values[place] = self._read_in_a_frame(place, one, record)
        if self._plan.recent is not None:
            for place, value in zip(self._timed, self._as_recent(values, record), strict=True):
                values[place] = value
        n = len(self._plan.numbers)
        return Cells(np.array([values[:n]], np.float64), np.array([values[n:]], np.int64)), values

    def _read_in_a_frame(self, place: int, field: Field, record: Record) -> Any:
        cells = [record.cells[name] for name in field.columns]
        return self._once([place, *cells], lambda: field.read(record.frame(field.columns)).item())

    def _as_recent(self, values: Values, record: Record) -> Values:
        def apply() -> Values:
            assert self._plan.recent is not None
            read = [(self._fields[place], np.array([values[place]])) for place in self._timed]
            self._plan.recent.apply(record.frame(self._advancing), read)
            return [one.item() for _, one in read]

        cells = [record.cells[name] for name in self._advancing]
        return self._once(["recent", *cells, *(values[place] for place in self._timed)], apply)

    def _once(self, inputs: list[Any], read: Callable[[], Read]) -> Read:
        """The key is text, which tells 1 from 1.0 and True, and finds NaN again."""
        is_plain = _PLAIN_TYPES.issuperset(map(type, inputs))
        if not is_plain or len(key := repr(inputs)) > _LONGEST_REMEMBERED:
            return read()
        if (found := self._remembered.get(key)) is None:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            found = self._remembered[key] = read()
        return cast(Read, found)
