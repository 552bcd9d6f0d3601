"""`judge` on one row, against the methods that take a frame."""

import gc
import json
import pickle
import random
import re
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from example_models import new_rows
from example_tables import of_every_kind
from make_expenses import make_expenses
from support import quietly

import oddrow
from oddrow.columns.date_column import DateColumn
from oddrow.columns.dates import DAY_FIRST, ISO, TIME_ONLY
from oddrow.columns.frames import as_table
from oddrow.columns.one_date import read_moment
from oddrow.columns.record import Record
from oddrow.columns.record_reader import RecordReader
from oddrow.rules.batch import Batch
from oddrow.rules.screens import Screens

MODELS = [
    pytest.param(path, marks=() if re.match("auto(-|$)|knn", path.stem) else pytest.mark.slow)
    for path in sorted((Path(__file__).parent / "models" / "v3").glob("*.oddrow"))
]
ODD_CELLS = [
    *(None, "", " ", "n/a", "none", "never seen", "Zoë", "7", "007", "7.0", "-3.5", "1,5", "1e3"),
    *("$12", "5%", "2026-02-30", "2026-03-01", "2031-03-01T10:30:00Z", "1 May 2026", "2026-09"),
    *(0, 7, -1, 2**70, 1.0, 0.1, 1e200, float("nan"), float("inf"), True, Decimal("2.50")),
    *(date(1900, 1, 1), datetime(2026, 3, 1, 23, 59, 59, 999_999), [1, 2], {"a": 1}),
    *(np.float32(0.1), np.int64(3)),
]


def typed(cell):
    try:
        return json.loads(cell)
    except (TypeError, ValueError):
        return cell


def spoilt(rows, count, seed):
    """As JSON may bring them: typed or not, in any order, and with up to two cells amiss."""
    draw = random.Random(seed)
    for _ in range(count):
        row = draw.choice(rows)
        as_given = draw.choice([typed, lambda cell: cell])
        row = {name: as_given(row[name]) for name in draw.sample(list(row), len(row))}
        for name in draw.sample(list(row), draw.randrange(3)):
            cell, other = row[name], draw.choice(rows)[name]
            scaled = (
                typed(cell) * draw.choice([-1, 1.01, 1000]) if type(typed(cell)) is float else 0
            )
            slips = [other, other, scaled, f" {cell}", str(cell).upper(), f"{cell}x"]
            row[name] = draw.choice(draw.choice([slips, ODD_CELLS]))
        if draw.random() < 0.1:
            del row[draw.choice(list(row))]
        yield row | {"not a column": "x"}


def assert_agrees(model, row, with_reasons=False):
    try:
        score = model.decision_function(frame := [row])[0]
    except oddrow.InputError as error:
        with pytest.raises(oddrow.InputError, match=re.escape(str(error))):
            model.judge(row)
        return
    judgement = model.judge(row)
    assert judgement.score == score, row
    if with_reasons:
        assert judgement.flag == model.predict(frame)[0]
        assert judgement.p_value == model.p_value(frame)[0]
        assert judgement.reasons == model.explain(frame)[0].reasons


@pytest.fixture(scope="module")
def claims():
    table = make_expenses(n_rows=400)[0]
    return quietly(oddrow.Auto().fit, table), table


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_every_example_model_judges_a_dict_as_it_does_a_frame(path):
    model, rows = oddrow.load(path), new_rows(path.stem).to_dicts()
    assert_agrees(model, rows[0], with_reasons=path.stem.startswith("auto"))
    for row in spoilt(rows, 5 if path.stem.startswith("auto") else 1, path.stem):
        assert_agrees(model, row)


def test_a_record_is_read_as_a_frame_is_and_no_screen_hides_a_breach():
    table = of_every_kind(600, 1)
    model = quietly(oddrow.Auto().fit, table)
    checker = model._fitted.evidence.checker(model.plan_, [])
    reader, screens = RecordReader(model.plan_), Screens(checker.rules, checker.layout)
    broken = set()
    for row in spoilt(table.to_dicts(), 120, 0):
        if reader.can_read(record := Record(row)):
            cells, values = reader.read(record)
            for ours, theirs in zip(cells, model.plan_.read(frame := as_table([row])), strict=True):
                np.testing.assert_array_equal(ours, theirs, str(row))
            found = checker.breaches(Batch(frame, checker.layout, cells, False))
            assert found.keys() <= set(screens.doubtful(values, record)), row
            broken |= {type(checker.rules[place]) for place in found}
    assert len(broken) >= 10


