"""What a scan or a scoring found. The terminal, JSON and files only render this."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddrow import modelfile
from oddrow.detectors.base import Detector
from oddrow.files import PathLike, check_destination, whole_or_nothing
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.messages import InputError, progress
from oddrow.tables import write
from oddrow.tables.added import ADDED_COLUMNS, FLAG, REASON, ROW, SCORE
from oddrow.tables.frames import Table, as_frame

DEFAULT_TOP = 10
_FEWEST_TO_REVIEW = 1000


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A table's rows with their scores, flags and reasons, and the model that gave them."""

    model: Detector
    data: Table  # as it was read
    scores: Floats
    threshold: float
    n_top: int
    sources: tuple[Path, ...]  # files that no output may replace
    from_text: bool  # numbers are still spelt out
    findings: dict[str, Any]  # with labels: their counts, and the estimate of quality

    @property
    def flags(self) -> Bools:
        return self.scores > self.threshold

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every row and column in order, plus oddrow_score, oddrow_flag and oddrow_reason."""
        return self._typed(as_frame(self.data)).with_columns(self._added)

    @cached_property
    def top(self) -> pl.DataFrame:
        """The oddest rows first. oddrow_row is a row's place in the data, counted from 1."""
        rows = self._ranking[: self.n_top]
        return self._typed(as_frame(self.data[rows])).select(
            pl.Series(ROW, rows + 1),
            pl.Series(SCORE, self.scores[rows]),
            pl.Series(FLAG, self.flags[rows], pl.Int8),
            self._reasons(rows),
            pl.exclude(ROW),
        )

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        ids = [c.name for c in self.model.plan_.columns if c.kind == "id" and c.name in self.top]
        return {
            "method": type(self.model).__name__.lower(),
            "rows": len(self.scores),
            "flagged": int(self.flags.sum()),
            "threshold": self.threshold,
            "cut": self.model.describe_cut(),
            "columns": [
                asdict(column) | {"used": column.used} for column in self.model.plan_.columns
            ],
            **self.findings,
            "top": [
                {
                    "row": row[ROW],
                    "id": {name: row[name] for name in ids},
                    "score": row[SCORE],
                    "flag": row[FLAG],
                    "reason": row[REASON],
                }
                for row in self.top.iter_rows(named=True)
            ],
        }

    def write(self, path: PathLike) -> None:
        """Write `table` as CSV, TSV, xlsx, Parquet or JSON Lines, by the file's ending."""
        self.deliver(out=path)

    def deliver(self, out: PathLike | None = None, save: PathLike | None = None) -> None:
        """Write the table, the model or both. If either fails, neither appears."""
        check_outputs(out, save, self.sources)
        with ExitStack() as drafts:
            if save is not None:
                draft = drafts.enter_context(whole_or_nothing(Path(save)))
                modelfile.write(draft, self.model.stored())
            if out is not None:
                self._write_table(drafts.enter_context(whole_or_nothing(Path(out))), Path(out))

    def __repr__(self) -> str:
        return f"<oddrow.Result: {self.flags.sum():,} of {len(self.scores):,} rows flagged>"

    def _write_table(self, draft: Path, path: Path) -> None:
        ending, added = write.format_of(path), self._added
        progress(f"Writing {path}")
        if ending == ".parquet":
            self.table.write_parquet(draft)
        elif ending == ".xlsx":
            rows = self._ranking[: max(self._n_explained, _FEWEST_TO_REVIEW)]
            ranked = self.table[rows].select(
                pl.Series(ROW, rows + 1), *ADDED_COLUMNS, pl.exclude(ROW, *ADDED_COLUMNS)
            )
            write.write_workbook({"Ranked": ranked, "All rows": self.table}, draft, path)
        elif ending in (".csv", ".tsv"):  # cells keep the spelling that they came with
            write.write_text(as_frame(self.data).with_columns(added), draft, path)
        else:
            write.write_text(self.table, draft, path)

    def _typed(self, frame: pl.DataFrame) -> pl.DataFrame:
        return write.with_numbers(frame, self.model.plan_) if self.from_text else frame

    @cached_property
    def _ranking(self) -> Ints:
        return np.argsort(-self.scores, kind="stable")

    @property
    def _n_explained(self) -> int:
        return max(self.n_top, int(self.flags.sum()))

    @cached_property
    def _added(self) -> list[pl.Series]:
        rows = self._ranking[: self._n_explained]
        empty = pl.repeat(None, len(self.scores), dtype=pl.String, eager=True).alias(REASON)
        flags = pl.Series(FLAG, self.flags, pl.Int8)
        return [pl.Series(SCORE, self.scores), flags, empty.scatter(rows, self._reasons(rows))]

    def _reasons(self, rows: Ints) -> pl.Series:
        texts = [
            str(why) or "no one column stands out" for why in self.model.explain(self.data[rows])
        ]
        return pl.Series(REASON, texts, pl.String)


def check_outputs(out: PathLike | None, save: PathLike | None, inputs: tuple[Path, ...]) -> None:
    paths = [Path(path) for path in (out, save) if path is not None]
    for path in paths:
        check_destination(path, inputs)
    if out is not None:
        write.format_of(Path(out))
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"The table and the model cannot both be written to {out}.")
