"""What separates the cells of a text file."""

import re

from oddrow.columns.options import SPACES, WIDE_SPACES
from oddrow.io.read import grid

_SNIFFED_LINES = 30
_SNIFFED_BYTES = 1 << 14


def sniffed_separator(start: bytes) -> str:
    lines = [line for line in start.split(b"\n") if line.strip() and not line.startswith(b"#")]
    lines = (lines[:-1] or lines)[:_SNIFFED_LINES]
    sample = b"\n".join(lines)[:_SNIFFED_BYTES].decode(errors="ignore")
    sample = re.sub(r'"\t+(?=[,;\n])', '"', sample)  # which keeps Excel from rounding a long id
    without_decimals = re.sub(r"(?<![^ \n])-?\d+,\d+(?![^ \n])", "", sample)
    present = [separator for separator in ",;\t|" if separator in without_decimals]
    if len(present) == 1 and all(present[0].encode() in line for line in lines):
        return present[0]  # nothing to choose, and the sniffer is slow to import
    if len(present) > 1 and (only := _only_even(sample)) in present:
        return str(only)
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample, list(",;\t|")) if sample else None
    separator = (dialect and dialect.delimiter) or ","
    return separator if separator in present else _aligning_spaces(lines) or separator


def _only_even(sample: str) -> str | None:
    """The separator that every line has equally often outside quotes, if no other is in all."""
    lines = re.sub(r'"[^"]*"', "", sample).split("\n")[:-1]
    counts = {separator: {line.count(separator) for line in lines} for separator in ",;\t|"}
    in_all = [separator for separator, found in counts.items() if found and 0 not in found]
    is_even = len(lines) > 2 and len(in_all) == 1 and len(counts[in_all[0]]) == 1
    return in_all[0] if is_even else None


def _aligning_spaces(lines: list[bytes]) -> str | None:
    """The spaces that cut the lines, titles apart, into equally many cells."""
    for spaces in (SPACES, WIDE_SPACES):
        rows = [grid.aligned_cells(line, spaces) for line in lines]
        widths = {len(row) for row in rows[len(rows) // 4 :]}
        if len(widths) == 1 and (width := widths.pop()) > 1:
            is_padded = any(b"  " in line for line in lines)
            if width > 2 or is_padded or all(re.search(rb"\d", cell) for cell in rows[-1]):
                return spaces
    return None