def test_an_ordinary_row_needs_no_frame(claims, monkeypatch):
    model, table = claims
    rows = table.to_dicts()
    scores = model.decision_function(table)
    usual = np.argsort(scores)[:200]
    framed, frame = [], Record.frame
    monkeypatch.setattr(Record, "frame", lambda *given: framed.append(given) or frame(*given))
    assert [model.judge(rows[at]).score for at in usual] == scores[usual].tolist()
    assert len(framed) <= 2  # a screen may doubt a row that keeps its rule


@pytest.mark.parametrize("zone", ["", "local", "+00:00", "+01:00", "UTC", "Europe/Paris"])
def test_one_date_is_read_as_its_column_would_read_it(zone):
    draw, n_read = random.Random(zone), 0
    for _ in range(40):
        spec, epoch = draw.choice([ISO, ISO, DAY_FIRST, TIME_ONLY]), draw.choice([0, 0, 1000])
        column = DateColumn("at", spec, zone=zone, epoch=epoch)
        day = draw.choice([datetime(2026, 3, 29), datetime(2026, 7, 1), datetime(1969, 12, 31)])
        at = day + timedelta(seconds=draw.uniform(0, 86_400))
        text = at.isoformat(draw.choice("T "), draw.choice(["minutes", "seconds", "microseconds"]))
        aware = at.replace(tzinfo=draw.choice([UTC, timezone(timedelta(hours=2))]))
        cells = [text + draw.choice(["", "Z", "+02:00", "-09:30"]), at, aware, at.date()]
        for cell in [*cells, str(at.date()), int(aware.timestamp() * 1000)]:
            if (moment := read_moment(column, cell)) is not None:
                expected, n_read = np.ravel(column.parse(pl.Series([cell]))), n_read + 1
                assert moment == pytest.approx(tuple(expected), abs=1e-9), (column, cell)
    assert n_read > 60


def test_a_row_may_be_a_frame_a_series_or_an_array(claims):
    model, table = claims
    frame, score = table.to_pandas(), model.decision_function(table)[3]
    for row in (table[3], frame.iloc[[3]], frame.iloc[3]):
        assert model.judge(row).score == score
    row = table.row(3, named=True)
    assert model.judge({name.upper(): cell for name, cell in row.items()}).score == score
    gap = model.judge(row | {"total": None, "filed_at": None}).score
    assert model.judge(row | {"total": pd.NA, "filed_at": pd.NaT}).score == gap != score
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert (knn := oddrow.KNN().fit(X)).judge(X[0]).score == knn.decision_function(X[:1])[0]
    for wrong in (table[:2], table[:0], None, "{}", [row]):
        with pytest.raises(oddrow.InputError, match="one row, not "):
            model.judge(wrong)


def test_a_frame_keeps_the_meaning_of_its_types(claims):
    model, table = claims
    filed, endless = pl.col("filed_at").str.to_datetime(), pl.lit(2**31 - 1).cast(pl.Date)
    for change in (
        pl.col("spent_on").str.to_date(),
        filed.dt.cast_time_unit("ns"),
        filed.dt.replace_time_zone("Asia/Tokyo"),
        endless.alias("spent_on"),
        pl.lit(None, pl.Date).alias("spent_on"),
        pl.col("total").cast(pl.Float32),
        pl.col("units").cast(pl.UInt8),
        pl.col("team").cast(pl.Categorical),
    ):
        row = table[3].with_columns(change)
        assert model.judge(row).score == model.decision_function(row)[0], change


@pytest.mark.parametrize("cell", [[1, "a"], 10**50, "\ud800"], ids=["mixed", "huge", "half"])
def test_json_that_no_column_can_hold_is_an_odd_cell(claims, cell):
    model, table = claims
    row = table.row(3, named=True)
    for name in row:
        assert model.judge(row | {name: cell}).score > model.judge(row).score


def test_it_follows_parameters_and_fits_but_a_judgement_does_not(claims):
    model, table = pickle.loads(pickle.dumps(claims))
    row = table.row(3, named=True) | {"total": "1.00"}
    before, reasons = model.judge(row), model.explain([row])[0].reasons
    assert before.flag
    assert model.set_params(skip_rules="all").judge(row).score < before.score
    assert model.set_params(contamination=1.0).judge(table.row(3, named=True)).flag
    assert_agrees(quietly(model.fit, table[:100]), row, with_reasons=True)
    row.clear()
    assert before.reasons == reasons
    gone = weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None


def test_threads_can_share_a_model(claims):
    model, table = pickle.loads(pickle.dumps(claims))
    with ThreadPoolExecutor(4) as pool:
        scores = [one.score for one in pool.map(model.judge, table.to_dicts())]
    assert scores == model.decision_function(table).tolist()
