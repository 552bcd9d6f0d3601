"""Machine code kept on disk between processes: a file for each signature of a kernel.

Numba's own cache needs Numba imported. It also watches only the file that defines a kernel, and so
misses a change to a helper or a constant in another, and fails for good once a file is cut short.
"""

import hashlib
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding

from oddrow.files import whole_or_nothing
from oddrow.kernels.machine_code import NUMBA_FOLDER, MachineCode
from oddrow.messages import InputError

_HERE = Path(__file__).parent
_DIGEST_LENGTH = 16
_NOT_FOR_THE_COMPILER = "NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


_SOURCE_STAMP = _digest(b"".join(path.read_bytes() for path in sorted(_HERE.rglob("[!.]*.py"))))


def load(function: Callable[..., Any], signature: str) -> MachineCode | None:
    """None if there is no sound file."""
    for folder in _folders():
        with suppress(OSError):
            content = (folder / _file_name(function, signature)).read_bytes()
            checksum, payload = content[:_DIGEST_LENGTH], content[_DIGEST_LENGTH:]
            if checksum == _digest(payload).encode():
                return MachineCode(*marshal.loads(payload))
    return None


def save(function: Callable[..., Any], signature: str, code: MachineCode) -> None:
    """In the first folder that takes it, if any does."""
    name, payload = _file_name(function, signature), marshal.dumps(tuple(code))
    for folder in _folders():
        with suppress(OSError, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            with whole_or_nothing(folder / name) as draft:
                draft.write_bytes(_digest(payload).encode() + payload)
            for other in folder.glob(f"{name.partition('-')[0]}-*.nbc"):
                if _SOURCE_STAMP not in other.name:
                    other.unlink()
            return


def _folders() -> Iterator[Path]:
    own = (
        f"oddrow-{_digest(bytes(_HERE))}"  # so that two installations keep out of each other's way
    )
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, own)
        return
    yield _HERE / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("oddrow", appauthor=False) / own


def _file_name(function: Callable[..., Any], signature: str) -> str:
    variant = _digest(f"{function.__module__} {signature} {_machine()}".encode())
    return f"{function.__name__}-{_SOURCE_STAMP}-{variant}.nbc"


@cache
def _machine() -> str:
    """All but the source that the code depends on."""
    settings = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("NUMBA_") and name not in _NOT_FOR_THE_COMPILER
    )
    processor = binding.get_process_triple(), binding.get_host_cpu_name(), _features()
    numba = _digest((NUMBA_FOLDER / "_version.py").read_bytes())
    return repr(
        (sys.implementation.cache_tag, getattr(sys, "abiflags", ""), numba, processor, settings)
    )


def _features() -> str:
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # where LLVM cannot tell, it compiles by the processor's name
        return ""
