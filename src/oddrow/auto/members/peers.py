"""The member that judges a row's numbers against the rows that share a category's value."""

import numpy as np

from oddrow.features.formulas import Breach
from oddrow.features.matrix import Features
from oddrow.features.scales import LogScaler, log_units
from oddrow.features.whitening import whitening
from oddrow.keeping import cached_property
from oddrow.kernels.algebra.linear import fill_gaps, project, squared_lengths
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.statistics.grouped import group_quantiles, group_sums
from oddrow.kernels.statistics.spread import column_quantiles, or_one
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

MOST_NUMBERS = 30
_FEWEST_PEERS = 5
_MOST_CATEGORIES = 24
_MUCH = 0.4  # of the variance of the numbers
_TRUSTED_SHARE = 0.95
_RIDGE = 1e-3
_LEAST_VARIANCE = 0.15  # of the columns' correlations; a thinner direction gets no more emphasis
_AS_STRAINED = 0.7
_WIDER = 1.5  # times the usual spread, before a group's own counts


@stored("peer-distance")
class PeerDistance:
    """Measures how far a row's numbers, with amounts in logs, lie from its group's medians.

    A wrong ratio counts for more than a row that is large or small throughout.
    """

    place: int  # of the category
    zeros: Floats
    scales: LogScaler
    centres: Floats  # by value, and last for any other; NaN where it has too few rows
    spreads: Floats  # by value
    whitening: Floats
    precision: Floats
    usual_error: Floats  # of each column, given the others
    usual: float  # the measure of a row without peers

    def __post_init__(self) -> None:
        require_shapes(self, zeros="n", centres="values n", spreads="values", usual_error="n")
        require_shapes(self, zeros="n", whitening="n n", precision="n n")
        require(self.place >= 0, "peer groups")

    @classmethod
    def fit(cls, rows: Features, zeros: Floats, place: int, group: Ints) -> "PeerDistance":
        numbers, n_groups = _numbers(rows, zeros), int(group.max()) + 2
        scales = LogScaler.fit(numbers[:10_000], log_units(numbers[:10_000]))
        Z, counts = scales.apply(numbers), np.bincount(group, minlength=n_groups)
        centres = group_quantiles(Z, group, n_groups, (0.5,))[0]
        centres[counts < _FEWEST_PEERS] = np.nan
        known = counts[group] >= _FEWEST_PEERS
        D, group = np.nan_to_num(Z - centres[group])[known], group[known]
        matrix, precision = _emphasis(D)
        for _ in range(2):
            lengths = np.sqrt(squared_lengths(project(D, matrix)))
            matrix, precision = _emphasis(D[lengths <= np.quantile(lengths, _TRUSTED_SHARE)])
        lengths = np.sqrt(squared_lengths(project(D, matrix)))
        usual = float(np.median(lengths))
        own = group_quantiles(lengths[:, None], group, n_groups, (0.5,))[0, :, 0]
        spreads = np.fmax(own / (_WIDER * usual or np.inf), 1)
        errors = np.abs(D @ precision) / precision.diagonal() / spreads[group, None]
        usual_error = column_quantiles(errors, (0.9,))[0] + _RIDGE
        return cls(place, zeros, scales, centres, spreads, matrix, precision, usual_error, usual)

    def measure(self, rows: Features) -> list[Floats]:
        Z, group = self._placed(rows)
        D = Z - self._centres.take(group, axis=0)
        gaps = np.isnan(D)
        if has_gaps := np.count_nonzero(gaps):
            fill_gaps(D, gaps, self.precision)
        lengths = np.sqrt(squared_lengths(project(D, self.whitening))) / self.spreads[group]
        return [np.where(gaps.all(axis=1), self.usual, lengths) if has_gaps else lengths]

    @cached_property
    def _centres(self) -> Floats:
        """With its group withheld, a row is judged by the table: reasons should blame a number."""
        return np.vstack([self.centres, np.zeros(len(self.zeros))])

    def worst(self, rows: Features) -> Breach:
        Z, group = self._placed(rows)
        errors = project(self._filled(Z - self.centres[group]), self.precision)
        errors /= self.precision.diagonal()
        strain = np.abs(errors) / self.usual_error / self.spreads[group, None]
        expected = self.scales.undo(np.nan_to_num(Z - errors)) + self.zeros
        # Either side of a wrong ratio would mend it: blame the one with the more ordinary mend.
        suspects = strain >= _AS_STRAINED * strain.max(axis=1, keepdims=True)
        at = np.arange(len(Z)), np.where(suspects, np.abs(expected), np.inf).argmin(axis=1)
        return Breach(at[1], expected[at], strain[at])

    def _placed(self, rows: Features) -> tuple[Floats, Ints]:
        """The rows' scaled numbers, and their groups."""
        codes = np.full(len(rows.X), -1) if rows.codes is None else rows.codes[:, self.place]
        group = np.minimum(codes, len(self.centres) - 1)
        return self.scales.apply(_numbers(rows, self.zeros)), group

    def _filled(self, D: Floats) -> Floats:
        if (gaps := np.isnan(D)).any():
            fill_gaps(D := D.copy(), gaps, self.precision)
        return D


