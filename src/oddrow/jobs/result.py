"""What `scan` and `score` return."""

from copy import copy, deepcopy
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from oddrow.checks import one_of
from oddrow.core.detector import Detector
from oddrow.files import PathLike
from oddrow.jobs.export import export
from oddrow.jobs.indexed import PandasInput, to_pandas
from oddrow.jobs.outcome import Outcome
from oddrow.jobs.outputs import Outputs
from oddrow.jobs.reporting import Reportable
from oddrow.jobs.targets import targets_of
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats
from oddrow.messages import counted, gathering_notes, passing_on_notes
from oddrow.report.contents import Contents

Part = Literal["table", "top", "findings", "events"]


class Result(Reportable):
    """A table's rows with their scores, flags and reasons. Nothing done later changes it."""

    def __init__(self, outcome: Outcome, data: Any = None) -> None:
        """`data` is what the caller passed."""
        self._outcome, self._input = outcome, PandasInput.of(data)

    @cached_property
    def model(self) -> Detector:
        """A copy of the model that gave the scores, to save, use or change."""
        return copy(self._outcome.model)

    @property
    def threshold(self) -> float:
        """Rows that score above this are flagged."""
        return self._outcome.threshold

    @cached_property
    def scores(self) -> Floats:
        """Each row's score, in the input's order, as a read-only array. Higher is odder."""
        with gathering_notes():  # the first pass gave them
            scores = np.concatenate([s.scores for s in self._outcome.scored_dataset.scored()])
        scores.setflags(write=False)
        return scores

    @property
    def flags(self) -> Bools:
        """Whether each row is flagged, in the input's order."""
        return self.scores > self.threshold

    @property
    def table(self) -> pl.DataFrame:
        """Every row and column in order, plus oddrow_score, oddrow_flag and oddrow_reason."""
        with passing_on_notes():
            return self._outcome.table.clone()

    @property
    def top(self) -> pl.DataFrame:
        """The oddest rows not yet reviewed. oddrow_row is a row's place in the data, from 1."""
        return self._outcome.top.clone()

    @property
    def rules(self) -> pl.DataFrame:
        """Each rule in words, with its support and breaches in training, and its findings here."""
        return self._outcome.rules

    @property
    def findings(self) -> pl.DataFrame:
        """A line for each cell that breaks a rule. oddrow_row and other_row count from 1."""
        with gathering_notes():
            return self._outcome.findings.clone()

    @property
    def targets(self) -> pl.DataFrame:
        """With geochem and coords: groups of neighbouring high samples, the best first."""
        with passing_on_notes():
            return targets_of(self._outcome)

    @property
    def events(self) -> pl.DataFrame:
        """With `time`, a line for each run of flagged rows. oddrow_row is its oddest, from 1."""
        return self._outcome.events.clone()

    def to_pandas(self, part: Part = "table") -> Any:
        """`table`, or "top", "findings" or "events", as a pandas frame on the input's own index.

        A pandas input also keeps its types. Any other input is indexed by position, from 0.
        """
        one_of(*get_args(Part))("part", part)
        return to_pandas(getattr(self, part), self._input, has_cells=part in ("table", "top"))

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return deepcopy(self._outcome.summary())

    def write(self, path: PathLike) -> None:
        """Write `table` in the format of the name's ending; for a folder, as Parquet parts."""
        with passing_on_notes():
            export(self._outcome, Outputs.of(out=path))

    def report(self, path: PathLike) -> None:
        """Write one HTML page that needs no network."""
        export(self._outcome, Outputs.of(report=path))

    @property
    def _contents(self) -> Contents:
        return self._outcome.contents

    def __repr__(self) -> str:
        totals = self._outcome.scored_dataset.summary()
        text = f"{totals.n_flagged:,} of {counted(totals.n_rows, 'row')} flagged"
        if totals.n_rows and not totals.n_flagged:
            oddest = ", ".join(map(str, self._outcome.queue(3).rows + 1))
            text += f"; nothing is clear, so read .top (the oddest: {oddest})"
        return f"<oddrow.Result: {text}>"
