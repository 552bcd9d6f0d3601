"""An input file as bytes, unpacked, and the limits on what is read."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from oddrow.files import explaining_failure, is_temporary
from oddrow.frozen import frozen
from oddrow.messages import InputError, listed

MB = 1 << 20
BATCH_CELLS = 4_000_000
MOST_COLUMNS = 100_000
LARGEST_ROW = 32 * MB  # of a text file
LARGEST_WHOLE = 2048 * MB  # of what cannot be read in batches
_HARMLESS = 128 * MB
_HIGHEST_RATIO = 400  # deflate reaches 1,030 on one repeated byte, and about 40 on a dull log
_PROBE = 8 * MB
_WORKBOOK_PARTS = ("[Content_Types].xml", "mimetype", "xl/")
_PROSE = ("", ".txt", ".md", ".pdf", ".html", ".names")  # beside a table, they describe it
HIDDEN = (".", "_", "~$")  # the last is Excel's mark of an open workbook


class NoRows(InputError):
    """Which is no fault in one file of several."""


@frozen()
class Source:
    path: Path  # absolute
    name: str = field(repr=False, compare=False)  # as the user wrote it
    n_bytes: int
    # When it was last written and changed; a copy that keeps its times still moves the second.
    stamp: tuple[int, int] = field(repr=False)
    gzipped: bool
    piped: bytes | None = field(default=None, repr=False)  # a pipe can be read only once
    member: str | None = None  # the table, if the file is a zip archive

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> "Source":
        with explaining_failure("read", path), path.open("rb") as file:
            piped = None if file.seekable() else file.read()
            start = file.read(4) if piped is None else piped[:4]
            n_bytes = file.seek(0, io.SEEK_END) if piped is None else len(piped)
            stamp = _stamp(os.fstat(file.fileno()))
        name = name or str(path)
        source = cls(path.absolute(), name, n_bytes, stamp, start[:2] == b"\x1f\x8b", piped)
        return replace(source, member=source._only_member()) if start == b"PK\x03\x04" else source

    def __str__(self) -> str:
        return self.name

    @property
    def can_seek(self) -> bool:
        return not (self.gzipped or self.member) and self.piped is None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._packed() as file:
            if self.member:
                with ZipFile(file) as archive, archive.open(self.member) as member:
                    yield member
            else:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if self.gzipped else file

    @contextmanager
    def _packed(self) -> Iterator[IO[bytes]]:
        self.check_unchanged()
        with explaining_failure("read", Path(self.name)), self._raw() as file:
            try:
                yield file
            except (
                EOFError,
                gzip.BadGzipFile,
                zlib.error,
                BadZipFile,
                NotImplementedError,
            ) as error:
                raise self.damaged("gzip" if self.gzipped else "xlsx or zip") from error
        self.check_unchanged()

    def _raw(self) -> IO[bytes]:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

    def _only_member(self) -> str | None:
        """None for a workbook, which is a zip archive too."""
        with self._packed() as file:
            try:
                entries = ZipFile(file).filelist
            except ValueError as error:  # of names and offsets
                raise BadZipFile from error
        if any(entry.filename.startswith(_WORKBOOK_PARTS) for entry in entries):
            return None
        if any(entry.flag_bits & 1 for entry in entries):
            raise InputError(f"{self} has a password; unpack it, and name the table.")
        names = [entry.filename for entry in entries if not entry.filename.endswith("/")]
        names = [n for n in names if not any(part.startswith(HIDDEN) for part in Path(n).parts)]
        tables = [name for name in names if Path(name).suffix.lower() not in _PROSE] or names
        if len(tables) != 1:
            raise InputError(
                f"{self} holds {listed(tables) or 'nothing'}, and not one table; unpack it, and "
                "name the file or the folder."
            )
        return tables[0]

    def check_unchanged(self) -> None:
        """Scores are matched with rows by their places, over several readings."""
        if self.piped is None:
            if is_temporary(self.path) and not self.path.exists():
                raise InputError(
                    f"The temporary copy of {self} is not at {self.path}; with --scheduler, set "
                    "TMPDIR to a folder that the workers share."
                )
            with explaining_failure("read", Path(self.name)):
                now = self.path.stat()
            if (now.st_size, _stamp(now)) != (self.n_bytes, self.stamp):
                raise InputError(
                    f"{self} changed while it was read; run again when it is complete."
                )

    def start(self, n_bytes: int) -> bytes:
        with self.open() as file:
            return file.read(n_bytes)

    def unpacked_size(self) -> int:
        """Exact for a plain file and a small gzip file, and otherwise an estimate."""
        if self.member:
            with self._packed() as file:
                return ZipFile(file).getinfo(self.member).file_size
        if not self.gzipped:
            return self.n_bytes
        # The size that gzip records is that of its last member, and wraps round at 4 GB.
        with self.open() as file:
            unpacked = len(file.read(_PROBE))
            packed = file.fileobj.tell()  # type: ignore[attr-defined]
        with self._packed() as file:
            file.seek(-4, io.SEEK_END)
            recorded = int.from_bytes(file.read(), "little")
        if unpacked < _PROBE:
            return unpacked
        recorded *= recorded < 1032 * self.n_bytes  # more than that is the end of a cut-off file
        return max(recorded, int(unpacked * self.n_bytes / packed))

    def whole(self) -> bytes:
        """For formats that cannot be read from a stream."""
        content = io.BytesIO()
        with self.open() as file:
            while chunk := file.read(_PROBE):
                content.write(chunk)
                self.check_unpacked(content.tell(), at_once=True)
        return content.getvalue()

    def check_unpacked(self, n_bytes: int, at_once: bool = False) -> None:
        if n_bytes > max(_HARMLESS, _HIGHEST_RATIO * self.n_bytes):
            raise InputError(
                f"{self} unpacks to over {_HIGHEST_RATIO} times its size, which is the limit; "
                "if it really is a table, save it as plain CSV."
            )
        if at_once and n_bytes > LARGEST_WHOLE:
            raise InputError(
                f"{self} holds over {LARGEST_WHOLE // MB:,} MB, the limit for a file that is read "
                "whole; save it as CSV, JSON Lines or plain Parquet."
            )

    def check_width(self, n_columns: int) -> None:
        if n_columns > MOST_COLUMNS:
            raise InputError(
                f"{self} has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}; "
                "put each record on a line of its own, or keep fewer columns."
            )

    def damaged(self, kind: str) -> InputError:
        return InputError(
            f"{self} is cut off or is not a valid {kind} file; export or copy it again."
        )

    def without_rows(self) -> InputError:
        return NoRows(f"{self} has no rows of data.")


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_mtime_ns, status.st_ctime_ns


def batch_rows(n_columns: int) -> int:
    return max(1, BATCH_CELLS // max(1, n_columns))
