"""PostgreSQL, through Psycopg."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import polars as pl

from oddrow.io.databases.session import CONNECT_SECONDS, ONE_SELECT, Rows, Session, fetched
from oddrow.io.quiet import silenced
from oddrow.locations import Server, driver
from oddrow.messages import InputError

# All other types come as the server spells them. Python has no date for 'infinity'.
_AS_OBJECTS = ("bool", "int2", "int4", "int8", "float4", "float8", "interval", "bytea")
_SETTINGS = """
    SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 3; SET LOCAL cursor_tuple_fraction = 1
"""
_TABLES = """
    SELECT oid::regclass::text, oid::regclass::text FROM pg_class
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
    AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)' ORDER BY 1
"""
# Without these, a link that drops without a word is noticed after two hours.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}


@contextmanager
def connected(server: Server) -> Iterator[Session]:
    psycopg = driver("psycopg", "postgres", server)
    settings = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS),
        "fallback_application_name": "oddrow",
        "dbname": server.database or None,
        **_KEEPALIVES,
        **server.settings,
        "client_encoding": "utf8",
    }
    try:
        address = f"postgresql://{server.hosts}"
        with silenced("psycopg"), closing(psycopg.connect(address, **settings)) as connection:
            connection.read_only = True
            connection.execute(_SETTINGS)
            _load_as_text(connection.adapters)
            with connection.cursor("oddrow") as cursor:
                yield Session(partial(_select, cursor), _TABLES)
    except psycopg.Error as error:
        raise InputError(_cause(error)) from None


def _load_as_text(adapters: Any) -> None:
    from psycopg.types.string import TextLoader

    for kind in adapters.types:
        for oid in (kind.array_oid, *(() if kind.name in _AS_OBJECTS else (kind.oid,))):
            adapters.register_loader(oid, TextLoader)


def _select(cursor: Any, query: str) -> Rows:
    """The server keeps the cursor, and makes one only for a single statement that reads."""
    cursor.execute(query)
    spelt = {
        "numeric": pl.Decimal(),
        "date": pl.Date(),
        "time": pl.Time(),
        "timestamp": pl.Datetime("us"),
        "timestamptz": pl.Datetime("us", str(cursor.connection.info.timezone)),
    }
    return fetched(cursor, {cursor.adapters.types[name].oid: kind for name, kind in spelt.items()})


def _cause(error: Any) -> str:
    if said := error.diag.message_primary:
        is_no_select = error.sqlstate in ("42601", "25006", "0A000")
        return f"{said}; {ONE_SELECT}" if is_no_select else str(said)
    line = str(error).partition("\n")[0].rpartition("failed: ")[2]
    said = line.rpartition(":  ")[2].removeprefix("fe_sendauth: ")
    if "password" in said:
        return f"{said}; give the right one in the URL, PGPASSWORD or ~/.pgpass"
    return f"{said}; check the URL, and that the server is running"
