"""Labels that come beside a table. They join it as a column that no model or output sees."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.frames import as_column, as_frame, is_pandas, size_of
from oddrow.columns.names import as_list
from oddrow.io.dataset import Dataset
from oddrow.io.partition import InMemory
from oddrow.io.write.added import DERIVED
from oddrow.jobs.options import Options
from oddrow.messages import InputError, counted, note

_LABEL = DERIVED + "label"


def with_labels(dataset: Dataset, options: Options, data: Any) -> tuple[Dataset, Options]:
    """After this, the option `label` is a column's name. `data` is what the caller passed."""
    label: Any = options.label
    if size_of(label) is None or (size_of(label) == 1 and isinstance(as_list(label)[0], str)):
        return dataset, options
    if not dataset.is_held:
        raise InputError("This input is read in batches, so label must name one of its columns.")
    if is_pandas(label, "DataFrame") and label.shape[1] == 1:
        label = label.iloc[:, 0]
    frame, labels = as_frame(dataset.first), _as_labels(label, data)
    if len(labels) != frame.height:
        raise InputError(
            f"There are {counted(frame.height, 'row')} but {counted(len(labels), 'label')}; give "
            "a label for each row, or a column's name."
        )
    if isinstance(source := getattr(label, "name", None), str) and source in frame:
        if frame[source].equals(labels):
            return dataset, options._replace(label=source)
        if source not in as_list(options.ignore):
            note(f"Left out {source!r}, since the labels have its name and would be given away.")
        options = options._replace(ignore=[*as_list(options.ignore), source])
    dataset = replace(dataset, partitions=[InMemory(frame.with_columns(labels))])
    return dataset, options._replace(label=_LABEL)


def _as_labels(label: Any, data: Any) -> pl.Series:
    if is_pandas(label, "Series") and is_pandas(data, "DataFrame", "Series"):
        ours, theirs = label.index, data.index
        if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
            raise InputError(
                "The labels have the table's index in another order; pass label.loc[table.index] "
                "to match them by index, or label.to_numpy() to match them by position."
            )
    if len(shape := getattr(label, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"The labels have the shape {shape}; give one label for each row.")
        label = np.asarray(label).ravel()
    return as_column(_LABEL, label)
