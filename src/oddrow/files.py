"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oddrow.messages import InputError

PathLike = str | os.PathLike[str]
DRAFTS = ".oddrow-*.part"


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse now, before any long work, what could not or should not be written."""
    with explaining_failure("write", path):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device; name a file.")
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"Cannot write {path}: it is an input; choose another name.")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied; choose another place.")


@contextmanager
def explaining_failure(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(f"Cannot {action} {path}: {cause[:1].lower()}{cause[1:]}.") from error


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """Yield a draft to write. It takes the place of `path` only if the block succeeds."""
    check_destination(path)
    target = path.resolve()  # write through a link
    draft = target.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    with explaining_failure("write", path):
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
