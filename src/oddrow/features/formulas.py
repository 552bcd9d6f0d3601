"""Short formulas, each a sum or a product, that give one number column from a few others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrow.features.scales import LogScaler, log_units
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints, require, sample_rows
from oddrow.kernels.statistics.spread import column_quantiles
from oddrow.kernels.threads import one_blas_thread
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

MOST_SOURCES = 6

_MOST_COLUMNS = 300
_FEWEST_ROWS, _SAMPLE = 20, 400
_LEAST_GAIN = 0.15  # of the variance that is still unexplained
_LOOSEST = 0.75
_LEAST_ERROR = 0.005
_ORDINARY, _FAR = 2.5, 6


class Hints(NamedTuple):
    """What the rest of its row says of each of some cells."""

    values: Floats  # NaN where it says nothing
    strain: Floats  # how many usual errors the cell is from that value
    looseness: Floats  # that error, as a share of the column's own spread
    sources: Ints  # the columns that say so, and then -1
    plausible: Bools  # whether that value is an ordinary one, or at least tamer than the cell


class Breach(NamedTuple):
    """From a scorer's `worst_relation`: in each row, the value of X that others predict worst."""

    columns: Ints
    expected: Floats
    strain: Floats  # in errors that a tenth of the rows exceed


@stored("formulas")
class Formulas:
    """Sums on one scale."""

    scales: LogScaler
    targets: Ints
    sources: Ints  # for each target; -1 pads
    weights: Floats  # of the sources, and then the constant
    errors: Floats
    looseness: Floats

    def __post_init__(self) -> None:
        require_shapes(self, targets="n", errors="n", looseness="n")
        require_shapes(
            self, targets="n", sources=f"n {MOST_SOURCES}", weights=f"n {MOST_SOURCES + 1}"
        )
        columns = np.append(self.targets, self.sources[self.sources != -1])
        require(((columns >= 0) & (columns < len(self.scales.units))).all(), "formulas")

    def apply(self, numbers: Floats) -> tuple[Floats, Floats, Bools]:
        """For each row and target, the formula's value, the strain, and whether it is plausible."""
        Z = self.scales.apply(numbers)
        expected = np.tile(self.weights[:, -1], (len(Z), 1))
        for sources, weights in zip(self.sources.T, self.weights.T, strict=False):
            used = sources >= 0
            expected[:, used] += Z[:, sources[used]] * weights[used]
        strain = np.nan_to_num(np.abs(Z[:, self.targets] - expected) / self.errors)
        plausible = is_plausible(expected, Z[:, self.targets])
        Z[:, self.targets] = expected
        return self.scales.undo(Z)[:, self.targets], strain, plausible


def is_plausible(suggested: Floats, actual: Floats) -> Bools:
    """Both are in spreads from the middle. Either may be NaN."""
    reach = np.maximum(np.nan_to_num(np.abs(actual), nan=np.inf), _ORDINARY)
    return np.asarray(np.abs(suggested) < reach)


class PendingFormulas:
    """Fitted when they are first read: only reasons need them, and they would slow small fits."""

    def __init__(self, numbers: Floats) -> None:
        self._numbers = numbers

    @cached_property
    def _fitted(self) -> list[Formulas]:
        with one_blas_thread():
            return fit_formulas(self._numbers)

    def __iter__(self) -> Iterator[Formulas]:
        return iter(self._fitted)

    def __reduce__(self) -> tuple[type, tuple[list[Formulas]]]:
        return list, (self._fitted,)  # a copy holds no training rows


