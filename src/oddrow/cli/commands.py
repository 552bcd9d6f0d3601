"""Arguments. Heavy packages are imported inside the commands, so that help is instant."""

import ast
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from oddrow.cli.text import printable
from oddrow.messages import InputError

app = App(
    name="oddrow",
    help="Find the odd rows in a table, with reasons.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)

Repeated = Annotated[list[str] | None, Parameter(json_list=False)]


@app.command(sort_key=1)
def scan(
    files: list[Path],
    /,
    *,
    clean: bool = False,
    id: Repeated = None,
    ignore: Repeated = None,
    method: str = "auto",
    set: Repeated = None,
    sheet: str | None = None,
    encoding: str | None = None,
    top: int | None = None,
    false_alarms: float | None = None,
    out: Path | None = None,
    save: Path | None = None,
    json: bool = False,
) -> None:
    """Find the odd rows of a table.

    Args:
        files: CSV, TSV, xlsx, Parquet or JSON Lines, gzipped or not.
        clean: All rows are known to be normal: learn them, to judge later files.
        id: A column that names rows. It is shown, and kept out of the model.
        ignore: A column to keep out of the model. Repeat for more.
        method: The detector; `oddrow methods` lists them. The default is auto.
        set: PARAMETER=VALUE for the method. Repeat for more.
        sheet: The workbook's sheet to read.
        encoding: The text encoding, if it is not recognised.
        top: Flag and show this many rows, in place of the default cut.
        false_alarms: The share of normal rows that may be flagged, such as 0.01.
        out: Write every row with its score, flag and reason: .csv, .xlsx, .parquet or .jsonl.
        save: Write the model, for `oddrow score`.
        json: Print the result as JSON.
    """
    from oddrow.cli import terminal

    with terminal.showing_progress():
        from oddrow.workflow.scan import scan

        result = scan(
            files,
            clean=clean,
            id=id,
            ignore=ignore,
            method=method,
            set=dict(map(_setting, set or ())),
            sheet=sheet,
            encoding=encoding,
            top=top,
            false_alarms=false_alarms,
            out=out,
            save=save,
        )
        summary = result.summary()
    terminal.show_result(summary, json)
    terminal.show_outputs(result.model, out, save)


@app.command(sort_key=2)
def score(
    model: Path,
    files: list[Path],
    /,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Judge new rows with a saved model.

    Args:
        model: A file from `oddrow scan --save`.
        files: Tables with the model's columns, in any order.
        sheet: The workbook's sheet to read.
        encoding: The text encoding, if it is not recognised.
        out: Write every row with its score, flag and reason: .csv, .xlsx, .parquet or .jsonl.
        json: Print the result as JSON.
    """
    from oddrow.cli import terminal

    with terminal.showing_progress():
        from oddrow.workflow.scan import score

        result = score(model, files, sheet=sheet, encoding=encoding, out=out)
        summary = result.summary()
    terminal.show_result(summary, json)
    terminal.show_outputs(result.model, out, None)


@app.command(sort_key=3)
def methods() -> None:
    """List the detectors and their parameters."""
    from oddrow.cli import terminal
    from oddrow.methods import METHODS

    terminal.show_methods(METHODS)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes PARAMETER=VALUE, such as n_neighbors=10, not {text!r}.")
    words = {"true": True, "false": False, "none": None}
    try:
        return name, words[value.lower()] if value.lower() in words else ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        print(f"oddrow: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
