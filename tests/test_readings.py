"""Readings in time: windows, flat lines and holes."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from support import quietly

import oddrow
from oddrow.context.runs import Runs
from oddrow.context.windows.baseline import Baseline
from oddrow.context.windows.series import Series
from oddrow.context.windows.summaries import summaries
from oddrow.kernels.statistics.windows import by_reading, nearest_distances

DAY = 96  # readings
FAULTS = {
    "flow has been 5.02 for 12 hours": (200, 248),
    "temp peaks": (500, 501),
    "at this time of day": (9 * DAY, 9 * DAY + 8),
    "flow averages": (1200, 1300),
    "pump ": (1600, 1700),
}


def plant(n_rows=20 * DAY, seed=0, first=0):
    rng, steps = np.random.default_rng(seed), np.arange(first, first + n_rows)
    return pl.DataFrame(
        {
            "at": [datetime(2026, 3, 2) + timedelta(minutes=15 * int(step)) for step in steps],
            "temp": 60 - 8 * np.cos(2 * np.pi * steps / DAY) + rng.normal(0, 0.3, n_rows),
            "flow": rng.normal(5, 0.1, n_rows),
            "pump": np.sin(steps / 3.7) + rng.normal(0, 0.05, n_rows),
        }
    )


def faulty(first=0):
    frame = plant(seed=1, first=first)
    temp, flow, pump = (frame[name].to_numpy().copy() for name in ("temp", "flow", "pump"))
    stuck, spike, night, step, rhythm = (slice(*rows) for rows in FAULTS.values())
    flow[stuck] = 5.02
    temp[spike] += 5
    temp[night] += 14
    flow[step] += 0.5
    pump[rhythm] = np.sin(np.arange(100) / 1.2)
    return frame.with_columns(temp=temp, flow=flow, pump=pump)


def series_of(times, values):
    return Series.of(Runs.of(pl.DataFrame({"time": 1.0 * times, "number:x": values}), []), "x")


@pytest.fixture(scope="module")
def model():
    return oddrow.scan(plant(), time="at", clean=True, false_alarms=0.001).model


@pytest.fixture(scope="module")
def scored(model):
    return oddrow.score(model, faulty(20 * DAY))


@pytest.mark.parametrize(("words", "rows"), FAULTS.items())
def test_each_kind_of_fault_is_flagged_and_told(scored, words, rows):
    table = scored.table[slice(*rows)]
    assert table["oddrow_flag"].mean() > 0.9
    assert table["oddrow_reason"].str.contains(words, literal=True).any()


def test_flags_end_where_the_faults_do(scored):
    is_healthy = np.ones(20 * DAY, bool)
    for rows in FAULTS.values():
        is_healthy[slice(*rows)] = False
    assert scored.flags[is_healthy].mean() < 0.05


def test_drift_is_flagged(model):
    later = plant(50 * DAY, 2, 20 * DAY).with_columns(pl.col("flow") + pl.row_index() / 8000)
    flags = oddrow.score(model, later).flags
    assert flags[:200].mean() < 0.02
    assert flags[-500:].mean() > 0.9


def test_healthy_readings_raise_no_flag():
    result = oddrow.scan(plant(), time="at")
    assert result.summary()["time"]["rows_are"] == "readings"
    assert not result.flags.any()


def test_the_order_of_rows_and_a_saved_model_change_no_score(model, scored, tmp_path):
    model.save(tmp_path / "plant.oddrow")
    order = np.random.default_rng(0).permutation(20 * DAY)
    again = oddrow.score(tmp_path / "plant.oddrow", faulty(20 * DAY)[order])
    np.testing.assert_allclose(again.scores, scored.scores[order], rtol=1e-6)


def test_holes_are_named_and_ties_gaps_and_jitter_raise_no_flag():
    rng, frame = np.random.default_rng(3), plant()
    frame = pl.concat([frame[:500], frame[500 + DAY // 2 :], plant(seed=9)[20:30]])
    jitter = pl.Series(rng.integers(0, 120_000, frame.height), dtype=pl.Duration("ms"))
    frame = frame.with_columns(
        pl.col("at")
        + pl.when(pl.row_index().is_between(600, 1800)).then(jitter).otherwise(timedelta(0)),
        pl.when(pl.row_index() % 9 > 0).then("flow"),
    )
    result = quietly(oddrow.scan, frame, time="at")
    assert (
        "The readings have 1 hole: 12 hours after 2026-03-07 04:45:00." in result.summary()["notes"]
    )
    assert not result.flags.any()


def test_each_machine_is_held_to_its_own_level():
    low, high = plant(), plant(seed=4).with_columns(pl.col("flow") + 1)
    high = high.with_columns(pl.col("flow") - pl.row_index().is_between(700, 739))
    both = pl.concat([low.with_columns(unit=pl.lit("a")), high.with_columns(unit=pl.lit("b"))])
    result = oddrow.scan(both, time="at", entity="unit")
    assert result.flags[20 * DAY + 700 :][:40].all()
    assert result.flags.sum() < 60
    assert "for this unit" in result.top["oddrow_reason"].str.join()[0]
    newcomer = plant(seed=5).with_columns(unit=pl.lit("c"), flow=pl.col("flow") + 0.3)
    reasons = quietly(oddrow.score, result.model, newcomer).table.filter(oddrow_flag=1)
    assert not reasons["oddrow_reason"].str.contains("averages").any()


def test_too_few_readings_are_refused():
    with pytest.raises(oddrow.InputError, match="--rows-are events"):
        quietly(oddrow.scan, plant(12), time="at", rows_are="readings")


def test_summaries_agree_with_each_window_worked_out_alone():
    values = np.random.default_rng(0).normal(size=300)
    series = series_of(np.arange(300) + 50 * (np.arange(300) >= 130), values)
    steps = np.where(np.isin(np.arange(300), [0, 130]), 0, np.abs(np.diff(values, prepend=0)))
    for size, (starts, found) in zip((4, 64), summaries(series, values, (4, 64)), strict=True):
        assert not ((starts < 130) & (starts + size > 130)).any()
        assert len(np.unique(starts[:, None] + np.arange(size))) == 300
        for start, summary in zip(starts, found, strict=True):
            x, moves = values[start : start + size], steps[start : start + size]
            mean, x = x.mean(), x - x.mean()
            parts = mean, x.std(), x.min(), x.max(), moves.mean(), moves.max()
            np.testing.assert_allclose(summary, [*parts, *x.reshape(4, -1).mean(1)], atol=1e-5)


@pytest.mark.parametrize(("hours", "period"), [(24, 86_400), (168, 604_800), (83.3, 0), (31, 0)])
def test_only_a_rhythm_that_keeps_to_the_calendar_is_taken_for_its_cycle(hours, period):
    times = np.arange(0, 35 * 86_400, 900)
    noise = np.random.default_rng(0).normal(0, 0.03, len(times))
    series = series_of(times, np.sin(2 * np.pi * times / 3600 / hours) + noise)
    assert Baseline.of(series, has_dates=True).period == period


def test_the_nearest_usable_window_is_found_even_among_near_ties():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(5, 1, 10)) + 1e-7 * rng.normal(size=(5, 20, 10))).reshape(-1, 10)
    points, windows = points.astype(np.float32), rng.normal(size=(300, 10)).astype(np.float32)
    usable, folds = rng.random((3, 100)) < 0.5, rng.integers(3, size=300)
    distances = np.linalg.norm(windows[:, None].astype(float) - points, axis=2)
    expected = np.where(usable[folds], distances, np.inf).min(axis=1)
    np.testing.assert_allclose(nearest_distances(windows, folds, points, usable), expected, 1e-13)


def test_each_reading_hears_from_the_windows_that_cover_it():
    rng = np.random.default_rng(0)
    starts = np.sort(rng.choice(192, 40, replace=False))
    oddness, finer = rng.normal(size=40), rng.exponential(size=200)
    for place, said in enumerate(
        zip(*by_reading(oddness, starts, 8, finer, -1.0, 3.0, 0.4), strict=True)
    ):
        expected = -1, -1, -1
        if len(over := np.flatnonzero((starts <= place) & (place < starts + 8))):
            held, least = min(finer[at : at + 8].max() for at in starts[over]), oddness[over].min()
            excuse = max(min(3 * (held - finer[place] - 0.4), least + 1), 0)
            expected = least - excuse, oddness[over].mean(), over[len(over) // 2]
        assert said == pytest.approx(expected)
