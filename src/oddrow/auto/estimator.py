"""The default detector."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np

from oddrow.auto.assembly import fit_ensemble, reranked
from oddrow.auto.ensemble import Ensemble
from oddrow.auto.far_rows import cut_bounds
from oddrow.auto.feedback.reviewed import Reviewed, fit_reviewed, suit_a_correction
from oddrow.auto.in_time import weigh
from oddrow.auto.supervised.model import Supervised, fit_supervised
from oddrow.checks import (
    Check,
    Size,
)
from oddrow.context.recipe import Recipe
from oddrow.core.context import Weighing
from oddrow.core.detector import Detector, generator
from oddrow.core.labels import Supervision
from oddrow.core.threshold import CutRule
from oddrow.features.matrix import Features
from oddrow.kernels.arrays import Floats, Ints

AutoScorer = Ensemble | Supervised | Reviewed

_NAMES = Check(
    "the names of rules",
    lambda names: isinstance(names, str | list | tuple) and all(isinstance(n, str) for n in names),
)


class Auto(Detector):
    """The default: uses whatever is known, from no labels to all.

    cost: with representative labels, how many false alarms one miss is worth. By default the cut
        has the best F1.
    skip_rules: rules to turn off, by name, by kind, or "all".
    """

    cost: Size | None = None
    skip_rules: Annotated[str | Sequence[str], _NAMES] | None = None
    random_state: int | None = 0

    scorer_type = AutoScorer
    leaves_own_row_out = True
    learns_from_labels = True
    learns_rules = True
    takes_raw_tables = True
    stores_rows = True
    weighs_signals = True

    def fit(self, X: Any, y: Any = None, verdicts: Any = None) -> Self:
        """Learn from rows. If y is all 0 they are taken as normal; otherwise some may be odd.

        `verdicts` are like y, but from a review of the top of a ranking, and so no fair sample.
        """
        return self._fit_data(X, y, verdicts=verdicts)

    def _fit(
        self, rows: Features, labels: Floats, numbers: Ints | None = None
    ) -> tuple[AutoScorer, Floats]:
        if numbers is not None and suit_a_correction(labels):
            blind = fit_ensemble(rows, np.full(len(labels), np.nan), generator(self.random_state))
            return fit_reviewed(rows, labels, numbers, blind)
        rng = generator(self.random_state)
        base = fit_ensemble(rows, labels, rng)
        if (labels == 1).any():
            return fit_supervised(rows, labels, base, rng)
        return reranked(base, rows)

    def _weigh(
        self, recipe: Recipe, own: Floats, values: Floats, known: Supervision
    ) -> tuple[Weighing, Floats]:
        return weigh(recipe, own, values, known, generator(self.random_state))

    def _by_row(self, known: Supervision, **given: Any) -> dict[str, Any]:
        """After a review, the rows' numbers in the input, so that a reason can name one."""
        numbers = given.get("numbers", np.arange(len(known.labels)) + 1)
        return {"numbers": numbers} if known.reviewed else {}

    def _cut_rule(self, scorer: AutoScorer, rows: Features, scores: Floats) -> CutRule:
        if not isinstance(scorer, Supervised) and scorer.reranking:  # which has settled the cut
            return CutRule("logs", 1, scorer.reranking.cut, scorer.reranking.cut)
        if isinstance(scorer, Reviewed):  # verdicts are no fair sample
            return CutRule("logs", 1, *scorer.cut_range.tolist())
        if isinstance(scorer, Supervised):
            return CutRule("votes", 1, scorer.least_cut, tunable=True)
        return CutRule("logs", 1, *cut_bounds(scorer, rows, scores, np.sort(scores)))
