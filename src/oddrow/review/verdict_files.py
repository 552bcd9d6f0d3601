"""Files that hold verdicts: a report's download, a ranked workbook, or the user's own list."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow import s3
from oddrow.columns import cells
from oddrow.columns.names import find_column, unique_names
from oddrow.columns.options import ReadOptions
from oddrow.files import PathLike, explaining_failure, local_copy
from oddrow.io.read.files import partitions_of
from oddrow.io.read.sheets import Workbook
from oddrow.io.read.source import Source
from oddrow.io.write.added import ADDED_COLUMNS, ROW, SCORE, SITE_KM, VERDICT
from oddrow.kernels.arrays import Floats, Ints
from oddrow.locations import Location, S3Path, destination
from oddrow.messages import InputError, gathering_notes
from oddrow.review.same_cells import unescaped

_PLAIN_NAME = "verdict"
_EARLIER_SHEET = "Reviewed"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD_BYTES, _HEAD_ROWS = 1 << 18, 21
_MEANINGS = {
    **dict.fromkeys(["anomaly", "anomalous", "outlier", "odd", "fraud", "bad"], 1.0),
    **dict.fromkeys(["yes", "y", "1", "true", "t"], 1.0),
    **dict.fromkeys(["normal", "ok", "okay", "fine", "good", "no", "n", "0", "false", "f"], 0.0),
    **dict.fromkeys(["unsure", "not sure", "maybe", "unclear", "skip", "tbd", "unkn"], np.nan),
    **dict.fromkeys(cells.BLANK_WORDS, np.nan),
}


class Sheet(NamedTuple):
    """The rows of one file or sheet that have a verdict."""

    source: str
    places: Ints  # below the header, from 1
    labels: Floats
    were_at: Floats  # oddrow_row, or NaN
    cells: pl.DataFrame  # the user's columns, as text


def sheets_in(place: Location) -> list[Sheet]:
    """Earlier verdicts first."""
    sheets = []
    with local_copy(place) as path:
        for name in _sheets_to_read(path):
            source = str(place) if name is None else f"{place}, sheet {name!r}"
            sheets.append(as_sheet(pl.concat(_batches(path, name), how="diagonal_relaxed"), source))
    if not sheets:
        raise _no_column(str(place))
    return sheets


def as_sheet(table: pl.DataFrame, source: str) -> Sheet:
    name = _verdict_column(table.columns)
    if name is None:
        raise _no_column(source)
    words = _words(table.get_column(name))
    if len(strange := (~words.is_in(list(_MEANINGS))).arg_true()):
        raise InputError(
            f"{source}, row {strange[0] + 1:,} below the header: {table[strange[0], name]!r} is "
            "not a verdict; write anomaly or normal, or leave the cell empty."
        )
    labels = words.replace_strict(_MEANINGS, return_dtype=pl.Float64).to_numpy()
    judged = np.flatnonzero(~np.isnan(labels))
    names = unique_names(unescaped(pl.Series(table.columns)))
    text = pl.DataFrame(
        {
            new: unescaped(cells.as_text(column.gather(judged)))
            for new, column in zip(names, table, strict=True)
        }
    )
    were_at = np.full(len(judged), np.nan)
    if ROW in names:
        were_at = cells.read_numbers(text.get_column(ROW), False).to_numpy()
    # The verdict column keeps the frame's height even if the user has deleted all the others.
    kept = text.drop(name, ROW, *ADDED_COLUMNS, SITE_KM, strict=False)
    return Sheet(
        source,
        judged + 1,
        labels[judged],
        were_at,
        kept.insert_column(0, text[name].alias(VERDICT)),
    )


def holds_verdicts(place: PathLike | Location) -> bool:
    """Whether a workbook or a CSV has any verdict filled in, so that it must not be replaced."""
    place, top = destination(place), b""
    try:
        head = _head(place)
        top = b"\n".join(head.replace(b"\0", b"").lower().split(b"\n")[:_HEAD_ROWS])
        if not head.startswith(_WORKBOOK) and _PLAIN_NAME.encode() not in top:
            return False
        with gathering_notes(), local_copy(place) as path:
            with explaining_failure("read", place), path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            return _has_a_verdict(path, content)
    except InputError:  # a slip in editing the file does not make its verdicts worthless
        header, _, body = top.partition(b"\n")
        return VERDICT.encode() in header and bool(body.strip())


@lru_cache(maxsize=8)
def _has_a_verdict(path: Path, content: bytes) -> bool:
    """A job asks several times, and a workbook is slow to read."""
    batches = (batch for name in _sheets_to_read(path) for batch in _batches(path, name))
    return any(map(_is_filled_in, batches))


def _is_filled_in(table: pl.DataFrame) -> bool:
    name = str(_verdict_column(table.columns))
    column = table.get_column(name)
    filled = cells.folded(cells.as_text(column)) != cells.GAP
    if find_column(VERDICT, [name]):
        return filled.any()
    # An output repeats the input's columns before its own, and one of them may have this name.
    from_input = SCORE in table.columns[table.get_column_index(name) :] and filled.all()
    meanings = _words(column).replace_strict(_MEANINGS, default=np.nan, return_dtype=pl.Float64)
    return not from_input and meanings.is_not_nan().any()


def _words(column: pl.Series) -> pl.Series:
    keys = cells.category_keys(unescaped(cells.as_text(column)))
    return keys.str.strip_chars_end(".!").str.replace(r"^.*\?$", "?")


def _verdict_column(names: list[str]) -> str | None:
    return find_column(VERDICT, names) or find_column(_PLAIN_NAME, names)


def _no_column(source: str) -> InputError:
    return InputError(
        f"{source} has no column {VERDICT!r} or {_PLAIN_NAME!r}; give the file that a report "
        "downloads, or a ranked workbook with its verdicts filled in."
    )


def _head(path: Location) -> bytes:
    """Nothing of a pipe, which can be read only once."""
    if isinstance(path, S3Path):
        head = s3.start_of(path, _HEAD_BYTES) or b""
        with suppress(zlib.error):  # unless it is gzipped
            return zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
        return head
    if not isinstance(path, Path):
        return b""
    return Source.at(path).start(_HEAD_BYTES) if os.path.isfile(path) else b""  # noqa: PTH113


def _batches(path: Path, sheet: str | None) -> Iterator[pl.DataFrame]:
    """The rows of a table, or a refusal as soon as it proves to have no verdict column."""
    names = None
    for partition in partitions_of([path], ReadOptions(sheet)):
        for batch in partition.frames():
            if names is None:
                names, n_above = _header(batch, str(path))
                batch = batch.slice(n_above)
            yield batch.rename(dict(zip(batch.columns, names, strict=True)))


def _header(first: pl.DataFrame, source: str) -> tuple[list[str], int]:
    """The names, and how many rows go with them: a header of mostly numbers passes for data."""
    for n_above, row in enumerate([first.columns, *first.head(_HEAD_ROWS).rows()]):
        names = unique_names("" if cell is None else str(cell) for cell in row)
        if _verdict_column(names):
            return names, n_above
    raise _no_column(source)


def _sheets_to_read(path: Path) -> list[str | None]:
    """Beside oddrow's own verdict column, one with the plain name is part of the user's data."""
    if not _head(path).startswith(_WORKBOOK):
        return [None]
    book, tops = Workbook(Source.at(path)), {}
    for name in book.names:
        if (top := book.text(name, _HEAD_ROWS).cells).height > 1:
            tops[name] = set(cells.folded(pl.concat(top.get_columns())))
    wanted = VERDICT if any(VERDICT in words for words in tops.values()) else _PLAIN_NAME
    names = sorted(tops, key=lambda name: name != _EARLIER_SHEET)
    return [name for name in names if wanted in tops[name]]
