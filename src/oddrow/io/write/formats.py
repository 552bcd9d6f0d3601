"""Frames to files. A user's text stays text in whatever opens them."""

import gzip
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Final, Literal, cast

import polars as pl

from oddrow.columns.plan import Plan
from oddrow.io.write.geojson import write_geojson
from oddrow.io.write.guard import guarded, holds_only_numbers
from oddrow.io.write.portable import as_json, for_cell, for_parquet
from oddrow.io.write.sheets import write_workbook
from oddrow.locations import Location
from oddrow.messages import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_ENDINGS = (*_SEPARATORS, ".xlsx", ".parquet", ".jsonl", ".ndjson", ".geojson")
_COMPRESSION: Final = "snappy"
_CELLS_AT_ONCE = 1_000_000


def format_of(path: Location) -> str:
    name = path.name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending not in _ENDINGS or name.endswith((".xlsx.gz", ".parquet.gz")):
        raise InputError(
            f"Cannot write {path}: end its name in .csv, .tsv, .xlsx, .parquet, .jsonl or "
            ".geojson, or in / for a folder of Parquet parts."
        )
    return ending


def has_types(path: Location) -> bool:
    """CSV and TSV keep each cell's spelling."""
    return format_of(path) not in _SEPARATORS


def write_table(frames: Iterable[pl.DataFrame], draft: Path, path: Location, plan: Plan) -> None:
    """Write at least one frame to `draft`, in the format that the name of `path` asks for."""
    ending = format_of(path)
    if ending == ".parquet":
        write_parquet(iter(frames), draft)
    elif ending == ".xlsx":
        write_workbook({"Table": pl.concat(frames)}, draft, path, plan)
    else:
        with draft.open("wb") as raw, _packed(raw, path) as file:
            if ending == ".geojson":
                write_geojson(frames, file, plan.coordinates)
            else:
                _write_lines(frames, file, _SEPARATORS.get(ending))


def write_parquet(
    frames: Iterator[pl.DataFrame], path: Path, metadata: dict[str, str] | None = None
) -> None:
    frames = (pl.DataFrame(list(map(for_parquet, frame))) for frame in frames)
    head = list(islice(frames, 2))
    if len(head) == 1:
        content = io.BytesIO()  # Polars would hide why a write to a file failed
        head[0].write_parquet(content, compression=_COMPRESSION, metadata=metadata)
        path.write_bytes(content.getvalue())
        return
    from pyarrow import parquet  # Polars cannot add to a file

    schema = head[0].clear().to_arrow().schema.with_metadata(metadata or {})
    text = [name for name, kind in head[0].schema.items() if not kind.is_float()]
    with parquet.ParquetWriter(path, schema, use_dictionary=text, compression=_COMPRESSION) as file:
        while head:
            file.write_table(head.pop(0).to_arrow())
            head += islice(frames, 0 if head else 1)


def _packed(file: IO[bytes], path: Location) -> IO[bytes]:
    is_zipped = path.suffix.lower() == ".gz"
    return cast(IO[bytes], gzip.GzipFile("", "wb", 6, file)) if is_zipped else file


def _slices(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield from frame.iter_slices(_CELLS_AT_ONCE // frame.width + 1) if len(frame) else [frame]


def _lines(frames: Iterable[pl.DataFrame], separator: str | None) -> Iterator[pl.DataFrame]:
    """The cells of delimited text, or without a separator the lines of JSON."""
    if separator is None:
        yield from (as_json(frame.to_struct()).to_frame() for frame in _slices(frames))
        return
    for place, frame in enumerate(frames):
        if not place:
            yield guarded(pl.Series(frame.columns)).to_frame().transpose()
        harmless = {column.name for column in frame if holds_only_numbers(frame, column.name)}
        for some in _slices([frame]):
            yield pl.DataFrame([c if c.name in harmless else guarded(for_cell(c)) for c in some])


def _write_lines(frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str | None) -> None:
    for lines in _lines(frames, separator):
        content = io.BytesIO()
        quoting: Literal["never", "necessary"] = "never" if separator is None else "necessary"
        lines.write_csv(
            content, separator=separator or ",", include_header=False, quote_style=quoting
        )
        file.write(content.getvalue())