def fit_formulas(numbers: Floats) -> list[Formulas]:
    """A column that others predict gets a plain or a logarithmic formula, whichever fits best."""
    if len(numbers) < _FEWEST_ROWS or not 1 < numbers.shape[1] <= _MOST_COLUMNS:
        return []
    numbers = numbers[sample_rows(len(numbers), _SAMPLE)]
    units = log_units(numbers)
    scales = [LogScaler.fit(numbers, one) for one in [0 * units, units][: 1 + units.any()]]
    fits = [_fit(one, numbers) for one in scales]
    misfit = np.full((len(fits), len(units)), np.inf)
    for place, fit in enumerate(fits):
        misfit[place, fit.targets] = np.log(fit.errors) - fit.scales.stretch(numbers)[fit.targets]
    formulas = []
    for place, fit in enumerate(fits):
        kept = (misfit.argmin(axis=0)[fit.targets] == place) & (fit.looseness < _LOOSEST)
        parts = fit.targets, fit.sources, fit.weights, fit.errors, fit.looseness
        formulas.append(Formulas(fit.scales, *(part[kept] for part in parts)))
    return [one for one in formulas if len(one.targets)]


def _fit(scales: LogScaler, numbers: Floats) -> Formulas:
    Z = scales.apply(numbers)
    sources = _choose_sources(np.clip(np.nan_to_num(Z), -_FAR, _FAR))
    targets = np.flatnonzero(sources[:, 0] >= 0)
    sources = sources[targets]
    if not len(targets):
        return Formulas(
            scales, targets, sources, np.empty((0, MOST_SOURCES + 1)), *np.empty((2, 0))
        )
    padded = np.vstack([np.clip(Z.T, -1e6, 1e6), np.ones(len(Z)), np.zeros(len(Z))])
    terms = padded[np.column_stack([sources, np.full(len(targets), -2), targets])]
    whole = ~np.isnan(terms).any(axis=1)
    terms = np.nan_to_num(terms, copy=False)
    # Far rows have no more say than near ones, and rows that break the formula lose theirs.
    row_weights = near = whole / (1 + np.einsum("tkn,tkn->tn", terms, terms) / _FAR**2)
    for _ in range(4):
        moments = (terms * row_weights[:, None]) @ terms.swapaxes(1, 2)
        ridge = 1e-6 * np.eye(MOST_SOURCES + 1)
        weights = np.linalg.solve(moments[:, :-1, :-1] + ridge, moments[:, :-1, -1:])
        errors = np.abs(terms[:, -1] - (weights.swapaxes(1, 2) @ terms[:, :-1])[:, 0])
        usual = _usual_size(np.where(whole, errors, np.nan).T)
        row_weights = near / (1 + (errors / (2 * usual[:, None])) ** 2) ** 2
    spread = _usual_size(np.abs(np.where(whole, terms[:, -1], np.nan)).T)
    looseness = np.where(whole.sum(axis=1) < _FEWEST_ROWS, 1, usual / spread)
    return Formulas(scales, targets, sources, weights[:, :, 0], usual, looseness)


def _usual_size(sizes: Floats) -> Floats:
    """The standard deviation, were these the sizes of normal errors."""
    return np.asarray(column_quantiles(sizes, (0.9,))[0] / 1.645 + _LEAST_ERROR)


def _choose_sources(Z: Floats) -> Ints:
    """Forward selection for all targets at once, by Gram-Schmidt on the covariance."""
    covariance = np.cov(Z.T) + 1e-6 * np.eye(Z.shape[1])
    everyone = np.arange(len(covariance))
    least_gain = max(_LEAST_GAIN, (2 * np.log(len(covariance)) + 8) / len(Z))
    # By target: every column's covariance with it, and variance, given the target's sources.
    shared, variances = covariance.copy(), np.tile(np.diag(covariance), (len(covariance), 1))
    sources, going = np.full((len(covariance), MOST_SOURCES), -1), np.ones(len(covariance), bool)
    taken: list[Floats] = []
    for step in range(MOST_SOURCES):
        gains = shared**2 / np.maximum(variances, 1e-4)
        gains[everyone, everyone] = 0
        best = gains.argmax(axis=1)
        going &= gains[everyone, best] > least_gain * shared[everyone, everyone] + 1e-4
        if not going.any():
            break
        sources[going, step] = best[going]
        new = covariance[best] - sum(old * old[everyone, best, None] for old in taken)
        taken.append(new / np.sqrt(np.maximum(variances[everyone, best, None], 1e-4)))
        shared -= taken[-1] * taken[-1][everyone, everyone, None]
        variances -= taken[-1] ** 2
    return sources
