"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from oddrow.columns.names import unique_names
from oddrow.frozen import frozen
from oddrow.io.partition import Partition
from oddrow.io.read.blocks import Text
from oddrow.io.read.json_limits import check_keys, checked_json
from oddrow.io.read.source import LARGEST_ROW, MB, batch_rows
from oddrow.messages import InputError, gathering_notes, note

_TEXT_OR_NON_NUMBER = re.compile(rb'("(?:\\.|[^"\\])*+")|NaN|(-?)(Infinity)')
_BLOCK_BYTES = 8 * MB  # parsing takes many times as much


@frozen()
class JsonRows(Partition):
    text: Text
    is_document: bool  # one value over the whole file, and not one on each line

    def read(self) -> Iterator[pl.DataFrame]:
        for _, parse in self.texts():
            for rows in parse().iter_slices(batch_rows(len(self.names))):
                yield self.joined(self.empty, rows)

    def texts(self) -> Iterator[tuple[bytes, Callable[[], pl.DataFrame]]]:
        """The text of each block, and what parses it."""
        source = self.text.source
        if self.is_document:
            source.check_unpacked(source.unpacked_size(), at_once=True)
            yield (data := self.text.whole()), partial(_read_document, data, str(source))
            return
        for block, spelt in self.text.blocks(None, most_bytes=_BLOCK_BYTES):
            if (data := self.text.plain(block, spelt)).strip():
                yield data, partial(_read_lines, data, block.line, str(source))

    def joined(self, upper: pl.DataFrame, lower: pl.DataFrame) -> pl.DataFrame:
        try:
            return pl.concat([upper, lower], how="diagonal_relaxed")
        except pl.exceptions.PolarsError as error:
            raise _mixed(str(self.text.source)) from error


def cut_json(text: Text, start: bytes) -> list[Partition]:
    """Reads the whole file, since a key may first appear on its last line."""
    first_line = start.lstrip().split(b"\n", 1)[0].strip()
    is_document = first_line.startswith(b"[") or first_line == b"{"
    if not is_document and first_line == start.strip():  # it may be the only line
        is_document = b"\n" not in text.start(LARGEST_ROW).strip()
    part = JsonRows(text, is_document)
    empty, n_rows, n_values = pl.DataFrame(), 0, 0
    with gathering_notes():  # reading will give them
        for data, parse in part.texts():
            n_values += checked_json(data, text.source)
            table = parse()
            empty, n_rows = part.joined(empty, table.clear()), n_rows + table.height
            check_keys(n_rows, empty.width, n_values, text.source)
    if not n_rows * empty.width:
        raise text.source.without_rows()
    names, types = tuple(empty.columns), tuple(empty.dtypes)
    return [replace(part, names=names, types=types, n_cells=n_rows * empty.width)]


def _standard(data: bytes) -> bytes:
    """Python writes NaN and Infinity, though JSON has neither."""
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    return _TEXT_OR_NON_NUMBER.sub(lambda m: m[1] or (b'"%binf"' % m[2] if m[3] else b"null"), data)


def _read_lines(data: bytes, first_line: int, source: str) -> pl.DataFrame:
    try:
        return _flat(pl.read_ndjson(_standard(data), infer_schema_length=None))
    except pl.exceptions.PolarsError as error:
        for number, line in enumerate(data.split(b"\n"), first_line):
            try:
                json.loads(line.strip() or "{}").keys()
            except (ValueError, AttributeError, RecursionError):
                raise InputError(
                    f"{source}, line {number}, is not JSON Lines; "
                    "each line must be one whole object."
                ) from error
        raise _mixed(source) from error


def _read_document(content: bytes, source: str) -> pl.DataFrame:
    try:
        return _unwrapped(_flat(pl.read_json(_standard(content), infer_schema_length=None)), source)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{source} is cut off or is not a JSON array of objects; write one object for each row."
        ) from error


def _mixed(source: str) -> InputError:
    return InputError(
        f"{source} has a key whose values cannot share a column, such as lists in some rows and "
        "plain values in others; write it in one way."
    )


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """With a column such as user.city for each key of a nested object."""

    def leaves(name: str, column: pl.Series) -> Iterator[tuple[str, pl.Series]]:
        if column.dtype != pl.Struct:
            yield name, column
            return
        for inner in column.struct.unnest():
            yield from leaves(f"{name}.{inner.name}", inner)

    found = [leaf for column in table for leaf in leaves(column.name, column)]
    names = unique_names(name or " " for name, _ in found)
    return pl.DataFrame([column.alias(n) for n, (_, column) in zip(names, found, strict=True)])


def _unwrapped(table: pl.DataFrame, source: str) -> pl.DataFrame:
    """The rows of a file that is one object with one array of objects, as in {"data": [...]}."""
    arrays = [c for c in table if isinstance(c.dtype, pl.List) and c.dtype.inner == pl.Struct]
    if table.height > 1 or len(arrays) != 1 or len(arrays[0][0]) < 2:
        return table
    note(f"{source}: read the rows under {arrays[0].name!r}.")
    return _flat(arrays[0][0].struct.unnest())
