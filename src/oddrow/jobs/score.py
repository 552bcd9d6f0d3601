"""New rows, judged by a fitted model."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any

import polars as pl

from oddrow.columns.frames import as_frame, as_table
from oddrow.columns.names import Names, as_list
from oddrow.columns.options import ReadOptions
from oddrow.core.detector import Detector
from oddrow.core.evidence import note_unknown_rules
from oddrow.files import PathLike
from oddrow.io.dataset import Dataset, paths_in
from oddrow.io.partition import Batch, without_results
from oddrow.io.write.geojson import check_geojson
from oddrow.jobs.export import export
from oddrow.jobs.gate import check_before_work, checks_named, enforced
from oddrow.jobs.in_time import carrying_on
from oddrow.jobs.indexed import columns_in, with_levels
from oddrow.jobs.models import skip_more_rules
from oddrow.jobs.options import Options, reading_options
from oddrow.jobs.outcome import DEFAULT_TOP, Outcome
from oddrow.jobs.outputs import Outputs
from oddrow.jobs.result import Result
from oddrow.jobs.targets import places_for_targets
from oddrow.jobs.top_cut import check_cut, cut_below_top
from oddrow.jobs.truth import find_labels, measure
from oddrow.messages import InputError, gathering_notes, passing_on_notes
from oddrow.registry import load
from oddrow.streaming.decided import Decided
from oddrow.streaming.runner import running_on
from oddrow.streaming.scored_dataset import ScoredDataset
from oddrow.streaming.scoring import Scoring


def score(
    model: PathLike | Detector,
    data: Any,
    *,
    query: str | None = None,
    history: Any = None,
    label: Any = None,
    anomaly: Any = None,
    normal: Any = None,
    top: int | None = None,
    false_alarms: float | None = None,
    skip_rules: Names = None,
    fail_on: Names = None,
    out: PathLike | None = None,
    findings: PathLike | None = None,
    targets: PathLike | None = None,
    events: PathLike | None = None,
    report: PathLike | None = None,
    scheduler: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    keep_rows: bool = False,
) -> Result:
    """Score new rows with a fitted model or a model file. Columns are matched by name.

    model: a fitted detector, or the path of a model file.
    history: for a model fitted with `time`, files or a frame of earlier rows, in place of its own.
    label: a column, or an array, of the truth about these rows, to measure the model by.
    top, false_alarms: a cut for this call alone, in place of the model's.
    data, query, anomaly, normal, skip_rules, fail_on: as in `scan`.
    out, findings, events, targets, report, scheduler: as in `scan`.
    missing, sheet, encoding, separator, header, decimal, dates, keep_rows: as in `scan`.
    """
    reading, checks = reading_options(locals()), checks_named(fail_on)
    meaning = Options.among(Options(label, anomaly, normal)._asdict())
    check_cut(top, false_alarms)
    fitted, others = _fitted(model), paths_in(model) + paths_in(history)
    outputs = Outputs.of(out, None, report, findings, targets, events)
    outputs.check_events(fitted.plan_.stage is not None)
    skip_more_rules(fitted, skip_rules)
    if targets is not None:
        places_for_targets(fitted.plan_)
    if outputs.need_positions:
        check_geojson(fitted.plan_.coordinates)
    with passing_on_notes() as notes:
        note_unknown_rules(fitted.rules_, as_list(skip_rules))
        check_before_work(checks, len(fitted.rules_.to_frame()) > 0, is_scan=False)
        _set_cut(fitted, top, false_alarms)
        table = with_levels(data, [*(c.name for c in fitted.plan_.columns), *columns_in(meaning)])
        dataset = outputs.open_input(table, reading, scheduler, others)
        with running_on(scheduler) as run, dataset.naming():
            labels = find_labels(dataset, fitted, meaning, data)
            fitted, n_top = _in_locale_of(dataset, fitted, reading), top or DEFAULT_TOP
            dataset, fitted = carrying_on(dataset, fitted, history, reading)
            scored = ScoredDataset(dataset, Scoring.of(fitted, n_top))
            scored.find_repeats(run, outputs.have_types)
            if top is not None and scored.summary(run).n_rows:
                scored = cut_below_top(scored, top, Decided(), run)
            truth = measure(scored, labels)
            outcome = Outcome(scored, n_top, others, notes, None, checks, truth, top is not None)
            export(outcome, outputs, run)
    return enforced(Result(outcome, data))


def score_batches(model: PathLike | Detector, batches: Iterable[Any]) -> Iterator[Any]:
    """For each Arrow record batch, lazily, one with oddrow_score, oddrow_flag and oddrow_reason.

    Reasons are filled for flagged rows. The other columns pass through untouched. Each row is
    judged alone, so repeats are not found.
    """
    scoring = Scoring.of(_fitted(model), n_top=0)
    if scoring.model.plan_.stage is not None:
        raise InputError(
            "score_batches judges each batch alone, but this model sets each row among others in "
            "time; use oddrow.score, which also takes inputs larger than memory."
        )

    def scored(batch: Any) -> Any:
        if not hasattr(batch, "append_column"):
            raise InputError(
                f"score_batches takes Arrow record batches, not {type(batch).__name__}."
            )
        table = without_results(as_table(batch))
        batch = batch.select(as_frame(table).columns)
        for column in scoring.added(scoring.score(Batch(table, 0, 0))):
            values = column.rechunk().to_arrow()
            kind = "string" if column.dtype == pl.String else values.type  # which all engines take
            batch = batch.append_column(column.name, values.cast(kind))
        return batch

    return map(scored, batches.to_batches() if hasattr(batches, "to_batches") else batches)


def _fitted(model: PathLike | Detector) -> Detector:
    """A model of our own, which the caller's later `set_params` or refit does not reach."""
    return copy(model) if isinstance(model, Detector) else load(model)


def _set_cut(model: Detector, top: int | None, false_alarms: float | None) -> None:
    """For `top`, only until all rows have their scores."""
    if top is not None:
        model.set_params(contamination=min(1.0, top / len(model.training_.scores)))
    elif false_alarms is not None:
        model.set_params(contamination=None, false_alarms=false_alarms)
        model.training_.note_shortfalls(model._wanted())


def _in_locale_of(dataset: Dataset, model: Detector, reading: ReadOptions) -> Detector:
    """New files may write numbers and dates in another way than the training file did."""
    tables = (batch.table for batch in dataset.batches())
    with gathering_notes():  # the pass that scores will give them
        plan = model.plan_.respelt(tables, reading)
    return model.with_plan(plan)
