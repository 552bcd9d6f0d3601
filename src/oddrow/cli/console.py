"""Plain lines and tables in the terminal."""

import os
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from oddrow.cli.text import printable

_WIDTH_OF_A_PIPE = 160


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """No fault under `2>&1 | head`, where Rich would exit with the status of a failed check."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def make_console(stderr: bool = False) -> Console:
    stream: Any = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    width = None if stream.isatty() else _WIDTH_OF_A_PIPE
    return _Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def make_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        justify: Any = "right" if heading in ("Row", "Score") else "left"
        table.add_column(printable(heading), justify=justify, overflow="fold")
    return table


def show_table(console: Console, table: Table) -> None:
    for line in console.render_lines(table, pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()
        console.print(text, soft_wrap=True)


def say(console: Console, text: str) -> None:
    console.print(printable(text), soft_wrap=True)
