"""The apostrophe that keeps a spreadsheet from running a cell of a CSV file, and its removal."""

import polars as pl

from oddrow.columns import cells

# Text that has apostrophes before a formula gains one too, so that removing one undoes the guard.
_FORMULA = r"'*(?:\s*[=+\-@](?s:.)|[\t\r])"
# A signed amount with a currency or a unit, such as -5.4 C, can call nothing. Nor can dashes.
_HARMLESS = (
    r"^\s*(?:-+|[+-](?i:inf|infinity|nan)"
    r"|[+-] ?\p{Sc}? ?[.,]?[0-9][0-9.,'\u2019\p{Zs}]*(?:[eE][+-]?[0-9]+)?"
    r"(?:[\pL\p{Sc}%°][\pL°²³/. ]*)?)\s*$"
)


def guarded(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    # Comparing text is many times quicker than matching it, so first rule out by how it starts.
    risky = ((column < ".") | (column >= "=") & (column < "A") | (column >= "\x80")).arg_true()
    if risky.is_empty():
        return column
    risky = risky.filter(column.gather(risky).str.contains(f"^{_FORMULA}"))
    risky = risky.filter(~column.gather(risky).str.contains(_HARMLESS))
    return column.clone().scatter(risky, "'" + column.gather(risky)) if len(risky) else column


def holds_only_numbers(frame: pl.DataFrame, name: str) -> bool:
    """As text. A scan has cast them already, and so need not look at each minus sign."""
    if (text := frame.get_column(name)).dtype != pl.String:
        return False
    if not text.head(cells.FEW).cast(pl.Float64, strict=False).count():
        return False
    return cells.plain_numbers(frame, name).null_count() == text.null_count()


def unguarded(text: pl.Series) -> pl.Series:
    is_guarded = text.str.starts_with("'").any()
    return text.str.replace(f"^'({_FORMULA})", "$1") if is_guarded else text
