"""Cross-validation of several methods on one labelled table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.frames import as_frame
from oddrow.columns.names import Names
from oddrow.columns.plan import Plan, id_columns
from oddrow.core.detector import Detector
from oddrow.evaluation import quality
from oddrow.evaluation.giveaways import note_giveaways
from oddrow.evaluation.paired import lead
from oddrow.evaluation.splits import Split, make_splits
from oddrow.files import PathLike
from oddrow.io.dataset import Dataset, paths_in
from oddrow.jobs.comparison import Comparison, over_folds
from oddrow.jobs.in_time import in_time
from oddrow.jobs.indexed import columns_in, with_levels
from oddrow.jobs.label_array import with_labels
from oddrow.jobs.models import method_list, named
from oddrow.jobs.options import Options, reading_options
from oddrow.jobs.outputs import Outputs
from oddrow.jobs.roles import ColumnRoles
from oddrow.kernels.arrays import Floats, sample_rows
from oddrow.messages import InputError, gathering_notes, passing_on_notes, progress
from oddrow.registry import all_methods
from oddrow.report.contents import Contest, Judged

DEFAULT_METHODS = (
    *("auto", "aeadaboost", "robustautoencoder", "lleadacost", "depsvdd", "kdac"),
    *("iforest", "knn", "lof", "ecod"),
)
_WARM_UP_ROWS = 40  # of each class


def compare(
    data: Any,
    *,
    query: str | None = None,
    label: Any = None,
    anomaly: Any = None,
    normal: Any = None,
    id: Names = None,
    ignore: Names = None,
    types: Mapping[str, str] | None = None,
    within: Names = None,
    time: str | None = None,
    entity: Names = None,
    rows_are: str | None = None,
    label_delay: str | float | timedelta | None = None,
    method: Any = None,
    set: Mapping[str, Any] | None = None,
    split_by: str | None = None,
    report: PathLike | None = None,
    geochem: bool = False,
    log_ratios: bool = False,
    commodity: str | None = None,
    coords: Sequence[str] | None = None,
    sites: Any = None,
    radius: float | None = None,
    crs: str | int | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    keep_rows: bool = False,
) -> Comparison:
    """Cross-validate methods on a labelled table.

    method: methods as in `scan`, a dict that names them, or "all". By default, ten kinds.
    set: parameters by name, each for the methods that have it.
    data, query, label, anomaly, normal, id, ignore, types, within, split_by, report: as in `scan`.
    time, entity, rows_are, label_delay: for rows in time, as in `scan`.
    geochem, log_ratios, commodity, coords, sites, radius, crs: for geochemistry, as in `scan`.
    missing, sheet, encoding, separator, header, decimal, dates, keep_rows: as in `scan`.
    """
    options, reading = Options.among(locals()), reading_options(locals())
    if label is None and sites is None:
        raise InputError("A comparison needs labels; add --label COLUMN, or --sites and --radius.")
    chosen = method_list(method) or DEFAULT_METHODS
    models = named(list(all_methods()) if chosen == ["all"] else chosen, set or {})
    names = list(models)
    with passing_on_notes() as notes:
        dataset = Dataset.open(with_levels(data, columns_in(options)), reading, hold=True)
        (dataset, options), others = with_labels(dataset, options, data), paths_in(sites)
        Outputs.of(report=report).check(dataset, others)
        frame = as_frame(dataset.first)
        with dataset.naming():
            roles = ColumnRoles.of(frame, options, reading)
            in_order, roles, _ = in_time(dataset, roles, options)
            frame = as_frame(in_order.first)
            labels = roles.checked_labels(frame)
            plan = roles.plan(frame)
            holdout = roles.holdout(frame, plan)
            splits, how = make_splits(labels, holdout, np.hstack(plan.read(frame)))
            giveaways = note_giveaways(frame, plan, labels, holdout.positions)
            # What counts as an id must not change with the rows that a fold happens to hold.
            roles = replace(roles, left_out=roles.left_out | dict.fromkeys(id_columns(plan), "id"))
            trials = list(_trials(models, frame, labels, splits, roles.in_folds(holdout, plan)))
    judged = {name: [rows for r, rows in trials if r["method"] == name] for name in names}
    folds = pl.DataFrame([record for record, _ in trials])
    summary = {
        "labels": quality.class_counts(labels),
        "folds": len(splits),
        "split": how,
        "giveaways": giveaways,
        "methods": over_folds(folds).to_dicts(),
        "lead": lead(folds, judged[names[0]]),
        "notes": list(dict.fromkeys(notes)),
    }
    result = Comparison(Contest(dataset.title, summary, folds, judged), dataset, others)
    if report is not None:
        result.report(report)
    return result


def _trials(
    models: Mapping[str, Detector],
    frame: pl.DataFrame,
    labels: Floats,
    splits: list[Split],
    roles: ColumnRoles,
) -> Iterator[tuple[dict[str, Any], Judged]]:
    """For each fold and method, its measures and the scores behind them."""
    for fold, (train, test) in enumerate(splits, 1):
        past, new = frame[train], frame[test]
        with gathering_notes():  # the whole table's plan has said it all
            plan = roles.plan(past)
        for name, model in models.items():
            progress(f"Fold {fold} of {len(splits)}: {name}")
            if fold == 1:
                _warm_up(model.unfitted(), past, labels[train], plan)
            start = perf_counter()
            scores = model.fit_plan(past, labels[train], plan).decision_function(new)
            seconds = perf_counter() - start
            flags = (scores > model.threshold_).astype(np.int64)
            measures = quality.all_measures(labels[test], scores, flags)
            record = {"method": name, "fold": fold} | measures | {"seconds": seconds}
            yield record, Judged(labels[test], scores, np.ones(len(test)), flags == 1)


def _warm_up(model: Detector, frame: pl.DataFrame, labels: Floats, plan: Plan) -> None:
    """Load a method's compiled code, so that this is not counted in its time."""
    classes = [np.flatnonzero(labels == kind) for kind in (0, 1)]
    rows = np.concatenate([some[sample_rows(len(some), _WARM_UP_ROWS)] for some in classes])
    with gathering_notes(), suppress(InputError):
        model.fit_plan(frame[rows], labels[rows], plan).decision_function(frame[rows])
