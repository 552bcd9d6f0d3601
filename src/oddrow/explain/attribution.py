"""Which columns drive a score: those whose replacement by an ordinary value lowers it most."""

import numpy as np

from oddrow.columns.plan import Cells
from oddrow.explain.expectation import BROKEN, expectation
from oddrow.features.matrix import Features, Scorer, bounded
from oddrow.features.preprocessor import Preprocessor
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.statistics.distinct import find_copies
from oddrow.kernels.statistics.spread import or_one

_MOST_SUSPECTS, _MOST_IF_SCALED, FIRST_SUSPECTS = 12, 6, 4
_FIRST_ODDNESS = 0.6  # of the row's oddest field
_ODDNESS = 1.0
_NOTABLE = 0.3  # of the strongest effect
_ENOUGH = 0.6  # of a row's lead over ordinary rows


class Trials:
    """Scores altered copies of some rows, to find the effects of their fields."""

    def __init__(self, preprocessor: Preprocessor, scorer: Scorer, cells: Cells) -> None:
        self.preprocessor, self.scorer, self.cells = preprocessor, scorer, cells
        self.as_they_are = preprocessor.rows(cells, training=True)
        relations = getattr(scorer, "worst_relation", None)
        self.expected = expectation(preprocessor, cells, relations and relations(self.as_they_are))
        self.n_numbers = cells.numbers.shape[1]
        self._distinct, self._inverse = find_copies(*cells)
        own = self.as_they_are._replace(own=self.as_they_are.X).take(self._distinct)
        self.scores = bounded(scorer.score(own))[self._inverse]
        self.has_helped = np.zeros((len(self.scores), len(preprocessor.plan.fields)), np.bool_)

    def effects(self, wanted: Bools, taught: bool, ordinary_score: float) -> Floats:
        """By row and field; 0 in unwanted rows. Notes which cells `has_helped` to mend alone."""
        effects = np.zeros(self.has_helped.shape)
        if wanted.any():
            kinds, kind = np.unique(self._inverse[wanted], return_inverse=True)
            scores = self.scores[rows := self._distinct[kinds]]
            found, has_helped = self._effects(rows, scores, taught, scores - ordinary_score)
            effects[wanted], self.has_helped[wanted] = found[kind], has_helped[kind]
        return effects

    def _effects(
        self, rows: Ints, scores: Floats, taught: bool, leads: Floats
    ) -> tuple[Floats, Bools]:
        """How far each field raises each of these rows' scores.

        The oddest fields are tried first. Where that leaves much unexplained, the best change is
        kept and more fields are tried on top of it, since one wild value can hide another.
        """
        oddness = self._oddness()[rows]
        ranks = _ranks(oddness)
        # With labels, even an ordinary value can drive a score.
        suspects = ranks < _MOST_SUSPECTS
        first, waiting = suspects.copy(), np.zeros_like(suspects)
        if not taught:
            suspects &= (oddness > _ODDNESS) | (ranks < 2)
            # Oddness is a good guess only for a scorer that sees the columns on one scale.
            suspects &= (ranks < _MOST_IF_SCALED) | (self.preprocessor.encoding is None)
            first = suspects & (ranks < FIRST_SUSPECTS)
            first &= oddness > _FIRST_ODDNESS * oddness.max(axis=1, keepdims=True)
            waiting = self._bystanders(rows, first)
            first &= ~waiting
        cells = self.cells.take(rows)
        falls = self._falls(cells, rows, first, scores)
        effects, everyone = np.maximum(falls, 0), np.arange(len(rows))

        best, fall = effects.argmax(axis=1), effects.max(axis=1)
        enough = _ENOUGH * leads
        far = self._far(rows) & (fall < enough)[:, None]
        together = self._falls_together(rows, far, scores)
        suspects &= (fall < enough)[:, None] & (not taught) & (far | (together < enough)[:, None])
        mended = np.flatnonzero(fall > 0)
        suspects[mended, best[mended]] = False
        suspects[fall == 0] &= ~first[fall == 0]
        self._alter(cells, rows, mended, best[mended])
        later = np.maximum(self._falls(cells, rows, suspects, scores - fall), 0)
        # Two fields share equally what only both together achieve.
        hidden = (later > effects + _NOTABLE * fall[:, None]) & (fall > 0)[:, None]
        alone = self._falls(self.cells.take(rows), rows, hidden & ~first & ~waiting, scores)
        effects = np.maximum(effects, np.where(hidden, alone, later))
        joint = np.maximum(later - effects, 0) / 2
        effects += joint
        effects[everyone, best] += joint.max(axis=1)
        has_helped = effects > 0

        # What no change alone or in a pair achieves is the far values', the oddest first.
        weights = np.where(far & ~self._bystanders(rows, far), oddness, 0)
        weights = (weights / or_one(weights.max(axis=1, keepdims=True))).round(1)
        weights /= 1 + _ranks(weights)
        effects += weights * np.maximum(together - (effects * far).sum(axis=1), 0)[:, None]

        # A row can be so odd in so many ways that no single change helps.
        stuck = ~effects.any(axis=1)
        effects[stuck] = np.where(oddness[stuck] > 2 * _ODDNESS, oddness[stuck], 0)
        return effects, has_helped

    def _oddness(self) -> Floats:
        encoding = self.preprocessor.encoding
        if encoding is None:
            return self.expected.oddness
        oddness = encoding.surprises(self.cells, training=True)
        oddness[:, : self.n_numbers] += self.expected.oddness
        if encoding.levels:
            oddness[:, self.n_numbers :] += _ODDNESS / 2
        asinh_scaled = np.arcsinh(self.as_they_are.values)
        sizes = np.abs(asinh_scaled)
        sizes[:, : self.n_numbers] = 0
        if (precision := encoding.precision) is not None:
            misfits = project(asinh_scaled, precision) / np.sqrt(np.diag(precision))
            sizes += np.arcsinh(np.abs(misfits)) / 2
        field_of = np.repeat(np.arange(len(encoding.widths)), encoding.widths)
        np.add.at(oddness.T, field_of, sizes.T)
        return oddness

    def _bystanders(self, rows: Ints, tried: Bools) -> Bools:
        """The numbers that break a relation which only a wilder value of theirs would mend."""
        which, places = np.nonzero(tried[:, : self.n_numbers])
        hints, found = self.expected.hints(rows[which], places), np.zeros_like(tried)
        found[which, places] = (hints.strain > BROKEN) & ~hints.plausible
        return found

    def _falls(self, cells: Cells, rows: Ints, tried: Bools, scores: Floats) -> Floats:
        """How far the score of each row, as `cells` has it, falls when one field is altered."""
        falls, (which, fields) = np.zeros(tried.shape), np.nonzero(tried)
        if len(which):
            altered, rows = cells.take(which), rows[which]
            self._alter(altered, rows, np.arange(len(which)), fields)
            falls[which, fields] = scores[which] - self.score(altered, rows)
        return falls

    def _far(self, rows: Ints) -> Bools:
        far, values = (
            np.zeros((len(rows), len(self.preprocessor.plan.fields)), np.bool_),
            self.cells.numbers[rows],
        )
        far[:, : self.n_numbers] = (values < self.expected.low[rows]) | (
            values > self.expected.high[rows]
        )
        return far

    def _falls_together(self, rows: Ints, far: Bools, scores: Floats) -> Floats:
        """A value that is copied or summed into other columns cannot be mended without them."""
        falls, some = np.zeros(len(rows)), np.flatnonzero(far.any(axis=1))
        if len(some):
            altered = self.cells.take(rows[some])
            ordinary = self.expected.made_ordinary(rows[some], far[some, : self.n_numbers])
            np.copyto(altered.numbers, ordinary, where=~np.isnan(ordinary + altered.numbers))
            falls[some] = scores[some] - self.score(altered, rows[some])
        return falls

    def _alter(self, cells: Cells, rows: Ints, which: Ints, fields: Ints) -> None:
        """Withhold a category. Give a number its middle, or mend the relation that it breaks."""
        is_number = fields < self.n_numbers
        cells.codes[which[~is_number], fields[~is_number] - self.n_numbers] = -1
        which, places = which[is_number], fields[is_number]
        hints = self.expected.hints(rows[which], places)
        mends = (hints.strain > BROKEN) | ~np.isfinite(cells.numbers[which, places])
        middle = self.expected.middle[rows[which], places]
        cells.numbers[which, places] = np.where(mends & hints.plausible, hints.values, middle)

    def encoded(self, altered: Cells, rows: Ints) -> Features:
        if (encoding := self.preprocessor.encoding) is None:
            return self.preprocessor.rows(altered)
        numbers = self.expected.relative(rows, altered.numbers)
        return encoding.rows(Cells(numbers, altered.codes), training=True)

    def score(self, altered: Cells, rows: Ints) -> Floats:
        features = self.encoded(altered, rows)._replace(own=self.as_they_are.X[rows])
        return bounded(self.scorer.score(features))


def _ranks(values: Floats) -> Ints:
    """Within each row, from 0 for the largest. Ties keep the order of the columns."""
    return np.argsort(np.argsort(-values, axis=1, kind="stable"), axis=1)
