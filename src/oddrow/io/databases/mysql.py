"""MySQL and MariaDB, through PyMySQL."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from inspect import signature
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from oddrow.io.databases.session import CONNECT_SECONDS, ONE_SELECT, Rows, Session, fetched
from oddrow.locations import Server, driver
from oddrow.messages import InputError

_TABLES = """
    SELECT table_name, CONCAT('`', REPLACE(table_name, '`', '``'), '`')
    FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 1
"""
_ADVICE = {
    1045: "give the right password in the URL, MYSQL_PWD or ~/.my.cnf",
    **dict.fromkeys((1064, 1792), ONE_SELECT),
    **dict.fromkeys((2003, 2013), "check the URL, and that the server is running"),
}


@contextmanager
def connected(server: Server) -> Iterator[Session]:
    pymysql = driver("pymysql", "mysql", server)
    codes = pymysql.constants.FIELD_TYPE
    spelt = {codes.NEWDECIMAL: pl.Decimal(), codes.DATE: pl.Date()}
    spelt |= dict.fromkeys((codes.DATETIME, codes.TIMESTAMP), pl.Datetime("us"))
    if unknown := set(server.settings) - set(signature(pymysql.connect).parameters):
        raise InputError(f"PyMySQL has no setting {min(unknown)!r}; take it out of the URL")
    try:
        address = urlsplit(f"//{server.hosts}")
        settings: dict[str, Any] = {
            "host": address.hostname,
            "port": address.port,
            "database": server.database or None,
            "password": os.environ.get("MYSQL_PWD", ""),
            "read_default_file": "~/.my.cnf",
            **server.settings,
            "connect_timeout": int(server.settings.get("connect_timeout", CONNECT_SECONDS)),
            "read_timeout": int(server.settings.get("connect_timeout", CONNECT_SECONDS)),
            "conv": {k: v for k, v in pymysql.converters.conversions.items() if k not in spelt},
        }
        settings["password"] = settings["password"].encode()  # or it is sent as Latin-1
        with closing(pymysql.connect(**settings)) as connection:
            connection._read_timeout = None  # which was for the greeting: a query may take long
            cursor = connection.cursor(pymysql.cursors.SSCursor)
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            try:
                yield Session(partial(_select, cursor, spelt), _TABLES)
            finally:
                if connection._result:  # or it would fetch all the other rows, to drop them
                    connection._result.unbuffered_active = False
    except pymysql.Error as error:
        advice = _ADVICE.get(error.args[0])
        raise InputError(f"{error.args[-1]}; {advice}" if advice else error.args[-1]) from None
    except ValueError as error:  # of a port or a setting
        raise InputError(str(error)) from None


def _select(cursor: Any, spelt: dict[int, pl.DataType], query: str) -> Rows:
    cursor.execute(query)
    return fetched(cursor, spelt)
