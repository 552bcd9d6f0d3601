"""The quality that is printed is what new rows would show."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score
from support import gaussian, quietly

import oddrow
from oddrow.columns.infer import infer_plan
from oddrow.columns.options import ReadOptions
from oddrow.evaluation.split_column import split_column
from oddrow.evaluation.splits import last_period

DAY = np.datetime64("2026-01-01")


def card_payments(n_days):
    """Each terminal is skimmed for a week, so its past says little of its future."""
    rng = np.random.default_rng(0)
    days, tills = np.repeat(np.arange(n_days), 20), rng.integers(0, 20, 20 * n_days)
    fraud = tills // 2 == days // 7 % 10
    return pl.DataFrame(
        {
            "paid": DAY + days,
            "till": [f"T{till}-{day // 7}" for till, day in zip(tills, days, strict=True)],
            "amount": rng.normal(50 + 8 * fraud, 10),
            "fraud": fraud,
        }
    )


def quality(table, label="fraud", **options):
    return quietly(oddrow.scan, table, label=label, **options).summary()["quality"]


def test_printed_quality_is_that_of_the_next_period():
    past, future = (table := card_payments(105))[:1400], table[1400:]
    result = quietly(oddrow.scan, past, label="fraud")
    true = average_precision_score(future["fraud"], result.model.decision_function(future))
    printed = result.summary()["quality"]
    assert "forward in time, fitted on paid before 2026-02-26" in printed["split"]
    assert printed["model"]["average_precision"] == pytest.approx(true, abs=0.15)
    assert quality(past, split_by="none")["model"]["average_precision"] > true + 0.4
    by_till = quality(past, split_by="till")
    assert by_till["split"] == "each till kept together"
    assert by_till["model"]["average_precision"] < true + 0.2
    comparison = quietly(oddrow.compare, past, label="fraud", method="ecod")
    assert comparison.summary()["split"] == "each fitted on the past of paid"


def test_a_held_out_group_is_not_flagged_for_being_new():
    rng, fraud = np.random.default_rng(0), np.arange(1600) % 41 == 0
    regions = np.resize(["north", "south", "east", "west"], len(fraud))
    table = pl.DataFrame({"region": regions, "amount": rng.normal(50 + 60 * fraud, 10)})
    options = {"label": fraud, "split_by": "region"}
    result = quietly(oddrow.scan, table, **options)
    printed = result.summary()["quality"]
    assert printed["false_alarms"] < 0.02
    assert printed["model"]["average_precision"] > 0.9
    assert [column.used for column in result.model.plan_.columns[:2]] == [True, True]
    assert quietly(oddrow.compare, table, method="auto", **options).table["accuracy"][0] > 0.98


def test_anomalies_of_one_day_are_split_at_random_and_that_is_said():
    table = card_payments(20).with_columns(fraud=pl.col("paid") == DAY + 3)
    assert "folds are random" in quality(table)["remark"]
    comparison = quietly(oddrow.compare, table, label="fraud", method="ecod")
    assert comparison.summary()["split"] == "stratified at random"


@pytest.mark.parametrize("seed", range(20))
def test_the_last_period_leaves_anomalies_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    seconds, start = rng.permutation(500).astype(float), rng.integers(0, 440)
    labels = ((seconds > start) & (seconds <= start + rng.integers(2, 50))).astype(float)
    ((train, test),) = last_period(labels, seconds)
    assert seconds[train].max() < seconds[test].min()
    assert min(labels[train].sum(), labels[test].sum()) >= min(10, labels.sum() // 2)


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["expires", "joined", "sold", "dob", "closed", "exported"], "sold"),
        (["dob"], None),
        (["geburt"], None),
        (["closed"], None),
    ],
)
def test_the_time_of_the_events_is_chosen(names, chosen):
    rng = np.random.default_rng(0)
    sold = DAY + rng.integers(0, 90, 500)
    frame = pl.DataFrame(
        {
            "sold": sold,
            "expires": sold + rng.integers(0, 1500, 500),
            "joined": sold - rng.integers(0, 1500, 500),
            "dob": sold - 7000,
            "geburt": sold - rng.integers(7000, 30000, 500),
            "closed": pl.Series(sold + 5).scatter(range(400), None),
            "exported": (DAY + 99).astype("M8[ms]") + 1000 * np.arange(500),
        }
    )[:, names]
    for plan in (infer_plan(frame), infer_plan(frame, {"sold": "ignored"})):
        assert getattr(split_column(frame, plan, None, ReadOptions()), "name", None) == chosen


def test_copies_with_random_labels_get_no_credit():
    labels = np.random.default_rng(0).random(300) < 0.3
    table = pl.DataFrame(gaussian(300, 5, 0)).with_columns(y=labels)
    twice = pl.concat([table, table])
    assert oddrow.compare(twice, label="y", method="auto").table["roc_auc"][0] < 0.62
    printed = quality(table, "y")
    assert printed["model"]["roc_auc"] < 0.62
    assert "no better than none" in printed["remark"]


def test_labels_that_help_get_no_such_remark():
    table = pl.DataFrame(gaussian(300, 3, 0), list("abc")).with_columns(y=pl.col("a").abs() < 0.2)
    assert "remark" not in quality(table, "y")
