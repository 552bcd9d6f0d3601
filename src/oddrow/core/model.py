"""What a detector does once it is fitted: scores, flags, findings and reasons."""

from copy import copy
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from oddrow.checks import Check, Share, check_parameters, is_count
from oddrow.columns.frames import Table, as_table
from oddrow.columns.names import as_list
from oddrow.columns.plan import Cells, Plan
from oddrow.context.carried import Carried
from oddrow.context.deriving import completed
from oddrow.context.recipe import recipe_of
from oddrow.core import cuts
from oddrow.core.context import Context
from oddrow.core.estimator import Estimator
from oddrow.core.fitted import Fitted
from oddrow.core.scoring import score_cells
from oddrow.core.threshold import Cut, Threshold, TopCut, Wanted
from oddrow.explain.explainer import Explainer
from oddrow.explain.reasons import Explanation
from oddrow.explain.signals import SignalExplainer
from oddrow.features.matrix import Features
from oddrow.features.preprocessor import Preprocessor
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.statistics.distinct import find_copies
from oddrow.kernels.threads import alongside, using_threads
from oddrow.rules.findings import Findings
from oddrow.rules.ruleset import RuleSet

if TYPE_CHECKING:
    from oddrow.core.judgement import Judge, Judgement

# Beside the models, so that none is pickled or copied with them.
_JUDGES: WeakKeyDictionary["Model", tuple[Fitted, object, "Judge"]] = WeakKeyDictionary()
_MANY_ROWS = 1000
_THREADS = Check("a number of threads, or -1 for all", lambda v: is_count(v, -1024) and v != 0)


