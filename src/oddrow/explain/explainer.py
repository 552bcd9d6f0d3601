"""A fitted model's reasons, found a block of rows at a time."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from oddrow.columns.frames import Table
from oddrow.columns.plan import Cells
from oddrow.explain.attribution import FIRST_SUSPECTS, Trials
from oddrow.explain.causes import find_causes
from oddrow.explain.findings import Breaches, Lift, with_breaches
from oddrow.explain.reasons import KINDS, Explanation, Reason, in_a_line
from oddrow.explain.sentences import Wording
from oddrow.features.matrix import Scorer, block_rows
from oddrow.features.preprocessor import Preprocessor
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats
from oddrow.kernels.statistics.spread import or_one
from oddrow.kernels.threads import map_blocks, using_threads
from oddrow.messages import progress
from oddrow.rules.findings import NO_FINDINGS

Kept = TypeVar("Kept")

_NOTABLE = 0.9  # quantile of the scores


@frozen()
class Explainer:
    preprocessor: Preprocessor
    scorer: Scorer
    taught: bool  # whether the scorer has learnt from known anomalies
    ordered_scores: Floats  # of normal rows
    lifted: Lift
    n_jobs: int | None

    def explanations(
        self, table: Table, findings: pl.DataFrame = NO_FINDINGS, cells: Cells | None = None
    ) -> list[Explanation]:
        """`findings` are the table's breaches of any strength, by row and then strongest first."""
        plan = self.preprocessor.plan
        sources = [field.columns for field in plan.fields]
        none = {column.name: 0.0 for column in plan.columns if column.used}

        def with_shares(reasons: tuple[Reason, ...], shares: Floats, rest: float) -> Explanation:
            by_column = none.copy()
            for place in shares.nonzero()[0].tolist():
                for name in sources[place]:
                    by_column[name] += float(shares[place]) / len(sources[place])
            if rest:
                by_column[reasons[0].column] = by_column.get(reasons[0].column, 0) + rest
            return Explanation(reasons, by_column)

        return self._each(table, findings, cells, with_shares)

    def texts(
        self, table: Table, findings: pl.DataFrame = NO_FINDINGS, cells: Cells | None = None
    ) -> pl.Series:
        """Only the words: many explanations, held together, slow the garbage collector."""
        return pl.Series(
            self._each(table, findings, cells, lambda why, *_: in_a_line(why)), dtype=pl.String
        )

    def _each(
        self, table: Table, findings: pl.DataFrame, read: Cells | None, keep: Callable[..., Kept]
    ) -> list[Kept]:
        plan, rows = self.preprocessor.plan, findings["row"].to_numpy()

        def explain(some: slice) -> list[Kept]:
            progress(f"Finding reasons: {some.start / frame.height:.0%}")
            found = findings[slice(*rows.searchsorted([some.start, some.stop]))]
            found = found.with_columns(row=found["row"] - some.start)
            return list(map(keep, *self._block(frame[some], cells.take(some), found)))

        with using_threads(self.n_jobs):
            frame, cells = plan.matched(table), plan.read(table) if read is None else read
            block = max(64, block_rows(len(plan.fields)) // FIRST_SUSPECTS)
            return [kept for part in map_blocks(explain, frame.height, block) for kept in part]

    def _block(
        self, frame: pl.DataFrame, cells: Cells, findings: pl.DataFrame
    ) -> tuple[list[tuple[Reason, ...]], Floats, list[float]]:
        """Each row's reasons, its fields' shares of its score, and the share of a broken rule."""
        ordinary, notable = (
            self.ordered_scores[int(q * len(self.ordered_scores))] for q in (0.5, _NOTABLE)
        )
        trials = Trials(self.preprocessor, self.scorer, cells)
        breaches = Breaches(findings, trials.scores, self.lifted)
        # Where only a rule makes a row odd, the scorer has nothing to add.
        effects = trials.effects(
            (breaches.rises == 0) | (trials.scores > notable), self.taught, ordinary
        )
        leads = np.maximum(trials.scores - ordinary, 0) * effects.any(axis=1)
        rest = breaches.rises / or_one(breaches.rises + leads)
        shares = effects / or_one(effects.sum(axis=1, keepdims=True)) * (1 - rest[:, None])
        wording = Wording(self.preprocessor, frame, cells, trials.expected, self._lessons(cells))
        reasons = wording.reasons(find_causes(trials, shares, self.taught))
        for row, lines in breaches.by_row.items():
            own = wording.without_parts_of(reasons[row], {line["column"] for line in lines})
            reasons[row] = with_breaches(own, lines, partial(wording.cell, row), float(rest[row]))
        return reasons, shares, rest.tolist()

    def _lessons(self, cells: Cells) -> list[str]:
        if self.taught and (resembled := getattr(self.scorer, "resembled", None)):
            names = resembled(self.preprocessor.rows(cells))
            return [name and f"resembles {name}" for name in names]
        return [KINDS["label"] * self.taught] * len(cells.numbers)
