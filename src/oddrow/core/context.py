"""What a model keeps of rows in time, and how their signals enter its scores."""

from dataclasses import field, replace
from typing import ClassVar

import numpy as np
import polars as pl

from oddrow.columns.frames import Table, as_frame
from oddrow.context.carried import Carried
from oddrow.context.deriving import measured, outputs_of
from oddrow.context.recipe import Recipe, Signal, facts_for, recipe_of
from oddrow.core.labels import Supervision
from oddrow.core.scoring import score_rows
from oddrow.explain.explainer import Explainer
from oddrow.explain.signals import SignalExplainer
from oddrow.kernels.arrays import Floats, require
from oddrow.modelfile.tags import stored
from oddrow.rules.findings import FLAG

_QUANTILES = np.linspace(0, 1, 101)


class Weighing:
    """Makes one score of a row's own score and its signals. A subclass is a stored dataclass."""

    is_taught: ClassVar[bool] = False  # then the labels alone say which signals matter

    def score(self, own: Floats, values: Floats) -> Floats:
        raise NotImplementedError

    def leads(self, own: Floats, values: Floats) -> Floats:
        """By row: how much its own score, and then each signal, speaks against it."""
        raise NotImplementedError


@stored("context")
class Context:
    weighing: Weighing | None = None  # None where the signals are among the scorer's columns
    limits: Floats = field(default_factory=lambda: np.empty(0))  # past its own, a signal flags
    own_scores: Floats = field(default_factory=lambda: np.empty(0))  # their percentiles
    carried: Carried = field(default_factory=Carried)

    @classmethod
    def of(
        cls,
        weighing: Weighing,
        signals: list[Signal],
        own: Floats,
        values: Floats,
        known: Supervision,
    ) -> "Context":
        """What rows that are labelled normal do is no evidence."""
        limits, labels = np.full(len(signals), np.inf), known.labels
        is_normal = (labels == 0) & (not known.reviewed)
        for place, signal in enumerate(signals):
            if signal.limit is not None and not weighing.is_taught:
                of_normals = values[is_normal, place].max(initial=0)
                limits[place] = max(signal.limit(values[:, place]), of_normals)
        return cls(weighing, limits, np.quantile(own[labels != 1], _QUANTILES))

    def weighed(self, recipe: Recipe | None, frame: Table, own: Floats) -> tuple[Floats, Floats]:
        """The rows' scores, from those of their own cells; and each one's strongest evidence."""
        if recipe is None or self.weighing is None:
            return own, np.zeros(len(own))
        values = recipe.values(as_frame(frame))
        return self.weighing.score(own, values), self.strengths(values).max(axis=1, initial=0)

    def try_out(self, recipe: Recipe | None) -> None:
        """Shows whether the parts of a model file fit together, as scores and reasons use them."""
        if recipe is None:
            require(self.weighing is None, "history")
            return
        names = facts_for(recipe.measures)
        require(self.carried.names in ([], names), "history")
        facts = pl.DataFrame({name: recipe.timeline.trial(name) for name in names})
        for kept in self.carried.facts:
            require(kept.schema == facts.schema, "history")
        frame = pl.DataFrame(
            pl.Series(name, values)
            for measures in recipe.groupings.values()
            for name, values in zip(outputs_of(measures), measured(measures, facts), strict=True)
        )
        for signal in recipe.signals:
            signal.told(frame.row(-1, named=True))
        if self.weighing is not None:
            own, values = np.zeros(frame.height), recipe.values(frame)
            require(self.limits.shape == values.shape[1:] and len(self.own_scores), "limits")
            require(self.weighing.score(own, values).shape == own.shape, "scores")
            self.weighing.leads(own, values)

    def explainer(self, plain: Explainer) -> Explainer | SignalExplainer:
        preprocessor, weighing = plain.preprocessor, self.weighing
        if (recipe := recipe_of(preprocessor.plan)) is None:
            return plain
        if weighing is None:
            return SignalExplainer(plain, recipe, None)

        def leads(frame: pl.DataFrame, breaches: Floats) -> Floats:
            rows = preprocessor.rows(preprocessor.plan.read(frame), training=True)
            own, values = score_rows(plain.scorer, rows._replace(own=rows.X)), recipe.values(frame)
            leads = weighing.leads(own, values)
            # Evidence leads by as much as it lifts an ordinary row, up to the cut.
            ordinary = np.full(leads.size, np.median(plain.ordered_scores))
            strengths = np.column_stack([breaches, self.strengths(values)]).clip(max=FLAG).ravel()
            lifts = (plain.lifted(ordinary, strengths) - ordinary).reshape(leads.shape)
            return np.maximum(leads, lifts)

        return SignalExplainer(replace(plain, ordered_scores=self.own_scores), recipe, leads)

    def strengths(self, values: Floats) -> Floats:
        """By row and signal, as those of broken rules."""
        strengths, (rows, signals) = np.zeros_like(values), np.nonzero(values > self.limits)
        with np.errstate(divide="ignore", invalid="ignore"):
            strengths[rows, signals] = FLAG + np.log(values[rows, signals] / self.limits[signals])
        return strengths
