"""Objects in S3, through Boto3, which finds the credentials, region and endpoint."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from oddrow.locations import S3Path, driver
from oddrow.messages import InputError

# Seconds of silence, and attempts. A dead server is soon told, but a transfer is worth waiting for.
_ASKING, _TRANSFERRING = (5, 2), (20, 3)
_ABSENT = ("404", "NoSuchKey", "403", "AccessDenied")  # S3 tells which only to those who may list
_CREDENTIALS = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"


def start_of(path: S3Path, n_bytes: int) -> bytes | None:
    """None if there is no such object to be read."""
    with _client("read", path) as client:
        try:
            found = client.get_object(Bucket=path.bucket, Key=path.key, Range=f"bytes=0-{n_bytes}")
        except client.exceptions.ClientError as error:
            if (code := error.response["Error"]["Code"]) in (*_ABSENT, "InvalidRange"):
                return b"" if code == "InvalidRange" else None
            raise
        return bytes(found["Body"].read()[:n_bytes])


def keys_from(prefix: str, path: S3Path, action: str = "read") -> list[str]:
    """Those in the bucket of `path`, without the empty objects that stand for folders."""
    with _client(action, path) as client:
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=path.bucket, Prefix=prefix)
        keys = (entry["Key"] for page in pages for entry in page.get("Contents", ()))
        return [key for key in keys if not key.endswith("/")]


def download(path: S3Path, file: Path) -> None:
    with _client("read", path, is_transfer=True) as client:
        client.download_file(path.bucket, path.key, str(file))


def check_writable(path: S3Path) -> None:
    """An upload that is begun and dropped needs the right to write, and leaves nothing."""
    with _client("write", path) as client:
        begun = client.create_multipart_upload(Bucket=path.bucket, Key=path.key)
        with suppress(client.exceptions.ClientError):
            client.abort_multipart_upload(
                Bucket=path.bucket, Key=path.key, UploadId=begun["UploadId"]
            )


def upload(file: Path, path: S3Path) -> None:
    """The object appears only when it is whole."""
    with _client("write", path, is_transfer=True) as client, file.open("rb") as content:
        client.upload_fileobj(content, path.bucket, path.key)


def upload_all(files: list[Path], folder: S3Path) -> None:
    """In order. If one fails, those before it are removed, as far as the server still answers."""
    sent = []
    try:
        for file in files:
            upload(file, S3Path.at(folder.bucket, folder.prefix + file.name))
            sent.append(folder.prefix + file.name)
    except BaseException:
        with suppress(InputError), _client("write", folder) as client:
            for key in sent:
                client.delete_object(Bucket=folder.bucket, Key=key)
        raise


@contextmanager
def _client(action: str, path: S3Path, is_transfer: bool = False) -> Iterator[Any]:
    """With its failures put in words."""
    driver("boto3", "s3", path)
    from boto3.exceptions import Boto3Error
    from botocore import exceptions
    from s3transfer.exceptions import S3DownloadFailedError

    patience = _TRANSFERRING if is_transfer else _ASKING
    failures = exceptions.BotoCoreError, exceptions.ClientError, ValueError
    try:
        yield _connected(patience, *(pair for pair in os.environ.items() if "AWS_" in pair[0]))
    except (*failures, Boto3Error, S3DownloadFailedError) as error:
        _connected.cache_clear()  # so that mended credentials are read
        cause = _cause(getattr(error, "last_exception", error))
        raise InputError(f"Cannot {action} {path}: {cause}.") from None


@lru_cache(maxsize=2)
def _connected(patience: tuple[int, int], *environment: tuple[str, str]) -> Any:
    """A client is slow to make, so it is kept for as long as the environment stays the same."""
    import boto3
    from botocore.config import Config

    seconds, attempts = patience
    retries = {"mode": "standard", "total_max_attempts": attempts}
    config = Config(connect_timeout=seconds, read_timeout=seconds, retries=retries)
    return boto3.Session().client("s3", config=config)


def _cause(error: Any) -> str:
    from botocore import exceptions

    if isinstance(error, exceptions.ClientError):
        code = error.response["Error"].get("Code")
        if error.response["ResponseMetadata"].get("HTTPStatusCode") in (401, 403):
            return f"access is denied ({code}); {_CREDENTIALS}"
        return "there is no such bucket" if code == "NoSuchBucket" else f"the server says {code}"
    if isinstance(error, exceptions.NoCredentialsError):
        return f"there are no credentials; {_CREDENTIALS}"
    lost = exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError
    if isinstance(error, lost) and not isinstance(error, exceptions.SSLError):
        return "the server does not answer, or broke off; check the network and AWS_ENDPOINT_URL"
    return str(error).partition("\n")[0].rstrip(".")
