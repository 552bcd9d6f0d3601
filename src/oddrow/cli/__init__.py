"""The `oddrow` command."""

from oddrow.cli.commands import main

__all__ = ["main"]
