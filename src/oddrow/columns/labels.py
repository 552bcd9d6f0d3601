"""A column of labels, in the user's own words, as 1, 0 and unknown."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError, listed, suggestion

_UNKNOWN = {cells.GAP, "unkn", "unknown", "unlabelled", "unlabeled"}
_ANOMALY = {"1", "true", "yes", "anomaly"}
_NORMAL = {"0", "false", "no", "normal"}


@frozen()
class LabelColumn:
    """With values for one class only, the rest are the other class; with both, they are unknown."""

    name: str
    anomaly: Sequence[object]
    normal: Sequence[object]

    def __post_init__(self) -> None:
        for value, key in zip(self.anomaly, _keys(self.anomaly), strict=True):
            if key in _keys(self.normal):
                raise InputError(f"The label {value!r} cannot be both --anomaly and --normal.")

    def spellings(self, frame: pl.DataFrame) -> list[str]:
        return self._text(frame).unique().sort().to_list()

    def read(self, frame: pl.DataFrame) -> Floats:
        """A cell's meaning does not depend on the other rows of the frame."""
        spellings = self.spellings(frame)
        known, odd, ordinary = _known(spellings), set(_keys(self.anomaly)), set(_keys(self.normal))
        if not odd and not ordinary:
            if known.keys() - _ANOMALY - _NORMAL:
                raise InputError(
                    f"The labels in {self.name!r} are {listed(known.values())}; "
                    "say what they mean with --anomaly VALUE or --normal VALUE."
                )
            odd, ordinary = _ANOMALY, _NORMAL
        odd, ordinary = odd or known.keys() - ordinary, ordinary or known.keys() - odd
        labels = [1.0 if k in odd else 0.0 if k in ordinary else np.nan for k in _keys(spellings)]
        text = self._text(frame)
        return np.array(text.replace_strict(spellings, labels, return_dtype=pl.Float64))

    def check_found(self, spellings: Sequence[str]) -> None:
        """Refuse a named value that the whole input does not hold: it is probably mistyped."""
        known, named = _known(spellings), [*self.anomaly, *self.normal]
        found = set(_keys(spellings))  # a blank may be named too
        for value, key in zip(named, _keys(named), strict=True):
            if key not in found:
                hint = suggestion(str(value), known.values())
                raise InputError(f"No row has the label {value!r} in {self.name!r}; {hint}")

    def _text(self, frame: pl.DataFrame) -> pl.Series:
        return cells.as_text(frame.get_column(self.name)).fill_null(cells.GAP)


def _keys(values: Sequence[object]) -> list[str]:
    return cells.category_keys(pl.Series(list(map(str, values)), dtype=pl.String)).to_list()


def _known(spellings: Sequence[str]) -> dict[str, str]:
    pairs = zip(_keys(spellings), spellings, strict=True)
    return {key: cell for key, cell in pairs if key not in _UNKNOWN}
