"""Files as the partitions of one table."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from oddrow.columns.names import find_column
from oddrow.columns.options import ReadOptions
from oddrow.frozen import frozen
from oddrow.io.partition import Partition
from oddrow.io.read.blocks import Text
from oddrow.io.read.delimited import Delimited, cut_delimited
from oddrow.io.read.folders import hive_columns
from oddrow.io.read.jsonrows import cut_json
from oddrow.io.read.locale import Habits, respellings
from oddrow.io.read.parquet import cut_parquet
from oddrow.io.read.source import NoRows, Source
from oddrow.io.read.workbook import cut_workbook
from oddrow.locations import Location
from oddrow.messages import InputError, counted, listed, note, progress

_START_BYTES = 1 << 16


@frozen()
class _Reordering:
    places: tuple[int, ...]  # in this file, of the whole table's columns
    names: tuple[str, ...]

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = frame[:, list(self.places)]
        frame.columns = list(self.names)
        return frame


@frozen()
class _Constants:
    values: dict[str, str | None]

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(
            pl.repeat(value, frame.height, dtype=pl.String).alias(name)
            for name, value in self.values.items()
            if name not in frame
        )


@frozen()
class _Zoning:
    zones: dict[str, str]

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(frame[n].dt.convert_time_zone(z) for n, z in self.zones.items())


class _File(NamedTuple):
    source: Source
    partitions: list[Partition]

    @property
    def empty(self) -> pl.DataFrame:
        return self.partitions[0].aligned(self.partitions[0].empty)

    def then(self, alignment: Callable[[pl.DataFrame], pl.DataFrame] | None) -> "_File":
        if alignment is None:
            return self
        own = [replace(one, alignments=(*one.alignments, alignment)) for one in self.partitions]
        return _File(self.source, own)


def partitions_of(
    paths: Sequence[Path],
    options: ReadOptions,
    named: Sequence[Path] = (),
    origins: Mapping[Path, Location] | None = None,
) -> list[Partition]:
    """Those of all files, in order. Columns are matched by name with the first file's.

    `origins` tells what the files that are copies stand for.
    """
    files: list[_File] = []
    without_rows: dict[str, NoRows] = {}
    for path, constants in zip(paths, hive_columns(paths, named), strict=True):
        origin = (origins or {}).get(path, path)
        progress(f"Reading {origin}")
        try:
            file = _file(path, origin, options).then(_Constants(constants) if constants else None)
        except NoRows as error:
            without_rows[str(origin)] = error
            continue
        if files:
            file = file.then(_reordering(files[0], file))
            file = file.then(_zoning(files[0], file))
        files.append(file)
    if not files:
        raise next(iter(without_rows.values()))
    if without_rows:
        note(f"Skipped {counted(len(without_rows), 'file')} without rows: {listed(without_rows)}.")
    files = _spelt_alike(files, options) if len(files) > 1 else files
    partitions = (partition for file in files for partition in file.partitions)
    return [replace(partition, number=number) for number, partition in enumerate(partitions)]


def _file(path: Path, origin: Location, options: ReadOptions) -> _File:
    source = Source.at(path, str(origin))
    source.check_unpacked(n_bytes := source.unpacked_size())
    own = _cut(source, options)
    share = n_bytes // len(own)
    own = [replace(one, n_bytes=one.n_bytes or share, continues=one is not own[0]) for one in own]
    return _File(source, own)


def _spelt_alike(files: list[_File], options: ReadOptions) -> list[_File]:
    habits = [
        Habits.of(file.source, first.aligned(first.first_rows()), options)
        for file in files
        if isinstance(first := file.partitions[0], Delimited)
    ]
    found = respellings(habits, with_typed_files=len(habits) < len(files))
    return [file.then(found.get(file.source)) for file in files]


def _cut(source: Source, options: ReadOptions) -> list[Partition]:
    magic = source.start(4)
    if magic == b"PAR1":
        return cut_parquet(source)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return cut_workbook(source, options)
    text = Text.of(source, options.encoding)
    start = text.start(_START_BYTES)
    if not start.strip():
        raise NoRows(f"{source} is empty.")
    is_named_json = {".jsonl", ".ndjson", ".json"} & set(
        Path(source.member or source.path).suffixes
    )
    if is_named_json or re.match(rb'\s*(?:\[\s*)?\{\s*"', start):
        return cut_json(text, start)
    return cut_delimited(text, start, options)


def _reordering(first: _File, file: _File) -> _Reordering | None:
    names, own = tuple(first.empty.columns), tuple(file.empty.columns)
    if own == names:
        return None
    place_of, spare = {name: place for place, name in enumerate(own)}, list(set(own) - set(names))
    matches = [name if name in place_of else find_column(name, spare) for name in names]
    differing = [n for n, m in zip(names, matches, strict=True) if not m or matches.count(m) > 1]
    if differing := differing + sorted(set(own) - set(matches)):
        raise InputError(
            f"{first.source} and {file.source} do not have the same columns: only one has "
            f"{listed(differing)}."
        )
    return _Reordering(tuple(place_of[str(match)] for match in matches), names)


def _zoning(first: _File, file: _File) -> _Zoning | None:
    """Instants take the first file's time zone. Types that cannot share a column are refused."""
    zones = {}
    for upper, lower in zip(first.empty, file.empty, strict=True):
        if upper.dtype == lower.dtype:
            continue
        zone, other = (getattr(column.dtype, "time_zone", None) for column in (upper, lower))
        if zone and other:
            zones[upper.name] = zone
        elif not _can_join(upper, lower) or (
            upper.dtype == lower.dtype.base_type() and zone != other
        ):
            raise InputError(
                f"The column {upper.name!r} is {upper.dtype} in {first.source} and {lower.dtype} "
                f"in {file.source}; give it one type."
            )
    return _Zoning(zones) if zones else None


def _can_join(*columns: pl.Series) -> bool:
    with suppress(pl.exceptions.PolarsError):
        pl.concat([column.clear(1).to_frame() for column in columns], how="diagonal_relaxed")
        return True
    return False
