"""The names of the columns and sheets that oddrow adds."""

import polars as pl

SCORE, FLAG, REASON = ADDED_COLUMNS = "oddrow_score", "oddrow_flag", "oddrow_reason"
SITE_KM = "oddrow_site_km"  # only where there are known sites
ROW = "oddrow_row"
VERDICT = "oddrow_verdict"
DERIVED = "oddrow: "  # starts the name of a column that is derived from other rows, for the model
RANKED_SHEET, FULL_SHEET = "Ranked", "All rows"


def without_derived(frame: pl.DataFrame) -> pl.DataFrame:
    """No output shows them. `drop` would copy the columns whose chunks do not line up."""
    return pl.DataFrame([column for column in frame if not column.name.startswith(DERIVED)])
