"""What a sensor usually reads, for each entity and time of the day or week."""

from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.context.timeline import UNITS
from oddrow.context.windows.series import Series, medians
from oddrow.kernels.arrays import Floats, Ints, require, sample_rows
from oddrow.modelfile.tags import stored

CYCLES = {UNITS["day"]: "day", UNITS["week"]: "week"}

_ROWS_TO_STUDY = 100_000
_FEWEST_CYCLES, _FEWEST_IN_BIN, _NARROWEST_BIN = 3.9, 6, 900
_GAIN = 0.75  # a cycle must leave less than this of the deviations
_OFF_BEAT = (0.99, 0.997, 1.003, 1.01)
_TAIL = 0.005  # that is clipped for a scale


class Scaled(NamedTuple):
    values: Floats  # from the usual value, in scales
    removed: Floats  # from those, as drift
    usual: Floats
    scales: Floats


@stored("baseline")
class Baseline:
    keys: Ints  # rising
    profiles: Floats  # by entity and bin of the cycle; the last row is for any other entity
    scales: Floats  # by entity, likewise
    period: float  # 0 for no cycle
    slow: int = 315  # so many readings, a stride apart, have the drift as their median
    stride: int = 13  # a prime, which locks on to few cycles
    free_drift: float = 1.0  # in scales; more than this counts by its logarithm
    knee: float = 0.3

    def __post_init__(self) -> None:
        require(len(self.profiles) == len(self.scales) == len(self.keys) + 1 > 1, "baseline")

    @classmethod
    def of(cls, series: Series, has_dates: bool) -> "Baseline":
        rows = sample_rows(len(series), _ROWS_TO_STUDY)
        keys, entities = np.unique(series.grid.keys[rows], return_inverse=True)
        times, values = series.grid.times[rows], series.values[rows]
        step = float(np.median(series.grid.steps[rows]))
        period, n_bins = _cycle(times, values, entities, step) if has_dates else (0.0, 1)
        profiles = _profiles(times, values, entities, period, n_bins)
        left = values - _along(profiles, entities, times, period)
        scales = _scales(left, entities, profiles.mean(axis=1))
        profiles = np.vstack([profiles, np.median(profiles, axis=0)])
        return cls(keys, profiles, np.append(scales, np.median(scales)), period)

    def scaled(self, series: Series) -> Scaled:
        """Drift is damped, so that it is still odd but hides no fault on top of it."""
        usual, scales = self._expected(series)
        values = (series.values - usual) / scales
        drift = _drift(series, values, self.slow, self.stride)
        excess = drift - drift.clip(-self.free_drift, self.free_drift)
        removed = excess - self.knee * np.arcsinh(excess / self.knee)
        return Scaled(values - removed, removed, usual, scales)

    def _expected(self, series: Series) -> tuple[Floats, Floats]:
        """Each reading's usual value, and its scale. A new entity has a level of its own."""
        places = self.keys.searchsorted(series.grid.keys)
        is_new = self.keys[np.minimum(places, len(self.keys) - 1)] != series.grid.keys
        places[is_new] = len(self.keys)
        usual = _along(self.profiles, places, series.grid.times, self.period)
        if is_new.any():
            usual += (
                is_new * medians(series.values - usual, series.grid.entities)[series.grid.entities]
            )
        return usual, self.scales[places]


def _drift(series: Series, values: Floats, count: int, stride: int) -> Floats:
    """Each stretch's first and last readings are taken too, so no line joins two entities."""
    if not len(taken := series.grid.windows(1, stride)):
        return values
    entities = series.grid.entities[taken]
    median = pl.col("x").rolling_median(count, center=True, min_samples=1)
    frame = pl.DataFrame({"x": values[taken], "entity": entities})
    found = frame.select(median.over("entity") if entities[-1] else median).to_series()
    return np.asarray(np.interp(np.arange(len(series)), taken, found))


def _cycle(times: Floats, values: Floats, entities: Ints, step: float) -> tuple[float, int]:
    """The period and number of bins with which each entity's earlier half foretells its later."""
    is_early = times <= (middles := medians(times, entities)[entities])
    early, late = ((times[half], values[half], entities[half]) for half in (is_early, ~is_early))
    each = np.median(np.bincount(entities))
    length = 4 * np.median(np.abs(times - middles))  # of a usual entity's series

    def error(period: float, n_bins: int) -> float:
        left = late[1] - _along(_profiles(*early, period, n_bins), late[2], late[0], period)
        return _deviation(left - medians(left, late[2])[late[2]])

    best, least = (0.0, 1), None
    for period in CYCLES:
        n_bins = int(min(period / max(step, _NARROWEST_BIN), each / _FEWEST_IN_BIN))
        if n_bins > 1 and length >= _FEWEST_CYCLES * period:
            least = error(*best) if least is None else least
            found = error(period, n_bins)
            # A rhythm that only comes close to the calendar's would slip further every week.
            rivals = (error(period * off, n_bins) for off in _OFF_BEAT)
            if found < _GAIN * least and all(rival >= _GAIN * found for rival in rivals):
                best, least = (float(period), n_bins), found
    return best


def _profiles(times: Floats, values: Floats, entities: Ints, period: float, n_bins: int) -> Floats:
    phases = _phases(times, period) if period else np.zeros(len(times))
    found = medians(values, entities * n_bins + np.rint(phases * n_bins).astype(np.int64) % n_bins)
    found = np.append(found, np.full(-len(found) % n_bins, np.nan))
    bins, profiles = np.arange(n_bins), found.reshape(-1, n_bins)
    for profile in profiles:
        if (empty := np.isnan(profile)).any():
            profile[empty] = np.interp(bins[empty], bins[~empty], profile[~empty], period=n_bins)
    return profiles


def _along(profiles: Floats, entities: Ints, times: Floats, period: float) -> Floats:
    if not period:
        return np.asarray(profiles[entities, 0])
    n_bins = profiles.shape[1]
    at = _phases(times, period) * n_bins
    bins, round_again = at.astype(np.int64), np.arange(n_bins + 2) % n_bins
    cells, table = entities * (n_bins + 2) + bins, profiles.take(round_again, axis=1)
    low, high = table.take(cells), table.take(cells + 1)
    return np.asarray(low + (at - bins) * (high - low))


def _phases(times: Floats, period: float) -> Floats:
    """From 0 to 1."""
    cycles = times / period
    return np.asarray(cycles - np.floor(cycles))


def _deviation(residuals: Floats) -> float:
    sizes = np.abs(residuals)
    return float(np.minimum(sizes, np.quantile(sizes, 1 - 2 * _TAIL)).mean())


def _scales(residuals: Floats, entities: Ints, centres: Floats) -> Floats:
    """Winsorised standard deviations, unless the tails are all that varies."""
    x = pl.col("x")
    clipped = x.clip(x.quantile(_TAIL, "higher"), x.quantile(1 - _TAIL, "lower"))
    frame = pl.DataFrame({"x": residuals, "entity": entities}).group_by("entity")
    spreads = frame.agg(inner=clipped.std(0), whole=x.std(0)).sort("entity")
    inner, whole, size = spreads["inner"].to_numpy(), spreads["whole"].to_numpy(), np.abs(centres)
    rounding = 1e-12 * size + 1e-9 * whole
    varies = [inner > rounding, whole > rounding, size > 0]
    return np.asarray(np.select(varies, [inner, whole, size / 10], 0.1))
