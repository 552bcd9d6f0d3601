"""Keeping the passwords in URLs out of all that is shown."""

import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress

# Both reach as far as they can, since people leave @, / and & in a password unescaped.
_IN_AUTHORITY = re.compile(r"(://[^:/]*):.*@", re.DOTALL)
_IN_PARAMETER = re.compile(r"(?is)([?&;]\w*(?:passw(?:or)?d|pwd|secret|token|signature)\w*)=.*")
_IN_KEYWORDS = re.compile(r"(?is)^((?:\w+=.*[ ;])?(?:password|pwd))=.*")  # as host=a password=b


def without_password(word: str) -> str:
    """Of one argument, which need not be a URL."""
    if "://" not in word:
        return _IN_KEYWORDS.sub(r"\1=***", word)
    masked = _IN_PARAMETER.sub(r"\1=***", word)
    return _IN_AUTHORITY.sub(r"\1:***@", masked)


def without_passwords_of(arguments: Iterable[str], text: str) -> str:
    """For a message that may quote the arguments."""
    for word in arguments:
        url = word.partition("=")[2] if word.startswith("--") else word
        if (masked := without_password(url)) != url:
            text = text.replace(url, masked).replace(repr(url)[1:-1], masked)
    return text


def hide_passwords_in_title() -> None:
    """Every user of a machine can list its processes' arguments."""
    if (masked := list(map(without_password, sys.argv[1:]))) != sys.argv[1:]:
        with suppress(ImportError):  # it comes with the drivers of servers
            from setproctitle import setproctitle

            setproctitle(shlex.join(["oddrow", *masked]))
