"""The `oddrow` command."""

import atexit
import ctypes
import gc
import os
import platform
import sys

from oddrow.cli.commands import main

__all__ = ["main", "run"]

_M_ARENA_MAX = -8


def run() -> None:
    """The command as a process of its own."""
    gc.set_threshold(300_000)  # imports and compiling make many objects, and little garbage
    atexit.register(gc.freeze)  # or the end of the process would search them all for it
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin beside ours
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # so that threads reuse each other's freed pages
    main()
