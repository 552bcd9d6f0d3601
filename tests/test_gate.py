import json

import numpy as np
import polars as pl
import pytest
from contracts import contracts, spoilt
from scipy import stats

import oddrow
from oddrow.core.profile import Profile, RowCounts
from oddrow.jobs.chance import Change
from oddrow.kernels.statistics.counts import binomial_tail

ALL = ["flags", "findings", "drift"]
COLUMNS = ["contract_id", "city", "zip", "plan", "notes", "start", "seats", "price", "total", "tax"]


def extract(n_rows, seed):
    return contracts(n_rows, seed).select(COLUMNS)


@pytest.fixture(scope="module")
def models():
    table = extract(2000, 0)
    auto = oddrow.scan(table, clean=True).model
    other = oddrow.scan(table, clean=True, method="ecod").model
    return {"auto": auto, "older": auto._with(profile=Profile()), "ecod": other}


def failed(job, *arguments, **options):
    try:
        gate = job(*arguments, **options).summary()["gate"]
    except oddrow.GateError as error:
        gate = error.result.summary()["gate"]
    assert gate["passed"] == (not gate["failures"])
    return {failure["check"] for failure in gate["failures"]}


def drift(model, table):
    found = oddrow.score(model, table).summary()["drift"]["findings"]
    return {(one["column"], one["kind"]) for one in found}


def test_the_tails_agree_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(100):
        n_new, n_old = (10 ** rng.uniform(0, 6, 2)).astype(int).tolist()
        rate = 10 ** rng.uniform(-4, -0.2)
        new, old = rng.binomial([n_new, n_old], [min(1, 1.1 * rate), rate]).tolist()
        expected = stats.hypergeom.sf(new - 1, n_new + n_old, new + old, n_new)
        assert Change.of_counts(new, n_new, old, n_old).p_value == pytest.approx(expected, 1e-5)
        expected = stats.binom.sf(new - 1, n_new, rate)
        assert binomial_tail(new, n_new, rate) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("n_rows", [1, 50, 700, 5000])
def test_a_good_extract_of_a_later_period_passes(models, n_rows):
    later = (pl.col("start").str.to_date() + pl.duration(days=600)).cast(str)
    table = extract(n_rows, 1).with_columns(later)
    assert not failed(oddrow.score, models["auto"], table, fail_on=ALL)


def test_a_few_breaches_of_many_rules_fail_but_not_one_row_that_breaks_them_all(models):
    table, wrong = extract(1000, 2), {"total": "1", "city": "Nevark", "contract_id": "", "tax": "x"}
    apart = together = table
    for place, (column, cell) in enumerate(wrong.items()):
        apart = spoilt(apart, [place, place + 10], column, lambda _, cell=cell: cell)
        together = spoilt(together, [0, 1], column, lambda _, cell=cell: cell)
    assert failed(oddrow.score, models["auto"], apart, fail_on=ALL[1:]) == {"findings"}
    assert not failed(oddrow.score, models["auto"], together, fail_on=ALL)


def test_breaches_pass_at_their_rate_in_training():
    def with_gaps(step, seed):
        return spoilt(extract(1500, seed), np.arange(0, 1500, step), "city", lambda _: None)

    model = oddrow.scan(with_gaps(50, 0)).model
    assert len(oddrow.score(model, with_gaps(50, 1), fail_on="findings").findings) >= 30
    assert failed(oddrow.score, model, with_gaps(10, 1), fail_on="findings")


def changed(**columns):
    return lambda table: table.with_columns(**columns)


ID = pl.col("contract_id")
CHANGES = {
    ("contract_id", "gaps"): changed(contract_id=pl.lit("")),
    ("contract_id", "form"): changed(contract_id=ID.str.slice(1)),
    ("contract_id", "repeats"): changed(contract_id=ID.first()),
    ("notes", "lost column"): lambda table: table.drop("notes"),
    ("region", "new column"): changed(region=pl.lit("west")),
    ("plan", "vanished"): lambda table: table.filter(pl.col("plan") != "yearly"),
    (None, "copies"): lambda table: pl.concat([table, table]),
    (None, "no rows"): lambda table: table.clear(),
}


