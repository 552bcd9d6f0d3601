"""All that a fit learns, which is also what a model file holds. None of it ever changes."""

from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.plan import Cells, Plan
from oddrow.context.recipe import recipe_of
from oddrow.core.context import Context
from oddrow.core.evidence import Evidence
from oddrow.core.profile import Profile
from oddrow.core.threshold import Threshold
from oddrow.features.preprocessor import Preprocessor
from oddrow.kernels.arrays import require
from oddrow.modelfile.archive import Reader
from oddrow.rules.batch import Batch, Layout

_TRIAL_TEXTS: list[Any] = [None, "some words", "0", "1", "-1e9", "1e9", "2000-01-01"]


class Fitted(NamedTuple):
    preprocessor: Preprocessor
    scorer: Any
    threshold: Threshold
    evidence: Evidence
    context: Context
    profile: Profile

    @classmethod
    def read(cls, read: Reader, scorer_type: Any) -> "Fitted":
        kinds = cls.__annotations__ | {"scorer": scorer_type}
        with np.errstate(all="ignore"):
            fitted = cls(**{name: read(name, kind) for name, kind in kinds.items()})
            require(len(fitted.threshold.ordered_normal), "training scores")
            _check_against_plan(fitted.preprocessor)
            fitted._try_rows()
            if not read.is_sealed:
                fitted.context.try_out(recipe_of(fitted.preprocessor.plan))
            if fitted.evidence.rules.rules and not read.is_sealed:  # which is slower
                fitted._try_rules()
        return fitted

    def _try_rows(self) -> None:
        """Shows whether the parts fit together, as scoring and as reasons use them."""
        cells = _trial_cells(self.preprocessor)
        # Two numbers of rows, as an array of the wrong shape may happen to broadcast with one.
        for n_rows, training in ((5, False), (6, True)):
            some = cells.take(np.arange(n_rows) % len(cells.codes))
            rows = self.preprocessor.rows(some, training)
            scores = self.scorer.score(rows._replace(own=rows.X if training else None))
            require(scores.shape == (n_rows,) and not np.isnan(scores[0]), "scores")

    def _try_rules(self) -> None:
        """Shows whether each rule can check cells of all sorts, and put its breaches in words."""
        plan, rules = self.preprocessor.plan, self.evidence.rules
        frame = _trial_table(plan)
        batch = Batch(frame, Layout.of(plan), plan.read(frame), training=False)
        for rule in rules.rules:
            require({rule.column, *rule.sources} <= set(frame.columns), "columns of rules")
            if len(rows := rule.check(batch).rows):
                rule.describe(batch.take(rows))
        rules.to_frame()


def _check_against_plan(preprocessor: Preprocessor) -> None:
    """What a trial of cells does not reach: the reading of a table, and the words of reasons."""
    plan, encoding = preprocessor.plan, preprocessor.encoding
    used = {column.name for column in plan.columns if column.used}
    require(plan.fields and all(used.issuperset(field.columns) for field in plan.fields), "columns")
    require(len({column.name for column in plan.columns}) == len(plan.columns), "column names")
    require({field.name for field in plan.categories}.issuperset(plan.within), "peer groups")
    levels = [(len(field.levels),) for field in plan.categories]
    encoded = [] if encoding is None else [one.coordinates.shape[:1] for one in encoding.levels]
    require(encoded == levels, "levels")
    for stats in filter(None, (preprocessor.stats, preprocessor.normal_stats)):
        require([counts.shape for counts in stats.counts] == levels, "counts")
        widths = {len(stats.median), *(len(one.scales.units) for one in stats.formulas)}
        require(widths == {len(plan.numbers)}, "numbers")


def _trial_table(plan: Plan) -> pl.DataFrame:
    """Cells of each sort in every column, and then each value of the categories."""
    levels = {field.columns[0]: field.levels for field in plan.categories}
    height = len(_TRIAL_TEXTS) + max(map(len, levels.values()), default=0)
    texts = {one.name: cycle(_TRIAL_TEXTS + levels.get(one.name, [])) for one in plan.columns}
    return pl.DataFrame({name: list(islice(cells, height)) for name, cells in texts.items()})


def _trial_cells(preprocessor: Preprocessor) -> Cells:
    """A middling row, and then rows at each end of every range, and with each kind of gap."""
    stats = preprocessor.stats
    last = np.array([len(field.levels) - 1 for field in preprocessor.plan.categories], np.int64)
    numbers, codes = [stats.median, stats.low, stats.high], [last, 0 * last, last]
    if preprocessor.encoding is not None:
        numbers += [np.full_like(stats.median, unknown) for unknown in (np.nan, np.inf)]
        codes += [np.full_like(last, -1), last]
    return Cells(np.array(numbers), np.array(codes))
