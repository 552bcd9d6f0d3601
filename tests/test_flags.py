"""The default flags rest on evidence, and the promised rates hold."""

import numpy as np
import polars as pl
import pytest
from flag_tables import COLUMNS, SHARES, ordinary, spoilt
from support import gaussian, payments, quietly

import oddrow
from oddrow import Auto
from oddrow.core.copies import copy_groups
from oddrow.core.cuts import best_cut
from oddrow.core.folds import split_rows
from oddrow.kernels.statistics.order import content_keys


@pytest.mark.parametrize("kind", [*COLUMNS, "all"])
def test_an_ordinary_table_is_hardly_flagged(kind):
    assert Auto().fit(ordinary(kind, 2000, 11)).labels_.mean() <= 0.0075


def test_a_dip_in_the_scores_does_not_flag_all_that_lies_past_it():
    counts = [Auto().fit(ordinary("tiers", 300, seed)).labels_.sum() for seed in range(20)]
    assert max(counts) <= 0.02 * 300


@pytest.mark.parametrize("share", [0.01, 0.03, 0.08])
def test_the_ones_of_a_binary_column_are_not_flagged(share):
    X = gaussian(2000, 3, 0)
    X[:, 2] = np.arange(2000) < share * 2000
    X[5, 0] = 14
    flags = Auto().fit(X).labels_
    assert flags[5]
    assert flags.sum() <= 8


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("n_rows", [30, 2000])
def test_a_slip_of_unit_is_flagged_at_any_share(n_rows, share):
    tables, wrong = zip(*(spoilt(n_rows, 4, share, seed) for seed in range(11, 16)), strict=True)
    flags, wrong = np.array([Auto().fit(table).labels_ for table in tables]), np.array(wrong)
    assert flags[wrong].mean() >= 0.95
    assert flags[~wrong].sum() / len(tables) <= max(1, 0.005 * n_rows)


def test_a_code_among_large_numbers_is_no_slip():
    rng = np.random.default_rng(0)
    ports = rng.integers(30_000, 60_000, 2000)
    ports[:150], ports[150:153] = 53, [67, 80, 123]
    model = oddrow.Auto().fit(pl.DataFrame({"port": ports, "bytes": rng.gamma(5, 40, 2000)}))
    assert "unit" not in model.rules_.to_frame()["kind"]


def test_a_slip_to_a_smaller_unit_is_flagged_and_named():
    table = payments(1000, 0)
    table = table.with_columns(price=table["price"] / np.where(np.arange(1000) < 120, 1000, 1))
    result = oddrow.scan(table)
    assert result.flags[:120].all()
    assert "may be in another unit: 120 rows" in result.table["oddrow_reason"][0]


def test_a_gross_value_is_flagged_in_a_short_wide_table():
    X = 100 + 5 * gaussian(25, 40, 0)
    X[7, 3] = 250
    assert np.flatnonzero(Auto().fit(X).labels_).tolist() == [7]


@pytest.mark.parametrize("cause", ["shift", "factor in two columns", "currency"])
def test_a_separate_population_is_named_and_not_flagged(cause):
    rng, apart = np.random.default_rng(0), np.arange(2000) < 300
    columns = {name: rng.lognormal(4, 0.2, 2000) for name in ("amount", "weight", "age")}
    if cause == "shift":
        columns["amount"] += 400 * apart
    else:
        columns["amount"] *= np.where(apart, 150, 1)
        other = {"currency": np.where(apart, "JPY", "USD")}
        columns |= other if cause == "currency" else {"weight": columns["weight"] * (1 + 9 * apart)}
    result = oddrow.scan(pl.DataFrame(columns))
    (group,) = result.summary()["groups"]
    assert (group["rows"], group["column"]) == (300, "amount")
    assert ("JPY" in group["text"]) == (cause == "currency")
    assert result.flags.mean() < 0.02


@pytest.mark.parametrize("labelled", [False, True])
def test_the_order_of_a_tables_rows_changes_no_score(labelled):
    table = payments(3000, 0).drop("payment_id").with_columns(pl.col("price").round(0))
    table = table.with_columns(table["count"].scatter(range(0, 3000, 17), None))
    y = (table["price"] > 45).to_numpy() if labelled else np.full(3000, np.nan)
    order = np.random.default_rng(0).permutation(3000)
    first, second = Auto().fit(table, y), Auto().fit(table[order], y[order])
    assert np.array_equal(first.decision_scores_[order], second.decision_scores_)
    assert first.threshold_ == second.threshold_


