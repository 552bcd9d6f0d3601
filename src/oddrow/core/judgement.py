"""One row's judgement, with all that can be prepared for it once."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from oddrow.columns.frames import Table
from oddrow.columns.record import Record, as_record, as_row
from oddrow.columns.record_reader import RecordReader
from oddrow.core import cuts
from oddrow.core.scoring import score_cells
from oddrow.explain.reasons import Reason
from oddrow.kernels.arrays import Floats
from oddrow.kernels.jit import expect_small_calls
from oddrow.rules.screens import Screens

if TYPE_CHECKING:
    from oddrow.core.model import Model

Reasons = tuple[Reason, ...]


class Judgement:
    """One row's score, whether that is above the cut, and the chance of one as high."""

    def __init__(
        self, score: float, flag: bool, p_value: float, reasons: Callable[[], Reasons]
    ) -> None:
        self.score, self.flag, self.p_value = score, flag, p_value
        self._reasons: Reasons | Callable[[], Reasons] = reasons

    @property
    def reasons(self) -> Reasons:
        """Strongest first. They take far longer than the score, and so wait for the first use."""
        if callable(reasons := self._reasons):
            self._reasons = reasons = reasons()
        return reasons

    def __repr__(self) -> str:
        return f"Judgement(score={self.score:.4g}, flag={self.flag}, p_value={self.p_value:.3g})"


class Judge:
    """For a model that nobody else holds, and so never changes."""

    def __init__(self, model: "Model") -> None:
        expect_small_calls()
        self.model, self._fitted, self._cut = model, model._fitted, model.threshold_
        self._names = [column.name for column in model.plan_.columns]
        self._reader = RecordReader(model.plan_)
        self._checker = self._fitted.evidence.checker(model.plan_, model._skipped)
        self._screens = Screens(self._checker.rules, self._checker.layout)

    def __call__(self, given: Any) -> Judgement:
        record = as_record(row := as_row(given))
        if record is not None and self._reader.can_read(record):
            scores = self._scores(record)
        else:
            scores = self.model._judged(row := _as_table(row))[0]
        score = scores.item()
        p_value = cuts.p_values(self._fitted.threshold.ordered_normal, score).item()
        return Judgement(score, score > self._cut, p_value, partial(_reasons, self.model, row))

    def _scores(self, record: Record) -> Floats:
        cells, values = self._reader.read(record)
        scores = score_cells(self._fitted.scorer, self._fitted.preprocessor, cells)
        if not (places := self._screens.doubtful(values, record)):
            return scores
        findings = self._checker.check(record.frame(self._names), cells, among=places)
        return self._fitted.evidence.lifted(scores, findings.by_row())


def _as_table(row: Record | Table) -> Table:
    return row.frame() if isinstance(row, Record) else row


def _reasons(model: "Model", row: Record | Table) -> Reasons:
    return model.explain(_as_table(row))[0].reasons
