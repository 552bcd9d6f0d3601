"""DuckDB files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from oddrow.columns.arrow import from_arrow
from oddrow.io.databases.session import ONE_SELECT, Rows, Session
from oddrow.locations import driver
from oddrow.messages import InputError

_BATCH_ROWS = 50_000
_TABLES = """
    SELECT if(table_schema = 'main', '', table_schema || '.') || table_name,
        format('"{}"."{}"', replace(table_schema, '"', '""'), replace(table_name, '"', '""'))
    FROM information_schema.tables ORDER BY 1
"""


@contextmanager
def connected(file: Path) -> Iterator[Session]:
    duckdb = driver("duckdb", "duckdb", "it")
    try:
        with duckdb.connect(str(file.absolute()), read_only=True) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield Session(partial(_select, connection), _TABLES)
    except duckdb.Error as error:
        raise InputError(str(error)) from None


def _select(connection: Any, query: str) -> Rows:
    # Even a read-only connection would write files for COPY and EXPORT.
    if [statement.type.name for statement in connection.extract_statements(query)] != ["SELECT"]:
        raise InputError(ONE_SELECT)
    reader = connection.sql(query).to_arrow_reader(_BATCH_ROWS)
    return Rows(map(from_arrow, chain([reader.schema.empty_table()], _batches(reader))))


def _batches(reader: Any) -> Iterator[Any]:
    try:
        yield from reader
    except OSError as error:  # as Arrow passes on a query's failure
        raise InputError(str(error)) from None
