"""Inputs as files of this machine: S3, standard input and queries by way of temporary copies."""

import os
import re
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from oddrow import s3
from oddrow.files import explaining_failure, fetch, shown_as, temporary_folder
from oddrow.io.read.folders import find_files
from oddrow.keeping import cached_property
from oddrow.locations import Location, S3Path, Server
from oddrow.messages import InputError, progress

_DOWNLOADS_AT_ONCE = 8


class Fetched:
    """The copies last until `close`, or as long as this does: a result reads them again."""

    def __init__(self) -> None:
        self.named: list[Path] = []
        self.files: list[Path] = []
        self.origins: dict[Path, Location] = {}  # of the files that are copies
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)

    def __reduce__(self) -> tuple[type["Fetched"], tuple[()]]:
        return Fetched, ()  # the copies stay this one's to remove

    def close(self) -> None:
        self._cleanup.close()

    def fetch(self, named: Sequence[Location], query: str | None) -> None:
        for place in named:
            with explaining_failure("write a temporary copy of", place):
                self.files += [self._as_table(file, query) for file in self._files_of(place)]

    def origin(self, file: Path) -> Location:
        return self.origins.get(file, file)

    @cached_property
    def _folder(self) -> Path:
        return self._cleanup.enter_context(temporary_folder())

    def _new(self, origin: Location) -> Path:
        file = self._folder / str(len(self.origins))
        self.origins[file] = origin
        return file

    def _files_of(self, place: Location) -> list[Path]:
        if isinstance(place, Path):
            self.named.append(place)
            return find_files([place])
        if isinstance(place, S3Path):
            return self._mirrored(place)
        file = self._new(place)
        if not isinstance(place, Server):
            fetch(place, file)
        return [file]

    def _as_table(self, file: Path, query: str | None) -> Path:
        origin = self.origin(file)
        if not (kind := origin.kind if isinstance(origin, Server) else _kind_of_database(file)):
            if query is not None and file.exists():
                raise InputError(f"--query is for a database, which {origin} is not; leave it out.")
            return file
        from oddrow.io.databases.query import save_query

        rows = self._new(origin)
        save_query(kind, origin if isinstance(origin, Server) else file, origin, query, rows)
        return rows

    def _mirrored(self, place: S3Path) -> list[Path]:
        """Empty files stand for the objects at first, so that the rules for folders choose."""
        progress(f"Reading {place}")
        root, objects = self._folder / "s3", dict[Path, S3Path]()
        for key in sorted(_keys(place), reverse=True):  # a/b before a, which may mark a folder
            if ".." not in Path(key).parts:
                file = root / place.bucket / key.lstrip("/")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
                objects[file] = S3Path.at(place.bucket, key)
        if not objects:
            raise InputError(f"Cannot read {place}: no such file or folder.")
        self.named.append(root / place.bucket / place.key.lstrip("/"))
        with shown_as(f"{root}{os.sep}", "s3://"):
            files = find_files(self.named[-1:])
        self.origins |= objects
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            list(pool.map(s3.download, (self.origins[file] for file in files), files))
        return files


def _keys(place: S3Path) -> list[str]:
    if place.key != place.prefix and s3.start_of(place, 1) is not None:
        return [place.key]
    return s3.keys_from(re.split(r"[*?[]", place.prefix)[0], place)


def _kind_of_database(file: Path) -> str | None:
    with suppress(OSError):  # reading it as a table will say why
        if file.is_file():  # a pipe can be read only once
            with file.open("rb") as content:
                start = content.read(16)
            if start == b"SQLite format 3\0":
                return "sqlite"
            return "duckdb" if start[8:12] == b"DUCK" and start.endswith(b"\0") else None
    return None
