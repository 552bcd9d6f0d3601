"""Arguments. Heavy packages are imported inside the commands, so that help is instant."""

import ast
import sys
import traceback
from contextlib import redirect_stdout, suppress
from typing import Any, NoReturn

from cyclopts import App, CycloptsError, Parameter

import oddrow
from oddrow.cli import options
from oddrow.cli.config import apply_config
from oddrow.cli.output import checked_output
from oddrow.cli.text import printable
from oddrow.credentials import hide_passwords_in_title, without_passwords_of
from oddrow.messages import InputError
from oddrow.report.command import typed_arguments

_FAILED, _BAD_INPUT, _CRASHED, _INTERRUPTED = 1, 2, 3, 130


class _GateFailedError(Exception):
    """The only way to the status 1, which is also Python's own for a crash."""


app = App(
    name="oddrow",
    help="Find the odd rows in a table, with reasons.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    config=apply_config,
)


@app.command(sort_key=1)
def scan(
    files: options.Files,
    /,
    *,
    meaning: options.Meaning | None = None,
    clean: options.Clean = False,
    verdicts: options.Verdicts = None,
    method: options.Method = "auto",
    set: options.Settings = None,
    top: options.Top = None,
    false_alarms: options.FalseAlarms = None,
    cost: options.Cost = None,
    skip_rules: options.SkipRules = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    findings: options.Findings = None,
    targets: options.Targets = None,
    events: options.Events = None,
    report: options.Report = None,
    save: options.Save = None,
    fail_on: options.FailOn = None,
    json: options.Json = False,
    reading: options.Reading | None = None,
    config: options.Config = None,
) -> None:
    """Find the odd rows of a table."""
    _run("scan", **locals())


@app.command(sort_key=2)
def score(
    model: options.Model,
    files: options.Files,
    /,
    *,
    history: options.History = None,
    label: options.Label = None,
    anomaly: options.Anomaly = None,
    normal: options.Normal = None,
    top: options.Top = None,
    false_alarms: options.FalseAlarms = None,
    skip_rules: options.SkipRules = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    findings: options.Findings = None,
    targets: options.Targets = None,
    events: options.Events = None,
    report: options.Report = None,
    fail_on: options.FailOn = None,
    json: options.Json = False,
    reading: options.Reading | None = None,
    config: options.Config = None,
) -> None:
    """Judge new rows with a saved model."""
    _run("score", **locals())


@app.command(sort_key=3)
def compare(
    files: options.Files,
    /,
    *,
    meaning: options.Meaning | None = None,
    method: options.Methods = None,
    set: options.Settings = None,
    report: options.Report = None,
    json: options.Json = False,
    reading: options.Reading | None = None,
    config: options.Config = None,
) -> None:
    """Cross-validate methods on a labelled table."""
    _run("compare", **locals())


def _run(job: str, files: list[str], json: bool, config: str | None, **keywords: Any) -> None:
    """Call the library function of the same name, whose keywords are the command's options."""
    from oddrow.cli import terminal
    from oddrow.cli.progress import showing_progress

    for group in ("meaning", "reading"):
        if given := keywords.pop(group, None):
            keywords |= vars(given)
    if "set" in keywords:
        keywords["set"] = dict(map(_setting, keywords["set"] or ()))
    if keywords.get("types"):
        keywords["types"] = dict(map(_column_kind, keywords["types"]))
    with showing_progress():
        try:
            result = getattr(oddrow, job)(data=files, **keywords)
        except oddrow.GateError as error:
            result = error.result
        summary = result.summary()
    show = terminal.show_comparison if job == "compare" else terminal.show_result
    written = list(map(keywords.get, ("out", "findings", "events", "targets", "report")))
    with redirect_stdout(sys.stderr if "-" in written else sys.stdout):
        (terminal.show_json if json else show)(summary)
    terminal.show_written(*(name for name in written if name != "-"))
    if keywords.get("save"):
        terminal.show_saved(result.model, keywords["save"])
    if gate := summary.get("gate"):
        terminal.show_gate(gate)
        if not gate["passed"]:
            raise _GateFailedError


@app.command(sort_key=4)
def methods() -> None:
    """List the detectors and their parameters."""
    from oddrow.cli import terminal
    from oddrow.registry import all_methods

    terminal.show_methods(all_methods())


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes PARAMETER=VALUE, such as n_neighbors=10, not {text!r}.")
    words = {"true": True, "false": False, "none": None}
    try:
        return name, words[value.lower()] if value.lower() in words else ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def _column_kind(text: str) -> tuple[str, str]:
    name, equals, kind = text.rpartition("=")
    if not equals:
        raise InputError(f"--types takes COLUMN=KIND, such as mcc=category, not {text!r}.")
    return name, kind.strip()


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        hide_passwords_in_title()
    typed = typed_arguments.set(tuple(sys.argv[1:] if arguments is None else arguments))
    try:
        with checked_output():
            app(arguments, exit_on_error=False, print_error=False)
    except _GateFailedError:
        sys.exit(_FAILED)
    except (InputError, CycloptsError) as error:
        token = getattr(error, "token", None)  # which may be a value of --config
        message = without_passwords_of([str(getattr(token, "value", ""))], str(error))
        _stop(_BAD_INPUT, [f"oddrow: {message}"])
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except SystemExit as stop:  # of a library
        sys.exit(_CRASHED if stop.code == _FAILED else stop.code)
    except BaseException:  # a panic in Polars is no Exception
        _stop(_CRASHED, traceback.format_exc().splitlines())
    finally:
        typed_arguments.reset(typed)


def _stop(status: int, lines: list[str]) -> NoReturn:
    with suppress(OSError):
        for line in lines:
            print(printable(without_passwords_of(typed_arguments.get(), line)), file=sys.stderr)
    sys.exit(status)
