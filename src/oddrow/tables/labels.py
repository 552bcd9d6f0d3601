"""A column of labels, in the user's own words, as 1, 0 and unknown."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError, listed, suggestion
from oddrow.tables import cells

_UNKNOWN = {cells.GAP, "unkn", "unknown", "unlabelled", "unlabeled"}
_ANOMALY = {"1", "true", "yes", "anomaly"}
_NORMAL = {"0", "false", "no", "normal"}


def read_labels(column: pl.Series, anomaly: Sequence[object], normal: Sequence[object]) -> Floats:
    """With values for one class only, the rest are the other class; with both, they are unknown."""
    text = cells.as_text(column).fill_null(cells.GAP)
    spellings = text.unique().sort()
    keys = cells.category_keys(spellings).to_list()
    known = {key: cell for key, cell in zip(keys, spellings, strict=True) if key not in _UNKNOWN}
    odd, ordinary = (_keys(values, known, column.name) for values in (anomaly, normal))
    if both := odd & ordinary:
        raise InputError(f"The label {known[min(both)]!r} cannot be both --anomaly and --normal.")
    if not odd and not ordinary:
        if known.keys() - _ANOMALY - _NORMAL:
            raise InputError(
                f"The labels in {column.name!r} are {listed(known.values())}; "
                "say what they mean with --anomaly VALUE or --normal VALUE."
            )
        odd, ordinary = _ANOMALY, _NORMAL
    odd, ordinary = odd or known.keys() - ordinary, ordinary or known.keys() - odd
    labels = [1.0 if key in odd else 0.0 if key in ordinary else np.nan for key in keys]
    return np.array(text.replace_strict(spellings, labels, return_dtype=pl.Float64))


def _keys(values: Sequence[object], known: dict[str, str], name: str) -> set[str]:
    keys = cells.category_keys(pl.Series([str(value) for value in values], dtype=pl.String))
    for value, key in zip(values, keys, strict=True):
        if key not in known:
            hint = suggestion(str(value), known.values())
            raise InputError(f"No row has the label {value!r} in {name!r}; {hint}")
    return set(keys)
