"""What a user can say about how a table is to be read."""

import math
from dataclasses import dataclass

from oddrow.messages import InputError, suggestion

SPACES = " "  # as a separator: any run of spaces
WIDE_SPACES = "  "  # and two or more, where cells have several words
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES}
_CHOICES = {"decimal": ("point", "comma"), "dates": ("dmy", "mdy")}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves each to be recognised."""

    sheet: str | None = None
    encoding: str | None = None
    missing: list[str] | None = None  # numbers and words that stand for a gap, or "none"
    separator: str | None = None
    header: int | str | None = None  # its line number, or "none"
    decimal: str | None = None
    dates: str | None = None
    keep_rows: bool = False  # skip no row under the header
    query: str | None = None  # for a database

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name} cannot be {value!r}; {suggestion(str(value), choices)}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError) as error:
                raise InputError(
                    f"There is no encoding {self.encoding!r}; try utf-8 or cp1252."
                ) from error
        if self.missing is not None:
            values = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
            object.__setattr__(self, "missing", [str(value).strip() for value in values])
        if self.separator is not None:
            object.__setattr__(self, "separator", _checked_separator(str(self.separator)))
        if self.header is not None:
            object.__setattr__(self, "header", _checked_header(str(self.header).lower()))

    @property
    def missing_numbers(self) -> list[float] | None:
        """None if codes are still to be recognised: naming only words does not turn that off."""
        given = self.missing or []
        numbers = [float(value) for value in given if _is_number(value)]
        return numbers if numbers or "none" in map(str.lower, given) else None

    @property
    def missing_words(self) -> list[str]:
        return [value for value in self.missing or [] if value.lower() != "none"]


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _checked_separator(given: str) -> str:
    separator = _SEPARATORS.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(
            f"--separator cannot be {given!r}; give one character such as ';', or tab or space."
        )
    return separator


def _checked_header(given: str) -> int | str:
    if given == "none":
        return given
    if not given.isdecimal() or int(given) < 1:
        raise InputError(f"--header cannot be {given!r}; give its line number, from 1, or none.")
    return int(given)
