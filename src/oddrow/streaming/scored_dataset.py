"""The ways through a scored input. Each reads it once, and the first also leaves its summary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from oddrow.columns.plan import Cells
from oddrow.explain.reasons import Explanation
from oddrow.io.dataset import Dataset
from oddrow.io.partition import Batch
from oddrow.io.write import formats
from oddrow.io.write.numbers import decimal_commas
from oddrow.keeping import cached_property
from oddrow.kernels.threads import alongside
from oddrow.locations import Location
from oddrow.messages import counted, progress
from oddrow.rules.findings import NO_FINDINGS
from oddrow.streaming import parts
from oddrow.streaming.column_types import Typing, column_types
from oddrow.streaming.findings import TableFindings, for_users
from oddrow.streaming.repeats import Marking, find_repeats
from oddrow.streaming.runner import Runner, locally, overlapped
from oddrow.streaming.scoring import Output, Scored, Scoring
from oddrow.streaming.summary import ScoreSummary
from oddrow.streaming.top_k import TopK


@dataclass(eq=False)
class ScoredDataset:
    dataset: Dataset
    scoring: Scoring
    known_summary: ScoreSummary | None = None

    def find_repeats(self, run: Runner, typed: bool) -> None:
        """Before anything is scored. `typed` says whether an output will need the types."""
        model, is_scan = self.scoring.model, self.scoring.known is not None
        if not (rules := model.rules_.without(model._skipped).repeats):
            return
        marking = Marking(model.plan_, rules, self._typing if typed else None)
        searched = find_repeats(
            self.dataset, marking, run, is_scan, model.training_.clean and is_scan
        )
        skipped = [rule for rule in model.rules_.repeats if rule not in rules]
        kept = replace(model.rules_, repeats=[*searched.repeats.rules, *skipped])
        model = model._with(evidence=replace(model._fitted.evidence, rules=kept))
        self.scoring = replace(self.scoring, model=model, searched=searched)

    def summary(self, run: Runner = locally) -> ScoreSummary:
        if self.known_summary is None and self.dataset.is_held:
            self.known_summary = self.scoring.summary(self._held)
        if self.known_summary is None:
            self.known_summary = run(self.scoring, self.dataset.partitions, "Scoring")
        return self.known_summary

    def scored(self) -> Iterator[Scored]:
        return map(self._score, self.dataset.batches())

    def findings(self) -> Iterator[pl.DataFrame]:
        """A line for each cell that breaks a rule, in at least one frame."""
        if self.known_summary is not None and not self.known_summary.n_findings:
            yield for_users(NO_FINDINGS, 0)
            return
        n_rows = 0
        for batch in self.dataset.batches():
            scored = self._held if self.dataset.is_held else self.scoring.check(batch, np.empty(0))
            yield for_users(scored.findings.to_frame(), n_rows)
            n_rows += len(batch.table)

    def explain(self, picks: TopK) -> list[Explanation]:
        return self.findings_of(picks).explanations()

    def findings_of(self, picks: TopK) -> TableFindings:
        """Of rows from anywhere in the input."""
        if self.dataset.is_held and len(np.unique(picks.rows)) == len(picks.rows):
            return self._held.findings.among(picks.rows, picks.table)
        return self.scoring.findings(picks)

    def cells_of(self, picks: TopK) -> Cells:
        if self.dataset.is_held:
            return self._held.findings.cells.take(picks.rows)
        return self.scoring.model.plan_.read(picks.table)

    def frames(self, typed: bool) -> Iterator[pl.DataFrame]:
        """The rows with the added columns. If `typed`, numbers that came as text are numbers."""
        (output, typing), summaries = self._output(typed), list[ScoreSummary]()
        if typing is not None:
            output = replace(output, types=column_types(self.dataset, typing, locally))

        def finish(batch: Batch) -> tuple[pl.DataFrame, ScoreSummary]:
            scored = self._score(batch)
            summary = alongside(partial(self.scoring.summary, scored))
            return output.frame(scored), summary()

        each = map if self.dataset.is_held else overlapped
        for frame, summary in each(finish, self.dataset.batches()):
            summary.add_to(summaries)
            progress(f"Scored {counted(summaries[0].n_rows, 'row')}")
            yield frame
        self.known_summary = summaries[0]

    def write_file(self, draft: Path, path: Location) -> None:
        progress(f"Writing {path}")
        frames = self.frames(typed=formats.has_types(path))
        formats.write_table(frames, draft, path, self.scoring.model.plan_)

    def write_parts(self, folder: Path, run: Runner) -> None:
        output, typing = self._output(typed=True)
        if typing is not None and not all(one.is_one_batch for one in self.dataset.partitions):
            output, typing = replace(output, types=column_types(self.dataset, typing, run)), None
        self.known_summary = parts.write_parts(folder, self.dataset, output, typing, run)

    def _output(self, typed: bool) -> tuple[Output, Typing | None]:
        """And the way to find types that suit every batch, if they are needed and not yet known."""
        if not (typed and self.dataset.files):
            return Output(self.scoring), None
        if (searched := self.scoring.searched) and searched.types:
            return Output(self.scoring, typed, searched.types.schema), None
        return Output(self.scoring, typed), self._typing

    @property
    def _typing(self) -> Typing | None:
        """One batch has no other to agree with."""
        return None if self.dataset.is_held else Typing(decimal_commas(self.scoring.model.plan_))

    def _score(self, batch: Batch) -> Scored:
        return self._held if self.dataset.is_held else self.scoring.score(batch)

    @cached_property
    def _held(self) -> Scored:
        """A table in memory is scored only once."""
        return self.scoring.score(next(self.dataset.batches()))