class Model(Estimator):
    """The base of `Detector`, which fits it and describes its parameters."""

    contamination: Share | None = None
    false_alarms: Share | None = None
    n_jobs: Annotated[int, _THREADS] | None = None

    needs_labels: ClassVar[bool] = False  # of both kinds
    learns_from_labels: ClassVar[bool] = False  # from anomalies, where there are any
    stores_rows: ClassVar[bool] = False

    if TYPE_CHECKING:  # at run time, an annotation would be a parameter
        _state: Fitted = field(init=False)

    def _learns_from(self, labels: Floats | None) -> bool:
        able = self.needs_labels or self.learns_from_labels
        return able and labels is not None and bool((labels == 1).any())

    def with_plan(self, plan: Plan) -> Self:
        """The same model, for a table that is spelt in another way."""
        return self._with(preprocessor=replace(self.preprocessor_, plan=plan))

    def with_top_cut(self, count: int, cut: float) -> Self:
        """The same model, knowing where the top rows of the input that it sampled end."""
        top_cut = TopCut(self.contamination or 0.0, count, cut)
        return self._with(threshold=replace(self.training_, top_cut=top_cut))

    def with_history(self, carried: Carried) -> Self:
        """The same model, carrying on from these rows."""
        return self._with(context=replace(self._context, carried=carried))

    def _with(self, **parts: Any) -> Self:
        model = copy(self)
        model._state = self._fitted._replace(**parts)
        return model

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._state

    @property
    def preprocessor_(self) -> Preprocessor:
        return self._fitted.preprocessor

    @property
    def scorer_(self) -> Any:
        return self._fitted.scorer

    @property
    def training_(self) -> Threshold:
        return self._fitted.threshold

    @property
    def _context(self) -> Context:
        return self._fitted.context

    @property
    def plan_(self) -> Plan:
        """How each column is read."""
        return self.preprocessor_.plan

    @property
    def n_features_in_(self) -> int:
        return len(self.plan_.columns)

    @property
    def feature_names_in_(self) -> Any:
        if not self.plan_.named:
            raise AttributeError("The training columns had no names.")
        return np.array([column.name for column in self.plan_.columns], object)

    @property
    def decision_scores_(self) -> Floats:
        """The training rows' scores. No row counts as its own neighbour."""
        return self.training_.scores

    @property
    def threshold_(self) -> float:
        """Scores above this are flagged. It follows the parameters without a new fit."""
        return self._cut().score

    def describe_cut(self) -> str:
        """The rule behind `threshold_`, in words."""
        return self._cut().rule

    def _cut(self) -> Cut:
        return self.training_.cut(self._wanted())

    def _wanted(self) -> Wanted:
        check_parameters(self, Wanted._fields)
        return Wanted(self.contamination, self.false_alarms, getattr(self, "cost", None))

    @property
    def labels_(self) -> Ints:
        return self._flags(self.decision_scores_)

    def _flags(self, scores: Floats) -> Ints:
        return (scores > self.threshold_).astype(np.int64)

    def decision_function(self, X: Any) -> Floats:
        """The scores of new rows. Each depends on the model and that row alone.

        After a fit with `time`, it also depends on the other rows given, and the model's history.
        """
        return self._judged(as_table(X))[0]

    def judge(self, row: Any) -> "Judgement":
        """The `score`, `flag`, `p_value` and `reasons` of a dict, or of a frame of one row.

        After a fit with `time`, the row follows the model's history, and is not added to it.
        """
        settings = self.contamination, self.false_alarms, getattr(self, "cost", None), self._skipped
        fitted, known, judge = _JUDGES.get(self, (None, None, None))
        if judge is None or fitted is not self._fitted or known != settings:
            from oddrow.core.judgement import Judge

            judge = Judge(copy(self))
            _JUDGES[self] = judge.model._fitted, settings, judge
        with using_threads(self.n_jobs):
            return judge(row)

    def _table(self, X: Any) -> Table:
        return completed(self.plan_, as_table(X), self._context.carried)

    def _judged(self, table: Table, read: Cells | None = None) -> tuple[Floats, Findings | None]:
        """The scores, and if there are rules, what breaks them."""
        with using_threads(self.n_jobs):
            table = completed(self.plan_, table, self._context.carried)
            cells = self.plan_.read(table) if read is None else read
            is_large = len(cells.numbers) >= _MANY_ROWS
            check = partial(self._findings, table, cells)
            found = alongside(check) if is_large and self.rules_.rules else check
            if is_large and self.stores_rows and self.training_.has_many_copies:
                first, inverse = find_copies(*cells)
                scores = score_cells(self.scorer_, self.preprocessor_, cells, first)[inverse]
            else:
                scores = score_cells(self.scorer_, self.preprocessor_, cells)
            scores, strengths = self._context.weighed(recipe_of(self.plan_), table, scores)
            scores = self._fitted.evidence.lifted(scores, strengths)
            if not self.rules_.rules:
                return scores, None
            findings = found()
            return self._fitted.evidence.lifted(scores, findings.by_row()), findings

    def findings(self, X: Any) -> pl.DataFrame:
        """A line for each cell of these new rows that breaks a rule. Rows count from 0."""
        with using_threads(self.n_jobs):
            return self._findings(table := self._table(X), self.plan_.read(table)).to_frame()

    def _findings(self, table: Table, cells: Cells, training: bool = False) -> Findings:
        checker = self._fitted.evidence.checker(self.plan_, self._skipped)
        return checker.check(table, cells, training)

    @property
    def rules_(self) -> RuleSet:
        return self._fitted.evidence.rules

    @property
    def _skipped(self) -> list[str]:
        return as_list(getattr(self, "skip_rules", None))

    def _rows(self, X: Any) -> Features:
        return self.preprocessor_.rows(self.plan_.read(self._table(X)))

    def predict(self, X: Any) -> Ints:
        """1 for each new row that is flagged, otherwise 0."""
        return self._flags(self.decision_function(X))

    def p_value(self, X: Any) -> Floats:
        """For each new row, the chance that a row like the training rows scores as high."""
        scores = self.decision_function(X)
        return cuts.p_values(self.training_.ordered_normal, scores)

    def explain(self, X: Any) -> list[Explanation]:
        """For each row, the columns that drive its score, with their values and usual ranges."""
        table = self._table(X)
        if not self.rules_.rules:
            return self._explainer.explanations(table)
        findings = self._findings(self.plan_.matched(table), self.plan_.read(table))
        return self._explainer.explanations(table, findings.to_frame(least=0))

    @property
    def _explainer(self) -> Explainer | SignalExplainer:
        taught, normal = self._learns_from(self.training_.labels), self.training_.ordered_normal
        lifted = self._fitted.evidence.lifted
        plain = Explainer(self.preprocessor_, self.scorer_, taught, normal, lifted, self.n_jobs)
        return self._context.explainer(plain)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)
