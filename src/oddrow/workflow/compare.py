"""Cross-validation of several methods on one labelled table."""

import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddrow.detectors.base import Detector
from oddrow.kernels.arrays import Floats, sample_rows
from oddrow.messages import InputError, progress
from oddrow.methods import METHODS
from oddrow.tables.frames import as_frame
from oddrow.tables.infer import infer_plan
from oddrow.tables.plan import Plan
from oddrow.workflow import inputs, quality
from oddrow.workflow.splits import make_splits

DEFAULT_METHODS = (
    *("auto", "aeadaboost", "robustautoencoder", "lleadacost", "depsvdd", "kdac"),
    *("iforest", "knn", "lof", "ecod"),
)
_WARM_UP_ROWS = 40  # of each class


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """How each method did on rows that it had not seen."""

    folds: pl.DataFrame  # a row for each method and fold
    split: str
    labels: dict[str, int]
    giveaways: list[str]  # columns that alone settle the label

    @property
    def table(self) -> pl.DataFrame:
        """Each measure's mean and standard deviation over the folds, best ROC AUC first."""
        measures = pl.exclude("method", "fold")
        return (
            self.folds.group_by("method", maintain_order=True)
            .agg(measures.mean(), measures.std().name.suffix("_sd"))
            .sort("roc_auc", descending=True, maintain_order=True)
        )

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "labels": self.labels,
            "folds": self.folds["fold"].n_unique(),
            "split": self.split,
            "giveaways": self.giveaways,
            "methods": self.table.to_dicts(),
        }

    def __repr__(self) -> str:
        return repr(self.table)


def compare(
    data: Any,
    *,
    label: str,
    anomaly: Any = None,
    normal: Any = None,
    method: str | Detector | Iterable[str | Detector] | None = None,
    set: Mapping[str, Any] | None = None,
    split_by: str | None = None,
    id: inputs.Names = None,
    ignore: inputs.Names = None,
    missing: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Cross-validate methods on a table. The keywords are the options of `oddrow compare`."""
    chosen = inputs.as_list(method) or DEFAULT_METHODS
    chosen = list(METHODS if chosen == ["all"] else chosen)
    models = inputs.configured(chosen, set or {})
    names = [one.lower() if isinstance(one, str) else repr(one) for one in chosen]
    frame = as_frame(inputs.read_table(data, sheet, encoding))
    with inputs.naming(inputs.paths_in(data)):
        labels = inputs.labels_in(frame, label, anomaly, normal)
        left_out = inputs.left_out(frame, id, ignore, label)
        by = [frame.get_column(name) for name in inputs.columns_named(split_by, frame)]
        splits, how = make_splits(labels, by[0] if by else None)
        codes = inputs.missing_codes(missing)
        plan = infer_plan(frame, left_out, codes)
        giveaways = quality.note_giveaways(frame, plan, labels)
        # What counts as an id must not change with the rows that a fold happens to hold.
        left_out |= {column.name: "id" for column in plan.columns if column.kind == "id"}
        records = []
        for fold, (train, test) in enumerate(splits, 1):
            past, new = frame[train], frame[test]
            plan = infer_plan(past, left_out, codes)
            for name, model in zip(names, models, strict=True):
                progress(f"Fold {fold} of {len(splits)}: {name}")
                if fold == 1:
                    _warm_up(model.unfitted(), past, labels[train], plan)
                start = time.perf_counter()
                scores = model.fit_plan(past, labels[train], plan).decision_function(new)
                seconds = time.perf_counter() - start
                flags = (scores > model.threshold_).astype(np.int64)
                measures = quality.all_measures(labels[test], scores, flags)
                records.append({"method": name, "fold": fold} | measures | {"seconds": seconds})
    return Comparison(pl.DataFrame(records), how, quality.class_counts(labels), giveaways)


def _warm_up(model: Detector, frame: pl.DataFrame, labels: Floats, plan: Plan) -> None:
    """Load a method's compiled code, so that this is not counted in its time."""
    classes = [np.flatnonzero(labels == kind) for kind in (0, 1)]
    rows = np.concatenate([some[sample_rows(len(some), _WARM_UP_ROWS)] for some in classes])
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        model.fit_plan(frame[rows], labels[rows], plan).decision_function(frame[rows])
