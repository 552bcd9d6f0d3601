"""What a user's text names: a path, an object in S3, a database server or a standard stream."""

import os
import re
from dataclasses import field
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any, Self
from urllib.parse import unquote

from oddrow.credentials import without_password
from oddrow.frozen import frozen
from oddrow.messages import InputError

PathLike = str | os.PathLike[str]

_URL = re.compile(r"(?:jdbc:)?([a-z]\w+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_SERVERS = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_HOSTS = re.compile(r"(?:(?:\[[^\]]*\]|[^:,\[\]]*)(?::\d+)?(?:,|$))+")


@frozen()
class Elsewhere:
    """Not a file of this machine. It is read and written by way of a temporary one."""

    shown: str  # never with a password
    name: str  # as a file's

    def __str__(self) -> str:
        return self.shown

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def resolve(self) -> Self:
        return self


@frozen()
class S3Path(Elsewhere):
    bucket: str
    key: str

    @classmethod
    def at(cls, bucket: str, key: str) -> "S3Path":
        return cls(f"s3://{bucket}/{key}", PurePosixPath(key).name or bucket, bucket, key)

    @property
    def prefix(self) -> str:
        """Of the keys in it, as a folder."""
        return self.key and self.key.removesuffix("/") + "/"

    def holds(self, other: object) -> bool:
        return isinstance(other, S3Path) and str(other).startswith(str(self).rstrip("/") + "/")


@frozen()
class Server(Elsewhere):
    kind: str
    hosts: str  # with their ports, as in the URL
    settings: dict[str, str] = field(repr=False, compare=False)  # with the user and password
    database: str


Location = Path | Elsewhere
STDIN = Elsewhere("standard input", "standard input")
STDOUT = Elsewhere("standard output", "output.csv")


def origin(given: PathLike | Location) -> Location:
    """Where to read."""
    if given == "-":
        return STDIN
    if not isinstance(given, str) or not (url := _URL.match(given)):
        return given if isinstance(given, Elsewhere) else _path(given)
    scheme, rest = url[1].lower(), url[2]
    if scheme == "s3":
        return _in_s3(rest)
    if scheme in _SERVERS:
        return _server(scheme, rest)
    if scheme in ("sqlite", "duckdb") and re.match(r"/*[^/?]", rest) and "@" not in rest:
        # As in SQLAlchemy, the path starts after the third slash, unless only the other exists.
        whole = Path(unquote(rest.partition("?")[0]))
        path = Path(unquote(rest.partition("?")[0]).removeprefix("/"))
        return whole if whole.exists() and not path.exists() else path
    raise InputError(
        f"Cannot read this {scheme}:// URL; oddrow reads s3://, postgresql://, mysql://, "
        "sqlite:///FILE and duckdb:///FILE. Save the rows as a file, or pipe them to -."
    )


def destination(given: PathLike | Location) -> Location:
    """Where to write."""
    if isinstance(given, str) and (url := _URL.match(given)) and url[1].lower() != "s3":
        raise InputError(f"Cannot write to a {url[1]}:// URL; name a file, here or at s3://.")
    return STDOUT if given == "-" else origin(given)


def driver(module: str, extra: str, place: object) -> Any:
    """A module that comes with one of our extras."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'{place} needs {module}; in oddrow\'s folder, run pip install ".[{extra}]".'
        ) from None


def _path(given: PathLike) -> Path:
    if without_password(text := os.fspath(given)) != text and not os.path.lexists(text):
        raise InputError(
            "What holds the password is neither a file nor a URL; write it as "
            "postgresql://USER:PASSWORD@HOST/DATABASE."
        )
    if re.match(rf"(?:s3|{'|'.join(_SERVERS)})(?:\+\w+)?:/", text):
        raise InputError("A URL has two slashes after its scheme; give it as text, not as a Path.")
    return Path(given)


def _in_s3(rest: str) -> S3Path:
    bucket, _, key = rest.partition("/")
    if not re.fullmatch(r"\w[\w.-]*", bucket):
        raise InputError(
            "An S3 URL is s3://BUCKET/KEY; credentials go in the AWS_* variables or a profile."
        )
    return S3Path.at(bucket, key)


def _server(scheme: str, rest: str) -> Server:
    """Unlike a driver, this takes an unescaped @ or / in a password, and never quotes it."""
    address, *parameters = re.split(r"\?(?=\w+=)", rest, maxsplit=1)
    login, _, address = address.rpartition("@")
    user, _, password = login.partition(":")
    hosts, _, database = address.partition("/")
    if not _HOSTS.fullmatch(hosts):
        raise InputError(
            f"The URL is not like {scheme}://USER:PASSWORD@HOST:PORT/DATABASE; in a password, "
            "write ? as %3F."
        )
    pairs = [pair.partition("=") for text in parameters for pair in re.split(r"&(?=\w+=)", text)]
    settings = {"user": user, "password": password} | {name: value for name, _, value in pairs}
    settings = {name: unquote(value) for name, value in settings.items() if value}
    shown, database = f"{scheme}://{address}", unquote(database)
    return Server(shown, database or shown, _SERVERS[scheme], hosts, settings, database)
