"""Which columns drive a score: those whose replacement by an ordinary value lowers it most."""

import numpy as np

from oddrow.detectors.model import Inputs, Scorer, block_rows, bounded
from oddrow.detectors.reasons import Explanation, Wording
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.distinct import distinct_rows
from oddrow.kernels.linear import project
from oddrow.kernels.spread import or_one, standardised
from oddrow.kernels.threads import map_blocks
from oddrow.messages import progress
from oddrow.tables.encode import Evidence, Rows
from oddrow.tables.frames import Table
from oddrow.tables.plan import Cells

_MOST_SUSPECTS = 12
_ANY_CATEGORY = 1.0
_MOST_REASONS = 3
_WEAKEST_REASON = 0.2  # of the strongest


def explain_rows(inputs: Inputs, scorer: Scorer, table: Table, taught: bool) -> list[Explanation]:
    frame, cells = inputs.plan.matched(table), inputs.plan.read(table)
    if not frame.height:
        return []
    inverse = distinct_rows(np.hstack(cells)).inverse
    distinct = cells.take(np.unique(inverse, return_index=True)[1])
    n_distinct = len(distinct.numbers)

    def attribute(some: slice) -> list[list[tuple[int, float]]]:
        progress(f"Finding reasons: {some.start / n_distinct:.0%}")
        suspects, effects = _Trials(inputs, scorer, distinct.take(some)).effects()
        return [_strongest(*row) for row in zip(suspects.tolist(), effects.tolist(), strict=True)]

    block = max(16, block_rows(len(inputs.plan.fields)) // _MOST_SUSPECTS)
    drivers = [row for rows in map_blocks(attribute, n_distinct, block) for row in rows]
    wording = Wording(inputs.plan, inputs.usual, frame, cells, taught)
    return [wording.explanation(row, drivers[first]) for row, first in enumerate(inverse.tolist())]


def _strongest(fields: list[int], effects: list[float]) -> list[tuple[int, float]]:
    ranked = sorted(zip(fields, effects, strict=True), key=lambda pair: -pair[1])[:_MOST_REASONS]
    total, least = sum(effects), _WEAKEST_REASON * ranked[0][1]
    return [(field, effect / total) for field, effect in ranked if effect > least]


class _Trials:
    """Scores altered copies of some rows."""

    def __init__(self, inputs: Inputs, scorer: Scorer, cells: Cells) -> None:
        self.encoding, self.scorer = inputs.encoding, scorer
        self.own = inputs.rows(cells, training=True).X
        if self.encoding is None:
            usual = inputs.usual
            self.evidence = Evidence(self.own, np.zeros_like(self.own), cells.codes)
            self.ordinary, widths = usual.median, [1] * len(usual.median)
            sizes = np.abs(standardised(self.own, usual.median, or_one(usual.high - usual.low)))
        else:
            self.evidence = self.encoding.evidence(cells, training=True)
            self.ordinary, widths = np.zeros(sum(self.encoding.widths)), self.encoding.widths
            squashed = np.arcsinh(self.own[:, :-1])
            sizes = np.abs(squashed)
            if (precision := self.encoding.precision) is not None:
                sizes += np.abs(project(squashed, precision)) / np.sqrt(np.diag(precision))
        self.field_of = np.repeat(np.arange(len(widths)), widths)
        self.oddness = self.evidence.surprise.copy()
        # With labels, even a common category can drive a score.
        self.oddness[:, cells.numbers.shape[1] :] += _ANY_CATEGORY
        np.add.at(self.oddness.T, self.field_of, sizes.T)

    def effects(self) -> tuple[Ints, Floats]:
        """The fields worth trying in each row, and how far each one raises the row's score."""
        suspects = np.argsort(-self.oddness, axis=1, kind="stable")[:, :_MOST_SUSPECTS]
        oddness = np.take_along_axis(self.oddness, suspects, axis=1)
        rows, places = np.nonzero(oddness > 0)
        fields = suspects[rows, places]
        everyone = np.arange(len(suspects))
        scores = self._score(everyone, np.full(len(everyone), -1), self.ordinary)
        replaced = self._score(rows, fields, self.ordinary)
        if self.encoding is not None:  # also try what the rest of the row suggests
            replaced = np.minimum(replaced, self._score(rows, fields, self.ordinary * np.nan))
        effects = np.zeros(suspects.shape)
        effects[rows, places] = np.maximum(scores[rows] - replaced, 0)
        # A row can be so odd in so many ways that no single change helps.
        stuck = ~effects.any(axis=1)
        effects[stuck] = np.where(oddness[stuck] > _ANY_CATEGORY, oddness[stuck], 0)
        return suspects, effects

    def _score(self, rows: Ints, fields: Ints, replacement: Floats) -> Floats:
        if not len(rows):
            return np.empty(0)
        values = np.where(self.field_of == fields[:, None], replacement, self.evidence.values[rows])
        altered = Rows(values)
        if self.encoding is not None:
            surprise, codes = self.evidence.surprise[rows], self.evidence.codes[rows]
            replaced = np.arange(surprise.shape[1]) == fields[:, None]
            surprise[replaced], codes[replaced[:, len(self.encoding.centre) :]] = 0, -1
            altered = self.encoding.rows(Evidence(values, surprise, codes))
        return bounded(self.scorer.score(altered._replace(own=self.own[rows])))
