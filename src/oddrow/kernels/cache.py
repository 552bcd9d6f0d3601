"""Machine code kept on disk between processes.

Numba's own cache watches only the file that defines a kernel, and so misses a change to a helper,
an intrinsic or a constant in another. It also fails for good once one of its files is cut short.
This takes the place of a private part of Numba, which is why that dependency has an upper bound.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config, serialize

from oddrow.files import whole_or_nothing
from oddrow.keeping import cached_property
from oddrow.messages import InputError

_DIGEST_LENGTH = 16
# A RuntimeError is how Numba says that no folder can be written.
_NO_DISK = (OSError, RuntimeError, InputError)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


_SOURCE_STAMP = _digest(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("[!.]*.py")))
)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One file for each signature of a kernel: a checksum, then what Numba compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"

    @cached_property
    def _storage(self) -> Any:
        """Finds a folder by writing to it, so it waits until the kernel is called."""
        return caching.CompileResultCacheImpl(self._function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        machine = (sys.implementation.cache_tag, numba.__version__, codegen.magic_tuple())
        variant = _digest(repr((signature, machine, config.BOUNDSCHECK)).encode())
        folder = self._storage.locator.get_cache_path()
        return Path(folder, f"{self._name}-{_SOURCE_STAMP}-{variant}.nbc")

    def load_overload(self, signature: Any, context: Any) -> Any:
        """None if there is no sound file, whereupon Numba compiles and saves one.

        Unlike Numba's, this does not import all that compiling needs, which would slow a scan.
        """
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except _NO_DISK:
            return None
        checksum, payload = content[:_DIGEST_LENGTH], content[_DIGEST_LENGTH:]
        if checksum != _digest(payload).encode():
            return None
        return self._storage.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(*_NO_DISK):
            if not self._storage.check_cachable(compiled):
                return
            path = self._path(signature, compiled.codegen)
            payload = serialize.dumps(self._storage.reduce(compiled))
            with whole_or_nothing(path) as draft:
                draft.write_bytes(_digest(payload).encode() + payload)
            for other in path.parent.glob(f"{self._name}-*.nb[ci]"):
                if _SOURCE_STAMP not in other.name:
                    other.unlink()