def test_only_copies_share_a_key_and_columns_may_come_in_any_order():
    grid = np.indices((6, 6, 6)).reshape(3, -1).T.astype(float)
    assert len(set(content_keys(np.vstack([grid, grid])))) == 216
    X = gaussian(100, 4, 0).round(1)
    assert np.array_equal(content_keys(X), content_keys(X[:, ::-1]))


def test_copies_stay_in_one_fold():
    X, labels = np.tile(gaussian(100, 2, 0), (3, 1)), np.tile(np.arange(100) < 10, 3) * 1.0
    for rest, held in split_rows(labels, copy_groups(X)):
        assert not set(rest % 100) & set(held % 100)
        assert labels[held].sum() == 6


def test_random_labels_on_copies_earn_no_quality():
    X = np.column_stack([gaussian(600, 5, 0), np.random.default_rng(1).random(600) < 0.15])
    quality = quietly(oddrow.scan, np.vstack([X, X]), label="column_6").summary()["quality"]
    assert quality["model"]["roc_auc"] < 0.6


@pytest.mark.parametrize("known", ["all", "anomalies", "nothing"])
def test_false_alarms_are_a_share_of_the_normal_rows(known):
    X, odd = gaussian(2000, 4, 0), np.arange(2000) < 100
    X[odd] += 7
    y = {"all": odd, "anomalies": np.where(odd, 1, np.nan), "nothing": None}[known]
    flags = Auto(false_alarms=0.01).fit(X, y).labels_
    assert flags[odd].mean() > 0.95 if y is not None else flags.sum() == 19
    assert 0.005 <= flags[~odd].mean() <= 0.01 or y is None


def test_an_anomaly_verdict_keeps_the_cut_of_clean_rows():
    table = payments(2000, 0)
    verdict = oddrow.scan(table, clean=True).top[:1].with_columns(oddrow_verdict=pl.lit("anomaly"))
    result = oddrow.scan(table, clean=True, verdicts=verdict)
    assert "false-alarm rate of 1%" in result.summary()["cut"]
    assert 0.003 < result.model.predict(payments(5000, 1)).mean() < 0.02


def test_the_cut_from_labels_is_steady():
    rng, labels = np.random.default_rng(0), (np.arange(2000) < 40) * 1.0
    scores = rng.standard_normal(2000) + 2 * labels

    def spread(steadiness):
        tries = scores + 0.05 * np.random.default_rng(1).standard_normal((30, 2000))
        return np.ptp(
            [(one > best_cut(one, labels, None, None, steadiness)).sum() for one in tries]
        )

    assert spread(0.5) < spread(0) / 2


def test_rounding_hides_no_real_difference():
    X = [2.976, 30, 50] + gaussian(1000, 3, 0) * [0.002, 1, 5]
    new = [[2.97, 30.12, 51.37], [2.91, 30.12, 51.37], [3, 30.123456, 51.371234]]
    assert Auto().fit(X, np.zeros(1000)).predict(new).tolist() == [0, 1, 1]


@pytest.mark.parametrize("share", [0.07, 0.2, 0.35])
@pytest.mark.parametrize("n_shifted", [1, 6])
def test_a_population_of_any_size_is_spared_but_not_a_row_far_from_both(share, n_shifted):
    X = gaussian(2000, 6, 0)
    X[: int(share * 2000), :n_shifted] += 12
    X[-1, 0] = -60
    flags = Auto().fit(X).labels_
    assert flags[-1]
    assert flags.mean() < 0.01


def test_the_staff_with_a_bonus_are_not_flagged():
    rng = np.random.default_rng(0)
    bonus = rng.normal(500, 100, 1000).round() * (rng.random(1000) < 0.2)
    assert Auto().fit(np.column_stack([gaussian(1000, 2, 0), bonus])).labels_.sum() <= 5


def test_two_sizes_among_the_few_values_that_are_not_zero_are_no_slip():
    rng = np.random.default_rng(0)
    seconds = np.r_[np.zeros(2750), rng.lognormal(1, 0.6, 160), rng.lognormal(9, 0.6, 90)]
    model = oddrow.Auto().fit(pl.DataFrame({"seconds": seconds, "size": rng.normal(size=3000)}))
    assert "unit" not in model.rules_.to_frame()["kind"]
