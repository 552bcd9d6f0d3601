"""What is known of the training rows."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.frames import as_column
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError, listed


class Supervision(NamedTuple):
    labels: Floats  # 1 for an anomaly, 0 for a normal row, NaN where nothing is known
    clean: bool  # whether the rows are normal, but for any that are labelled otherwise
    reviewed: bool  # whether the only labels are verdicts, from the top of a ranking

    @classmethod
    def of(cls, n_rows: int, y: Any, verdicts: Any, clean: bool) -> "Supervision":
        labels, judged = as_labels(y, n_rows), as_labels(verdicts, n_rows)
        labels = np.nan_to_num(labels) if clean else labels
        merged = np.where(np.isnan(judged), labels, judged)
        if (merged == 1).all():
            raise InputError("All labels are of one class, anomaly; add normal rows.")
        reviewed = np.isnan(labels).all() and not np.isnan(judged).all()
        return cls(merged, bool((labels == 0).all()), bool(reviewed))

    @property
    def has_both_kinds(self) -> bool:
        return bool((self.labels == 0).any() and (self.labels == 1).any())

    def require_both_kinds(self, method: str) -> None:
        if not self.has_both_kinds:
            raise InputError(
                f"{method} needs labels of both classes, and got {(self.labels == 1).sum()} "
                f"anomalies and {(self.labels == 0).sum()} normal rows; pass y or --label, or use "
                "Auto, which needs none."
            )


def from_words(y: Any) -> tuple[Any, list[str]]:
    """Two words as 0 and 1, and those words. Other labels stay as they are.

    scikit-learn takes the word that sorts last for the positive class, so any other anomaly would
    turn its scorers upside down.
    """
    if y is None or (cells := np.asarray(y)).dtype.kind not in "OUT":
        return y, []
    words = sorted({cell for cell in cells.ravel().tolist() if isinstance(cell, str)})
    with suppress(ValueError):
        np.array(words, np.float64)  # numbers as text, or no text at all
        return y, []
    text = as_column("", cells.ravel()).cast(pl.String)
    labels = (text == words[-1]).cast(pl.Float64).to_numpy()
    if len(words) != 2 or not (words[1].lower() in ("yes", "true") or np.nanmean(labels) < 0.5):
        rarest = min(words, key=lambda word: (text == word).sum())
        raise InputError(
            f"The labels are {listed(words)}; say which is the anomaly, as in y == {rarest!r}."
        )
    return labels.reshape(cells.shape), words


def as_labels(y: Any, n_rows: int) -> Floats:
    if y is None:
        return np.full(n_rows, np.nan)
    meaning = "use 1 for an anomaly, 0 for a normal row, and NaN or None for unknown"
    try:
        labels = np.asarray(y.astype(float) if hasattr(y, "isna") else y, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The labels are not numbers; {meaning}.") from error
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"There are {n_rows} rows, but the labels have the shape {labels.shape}.")
    wrong = labels[(labels != 0) & (labels != 1) & ~np.isnan(labels)]
    if len(wrong):
        raise InputError(f"The label {wrong[0]:g} is ambiguous; {meaning}.")
    return labels.ravel()
