"""How a user's table becomes the features that are scored."""

from collections.abc import Iterable

import numpy as np

from oddrow.columns.plan import Cells, Plan
from oddrow.features.encoding import Encoding
from oddrow.features.formulas import Formulas, PendingFormulas
from oddrow.features.matrix import Features, block_rows
from oddrow.features.rounding import Rounding
from oddrow.features.scales import known_numbers
from oddrow.kernels.arrays import LARGEST, Floats, Ints, require, sample_of, take_rows
from oddrow.kernels.statistics.spread import all_within, column_quantiles
from oddrow.kernels.threads import map_blocks
from oddrow.messages import InputError
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

_FEWEST_FOR_RANGE, _RANGE_SAMPLE = 10, 1000


@stored("column-stats")
class ColumnStats:
    """What the training rows were like, in the user's units."""

    low: Floats  # of each number field: 95% of values lie from low to high
    median: Floats
    high: Floats
    counts: list[Ints]  # of each category's values
    gaps: Floats | None = None  # for each number field, the share of rows without a value
    strays: Floats | None = None  # and with a word in its place
    formulas: Iterable[Formulas] = ()

    def __post_init__(self) -> None:
        require_shapes(self, low="n", median="n", high="n", gaps="n", strays="n")
        require((np.abs([self.low, self.median, self.high]) <= LARGEST).all(), "ranges")

    @classmethod
    def of(cls, plan: Plan, cells: Cells, order: Ints, may_have_gaps: bool) -> "ColumnStats":
        numbers = cells.numbers[sample_of(order, _RANGE_SAMPLE)]
        numbers = numbers if all_within(numbers, LARGEST) else known_numbers(numbers)
        gaps, strays = np.zeros((2, numbers.shape[1]))
        if may_have_gaps and not all_within(cells.numbers, LARGEST):
            gaps, strays = (test(cells.numbers).mean(axis=0) for test in (np.isnan, np.isinf))
        # In a small table, the range must not stretch to the one odd value.
        tail = min(0.25, max(0.025, 1 / len(numbers)))
        low, median, high = column_quantiles(numbers, (tail, 0.5, 1 - tail))
        counts = [
            np.bincount(codes, minlength=len(one.levels))
            for one, codes in zip(plan.categories, cells.codes.T, strict=True)
        ]
        return cls(low, median, high, counts, gaps, strays, PendingFormulas(numbers))


@stored("preprocessor")
class Preprocessor:
    """How a user's table becomes the rows that are scored."""

    plan: Plan
    stats: ColumnStats
    encoding: Encoding | None  # None: the table must be finite numbers, and is used as it is
    normal_stats: ColumnStats | None = None  # without the known anomalies, which widen a range
    rounding: Rounding | None = None

    @classmethod
    def fit(
        cls, plan: Plan, cells: Cells, labels: Floats, order: Ints, kept: Ints, encode: bool
    ) -> "Preprocessor":
        """Samples follow `order`. The detector is fitted on the `kept`; reasons speak of all."""
        others, if_normal = order[(labels != 1)[order]] if (labels == 1).any() else order, None
        if _FEWEST_FOR_RANGE <= len(others) < len(labels):
            sample = cells.take(sample_of(others, _RANGE_SAMPLE))
            if_normal = ColumnStats.of(plan, sample, np.arange(len(sample.codes)), encode)
        encoding = Encoding.fit(plan, cells, kept) if encode else None
        # A matrix is otherwise taken as it is, but a false-alarm rate is a promise.
        rounding = Rounding.fit(cells.numbers, kept) if encode or not labels.any() else None
        return cls(plan, ColumnStats.of(plan, cells, order, encode), encoding, if_normal, rounding)

    def rows(self, cells: Cells, training: bool = False, order: Ints | None = None) -> Features:
        """In another `order`, without a copy of all cells in it."""
        if self.rounding is not None and not training:
            cells = Cells(self.rounding.undo(cells.numbers), cells.codes)
        encoding, n_rows = self.encoding, len(cells.numbers if order is None else order)
        if encoding is None or n_rows <= (block := block_rows(len(encoding.widths))):
            cells = cells if order is None else cells.take(order)
            if encoding is None:
                return Features(self._as_given(cells.numbers))
            return encoding.rows(encoding.relative(cells, training), training)
        X = np.empty((n_rows, sum(encoding.widths) + 1))
        gaps = np.zeros((n_rows, X.shape[1] - 1), np.bool_)  # which takes no memory until written
        codes = cells.codes if order is None else take_rows(cells.codes, order)

        def encode(some: slice) -> Features:
            own = Cells(
                take_rows(cells.numbers, some if order is None else order[some]), codes[some]
            )
            part = encoding.rows(encoding.relative(own, training), training, X[some])
            if part.gaps is not None:
                gaps[some] = part.gaps
            return part._replace(X=X, gaps=None if part.gaps is None else gaps, codes=None)

        parts = map_blocks(encode, n_rows, block)
        rows = next((part for part in parts if part.gaps is not None), parts[0])
        return rows._replace(codes=codes if encoding.levels else None)

    def _as_given(self, numbers: Floats) -> Floats:
        X = numbers if numbers.flags.carray else numbers.copy()  # so that kernels compile only once
        if all_within(X, LARGEST):
            return X
        refuse_gaps(X, self.plan)
        return np.clip(X, -LARGEST, LARGEST)


def refuse_gaps(numbers: Floats, plan: Plan) -> None:
    if not all_within(numbers, np.finfo(np.float64).max):
        row, column = np.argwhere(~np.isfinite(numbers))[0]
        what = "is missing (NaN)" if np.isnan(numbers[row, column]) else "is text or infinity"
        where = repr(plan.numbers[column].name) if plan.named else column
        raise InputError(
            f"The value in row {row}, column {where} {what}; this detector takes finite numbers, "
            "while oddrow.Auto and oddrow.scan take raw tables."
        )
