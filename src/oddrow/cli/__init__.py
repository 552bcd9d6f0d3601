"""The `oddrow` command."""

from oddrow import startup
from oddrow.cli.commands import main

__all__ = ["main", "run"]


def run() -> None:
    """The command as a process of its own."""
    startup.command_only = True
    main()
