"""Results on standard output; progress and notes on standard error."""

import json
import logging
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.status import Status
from rich.table import Table
from rich.text import Text

from oddrow.cli.text import printable
from oddrow.messages import OddrowWarning, counted

if TYPE_CHECKING:
    from oddrow.detectors.base import Detector

_QUIET_SECONDS = 2.0  # between lines of progress, where there is no spinner to update
_WIDTH_OF_A_PIPE = 160


def _console(stderr: bool = False) -> Console:
    stream: Any = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    width = None if stream.isatty() else _WIDTH_OF_A_PIPE
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


class _Progress(logging.Handler):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status, self.last_line, self.said = status, time.monotonic(), ""

    def emit(self, record: logging.LogRecord) -> None:
        text = printable(record.getMessage())
        if self.status.console.is_terminal:
            self.status.update(Text(text))
        elif text != self.said and time.monotonic() - self.last_line > _QUIET_SECONDS:
            self.last_line, self.said = time.monotonic(), text
            self.status.console.print(text, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show progress as it comes. Notes follow on success, so that an error stands alone."""
    console, logger = _console(stderr=True), logging.getLogger("oddrow")
    with warnings.catch_warnings(record=True) as notes, console.status("Starting") as status:
        warnings.simplefilter("always", OddrowWarning)
        handler, level = _Progress(status), logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
    for text in dict.fromkeys(str(note.message) for note in notes):
        console.print(f"Note: {printable(text)}", soft_wrap=True)


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        justify: Any = "right" if heading in ("Row", "Score") else "left"
        table.add_column(printable(heading), justify=justify, overflow="fold")
    return table


def _show(console: Console, table: Table) -> None:
    for line in console.render_lines(table, pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()
        console.print(text, soft_wrap=True)


def show_result(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary, indent=2, default=str))
        return
    console = _console()
    plan = _table("Columns", "Read as")
    readings = sorted(summary["columns"], key=lambda c: (not c["used"], c["kind"], c["detail"]))
    for reading, columns in groupby(readings, _reading):
        plan.add_row(printable(", ".join(column["name"] for column in columns)), reading)
    plan.columns[0].max_width = console.width // 2
    _show(console, plan)

    flagged = f"{summary['flagged']:,} of {counted(summary['rows'], 'row')} flagged"
    cut = f"score above {summary['threshold']:.3g}: {summary['cut']}"
    console.print(Text.assemble("\n", (flagged, "bold"), f" by {summary['method']} ({cut})\n"))
    ids = list(summary["top"][0]["id"])[:1] if summary["top"] else []
    rows = _table("Row", *ids, "Score", "Flag", "Why")
    for row in summary["top"]:
        names = (printable(str(row["id"][name])) for name in ids)
        flag = Text("odd", "bold red") if row["flag"] else ""
        rows.add_row(
            str(row["row"]),
            *names,
            f"{row['score']:#.3g}".rstrip("."),
            flag,
            printable(row["reason"]),
        )
    _show(console, rows)


def _reading(column: dict[str, Any]) -> str:
    kind = column["kind"] if column["used"] else f"left out: {column['kind']}"
    return f"{kind} ({column['detail']})" if column["detail"] else str(kind)


def show_outputs(model: "Detector", out: Path | None, save: Path | None) -> None:
    console = _console(stderr=True)
    if out:
        console.print(f"Wrote {printable(str(out))}.", soft_wrap=True)
    if save:
        holds = "training rows" if model.stores_rows else "category names and value ranges"
        text = f"Saved {printable(str(save))}. It holds {holds}: share it as you would the data."
        console.print(text, soft_wrap=True)


def show_methods(methods: Mapping[str, type["Detector"]]) -> None:
    table = _table("Method", "What it measures", "Parameters for --set")
    shared = ("contamination", "false_alarms", "n_jobs")
    for name, method in methods.items():
        own = [
            f"{key}={value}" for key, value in method().get_params().items() if key not in shared
        ]
        table.add_row(name, (method.__doc__ or "").partition("\n")[0], " ".join(own))
    console = _console()
    _show(console, table)
    console.print(f"\nEvery method also takes {', '.join(shared)}.")
