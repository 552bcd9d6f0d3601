import numpy as np
import polars as pl
import pytest

import oddrow


def ledger(n_rows, seed, start="2024-01-01"):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "amount": rng.lognormal(3, 0.8, n_rows),
            "celsius": rng.normal(15, 4, n_rows),
            "change": rng.normal(0, 1, n_rows),
            "refund": rng.exponential(50, n_rows) * (rng.random(n_rows) < 0.2),
            "items": rng.poisson(2, n_rows),
            "shop": rng.choice(["north", "south", "west"], n_rows, p=[0.5, 0.3, 0.2]),
            "seller": [f"s{k}" for k in rng.zipf(1.5, n_rows)],
            "day": np.datetime64(start) + rng.integers(0, 30, n_rows).astype("m8[D]"),
        }
    )


@pytest.fixture(scope="module")
def model():
    return oddrow.Auto().fit(ledger(3000, 0))


def findings(model, frame):
    found = oddrow.score(model, frame).summary()["drift"]["findings"]
    return {(one["column"], one["kind"]): one["text"] for one in found}


@pytest.mark.parametrize("n_rows", [1, 5, 40, 300, 20_000])
def test_more_of_the_same_is_no_drift(model, n_rows):
    for seed in range(1, 5):
        assert findings(model, ledger(n_rows, seed, "2024-06-01")) == {}


def some(value, otherwise):
    return pl.when(pl.int_range(pl.len()) % 4 == 0).then(value).otherwise(otherwise)


@pytest.mark.parametrize(
    ("column", "change", "kind", "phrase"),
    [
        ("amount", pl.col("amount") * 100, "unit", "100 times"),
        ("amount", pl.col("amount") / 2.2, "unit", "about 1/2."),
        ("change", pl.col("change") * 1000, "unit", "times its usual size"),
        ("change", pl.col("change") / 1000, "unit", "of its usual size"),
        ("refund", pl.col("refund") * 100, "unit", "times its usual size"),
        ("refund", pl.col("refund") / 100, "unit", "of its usual size"),
        ("celsius", pl.col("celsius") * 1.8 + 32, "shift", "its median is 5"),
        ("amount", some(pl.col("amount") * 1000, "amount"), "shift", "outside its usual"),
        ("celsius", some(None, "celsius"), "gaps", "25% of rows, against 0%"),
        ("items", some(pl.lit("many"), pl.col("items").cast(str)), "words", "not a number in 25%"),
        ("shop", some(pl.lit("East"), "shop"), "new categories", "25% of rows: 'East'"),
        ("shop", some(None, "shop"), "gaps", "25% of rows"),
        ("shop", pl.lit("west"), "mix", "'west' in 100%"),
        ("day", some(None, "day"), "gaps", "25% of rows"),
    ],
)
def test_a_change_is_named_by_column_and_kind(model, column, change, kind, phrase):
    found = findings(model, ledger(2000, 1).with_columns(change.alias(column)))
    assert phrase in found[column, kind]
    assert {name for name, _ in found} <= {column, None}


def test_one_days_rows_have_one_weekday():
    table = ledger(700, 0).select("celsius", name=pl.col("day").dt.strftime("%A"))
    assert findings(oddrow.Auto().fit(table), table.filter(name="Monday")) == {}


def test_the_command_reports_drift_and_the_flagged_share(model, run):
    model.save("m.oddrow")
    ledger(500, 1).with_columns(pl.col("amount") * 1000).write_csv("new.csv")
    status, out, _ = run("score", "m.oddrow", "new.csv")
    assert status == 0
    assert "- amount is about" in out
    assert "- The model flags" in out
