"""A fitted model, measured against the labels of new rows."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.frames import as_frame
from oddrow.columns.labels import LabelColumn
from oddrow.columns.names import as_list, columns_named, find_column
from oddrow.core.detector import Detector
from oddrow.evaluation import quality
from oddrow.io.dataset import Dataset
from oddrow.jobs.label_array import with_labels
from oddrow.jobs.models import skip_more_rules
from oddrow.jobs.options import Options
from oddrow.messages import InputError, gathering_notes, note
from oddrow.report.contents import Judged
from oddrow.streaming.scored_dataset import ScoredDataset


class Labels(NamedTuple):
    column: LabelColumn
    beside: pl.Series | None  # if they came apart from the table


class Truth(NamedTuple):
    """What the labels of new rows say of the model."""

    column: str | None = None
    facts: Mapping[str, Any] = MappingProxyType({})
    judged: Judged | None = None


def find_labels(dataset: Dataset, model: Detector, options: Options, data: Any) -> Labels | None:
    """They must not help the scores that they measure, so rules about them are skipped."""
    if options.label is None:
        return None
    labelled, options = with_labels(dataset, options, data)
    (name,) = columns_named(as_list(options.label)[:1], first := as_frame(labelled.first))
    trained = find_column(name, [column.name for column in model.plan_.columns])
    if any(column.used and column.name == trained for column in model.plan_.columns):
        raise InputError(
            f"The model reads {name!r} to score a row, so that cannot measure it; fit a model with "
            "this column as --label or --ignore."
        )
    rules = model.rules_.rules
    skip_more_rules(model, [one.name for one in rules if trained in (one.column, *one.sources)])
    column = LabelColumn(name, as_list(options.anomaly), as_list(options.normal))
    column.read(first)  # which refuses words of unknown meaning, before any long work
    return Labels(column, None if labelled is dataset else first[name])


def measure(scored: ScoredDataset, given: Labels | None) -> Truth:
    """As `quality.judge` does for a scan. Only each row's score and label are held."""
    if given is None:
        return Truth()
    (column, beside), parts = given, []
    with gathering_notes():  # the pass for the summary gives them
        for batch, scores, *_ in scored.scored():
            own = as_frame(batch.table)[column.name] if beside is None else beside
            parts.append((scores, cells.as_text(own).cast(pl.Categorical)))
    scores, words = np.concatenate([s for s, _ in parts]), pl.concat([w for _, w in parts])
    if len(scores):
        column.check_found(column.spellings(words.to_frame()))
    labels = column.read(words.to_frame())
    facts: dict[str, Any] = {"labels": quality.class_counts(labels)}
    if not 0 < (labels == 1).sum() < len(labels):
        note("Quality is not measured, as that needs both anomalies and other rows.")
        return Truth(column.name, facts)
    against = "normal" if (labels == 0).any() else "unknown"
    rows = ~np.isnan(labels) | (against == "unknown")
    flags = scores[rows] > scored.scoring.threshold
    judged = Judged(np.nan_to_num(labels[rows]), scores[rows], np.ones(len(flags)), flags)
    estimate = {"against": against} | quality.measures_of(judged, words.filter(rows))
    return Truth(column.name, facts | {"quality": estimate}, judged)
