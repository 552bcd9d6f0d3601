"""A text file as blocks of whole records, in UTF-8 and with one kind of line end."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from oddrow.frozen import frozen
from oddrow.io.read.source import LARGEST_ROW, MB, Source, batch_rows
from oddrow.messages import InputError, note

_DETECTED_BYTES = 1 << 16
_BLOCK_BYTES = 32 * MB
_PIECE_BYTES = 1 << 18  # which stay in the processor's cache
_TAIL_BYTES = 1 << 14  # the last block is at least this long, so that it holds any footer whole


@frozen()
class Block:
    """A range of bytes, and what must be known of the text before it."""

    start: int
    stop: int
    line: int  # the number of its first
    encoding: str | None  # None while all has been ASCII
    is_last: bool


Blocks = Iterator[tuple[Block, bytes]]


@frozen()
class Text:
    source: Source
    encoding: str | None
    is_guess: bool

    @classmethod
    def of(cls, source: Source, encoding: str | None) -> "Text":
        found = encoding or _detected(source.start(_DETECTED_BYTES + 4), source)
        return cls(source, found, is_guess=encoding is None)

    @property
    def can_seek(self) -> bool:
        return self.source.can_seek and not self._is_wide

    @property
    def block_bytes(self) -> int:
        """A middling file has several blocks too, for threads to share."""
        return min(_BLOCK_BYTES, max(_BLOCK_BYTES // 4, self.source.unpacked_size() // 8))

    @property
    def _is_wide(self) -> bool:
        """Whether even a line end is more than one byte, as in UTF-16."""
        return b"\n".decode(self.encoding or "ascii", "ignore") != "\n"

    def blocks(
        self, separator: str | None, width: int = 1, most_bytes: int | None = None
    ) -> Blocks:
        """As the file spells them. With a separator, a quoted cell may span lines."""
        for block, buffer in self.cuts(separator, width, most_bytes):
            yield block, bytes(memoryview(buffer)[: block.stop - block.start])

    def cuts(
        self, separator: str | None, width: int, most_bytes: int | None = None
    ) -> Iterator[tuple[Block, bytearray]]:
        """Each block is at the start of one buffer, since fresh memory costs more than reading."""
        most_bytes, most_lines = most_bytes or _BLOCK_BYTES, batch_rows(width)
        block = Block(0, 0, 1, "utf-8" if self._is_wide else self.encoding, False)
        pending, size, reach = bytearray(), 0, most_bytes
        with self.source.open() as raw:
            file = self._narrowed(raw)
            while not block.is_last:
                while (lacking := reach + _TAIL_BYTES - size) > 0:
                    if not (more := self._read(file, min(lacking, _PIECE_BYTES))):
                        break
                    pending[size : size + len(more)] = more
                    size += len(more)
                self.source.check_unpacked(block.start + size)
                is_last = size < reach + _TAIL_BYTES
                end = size if is_last else last_record_end(pending, reach, separator)
                if not end:
                    reach = self._further(reach, block.line)
                    most_lines *= 2  # the record may be one cell of many lines
                    continue
                lines = _count_lines(pending, end)
                fitting = max(1, int(0.95 * end * most_lines / max(1, lines)))
                if lines > most_lines and fitting < reach:
                    reach = fitting
                    continue
                encoding = block.encoding or _detected(pending, self.source, end)
                block = Block(block.start, block.start + end, block.line, encoding, is_last)
                yield block, pending
                pending[: size - end], size = pending[end:size], size - end
                block = replace(block, start=block.stop, line=block.line + lines)
                reach, most_lines = min(most_bytes, fitting), batch_rows(width)

    def start(self, n_bytes: int) -> bytes:
        """Roughly the first bytes as plain text, to judge the format by."""
        text = self.source.start(n_bytes).decode(self.encoding or "utf-8", "ignore")
        return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff").replace("\0", "")).encode()

    def whole(self) -> bytes:
        content = self.source.whole()
        encoding = self.encoding or _detected(content, self.source) or "utf-8"
        self._note_guess(encoding)
        try:
            return content.decode(encoding).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise self._misspelt("", encoding) from error

    def bytes_of(self, block: Block) -> bytes:
        with self.source.open() as file:
            file.seek(block.start)
            return file.read(block.stop - block.start)

    def plain(self, block: Block, data: bytes) -> bytes:
        """The block in UTF-8, with every line ending in a line feed."""
        if (place := data.find(b"\0")) >= 0:
            raise InputError(
                f"{self.source}, line {block.line + _count_lines(data, place)}, has a NUL byte, "
                "so it is not a table of text; remove it, or name the encoding with --encoding."
            )
        if block.encoding and not data.isascii():
            self._note_guess(block.encoding)
            try:
                text = data.decode(block.encoding)
            except UnicodeDecodeError as error:
                line = block.line + _count_lines(data, error.start)
                raise self._misspelt(f", line {line},", block.encoding) from error
            data = data if block.encoding == "utf-8" else text.encode()
            data = data if block.start else data.removeprefix(codecs.BOM_UTF8)
        if b"\r" not in data:
            return data
        if count_bytes(data, b"\r") == count_bytes(data, b"\r\n"):
            return data.replace(b"\r", b"")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def _note_guess(self, encoding: str) -> None:
        if self.is_guess and not encoding.startswith("utf"):
            note(f"{self.source}: read as {encoding} text; if letters look wrong, give --encoding.")

    def _narrowed(self, file: IO[bytes]) -> IO[bytes]:
        wide = self.encoding if self._is_wide else None
        return codecs.EncodedFile(file, "utf-8", wide) if wide else file

    def _read(self, file: IO[bytes], n_bytes: int) -> bytes:
        try:
            return file.read(n_bytes)
        except UnicodeError as error:
            raise self._misspelt("", str(self.encoding)) from error

    def _misspelt(self, place: str, encoding: str) -> InputError:
        return InputError(
            f"{self.source}{place} is not {encoding} text; name its encoding with --encoding."
        )

    def _further(self, reach: int, line: int) -> int:
        if reach >= LARGEST_ROW:
            raise InputError(
                f"{self.source}, line {line}: the row is longer than {LARGEST_ROW // MB} MB, which "
                "is the limit; close any quote that is left open there, or shorten the row."
            )
        return min(2 * reach, LARGEST_ROW)


def _detected(data: bytes | bytearray, source: Source, end: int | None = None) -> str | None:
    """Judged from the first line that is not ASCII, wherever in the file that comes."""
    if np.frombuffer(data, np.int8)[:end].min(initial=1) > 0:  # ASCII, with no NUL
        return None
    import chardet

    data = bytes(data[:end])
    first = re.search(rb"[^\x01-\x7f]", data)
    start = data.rfind(b"\n", 0, first.start() if first else 0) + 1
    sample = data[start : start + _DETECTED_BYTES]
    if b"\0" not in sample:  # digits and separators say nothing of a language, and mislead
        sample = re.sub(rb"(?<![\x80-\xff])[\t\n\r -?]+", b" ", sample)
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB)
    if found["encoding"] is None:
        raise _not_text(source)
    return codecs.lookup(found["encoding"]).name


def _not_text(source: Source) -> InputError:
    return InputError(
        f"{source} is not a table that oddrow can read; "
        "save it as CSV, TSV, xlsx, Parquet or JSON Lines."
    )


def count_bytes(data: bytes | bytearray, signs: bytes, end: int | None = None) -> int:
    """Of one byte, or of a pair that differ: far sooner than `bytes.count`, and beside threads."""
    view, size, count = np.frombuffer(data, np.uint8)[:end], len(signs), 0
    for start in range(0, len(view), _PIECE_BYTES):
        piece = view[start : start + _PIECE_BYTES + size - 1]
        is_found = (
            piece == signs[0] if size == 1 else (piece[:-1] == signs[0]) & (piece[1:] == signs[1])
        )
        count += int(np.count_nonzero(is_found))
    return count


def _count_lines(data: bytes | bytearray, end: int) -> int:
    feeds = count_bytes(data, b"\n", end)
    if data.find(b"\r", 0, end) < 0:
        return feeds
    return feeds + count_bytes(data, b"\r", end) - count_bytes(data, b"\r\n", end)


def last_record_end(data: bytes | bytearray, reach: int, separator: str | None) -> int:
    """Just after the last line end before `reach` that is outside quotes; 0 if there is none."""
    while end := max(data.rfind(b"\n", 0, reach), data.rfind(b"\r", 0, reach)) + 1:
        opening = None if separator is None else _open_quote(data, end, separator)
        if opening is None:
            return end + (data[end - 1 : end + 1] == b"\r\n")
        reach = opening
    return 0


def _open_quote(data: bytes | bytearray, end: int, separator: str) -> int | None:
    """Where the quoted cell starts that is still open at `end`.

    Only a run of an odd number of quotes matters. At the start of a cell it opens or closes one.
    Anywhere else it closes one or is plain text (5" pipe), so nothing is open after it, and the
    search back from `end` usually stops at the first quote that it meets.
    """
    if (last := data.rfind(b'"', 0, end)) < 0:
        return None
    odd_run = rb'"(?<!"")(?:"")*+(?!")( *(?:[\r\n%b]|(?:\xbf\xbb\xef)?\Z))?'
    for stop in (last - _TAIL_BYTES, None) if last > 2 * _TAIL_BYTES else (None,):
        is_open, latest = False, None
        for run in re.finditer(odd_run % re.escape(separator.encode()), data[last:stop:-1]):
            if run[1] is None:
                return latest if is_open else None
            is_open = not is_open
            latest = last - run.start() if latest is None else latest
    return latest if is_open else None
