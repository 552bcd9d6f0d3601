"""SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from oddrow.io.databases.session import ONE_SELECT, Session, fetched
from oddrow.messages import InputError

_TABLES = """
    SELECT name, printf('"%w"', name) FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1
"""


@contextmanager
def connected(file: Path) -> Iterator[Session]:
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM make files
            database.set_progress_handler(lambda: None, 1_000_000)  # where Ctrl-C is noticed
            yield Session(lambda query: fetched(database.execute(query), {}), _TABLES)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", None) == "SQLITE_INTERRUPT":
            raise KeyboardInterrupt from None
        said = str(error).rstrip(".")
        is_no_select = any(word in said for word in ("readonly", "one statement", "attached"))
        raise InputError(f"{said}; {ONE_SELECT}" if is_no_select else said) from None
