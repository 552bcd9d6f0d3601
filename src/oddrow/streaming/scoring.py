"""Scoring an input batch by batch, wherever its partitions are read."""

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import memo
from oddrow.columns.frames import Table, as_frame
from oddrow.columns.plan import Cells
from oddrow.context.repeats.search import Repeats
from oddrow.core.detector import Detector
from oddrow.core.profile import RowCounts
from oddrow.frozen import frozen
from oddrow.geology.places import Places
from oddrow.io.partition import Batch, Partition
from oddrow.io.write.added import FLAG, REASON, SCORE, SITE_KM, without_derived
from oddrow.io.write.numbers import with_numbers, with_types
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.threads import alongside
from oddrow.streaming.decided import Decided
from oddrow.streaming.events import Events
from oddrow.streaming.findings import TableFindings, taken
from oddrow.streaming.repeats import Searched
from oddrow.streaming.summary import ScoreSummary, score_edges
from oddrow.streaming.top_k import TopK, lowest

MOST_LISTED = 1000

_FEW_TRAINED = 1 / 8


class KnownScores(NamedTuple):
    """Training rows keep the scores for which they were left out of their own evidence."""

    rows: Ints  # their places in the input, rising
    scores: Floats
    starts: Ints  # the place of each partition's first row
    breaking: Ints  # the places of those that break a rule
    decided: Decided
    cells: Cells | None  # of an input that is one batch, if the fit has read all of it

    def start_of(self, batch: Batch) -> int:
        return int(self.starts[batch.partition]) + batch.start

    def within(self, batch: Batch) -> tuple[Ints, Floats]:
        start = self.start_of(batch)
        some = slice(*self.rows.searchsorted([start, start + len(batch.table)]))
        return self.rows[some] - start, self.scores[some]

    def breaking_within(self, batch: Batch) -> Ints:
        places = self.breaking - self.start_of(batch)
        return np.unique(places[(places >= 0) & (places < len(batch.table))])


class Scored(NamedTuple):
    batch: Batch
    scores: Floats
    findings: TableFindings


@frozen(eq=False)
class Scoring:
    model: Detector
    threshold: float
    edges: Floats
    n_top: int  # rows to explain even if they are not flagged
    known: KnownScores | None
    searched: Searched | None = None  # if the input has been searched for repeats

    @classmethod
    def of(cls, model: Detector, n_top: int, known: KnownScores | None = None) -> "Scoring":
        return cls(model, model.threshold_, score_edges(model), n_top, known)

    def with_model(self, model: Detector) -> "Scoring":
        return replace(self, model=model, threshold=model.threshold_, edges=score_edges(model))

    def __call__(self, partition: Partition) -> ScoreSummary:
        return reduce(ScoreSummary.joined, map(self.summary, map(self.score, partition.batches())))

    def score(self, batch: Batch) -> Scored:
        table, model, repeats = batch.table, self.model, self._repeats(batch)
        scores, trained = self._known(batch)
        read = self.known and self.known.cells
        cells, breaches = read or model.plan_.read(table), []
        if self.known is not None and len(rows := self.known.breaking_within(batch)):
            breaches.append((rows, model._findings(*taken(table, cells, rows), training=True)))
        # A few training rows are sooner judged in vain than the others are copied.
        is_judged = ~trained | (_FEW_TRAINED * len(table) > trained.sum())
        if len(rows := np.flatnonzero(is_judged)) or not len(table):
            judged, found = model._judged(*taken(table, cells, rows))
            scores[rows] = np.where(trained[rows], scores[rows], judged)
            if found is not None:
                breaches.append((rows, found.take(~trained[rows[found.rows]])))
        scores = model._fitted.evidence.lifted(scores, repeats.by_row(len(table)))
        if self.known is not None:
            places = self.known.start_of(batch) + np.arange(len(table))
            scores = self.known.decided.followed(places, scores, model)
        return Scored(batch, scores, TableFindings(model, table, breaches, repeats, cells))

    def check(self, batch: Batch, scores: Floats) -> Scored:
        """The same for a batch whose scores are known, or are not wanted."""
        trained = self._known(batch)[1]
        findings = TableFindings.of(self.model, batch.table, trained, self._repeats(batch))
        return Scored(batch, scores, findings)

    def summary(self, scored: Scored) -> ScoreSummary:
        most_top, plan = self.n_top + MOST_LISTED, self.model.plan_
        summary = ScoreSummary.of(
            *scored[:2], self.threshold, self.edges, most_top, scored.findings
        )
        events = Events.of(plan, scored.batch.table, scored.scores, self.threshold)
        row_counts = None if self.known else RowCounts.of(scored.batch.table, plan)
        return replace(summary, events=events, row_counts=row_counts)

    def added(self, scored: Scored) -> list[pl.Series]:
        """The score, flag and reason of each row."""
        scores = scored.scores
        flags = scores > self.threshold
        rows = np.union1d(np.flatnonzero(flags), lowest(-scores, self.n_top))
        texts = scored.findings.among(rows, scored.batch.table[rows]).texts()
        reasons = pl.repeat(None, len(scores), dtype=pl.String, eager=True).alias(REASON)
        reasons.scatter(rows, texts)
        return [pl.Series(SCORE, scores), pl.Series(FLAG, flags, pl.Int8), reasons]

    def site_km(self, table: Table) -> list[pl.Series]:
        """The distance to the nearest known site, if there are sites and the rows are placed."""
        places, frame = self._places, as_frame(table)
        if places is None or not set(places.coordinates.columns) <= set(frame.columns):
            return []
        return [pl.Series(SITE_KM, places.site_km(frame).round(3), nan_to_null=True)]

    @cached_property
    def _places(self) -> Places | None:
        return None if self.model.plan_.sites is None else Places.in_plan(self.model.plan_)

    def findings(self, picks: TopK) -> TableFindings:
        """Rows from anywhere in the input."""
        trained = np.isin(picks.rows, self.known.rows if self.known else [])
        repeats = self.searched.repeats.among(picks.rows) if self.searched else Repeats.none()
        return TableFindings.of(self.model, picks.table, trained, repeats)

    def _known(self, batch: Batch) -> tuple[Floats, Bools]:
        scores, trained = np.empty(len(batch.table)), np.zeros(len(batch.table), np.bool_)
        if self.known is not None:
            rows, known = self.known.within(batch)
            scores[rows], trained[rows] = known, True
        return scores, trained

    def _repeats(self, batch: Batch) -> Repeats:
        if self.searched is None:
            return Repeats.none()
        start = int(self.searched.starts[batch.partition]) + batch.start
        return self.searched.repeats.between(start, start + len(batch.table))


@frozen(eq=False)
class Output:
    """Makes the frames that are written."""

    scoring: Scoring
    typed: bool = False  # else the cells stay as they were read
    types: pl.Schema | None = None  # those that suit every batch, if there are several

    def frame(self, scored: Scored) -> pl.DataFrame:
        table, scoring = scored.batch.table, self.scoring
        cells = alongside(partial(self.cells, table))
        added = [*scoring.added(scored), *scoring.site_km(table)]
        frame = cells().hstack(added)
        return frame if self.typed else memo.sharing(frame, as_frame(table))

    def cells(self, table: Table) -> pl.DataFrame:
        """The input's own columns."""
        frame, plan = as_frame(table), self.scoring.model.plan_
        if self.types is not None:
            return without_derived(with_types(frame, plan, self.types))
        return without_derived(with_numbers(frame, plan) if self.typed else frame)