def explaining_category(rows: Features, common: float) -> int | None:
    """The place of the category that best explains the numbers, if any explains much of them.

    One whose values mostly hold a `common` share of the rows is left to the other members.
    """
    if rows.codes is None or rows.zeros is None or rows.n_numbers > MOST_NUMBERS:
        return None
    sizes = [np.bincount(codes)[codes] for codes in rows.codes.T[:_MOST_CATEGORIES]]
    places = [
        place
        for place, size in enumerate(sizes)
        if np.mean((size >= _FEWEST_PEERS) & (size < common * len(size))) > 0.5
    ]
    if not places or not (Z := _evened(_numbers(rows, rows.zeros))).size:
        return None
    share, place = max((_share_explained(Z, rows.codes[:, place]), place) for place in places)
    return place if share >= _MUCH else None


def _numbers(rows: Features, zeros: Floats) -> Floats:
    """In proportion to the user's own, with NaN for those that were filled in."""
    numbers = rows.X[:, : len(zeros)] - zeros
    if rows.gaps is not None:
        numbers[rows.gaps[:, : len(zeros)]] = np.nan
    return numbers


def _emphasis(D: Floats) -> tuple[Floats, Floats]:
    """A whitening that stresses the directions in which deviations are small, and the precision."""
    spreads = or_one(np.sqrt(np.square(D).mean(axis=0)))
    matrix, variances = whitening((D / spreads).T @ (D / spreads) / len(D), _RIDGE)
    matrix /= spreads[:, None]
    return matrix / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)), matrix @ matrix.T


def _evened(numbers: Floats) -> Floats:
    """The columns that vary: amounts in logs, far values pulled in, centred, and 0 in gaps."""
    Z = LogScaler.fit(numbers, log_units(numbers)).apply(numbers)
    Z = np.clip(Z, *column_quantiles(Z, (0.02, 0.98)))
    Z = Z[:, np.nan_to_num(Z).any(axis=0)]
    Z = np.nan_to_num(Z - np.nanmean(Z, axis=0))
    lengths = np.linalg.norm(Z, axis=0)
    return np.asarray(Z[:, lengths > 1e-6] / lengths[lengths > 1e-6])


def _share_explained(Z: Floats, codes: Ints) -> float:
    """The adjusted R squared, less what chance could add, over the columns and their best mix.

    A category may say little of two numbers and much of their ratio, as products do of prices.
    """
    _, group, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if (freedom := len(codes) - len(counts)) < 20:
        return 0.0
    means = group_sums(Z, group, len(counts)) / np.sqrt(counts[:, None])
    between, total = means.T @ means, Z.T @ Z + 0.01 * np.eye(Z.shape[1])
    shares = np.diag(between).mean(), np.linalg.eigvals(np.linalg.solve(total, between)).real.max()
    mean, best = 1 - (1 - np.array(shares)) * (len(codes) - 1) / freedom * (1 + 3 / freedom**0.5)
    return float(min(mean + best, 3 * mean) / 2)
