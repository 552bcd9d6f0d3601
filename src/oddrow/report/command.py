"""The command that a page offers for the next round of a review."""

import shlex
from contextvars import ContextVar

from oddrow.credentials import without_password

typed_arguments: ContextVar[tuple[str, ...]] = ContextVar("oddrow_arguments", default=())

_LONGEST = 4000


def next_round(verdict_file: str, repeats_earlier: bool) -> str | None:
    """The running scan's own arguments, if it came from the command and they are fit to paste."""
    # A page is passed around, so it does not tell where a cluster is.
    dropped = ("--scheduler", "--verdicts") if repeats_earlier else ("--scheduler",)
    arguments, kept = iter(typed_arguments.get()), []
    for word in arguments:
        if word == "--":
            return None
        if word in dropped:
            next(arguments, None)
        elif word.partition("=")[0] not in dropped:
            kept.append(without_password(word))
    command = shlex.join(["oddrow", *kept, "--verdicts", verdict_file])
    is_fit = kept[:1] == ["scan"] and command.isprintable() and len(command) <= _LONGEST
    return command if is_fit else None
