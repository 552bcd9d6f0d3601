"""The `oddrow` command."""

import atexit
import gc
import os

from oddrow.cli.commands import main

__all__ = ["main", "run"]


def run() -> None:
    """The command as a process of its own."""
    gc.set_threshold(300_000)  # imports and compiling make many objects, and little garbage
    atexit.register(gc.freeze)  # or the end of the process would search them all for it
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would only spin beside ours
    main()
