"""What a scan or a scoring found. The terminal, JSON, files and the report only render this."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, field
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.frames import Table, as_frame
from oddrow.columns.plan import id_columns
from oddrow.context.recipe import recipe_of
from oddrow.core.detector import Detector
from oddrow.explain.reasons import Explanation
from oddrow.frozen import frozen
from oddrow.geology.places import Places
from oddrow.io.write.added import FLAG, REASON, ROW, SCORE, SITE_KM, without_derived
from oddrow.io.write.numbers import with_numbers
from oddrow.jobs.drift import find_drift
from oddrow.jobs.gate import run_checks
from oddrow.jobs.outputs import NO_EVENTS
from oddrow.jobs.survey import survey
from oddrow.jobs.tracks import gather_tracks
from oddrow.jobs.truth import Truth
from oddrow.keeping import cached_property
from oddrow.locations import Location
from oddrow.messages import InputError, counted
from oddrow.report.contents import Contents, Judged, Known, Survey
from oddrow.streaming.decided import Decided
from oddrow.streaming.events import Events
from oddrow.streaming.findings import in_words
from oddrow.streaming.scored_dataset import ScoredDataset
from oddrow.streaming.scoring import MOST_LISTED
from oddrow.streaming.top_k import TopK

DEFAULT_TOP = 10
_MOST_LISTED_CELLS = 100_000
_NOTHING_CLEAR = (
    "Nothing is clear enough to flag. That does not show that all is well: read the oddest rows."
)


class FitInfo(NamedTuple):
    """What a scan knows besides the scores."""

    facts: Mapping[str, Any] = MappingProxyType({})  # for the summary: of labels, verdicts, groups
    judged: Judged | None = None
    fitted: pl.DataFrame | None = None  # the training rows, where there is a map to draw
    places: Places | None = None
    reviewed: Decided = Decided()
    verdicts: pl.DataFrame | None = None  # all so far, to pass on
    unranked: TopK | None = None  # rows with a verdict, and missed anomalies
    labels: pl.DataFrame | None = None  # the number and the label of each row that has one


@frozen(eq=False)
class Outcome:
    """The workings behind a `Result`."""

    scored_dataset: ScoredDataset
    n_top: int
    other_inputs: tuple[Location, ...]  # files, besides the data, that no output may replace
    notes: list[str]
    info: FitInfo | None = None  # None for new rows
    fail_on: tuple[str, ...] = ()
    truth: Truth = field(default_factory=Truth)
    flags_top: bool = False  # of the new rows, whatever the model's cut was

    @property
    def model(self) -> Detector:
        return self.scored_dataset.scoring.model

    @property
    def threshold(self) -> float:
        return self.scored_dataset.scoring.threshold

    @cached_property
    def table(self) -> pl.DataFrame:
        return pl.concat(self.scored_dataset.frames(typed=True))

    @cached_property
    def findings(self) -> pl.DataFrame:
        return pl.concat(self.scored_dataset.findings())

    @cached_property
    def events(self) -> pl.DataFrame:
        return self._in_lines(self._events)

    @property
    def _events(self) -> Events:
        if (events := self.scored_dataset.summary().events) is None:
            raise InputError(NO_EVENTS)
        return events

    def _in_lines(self, events: Events) -> pl.DataFrame:
        return events.to_frame(self.model.plan_, self.scored_dataset.explain(events.peaks))

    @cached_property
    def _top_events(self) -> dict[str, Any]:
        top = self._in_lines(self._events.oddest(DEFAULT_TOP))
        lines = top.to_dicts()
        if top["start"].dtype.is_temporal():  # which JSON lacks
            lines = [one | {k: one[k] and str(one[k]) for k in ("start", "end")} for one in lines]
        return {"count": len(self._events), "top": lines}

    @property
    def rules(self) -> pl.DataFrame:
        rules = self.model.rules_.without(self.model._skipped).to_frame()
        counts = self.scored_dataset.summary().findings_by_rule
        found = pl.Series("findings", [counts[name] for name in rules["rule"]], pl.Int64)
        return rules.with_columns(found).sort("findings", descending=True, maintain_order=True)

    @cached_property
    def _rules_with_examples(self) -> list[dict[str, Any]]:
        """Each with its finding in the oddest row that has one."""
        examples: dict[str, dict[str, Any]] = {}
        if self.scored_dataset.summary().n_findings:
            top = self.scored_dataset.summary().top
            picks = top.take(np.argsort(top.keys, kind="stable"))
            for line in self.scored_dataset.findings_of(picks).first_of_each_rule().to_dicts():
                examples[line["rule"]] = {
                    "row": int(picks.rows[line["row"]]) + 1,
                    "other_row": line["other_row"],
                    "text": line["text"],
                }
        return [rule | {"example": examples.get(rule["rule"])} for rule in self.rules.to_dicts()]

    @cached_property
    def _top_explanations(self) -> list[Explanation]:
        return self.scored_dataset.explain(self.queue(self.n_top))

    @cached_property
    def top(self) -> pl.DataFrame:
        return self._top_with(None)

    def _top_with(self, names: list[str] | None) -> pl.DataFrame:
        """With these of the input's columns, or all."""
        picks = self.queue(self.n_top)
        cells = without_derived(as_frame(picks.table))
        cells = cells if names is None else cells[:, names]
        if self.scored_dataset.dataset.files:
            cells = with_numbers(cells, self.model.plan_)
        site_km = self.scored_dataset.scoring.site_km(picks.table)
        return self._ranked(picks, in_words(self._top_explanations), *site_km).hstack(
            cells.get_columns()
        )

    @cached_property
    def drift(self) -> dict[str, Any] | None:
        """For new rows, how they differ as a whole from the training rows."""
        if self.info is not None:
            return None
        totals = self.scored_dataset.summary()
        sampled = self.scored_dataset.cells_of(totals.sample)
        return find_drift(self.model, totals, sampled, self.truth.column)

    @cached_property
    def gate(self) -> dict[str, Any] | None:
        return run_checks(self) if self.fail_on else None

    def summary(self) -> dict[str, Any]:
        plan, totals = self.model.plan_, self.scored_dataset.summary()
        recipe = recipe_of(plan)
        named_by = [*(recipe.timeline.entities if recipe else []), *id_columns(plan)]
        ids = [name for name in dict.fromkeys(named_by) if name in as_frame(totals.top.table)]
        # As text, since Python has no date past the year 9999.
        dates = pl.selectors.by_dtype(pl.Date, pl.Datetime)
        brief = self._top_with(ids).with_columns(dates.cast(pl.String))
        top_rows = f"the top {counted(self.n_top, 'row')}"
        return {
            "method": self.model.method_name.lower(),
            "rows": totals.n_rows,
            "flagged": totals.n_flagged,
            "threshold": self.threshold,
            "cut": top_rows if self.flags_top else self.model.describe_cut(),
            **({} if totals.n_flagged or not totals.n_rows else {"remark": _NOTHING_CLEAR}),
            "columns": [asdict(column) | {"used": column.used} for column in plan.columns],
            **({"time": recipe.summary(), "events": self._top_events} if recipe else {}),
            "rules": self._rules_with_examples,
            "findings": totals.n_findings,
            **({"drift": self.drift} if self.info is None else self.info.facts),
            **self.truth.facts,
            **({"gate": self.gate} if self.gate else {}),
            "notes": list(dict.fromkeys(self.notes)),
            "top": [
                {
                    "row": row[ROW],
                    "id": {name: row[name] for name in ids},
                    "score": row[SCORE],
                    "flag": row[FLAG],
                    "reason": row[REASON],
                    **({"site_km": row[SITE_KM]} if SITE_KM in row else {}),
                    "other_row": next(_other_rows([why]), None),
                }
                for row, why in zip(brief.to_dicts(), self._top_explanations, strict=True)
            ],
        }

    @cached_property
    def contents(self) -> Contents:
        totals, known = self.scored_dataset.summary(), self.info or FitInfo()
        width = totals.top.table.shape[1]
        picks = self.queue(int(np.clip(_MOST_LISTED_CELLS // width, DEFAULT_TOP, MOST_LISTED)))
        explanations = self.scored_dataset.explain(picks)
        listed = self._ranked(picks, in_words(explanations)).hstack(self._cells(picks.table))
        sample = self._ranked(totals.sample).drop(FLAG).hstack(self._cells(totals.sample.table))
        extra = self._known(known, listed)
        placed = (
            listed if extra is None else pl.concat([listed, extra.rows], how="diagonal_relaxed")
        )
        return Contents(
            title=self.scored_dataset.dataset.title,
            summary=self.summary(),
            model=self.model,
            listed=listed,
            explanations=explanations,
            sample=sample,
            score_edges=totals.edges,
            score_counts=totals.counts,
            earlier_verdicts=known.verdicts,
            judged=known.judged or self.truth.judged,
            survey=self._survey(known, placed, sample),
            known=extra,
            partners=self._partners([*explanations, *(extra.explanations if extra else [])]),
            in_time=gather_tracks(self.scored_dataset, listed, explanations),
        )

    def queue(self, most: int) -> TopK:
        """The oddest rows first, without those that have a verdict."""
        top, known = self.scored_dataset.summary().top, self.info or FitInfo()
        order = np.argsort(top.keys, kind="stable")
        return top.take(order[~np.isin(top.rows[order], known.reviewed.rows)][:most])

    def _ranked(self, picks: TopK, *more: pl.Series) -> pl.DataFrame:
        flags = pl.Series(FLAG, picks.values > self.threshold, pl.Int8)
        return pl.DataFrame(
            [pl.Series(ROW, picks.rows + 1), pl.Series(SCORE, picks.values), flags, *more]
        )

    def _cells(self, table: Table) -> pl.DataFrame:
        """Under the model's names where the input's own are only positions."""
        by_position = isinstance(table, np.ndarray)
        return self.model.plan_.matched(table) if by_position else as_frame(table)

    def _partners(self, explanations: list[Explanation]) -> pl.DataFrame | None:
        """The rows that these repeat, unless that would take another pass through the input."""
        rows, dataset = np.array(sorted({*_other_rows(explanations)})), self.scored_dataset.dataset
        if not (len(rows) and dataset.is_held):
            return None
        return pl.DataFrame({ROW: rows}).hstack(self._cells(dataset.first[rows - 1]))

    def _known(self, known: FitInfo, listed: pl.DataFrame) -> Known | None:
        if (picks := known.unranked) is None or known.labels is None:
            return None
        top = self.scored_dataset.summary().top  # where a repeat has lifted a training score
        final = dict(zip(top.rows.tolist(), top.values.tolist(), strict=True))
        scores = np.array([*map(final.get, picks.rows, picks.values)], float)
        picks = picks._replace(values=known.reviewed.followed(picks.rows, scores, self.model))
        explanations = self.scored_dataset.explain(picks)
        rows = self._ranked(picks, in_words(explanations)).hstack(self._cells(picks.table))
        labels = known.labels.filter(pl.col(ROW).is_in([*listed[ROW], *rows[ROW]]))
        return Known(rows, explanations, {row: int(label) for row, label in labels.iter_rows()})

    def _survey(self, known: FitInfo, listed: pl.DataFrame, sample: pl.DataFrame) -> Survey | None:
        if known.fitted is None or known.judged is None:
            return survey(listed, sample, self.model.plan_, known.places)
        rows = known.fitted.with_columns(pl.Series(SCORE, self.model.decision_scores_))
        return survey(listed, rows, self.model.plan_, known.places, known.judged, learnt=True)


def _other_rows(explanations: list[Explanation]) -> Iterator[int]:
    return filter(None, (reason.other_row for why in explanations for reason in why.reasons))
