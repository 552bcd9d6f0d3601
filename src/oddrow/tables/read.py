"""Files to one frame."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from oddrow.tables.options import ReadOptions
from oddrow.tables.pieces import cut_into_pieces


def read_files(paths: Sequence[Path], sheet: str | None = None) -> pl.DataFrame:
    """The rows of all files, in order. Their columns are matched by name."""
    pieces = cut_into_pieces(paths, ReadOptions(sheet))
    return pl.concat([b for piece in pieces for b in piece.batches()], how="diagonal_relaxed")
