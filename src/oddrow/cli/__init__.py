"""The `oddrow` command."""

import gc

from oddrow import startup
from oddrow.cli.commands import main

__all__ = ["main", "run"]


def run() -> None:
    """The command as a process of its own."""
    startup.command_only = True
    gc.set_threshold(100_000)  # imports and compiling make many objects, and little garbage
    main()
