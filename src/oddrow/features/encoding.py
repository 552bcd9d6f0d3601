"""From a table's cells to the matrix that a detector sees."""

import numpy as np

from oddrow.columns.plan import Cells, Plan
from oddrow.features import categories
from oddrow.features.groups.groups import Groups
from oddrow.features.matrix import Features
from oddrow.features.scales import known_numbers
from oddrow.keeping import cached_property
from oddrow.kernels.algebra.linear import fill_gaps
from oddrow.kernels.arrays import LARGEST, Bools, Floats, Ints, sample_of
from oddrow.kernels.statistics.spread import all_within, or_one, winsorised
from oddrow.kernels.transforms.encoding import encode_rows
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

SURPRISE_UNIT = 1.5  # nats that weigh like one standard deviation of a number

_SAMPLE = 20_000
_GAP_WEIGHT = 0.5  # an unusual gap is weaker evidence than an unusual value
_MOST_COLUMNS_TO_RELATE = 500
_RIDGE = 0.003


@stored("levels")
class Levels:
    """What is known of each value of one category."""

    coordinates: Floats
    surprise: Floats  # two rows: for new rows, and for training rows

    def __post_init__(self) -> None:
        require_shapes(self, coordinates="levels width", surprise="2 levels")


@stored("encoding")
class Encoding:
    """The matrix holds the numbers, the coordinates of categories, and the row's surprise."""

    centre: Floats
    scale: Floats
    state_surprise: Floats  # as Levels.surprise, for each number field's value, gap and stray
    levels: list[Levels]
    precision: Floats | None  # of the asinh-scaled values, to fill gaps from the rest of the row
    groups: Groups | None = None  # if rows are judged within peer groups
    weighted: bool = False  # whether the numbers arrive with their proper weights, as assays do
    fills_by_precision: bool = False  # format 1 fills gaps in the order of the columns
    surprise_unit: float = SURPRISE_UNIT

    def __post_init__(self) -> None:
        require_shapes(self, centre="n", scale="n", state_surprise="2 n 3", precision="m m")

    @classmethod
    def fit(cls, plan: Plan, cells: Cells, rows: Ints) -> "Encoding":
        """On these of the rows, whose order the samples follow."""
        sample = cells.take(sample_of(rows, _SAMPLE))
        cells = cells.take(rows) if plan.within or len(rows) < len(cells.numbers) else cells
        gaps = strays = np.zeros(cells.numbers.shape[1], np.int64)
        if not all_within(cells.numbers, LARGEST):
            gaps, strays = (test(cells.numbers).sum(axis=0) for test in (np.isnan, np.isinf))
        states = np.column_stack([len(cells.numbers) - gaps - strays, gaps, strays])
        kinds, kind_of = np.unique(states, axis=0, return_inverse=True)
        by_kind = np.reshape([_both_surprises(counts) for counts in kinds], (-1, 2, 3))
        state_surprise = by_kind[kind_of].transpose(1, 0, 2) * [_GAP_WEIGHT, _GAP_WEIGHT, 1]
        state_surprise[:, plan.transformed, :2] = 0  # what was measured tells only of the survey

        groups = Groups.fit(plan, cells) if plan.within else None
        if groups is not None:
            sample = Cells(groups.compare(sample, True).residuals(sample.numbers), sample.codes)
        centre, deviations = winsorised(known_numbers(sample.numbers))
        n_known = np.maximum((~np.isnan(deviations)).sum(axis=0), 1)
        scale = or_one(np.sqrt(np.nansum(deviations**2, axis=0) / n_known))
        weighted = bool(plan.transforms)
        if groups is not None or weighted:  # residuals and assays are on one scale already
            centre, scale = np.zeros(len(scale)), np.ones(len(scale))
        sizes = [len(field.levels) for field in plan.categories]
        places = categories.coordinates(
            np.nan_to_num(np.arcsinh(deviations / scale)), sample.codes, sizes
        )
        levels = []
        for field, codes, coordinates in zip(plan.categories, cells.codes.T, places, strict=True):
            surprise = _both_surprises(np.bincount(codes, minlength=len(field.levels)))
            if field.gap is not None:
                surprise[:, field.gap] *= _GAP_WEIGHT
            if field.name in plan.within:  # a row is not odd for being in a small group
                surprise[:] = 0
            levels.append(Levels(coordinates, surprise))
        values = cls(centre, scale, state_surprise, levels, None).with_gaps(sample, False)[0]
        precision = _fit_precision(np.arcsinh(values[:, :-1]))
        return cls(centre, scale, state_surprise, levels, precision, groups, weighted, True)

    @cached_property
    def widths(self) -> list[int]:
        """How many values each field gives."""
        return [1] * len(self.centre) + [level.coordinates.shape[1] for level in self.levels]

    @cached_property
    def _lookups(self) -> list[tuple[Floats, Floats, Ints]]:
        """For new and for training rows, as `encode_rows` takes them."""
        widths = self.widths[len(self.centre) :]
        sizes = [len(level.coordinates) + 1 for level in self.levels]  # one more for withheld
        bounds = np.cumsum([[0, *sizes], [len(self.centre), *widths]], axis=1)
        lookups = []
        for training in (0, 1):
            by_level = np.full((sum(sizes), 1 + max(widths, default=0)), np.nan)
            for level, start, width in zip(self.levels, bounds[0], widths, strict=False):
                rows = by_level[start : start + len(level.coordinates) + 1]
                rows[:, 0] = np.append(level.surprise[training], 0) / self.surprise_unit
                rows[:-1, 1 : 1 + width] = level.coordinates
            states = self.state_surprise[training] / self.surprise_unit
            lookups.append((np.column_stack([self.centre, self.scale, states]), by_level, bounds))
        return lookups

    def relative(self, cells: Cells, training: bool) -> Cells:
        """With the numbers measured against each row's peer group, if there are groups."""
        if self.groups is None:
            return cells
        return Cells(self.groups.compare(cells, training).residuals(cells.numbers), cells.codes)

    def with_gaps(
        self, cells: Cells, training: bool, out: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """The matrix of relative cells with NaN for what is unknown, and the rows that have any."""
        X = np.empty((len(cells.numbers), sum(self.widths) + 1)) if out is None else out
        gappy = encode_rows(cells.numbers, cells.codes, *self._lookups[training], X)
        return X, gappy.nonzero()[0]

    def rows(self, cells: Cells, training: bool, out: Floats | None = None) -> Features:
        """Encode relative cells. A category whose code is -1 is withheld, and surprises nobody."""
        X, gappy = self.with_gaps(cells, training, out)
        n_numbers, codes = 0 if self.weighted else len(self.centre), cells.codes
        gaps = self._fill(X, gappy) if len(gappy) else None
        return Features(X, gaps, None, n_numbers, codes if self.levels else None, self._zeros)

    @cached_property
    def _zeros(self) -> Floats | None:
        are_own = len(self.centre) and not self.weighted and self.groups is None
        return -self.centre / self.scale if are_own else None

    def _fill(self, X: Floats, gappy: Ints) -> Bools:
        """In place, in these rows. Returns where the gaps were."""
        some = slice(None) if len(gappy) == len(X) else gappy
        values = X[some, :-1]
        unknown, gaps = np.isnan(values), np.zeros((len(X), values.shape[1]), np.bool_)
        if self.precision is None:
            values[unknown] = 0
        else:
            filled = np.arcsinh(values)
            fill_gaps(filled, unknown, self.precision, self.fills_by_precision)
            values[unknown] = np.sinh(np.minimum(np.maximum(filled[unknown], -3.0), 3.0))
        X[some, :-1], gaps[some] = values, unknown
        return gaps

    def surprises(self, cells: Cells, training: bool) -> Floats:
        """Of each field."""
        state = np.isnan(cells.numbers) + 2 * np.isinf(cells.numbers)
        numbers = self.state_surprise[int(training), np.arange(len(self.centre)), state]
        pairs = zip(self.levels, cells.codes.T, strict=True)
        return np.column_stack([numbers, *(one.surprise[int(training), c] for one, c in pairs)])


def _both_surprises(counts: Ints) -> Floats:
    return np.array([categories.surprise(counts, left_out) for left_out in (False, True)])


def _fit_precision(Z: Floats) -> Floats | None:
    if Z.shape[1] > _MOST_COLUMNS_TO_RELATE:
        return None
    gaps = np.isnan(Z)
    Z[gaps] = 0
    gap_share, doubt = gaps.mean(axis=0), np.ones(Z.shape[1])
    for rounds_left in reversed(range(4 if gaps.any() else 1)):  # expectation-maximisation
        precision = np.linalg.inv(Z.T @ Z / len(Z) + np.diag(gap_share * doubt + _RIDGE))
        if rounds_left:
            fill_gaps(Z, gaps, precision)
            doubt = 1 / np.diag(precision)
    return np.asarray(precision, np.float64)
