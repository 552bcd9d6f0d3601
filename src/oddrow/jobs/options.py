"""The keywords that several jobs share, picked from a job's arguments and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import timedelta
from typing import Any, NamedTuple

from oddrow.columns.names import Names, as_list
from oddrow.columns.options import ReadOptions
from oddrow.messages import InputError


class Options(NamedTuple):
    """The options that `scan` and `compare` share, besides those for reading a file."""

    label: str | None = None
    anomaly: Any = None
    normal: Any = None
    id: Names = None
    ignore: Names = None
    types: Mapping[str, str] | None = None
    within: Names = None
    time: str | None = None
    entity: Names = None
    rows_are: str | None = None
    label_delay: str | float | timedelta | None = None
    split_by: str | None = None
    geochem: bool = False
    log_ratios: bool = False
    commodity: str | None = None
    coords: Sequence[str] | None = None
    sites: Any = None
    radius: float | None = None
    crs: str | int | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Options":
        options = cls(*(arguments[name] for name in cls._fields))
        if options.label is None and (as_list(options.anomaly) or as_list(options.normal)):
            raise InputError("--anomaly and --normal name values of a column: add --label COLUMN.")
        if options.label is not None and options.sites is not None:
            raise InputError("--label and --sites each give the labels; give only one.")
        if options.split_by is not None and options.label is None and options.sites is None:
            raise InputError("--split-by is for measuring against labels: add --label COLUMN.")
        if options.types is not None and not isinstance(options.types, Mapping):
            raise InputError('types takes a dict of columns and kinds, as {"mcc": "category"}.')
        if options.time is None and (as_list(options.entity) or options.rows_are):
            raise InputError("--entity and --rows-are are for rows in time: add --time COLUMN.")
        if options.label_delay is not None and (options.time is None or options.label is None):
            raise InputError(
                "--label-delay says when labels become known: give --label and --time."
            )
        if options.log_ratios and not options.geochem:
            raise InputError("--log-ratios is a way to read assays: add --geochem.")
        if options.commodity is not None and not options.geochem:
            raise InputError("--commodity is a way to weigh assays: add --geochem.")
        return options


def reading_options(arguments: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(**{f.name: arguments.get(f.name, f.default) for f in fields(ReadOptions)})
