"""Users' text and shares, made fit to read."""

import re

# Control codes, marks that reverse the text around them, and bytes of a name that are no UTF-8.
_UNSEEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
LONGEST_NAME = 60


def legible(text: str, longest: int = LONGEST_NAME) -> str:
    """With control characters spelt out, and no longer than `longest`."""
    if len(text) <= longest and text.isprintable():
        return text
    text = _UNSEEN.sub(lambda unseen: ascii(unseen[0])[1:-1], text[: longest + 1])
    return text if len(text) <= longest else text[: longest - 1] + "\u2026"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.0001:
        return "under 0.01%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def show_score(score: float) -> str:
    return f"{score:,.0f}" if 100 <= abs(score) < 1e6 else f"{score:#.3g}"
