"""What a cell's text means: a gap, a number or a category."""

import polars as pl

GAP = ""
GAP_WORDS = [GAP, "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"]
# In a category column these may be real answers; among numbers and dates they cannot.
BLANK_WORDS = [*GAP_WORDS, "none", "nil", "missing", "unknown", "-", "--", "\u2013", "\u2014", "."]

_CURRENCY = (
    r"\p{Sc}|^(?:usd|eur|gbp|chf|us|r)\s?\p{Sc}|^(?:usd|eur|gbp|chf)\s|\s(?:usd|eur|gbp|chf)$"
)
_DECORATION = rf"{_CURRENCY}|^[<>]=?|%$|[\s'\u2019]"
_ENOUGH_TO_BE_SURE = 10


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String)


def folded(text: pl.Series) -> pl.Series:
    """Without the differences that people do not mean: outer spaces, letter case and width."""
    return text.fill_null(GAP).str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def is_blank(column: pl.Series) -> pl.Series:
    return folded(as_text(column)).is_in(BLANK_WORDS)


def category_keys(text: pl.Series) -> pl.Series:
    """One spelling for each category. 007, 7 and 7.0 agree, since spreadsheets swap them."""
    keys = folded(text).str.replace(r"^0*(\d+?)(?:\.0+)?$", "$1")
    return keys.replace(GAP_WORDS, GAP)


def parse_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Numbers as people write them, or null: 1,234.5, $12, 7 %, (300)."""
    bare = _undecorated(text)
    group, point = (r"\.", ",") if decimal_comma else (",", r"\.")
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d*"
    fits = bare.str.contains(rf"^[+-]?(?:{whole})(?:{point}\d*)?(?:e[+-]?\d+)?$")
    plain = bare.str.replace_all(group, "").str.replace(point, ".")
    return plain.cast(pl.Float64, strict=False).set(~fits, None)


def read_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Parse with the given decimal mark, and with the other one where only that can be meant."""
    usual = parse_numbers(text, decimal_comma)
    return usual.fill_null(parse_numbers(text, not decimal_comma)) if usual.has_nulls() else usual


def uses_decimal_comma(text: pl.Series) -> bool | None:
    """What a column's own cells say about their decimal mark; None if they would fit either."""
    bare = _undecorated(text)
    marked = bare.filter(bare.str.contains(r"[.,]"))
    if marked.is_empty():
        return None
    lead = parse_numbers(marked, False).null_count() - parse_numbers(marked, True).null_count()
    if lead:
        return lead > 0
    # 987 among many like 1.234, and none like 1.23: the point marks thousands.
    thousands = marked.str.contains(r"^-?\d+\.\d{3}$")
    if thousands.sum() >= _ENOUGH_TO_BE_SURE and bare.str.contains(r"^-?\d{3}$").sum() > 2:
        return True
    return None


def _undecorated(text: pl.Series) -> pl.Series:
    # A space between digits marks thousands only before a group of three.
    cells = folded(text).str.replace(r"\d\s+(?:\d{1,2}|\d{4,})(?:\D|$)", "x")
    bare = cells.str.replace_all(_DECORATION, "").str.replace("\u2212", "-")
    return bare.str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