@pytest.mark.parametrize("method", ["auto", "older", "ecod"])
def test_drift_in_ids_columns_and_whole_rows(models, method):
    table = extract(300, 3)
    assert not drift(models[method], table.rename(str.upper).with_columns(spare=None))
    for expected, change in CHANGES.items():
        assert expected in drift(models[method], change(table))


def test_drift_that_only_the_profile_shows(models):
    table = extract(600, 4)
    assert ("notes", "form") in drift(
        models["ecod"], changed(notes=pl.col("notes").str.head(20))(table)
    )
    reloaded = table[:100].with_columns(ID.str.replace("C4", "C5"))
    assert (None, "copies") in drift(models["ecod"], pl.concat([table, reloaded]))


def test_rows_that_are_the_same_by_chance_were_not_loaded_twice():
    def visits(n_rows, seed):
        values = np.random.default_rng(seed).integers(60, size=(n_rows, 3))
        return pl.DataFrame(values, ["a", "b", "c"]).cast(float) / 7

    model = oddrow.scan(visits(500, 0), clean=True, method="ecod").model
    assert not drift(model, visits(100_000, 1))


def test_copies_are_counted_across_batches(models):
    plan, table = models["auto"].plan_, extract(5000, 5)
    whole = RowCounts.of(pl.concat([table, table]), plan)
    parts = RowCounts.of(table[:10], plan).joined(RowCounts.of(table, plan))
    parts = parts.joined(RowCounts.of(table[10:], plan))
    assert all(map(np.array_equal, whole, parts))
    assert len(whole.counts) < len(table)


def test_a_scan_is_checked_against_itself():
    table = extract(1200, 6)
    assert not failed(oddrow.scan, table, fail_on=ALL[:2])
    wrong = spoilt(table, [7], "tax", lambda _: "900000")
    assert failed(oddrow.scan, wrong, fail_on=ALL[:2]) == set(ALL[:2])
    with pytest.warns(oddrow.OddrowWarning, match="no earlier rows"):
        assert failed(oddrow.scan, pl.concat([table, table]), method="ecod", fail_on="drift")


def test_a_check_that_could_not_fail_is_refused(models):
    table = extract(50, 7)
    with pytest.raises(oddrow.InputError, match="needs rules"):
        oddrow.score(models["ecod"], table, fail_on="findings")
    with pytest.raises(oddrow.InputError, match="--top"):
        oddrow.scan(table, top=3, fail_on="flags")
    with pytest.raises(oddrow.InputError, match="did you mean 'drift'"):
        oddrow.score(models["auto"], table, fail_on="drifts")


def test_the_command_writes_its_outputs_and_then_exits_with_1(models, run):
    models["auto"].save("m.oddrow")
    extract(200, 8).write_csv("good.csv")
    extract(200, 8).with_columns(pl.col("price").cast(float) * 100).write_csv("cents.csv")
    checks = [f"--fail-on={name}" for name in ALL]
    assert run("score", "m.oddrow", "good.csv", *checks)[::2] == (
        0,
        "Passed: flags, findings, drift.\n",
    )
    status, out, err = run("score", "m.oddrow", "cents.csv", *checks, "--out", "o.csv", "--json")
    assert (status, len(pl.read_csv("o.csv"))) == (1, 200)
    assert {failure["check"] for failure in json.loads(out)["gate"]["failures"]} == set(ALL)
    assert "Failed on findings:\n- The rule that total is price x seats has 200 findings" in err
    assert run("score", "m.oddrow", "cents.csv")[0] == 0


@pytest.mark.parametrize("error", [KeyError("a bug"), SystemExit(1), GeneratorExit()])
def test_nothing_else_exits_with_1(run, monkeypatch, error):
    def crash(**_):
        raise error

    assert run("scan", "--nonsense")[0] == run("nonsense")[0] == run("scan", "absent.csv")[0] == 2
    monkeypatch.setattr("oddrow.api.scan", crash)
    assert run("scan", "any.csv")[0] == 3
