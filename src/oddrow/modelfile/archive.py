"""Writing and opening the zip, and what to say of one that cannot be used."""

import json
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from polars.exceptions import PolarsError

from oddrow.files import PathLike, explaining_failure, local_copy
from oddrow.locations import origin
from oddrow.messages import InputError
from oddrow.modelfile.codec import UnknownClassError, decode, encode
from oddrow.modelfile.migrations import FORMAT_VERSION, migrated

_MANIFEST = "manifest.json"
_TRIED = 4096
# What a broken zip, or contents that do not fit together, can raise. A TypeError is our own bug.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ArithmeticError, LookupError, ValueError, re.error, PolarsError),
)


class Reader(NamedTuple):
    manifest: dict[str, Any]
    fetch: Callable[[str], NDArray[Any]]
    is_sealed: bool  # whether its members are those that were saved

    def __call__(self, key: str, kind: Any) -> Any:
        """An entry of the manifest, as the annotation `kind` says."""
        return decode(self.manifest[key], kind, self.fetch)


def write(path: Path, contents: dict[str, Any]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        names: dict[int, str] = {}

        def store(array: NDArray[Any]) -> str:
            if id(array) not in names:
                names[id(array)] = f"{len(names)}.npy"
                entry = (
                    names[id(array)] if _packs_well(array) else zipfile.ZipInfo(names[id(array)])
                )
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            return names[id(array)]

        manifest = {"format": "oddrow", "version": FORMAT_VERSION} | contents
        archive.writestr(_MANIFEST, encode(manifest, store))
        archive.comment = _seal(archive)


def _packs_well(array: NDArray[Any]) -> bool:
    """Scores do not, and packing them would be most of the time to save or open a model."""
    some = array.flat[:_TRIED].tobytes()
    return len(zlib.compress(some, 1)) < 0.8 * len(some)


def _seal(archive: zipfile.ZipFile) -> bytes:
    """Whoever changes a member mends its checksum, but not this one of them all."""
    members = [(one.filename, one.file_size, one.CRC) for one in archive.infolist()]
    return b"%08x" % zlib.crc32(repr(members).encode())


def _is_as_saved(file: BinaryIO) -> bool:
    """If so, a failure to open it is a bug in the code."""
    with suppress(*_DAMAGE):
        archive = zipfile.ZipFile(file)
        return archive.comment == _seal(archive) and archive.testzip() is None
    return False


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        # NumPy would allocate whatever the header claims.
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size:
            raise ValueError("an array of another size")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _current(manifest: dict[str, Any], fetch: Callable[[str], NDArray[Any]]) -> dict[str, Any]:
    try:
        return migrated(manifest, fetch)
    except (TypeError, AttributeError) as error:  # migrations meet values before any is checked
        raise ValueError("not the structure of its format") from error


@contextmanager
def opened(place: PathLike) -> Iterator[Reader]:
    """Open a model file. Contents that the block finds inconsistent are reported as damage."""
    with ExitStack() as stack:
        with explaining_failure("read", path := origin(place)):
            file = stack.enter_context(stack.enter_context(local_copy(path)).open("rb"))
        try:
            archive = zipfile.ZipFile(file)
            fetch = partial(_array, archive)
            manifest = decode(json.loads(archive.read(_MANIFEST)), dict, fetch)
            if manifest["format"] != "oddrow":
                raise ValueError("another format")
            if (version := decode(manifest["version"], int, fetch)) <= FORMAT_VERSION:
                yield Reader(_current(manifest, fetch), fetch, archive.comment == _seal(archive))
                return
        except UnknownClassError as error:
            raise InputError(
                f"{path} needs {str(error)!r}, which is not part of oddrow; in Python, import the "
                "module that defines it before you load the model."
            ) from error
        except _DAMAGE as error:
            if _is_as_saved(file):
                raise
            raise InputError(
                f"{path} is damaged or is not an oddrow model; save the model again with --save."
            ) from error
    raise InputError(
        f"{path} was saved by a newer oddrow (format {version}, where this one reads up to "
        f"{FORMAT_VERSION}); upgrade oddrow to open it."
    )
