"""A fitted model, measured against the labels of new rows."""

from typing import Any

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.frames import as_frame
from oddrow.columns.labels import LabelColumn
from oddrow.columns.names import as_list, columns_named, find_column
from oddrow.core.detector import Detector
from oddrow.evaluation import quality
from oddrow.io.dataset import Dataset
from oddrow.jobs.models import skip_more_rules
from oddrow.messages import InputError, gathering_notes, note
from oddrow.report.contents import Judged
from oddrow.streaming.scored_dataset import ScoredDataset


def label_column(
    dataset: Dataset, model: Detector, label: str, anomaly: Any, normal: Any
) -> LabelColumn:
    """It must not help the scores that it measures, so the model's rules about it are skipped."""
    (name,) = columns_named([label], first := as_frame(dataset.first))
    trained = find_column(name, [column.name for column in model.plan_.columns])
    if any(column.used and column.name == trained for column in model.plan_.columns):
        raise InputError(
            f"The model reads {name!r}, which so cannot measure it; fit one with that column as "
            "--label or --ignore."
        )
    rules = model.rules_.rules
    skip_more_rules(model, [one.name for one in rules if trained in (one.column, *one.sources)])
    column = LabelColumn(name, as_list(anomaly), as_list(normal))
    column.read(first)  # which refuses words of unknown meaning, before any long work
    return column


def measured(scored: ScoredDataset, column: LabelColumn) -> tuple[dict[str, Any], Judged | None]:
    """As `quality.judge`. Only each row's score and label are held."""
    with gathering_notes():  # the pass for the summary gives them
        parts = [
            (one.scores, cells.as_text(as_frame(one.batch.table)[column.name]).cast(pl.Categorical))
            for one in scored.scored()
        ]
    scores, words = np.concatenate([s for s, _ in parts]), pl.concat([w for _, w in parts])
    if len(scores):
        column.check_found(column.spellings(words.to_frame()))
    labels = column.read(words.to_frame())
    facts: dict[str, Any] = {"labels": quality.class_counts(labels)}
    if not 0 < (labels == 1).sum() < len(labels):
        note(f"Quality is not measured: {column.name!r} must mark some rows as anomalies, not all.")
        return facts, None
    against = "normal" if (labels == 0).any() else "unknown"
    rows = ~np.isnan(labels) | (against == "unknown")
    flags = scores[rows] > scored.scoring.threshold
    judged = Judged(np.nan_to_num(labels[rows]), scores[rows], np.ones(len(flags)), flags)
    estimate = {"against": against} | quality.measures_of(judged, words.filter(rows))
    return facts | {"quality": estimate}, judged
