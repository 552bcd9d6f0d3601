"""Repeated keys, rows and amounts, and what coincidence or habit explains."""

import runpy
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from oddrow.columns.infer import infer_plan
from oddrow.context import spill
from oddrow.context.repeats import rule
from oddrow.context.repeats.learning import learn_repeats
from oddrow.context.repeats.search import Marked, search
from oddrow.messages import gathering_notes


def ledger(n_rows, seed, days=365):
    """With a monthly rent, a weekly fee, a fortnightly wage and a price list."""
    rng = np.random.default_rng(seed)
    vendors = np.minimum(rng.zipf(1.3, n_rows), rng.integers(1, 80, n_rows))
    amounts = rng.lognormal(5 + vendors % 3, 0.6).round(2)
    priced = vendors == 4
    amounts[priced] = rng.choice([9.99, 25.0, 49.5, 120.0], priced.sum())
    lines = list(
        zip(
            vendors,
            rng.integers(40, size=n_rows),
            rng.integers(days, size=n_rows),
            amounts,
            strict=True,
        )
    )
    for vendor, pace, amount in (1, 30, 1234.56), (2, 7, 88.31), (90, 14, 2071.13):
        lines += [(vendor, 0, day, amount) for day in range(3, days, pace)]
    numbers = rng.choice(10**8, len(lines), replace=False)
    rows = [
        (
            f"Firm {vendor}",
            f"N{number:08}",
            f"E{clerk}",
            date(2025, 1, 1) + timedelta(int(day)),
            amount,
        )
        for (vendor, clerk, day, amount), number in zip(lines, numbers, strict=True)
    ]
    names = ["vendor", "invoice", "clerk", "day", "amount"]
    return pl.DataFrame(rows, names, orient="row").sort("day", maintain_order=True)


def with_repeats(table, seed):
    """With 5 copies and 5 repeats a week later; and for each of them, the row that it repeats."""
    once = table.with_row_index().filter(pl.len().over("amount") == 1, pl.col("amount") % 1 > 0)
    sources = once["index"].sample(10, seed=seed).to_list()
    later = table[sources[5:]].with_columns(
        pl.col("day") + timedelta(7), pl.col("invoice").str.replace("N", "M")
    )
    return pl.concat([table, table[sources[:5]], later]), dict(enumerate(sources, len(table)))


def customers(n_rows, seed, first=1000):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "customer": [f"C{number:06}" for number in first + np.arange(n_rows)],
            "phone": [f"555-{number:06}" for number in rng.integers(10**6, size=n_rows)],
            "born": np.datetime64("1950-01-01") + rng.integers(20_000, size=n_rows),
            "height": rng.normal(170, 9, n_rows).round(),
        }
    )


def repeats_in(table, training=None, batch=None):
    with gathering_notes():
        plan = infer_plan(fitted := table if training is None else training)
    rules = learn_repeats(fitted, plan)
    batches = (Marked.of(some, plan, rules) for some in table.iter_slices(batch or len(table)))
    return search(rules, batches, training=training is None)


