"""Options from the TOML file that --config names."""

from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection, CycloptsError
from cyclopts.config import Dict, Toml

from oddrow.messages import InputError, suggestion
from oddrow.report.command import typed_arguments

_COMMANDS = "scan", "score", "compare"
_CUTS = {"top", "false-alarms", "cost"}


def apply_config(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Keys at the top are for each command that has them, and those under [score] for it alone."""
    typed = {one.name.lstrip("-"): one.tokens for one in arguments if one.tokens}
    if "config" not in typed:
        return
    path, (command,) = typed["config"][0].value, commands
    shared = _read(path)
    tables = {name: shared.pop(name) for name in _COMMANDS if isinstance(shared.get(name), dict)}
    known = {name: _options(app.app_stack.stack[-1][0][name]) for name in _COMMANDS}
    shared = _checked(shared, set().union(*known.values()), path)
    own = {
        name: _checked(tables.get(name, {}), known[name], f"[{name}] in {path}") for name in known
    }
    options: dict[str, Any] = {}
    for layer in ({k: v for k, v in shared.items() if k in known[command]}, own[command], typed):
        replaced = layer.keys() | (_CUTS if _CUTS & layer.keys() else set())
        options = {k: v for k, v in options.items() if k not in replaced}
        options |= {} if layer is typed else layer
    Dict(options, source=path, use_commands_as_keys=False)(app, commands, arguments)
    # A report's command adds one more, which would else replace these.
    earlier = options.get("verdicts", [])
    earlier = earlier if isinstance(earlier, list) else [earlier]
    typed_arguments.set((*typed_arguments.get(), *(f"--verdicts={name}" for name in earlier)))


def _read(path: str) -> dict[str, Any]:
    if not Path(path).expanduser().exists():
        raise InputError(f"Cannot read {path}: no such file.")
    try:
        document = Toml(path).config
    except CycloptsError as error:
        raise InputError(f"Cannot read {path} as TOML: {error.__cause__}.") from error
    is_shared = isinstance(tools := document.get("tool"), dict) and "oddrow" in tools
    return dict(document["tool"]["oddrow"] if is_shared else document)


def _options(command: App) -> set[str]:
    names = (name for one in command.assemble_argument_collection() for name in one.names)
    return {name[2:] for name in names if name.startswith("--")} - {"config"}


def _checked(table: dict[str, Any], known: set[str], where: str) -> dict[str, Any]:
    """Under the options' names, for which the keywords of Python may stand."""
    options = {}
    for key, value in table.items():
        name = key.replace("_", "-").replace("skip-rules", "skip-rule")
        if name not in known:
            raise InputError(
                f"{where} has an unknown key {key!r}; {suggestion(name, sorted(known))}"
            )
        is_pairs = name in ("types", "set") and isinstance(value, dict)
        options[name] = [f"{k}={v}" for k, v in value.items()] if is_pairs else value
    return options
