"""Assays, and the scale on which a model sees them: enrichment over the background."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Bools, Floats, Ints, require
from oddrow.tables import cells
from oddrow.tables.fields import Number

_DEPLETION = 0.25  # weighs this much against enrichment by the same factor
_OVER_RANGE = 1.5  # times the upper limit
_NOT_MEASURED_CODES = [-99, -999, -999.25, -5555, -6666, -7777, -8888, -9999, -99999, -999999]
_NOT_MEASURED = r"^(?:n[amrs]|nss|ins?|is|lnr|snr|not(?:analy[sz]ed|assayed|measured|sampled))$"
_NOT_DETECTED = (
    r"^(?:[<\u2264]?(?:[blm]?dl|b?lo[dqr]|bl?d|lld|ld)|[<x]|nd|nil|tr|trace|notdetected"
    r"|below(?:detection)?(?:limit)?)$"
)


@dataclass(frozen=True, kw_only=True)
class Assay(Number):
    """A concentration. `Plan.read` puts what is reported on the scale of the plan's `Chemistry`."""

    background: float = 1.0  # the median, in the commonest suite that has this assay
    floor: float = -1e3  # the log-ratio to it below which nothing is told apart
    threshold: float = 0.0  # if above 0, only the log-ratio beyond this counts

    def read(self, frame: pl.DataFrame) -> Floats:
        """As reported: a non-detect is minus its limit, or 0 if it gives none."""
        values = super().read(frame)
        if frame.get_column(self.name).dtype == pl.String:
            values = _with_marks(frame.get_column(self.name), values)
        coded = values <= max(_NOT_MEASURED_CODES)
        if coded.any():
            values = np.where(np.isin(values, _NOT_MEASURED_CODES), np.nan, values)
        return values

    def in_units(self, values: Floats) -> Floats:
        """From the model's scale to a concentration in the commonest suite."""
        logs = np.where(values < 0, values / _DEPLETION, values + self.threshold * (values > 0))
        return np.asarray(self.background * np.exp(logs))

    def shown(self, frame: pl.DataFrame, row: int) -> float | str:
        """A cell as a geologist would read it out."""
        one = frame.select(self.name).slice(row, 1)
        value, text = float(self.read(one)[0]), str(one.item()).strip()
        if value <= 0:
            return f"<{-value:g}" if value else "not detected"
        return value if np.isfinite(value) and value == self.as_written(one)[0] else text


def _with_marks(text: pl.Series, values: Floats) -> Floats:
    """Apply what `<`, `>` and a laboratory's words say."""
    marked = (text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()).arg_true()
    if marked.is_empty():
        return values
    words = cells.folded(text.gather(marked)).str.replace_all(r"[\s./]", "")

    def match(pattern: str) -> Bools:
        return words.str.contains(pattern).to_numpy()

    values, rows = values.copy(), marked.to_numpy()
    below = rows[match(r"^<") & np.isfinite(values[rows])]
    values[below] = -np.abs(values[below])
    values[rows[match(r"^>")]] *= _OVER_RANGE
    values[rows[match(_NOT_DETECTED)]] = 0
    values[rows[match(_NOT_MEASURED)]] = np.nan
    return values


@dataclass(frozen=True)
class Chemistry:
    """What assays say together: which survey a sample is from, and how diluted it is."""

    suites: Bools  # for each suite, commonest first: the assays that it measures
    shifts: Floats  # and the logs of its backgrounds over the assays' own
    in_mean: Bools  # the assays whose geometric mean divides the others; none without log-ratios

    def __post_init__(self) -> None:
        fits = self.suites.shape == self.shifts.shape == (len(self.suites), *self.in_mean.shape)
        require(fits and len(self.suites), "suites")


def nearest_suites(measured: Bools, suites: Bools) -> Ints:
    """For each sample, the suite that differs least in what it measures."""
    return np.asarray(np.argmin([(measured != suite).sum(axis=1) for suite in suites], axis=0))


@dataclass(frozen=True)
class Scale:
    """Turns the reported assays of samples into what a model sees."""

    assays: list[Assay]
    chemistry: Chemistry

    @cached_property
    def _limits(self) -> Floats:
        return np.array([(np.log(a.background), a.floor, a.threshold) for a in self.assays]).T

    def enrichment(self, reported: Floats) -> Floats:
        _, floors, thresholds = self._limits
        logs = np.maximum(self._relative(reported)[0], floors)
        # However coarse its limit, a non-detect is no sign of enrichment.
        np.minimum(logs, 0, out=logs, where=reported <= 0)
        depleted = np.where(thresholds > 0, 0, _DEPLETION) * np.minimum(logs, 0)
        scaled = np.maximum(logs - thresholds, 0) + depleted
        return np.where(np.isinf(reported), reported, scaled)

    def factors(self, reported: Floats) -> Floats:
        """What each sample's backgrounds are, as multiples of the assays' own."""
        return np.asarray(np.exp(self._relative(reported)[1]))

    def _relative(self, reported: Floats) -> tuple[Floats, Floats]:
        """The log of each assay over its background, and the shift of that background."""
        chemistry, (backgrounds, floors, _) = self.chemistry, self._limits
        shifts = chemistry.shifts[nearest_suites(~np.isnan(reported), chemistry.suites)]
        with np.errstate(divide="ignore"):
            logs = np.log(np.where(reported < 0, reported / -2, reported)) - backgrounds - shifts
        if not chemistry.in_mean.any():
            return logs, shifts
        # Each part is relative to its own background, so units and gaps do not move the mean.
        parts = np.maximum(logs, floors)
        np.minimum(parts, 0, out=parts, where=reported <= 0)
        counted = chemistry.in_mean & np.isfinite(parts)
        total = np.cumsum(np.where(counted, parts, 0), axis=1)[:, -1:]  # one order in any batch
        mean = total / np.maximum(counted.sum(axis=1, keepdims=True), 1)
        return logs - mean, shifts + mean