def flagged(repeats):
    matches = repeats.matches.take(repeats.matches.strengths >= 0.5)
    return dict(zip(matches.rows.tolist(), matches.others.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_payments_made_twice_are_found_and_habits_are_not(seed):
    table, planted = with_repeats(ledger(3000, seed), seed)
    found = flagged(repeats_in(table))
    assert planted.items() <= found.items()
    assert len(found) <= len(planted) + 2


@pytest.mark.parametrize(("n_rows", "days"), [(300, 30), (2000, 30), (2000, 60), (10_000, 365)])
def test_a_ledger_without_repeats_has_no_finding(n_rows, days):
    assert not flagged(repeats_in(ledger(n_rows, 0, days)))


def test_one_true_duplicate_brings_no_coincidences_with_it():
    example = runpy.run_path(Path(__file__).parents[1] / "examples" / "make_expenses.py")
    table = example["with_a_duplicate"](*example["make_expenses"]())[0]
    assert flagged(repeats_in(table)) == {len(table) - 1: len(table) - 13}


def test_the_later_payment_is_the_repeat_wherever_it_stands():
    table, planted = with_repeats(ledger(3000, 0), 0)
    last, found = len(table) - 1, flagged(repeats_in(table.reverse()))
    assert all(found[last - row] == last - planted[row] for row in list(planted)[5:])


def test_a_habit_of_the_training_rows_is_no_repeat_where_it_comes_just_twice():
    new = ledger(200, 1, days=60)
    new = new.filter((pl.col("amount") != 88.31) | (pl.col("day") < date(2025, 1, 12)))
    assert len(flagged(repeats_in(new))) == 1
    assert not flagged(repeats_in(new, training=ledger(3000, 0)))


def test_batches_the_disk_and_types_change_nothing(monkeypatch, tmp_path):
    table = with_repeats(ledger(3000, 0), 0)[0]
    whole = repeats_in(table)
    monkeypatch.setattr(spill, "MOST_BYTES_HELD", 20_000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    plan, spilt = infer_plan(table), set()

    def batches():
        for place, some in enumerate(table.iter_slices(700)):
            yield Marked.of(some.cast(pl.String) if place % 2 else some, plan, whole.rules)
            spilt.update(tmp_path.rglob("*"))

    again = search(whole.rules, batches(), training=True)
    np.testing.assert_equal(tuple(again.matches), tuple(whole.matches))
    assert spilt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("n_repeats", [1, 5, 200])
def test_repeated_keys_are_found_and_shared_phones_are_not(n_repeats):
    table = customers(3000, 0)
    sources = np.random.default_rng(0).choice(2000, n_repeats, replace=False)
    keys = table["customer"].to_list()
    keys[-n_repeats:] = table["customer"].gather(sources)
    keys[2100:2110] = [None, "", "NA", " ", "null"] * 2
    table = table.with_columns(customer=pl.Series(keys))
    assert table["phone"].is_duplicated().any()
    expected = dict(enumerate(sources.tolist(), 3000 - n_repeats))
    assert flagged(repeats_in(table)) == expected
    assert flagged(repeats_in(table, training=customers(300, 1))) == expected


def test_in_a_table_with_the_newest_first_the_upper_key_is_the_repeat():
    table = customers(100, 0).sort("born", descending=True)
    table[10, "customer"] = table[60, "customer"]
    assert flagged(repeats_in(table)) == {10: 60}


def test_ids_that_are_meant_to_recur_are_no_keys():
    lines = customers(1000, 0)
    second_lines = lines[:80].with_columns(pl.col("height") + 1)
    assert not flagged(repeats_in(pl.concat([lines, second_lines])))
    files = [customers(n, n, 1000 * n).with_row_index("line", 1) for n in (1000, 40)]
    assert not flagged(repeats_in(pl.concat(files)))


def test_a_key_of_a_sample_is_dropped_if_the_whole_input_does_not_keep_it():
    sample = customers(300, 0)
    plan = infer_plan(sample)
    rules = learn_repeats(sample, plan)
    whole = pl.concat([customers(300, seed) for seed in range(3)])
    repeats = search(rules, [Marked.of(whole, plan, rules)], training=True)
    assert "unique:customer" in {one.name for one in rules} - {one.name for one in repeats.rules}
    assert not flagged(repeats)


def test_a_row_entered_again_under_a_new_number_is_found():
    table = ledger(1000, 0).with_columns(pl.col("amount") + np.pi).drop("invoice")
    table = table.unique("amount", maintain_order=True)
    table = pl.concat([table, table[[7, 500]]]).with_row_index("entry", 1)
    repeats = repeats_in(table)
    assert flagged(repeats) == {len(table) - 2: 7, len(table) - 1: 500}
    assert repeats.rules[repeats.places[0]].describe(8, np.nan) == "same as row 8 apart from entry"


@pytest.mark.parametrize("n_kinds", [3, 100, 3000])
def test_copies_in_traffic_are_no_findings(n_kinds):
    rng = np.random.default_rng(0)
    days = np.datetime64("2025-01-01") + rng.integers(30, size=3000)
    table = {"day": days, "size": rng.integers(n_kinds, size=3000), "port": rng.zipf(2, 3000) % 9}
    assert pl.DataFrame(table).is_duplicated().any()
    assert not flagged(repeats_in(pl.DataFrame(table)))


def test_a_running_total_that_rests_is_no_repeat():
    steps = np.random.default_rng(0).integers(1, 9000, (4, 250))
    steps[:, 100] = 0
    days = np.datetime64("2025-01-01") + np.tile(np.arange(250), 4)
    table = {"site": np.repeat(list("abcd"), 250), "day": days, "total": steps.cumsum(1).ravel()}
    assert not len(repeats_in(pl.DataFrame(table)).places)


def test_only_so_many_repeats_are_kept(monkeypatch):
    monkeypatch.setattr(rule, "MOST_MATCHES", 10)
    table = customers(100, 0)
    with gathering_notes() as notes:
        repeats = repeats_in(pl.concat([table, table]), training=table)
    assert flagged(repeats) == {100 + row: row for row in range(10)}
    assert "first 10 of 100" in notes[0]


@pytest.mark.parametrize(("count", "expected"), [(1, 0.004), (1, 0.006), (5, 1), (5, 1.2), (0, 0)])
def test_significance_is_that_of_the_poisson_tail(count, expected):
    from scipy.stats import poisson

    assert rule.is_significant(count, expected) == (poisson.sf(count - 1, expected) < 0.005)
