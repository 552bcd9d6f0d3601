"""The member that finds rows whose values are each ordinary but do not belong together."""

import numpy as np

from oddrow.features.formulas import Breach
from oddrow.features.matrix import Features
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats
from oddrow.kernels.statistics.spread import column_quantiles
from oddrow.kernels.threads import map_blocks
from oddrow.kernels.transforms.curves import curve_terms
from oddrow.modelfile.tags import stored

MOST_COLUMNS = 500
_MOST_COLUMNS_TO_BEND = 100
_KNOTS = (0.25, 0.5, 0.75)
_ROWS_PER_TERM = 10
_RIDGE = 1e-4
_SMALLEST_ERROR = 0.02
_TERMS_IN_CACHE = 1 << 17


@stored("relations")
class Relations:
    """Predicts each column from piecewise linear curves of all the others.

    Measures a row's largest error, in units of that column's usual error.
    """

    knots: Floats
    mean: Floats
    to_errors: Floats
    usual_error: Floats
    reliance: Floats  # the variance that a gap in one column adds to the error of another

    @classmethod
    def fit(cls, Z: Floats, trusted: Floats) -> "Relations":
        """Learn the curves from the trusted rows, and the usual errors from all of Z."""
        n_rows, width = trusted.shape
        bends = width <= _MOST_COLUMNS_TO_BEND and n_rows > _ROWS_PER_TERM * width * 4
        knots = column_quantiles(trusted, _KNOTS if bends else ())
        terms = curve_terms(trusted, knots, np.zeros(knots.size + width))
        mean = terms.mean(axis=0)
        terms -= mean
        covariance = terms.T @ terms / n_rows
        # With few rows for each term, an exact fit would be chance.
        ridge = _RIDGE + (len(mean) / n_rows) ** 3
        precision = np.linalg.inv(covariance + np.diag(ridge * np.diag(covariance) + _RIDGE))
        to_errors, reliance = np.empty((len(mean), width)), np.empty((width, width))
        for column in range(width):
            own = slice(column, None, width)
            to_errors[:, column] = precision[:, own] @ np.linalg.inv(precision[own, own])[:, 0]
        for column in range(width):
            own = slice(column, None, width)
            reliance[column] = (to_errors[own] * (covariance[own, own] @ to_errors[own])).sum(
                axis=0
            )
        errors = np.abs(curve_terms(Z, knots, mean) @ to_errors)
        usual_error = column_quantiles(errors, (0.9,))[0] + _SMALLEST_ERROR
        return cls(knots, mean, to_errors, usual_error, reliance)

    def measure(self, rows: Features) -> list[Floats]:
        some_rows = max(1, _TERMS_IN_CACHE // len(self.mean))
        if len(rows.X) <= some_rows:
            return [np.maximum.reduce(self._errors(rows)[1])]
        parts = map_blocks(
            lambda some: self._errors(rows.take(some))[1].max(axis=0), len(rows.X), some_rows
        )
        return [np.concatenate(parts)]

    def worst(self, rows: Features) -> Breach:
        errors, strain = self._errors(rows)
        columns = strain.argmax(axis=0)
        at = np.arange(len(columns)), columns
        return Breach(columns, rows.X[at] - errors[at], strain.T[at])

    def _errors(self, rows: Features) -> tuple[Floats, Floats]:
        """By row, each value's error; and by column, its size in usual errors."""
        errors = project(curve_terms(rows.X, self.knots, self.mean), self.to_errors)
        strain, allowed = np.abs(errors.T, order="C"), self.usual_error[:, None]
        if rows.gaps is not None:  # a value that we filled in cannot break a relation
            allowed = np.sqrt(allowed**2 + project(rows.gaps.astype(np.float64), self.reliance).T)
        strain /= allowed
        return errors, strain
