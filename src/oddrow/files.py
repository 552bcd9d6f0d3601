"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from oddrow import s3
from oddrow.locations import STDIN, Elsewhere, Location, S3Path, destination
from oddrow.locations import PathLike as PathLike
from oddrow.messages import InputError, gathering_notes, note

if sys.platform != "win32":
    import fcntl

_DRAFTS = ".oddrow-*.part"


def check_destination(path: Location, inputs: Iterable[Location] = ()) -> None:
    """Refuse now, before any long work, what could not or should not be written."""
    if isinstance(path, Elsewhere):
        if path in inputs:
            raise InputError(f"Cannot write {path}: it is an input; choose another name.")
        if isinstance(path, S3Path):
            if path.key == path.prefix:
                raise InputError(f"Cannot write {path}: it is a folder; name a file.")
            s3.check_writable(path)
        return
    files = (other for other in inputs if isinstance(other, Path))
    with explaining_failure("write", path):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device; name a file.")
        if path.exists() and any(other.exists() and path.samefile(other) for other in files):
            raise InputError(f"Cannot write {path}: it is an input; choose another name.")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied; choose another place.")


@contextmanager
def explaining_failure(action: str, path: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot {action} {path}: {cause[:1].lower()}{cause[1:]}.") from error


@contextmanager
def whole_or_nothing(place: PathLike | Location, tidy: bool = True) -> Iterator[Path]:
    """Yield a draft to write. It takes the place of any other file only if the block succeeds.

    With `tidy`, what killed runs have left in that folder is removed first.
    """
    check_destination(path := destination(place))
    if isinstance(path, Elsewhere):
        with temporary_folder() as folder, explaining_failure("write", path):
            yield folder / "draft"
            _send(folder / "draft", path)
        return
    target = path.resolve()  # write through a link
    if tidy:
        remove_abandoned(target.parent)
    with explaining_failure("write", path), _draft_in(target.parent) as draft:
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        yield draft
        draft.replace(target)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private folder for temporary files, which the next run removes if this one is killed."""
    remove_abandoned(parent)
    with _draft_in(parent) as draft:
        _folder_of(draft).mkdir(0o700)
        yield _folder_of(draft)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir())
    with ExitStack() as stack:
        with explaining_failure("write", parent):
            folder = stack.enter_context(scratch_folder(parent))
        yield folder


@contextmanager
def local_copy(place: Location) -> Iterator[Path]:
    """One file, to be read in the block."""
    if isinstance(place, Path):
        yield place
        return
    with temporary_folder() as folder:
        file = folder / f"copy{place.suffix}"
        with explaining_failure("read", place):
            fetch(place, file)
        with shown_as(str(file), str(place)):
            yield file


def fetch(place: Elsewhere, file: Path) -> None:
    if place == STDIN and sys.stdin is not None:
        with file.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    elif isinstance(place, S3Path) and place.key and s3.start_of(place, 1) is not None:
        s3.download(place, file)
    else:
        raise InputError(f"Cannot read {place}: no such file, or no right to read it.")


@contextmanager
def shown_as(temporary: str, name: str) -> Iterator[None]:
    """Errors and notes name what the user named, and not its copy."""
    try:
        with gathering_notes() as notes:
            yield
    except InputError as error:
        raise InputError(str(error).replace(temporary, name)) from None
    for text in notes:
        note(text.replace(temporary, name))


def _send(draft: Path, place: Elsewhere) -> None:
    if isinstance(place, S3Path):
        return s3.upload(draft, place)
    if not hasattr(sys.stdout, "buffer"):  # as in a notebook
        return print(draft.read_text("utf-8"), end="")
    try:
        sys.stdout.flush()
        with draft.open("rb") as content:
            shutil.copyfileobj(content, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Otherwise Python tries the unwritten rest again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # which is no fault under `| head`
            raise


def remove_abandoned(folder: Path) -> None:
    """Remove the drafts that no running process holds, with their temporary files."""
    for draft in folder.glob(_DRAFTS):
        with suppress(OSError):  # it is held, or is another user's
            if draft.is_file() and not draft.is_symlink():
                with _held(draft, wait=False):
                    _remove(draft)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    while True:
        draft = folder / _DRAFTS.replace("*", secrets.token_hex(6))
        draft.touch(exist_ok=False)
        try:
            with _held(draft, wait=True):
                if draft.exists():  # or another run removed it in the moment before it was held
                    yield draft
                    return
        finally:
            _remove(draft)


@contextmanager
def _held(draft: Path, wait: bool) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends.

    Where the system has no locks, the draft's owner goes on without, and nobody else may have it.
    """
    with draft.open("ab") as file:
        try:
            if sys.platform == "win32":
                file.close()  # or it could not be renamed
                raise BlockingIOError
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            if not wait:
                raise
        yield


def is_temporary(file: Path) -> bool:
    return any(folder.match(str(_folder_of(Path(_DRAFTS)))) for folder in file.parents)


def _folder_of(draft: Path) -> Path:
    return draft.with_suffix(".files")


def _remove(draft: Path) -> None:
    shutil.rmtree(_folder_of(draft), ignore_errors=True)
    draft.unlink(missing_ok=True)
