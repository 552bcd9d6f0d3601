"""Codes are not amounts, and amounts are not codes: by the values first, and then by the name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import quietly

import oddrow
from oddrow import InputError
from oddrow.columns.infer import infer_plan
from oddrow.messages import gathering_notes


def drawn(rng, pool, n_rows):
    """From a pool, some much more often than others."""
    weights = rng.lognormal(0, 1, len(pool))
    return rng.choice(pool, n_rows, p=weights / weights.sum())


def invoices(rng, n_rows):
    pool = [
        f"{'A' * (i % 4 == 0)}{rng.integers(10**3, 10 ** rng.integers(4, 12))}" for i in range(90)
    ]
    return rng.choice(pool, n_rows)


def ports(rng, n_rows):
    usual = rng.choice([443, 80, 53, 22, 8080, 3389], n_rows, p=[0.55, 0.2, 0.15, 0.04, 0.04, 0.02])
    return np.where(rng.random(n_rows) < 0.05, rng.integers(1024, 65536, n_rows), usual)


CODES = {
    "x|POSTAL": lambda r, n: [f"{v:05}" for v in drawn(r, r.integers(1000, 99999, 40), n)],
    "x|VendorNum|MCC": lambda r, n: drawn(r, r.integers(3000, 9999, 25), n),
    "x|InvNum": invoices,
    "x|cc_num": lambda r, n: drawn(r, r.integers(10**11, 10**16, 30), n),
    "x|ip": lambda r, n: [f"172.24.{v}.{v + 7}" for v in r.integers(100, 120, n)],
    "x|serial": lambda r, n: r.integers(10**11, 10**12, n),
    "x|ticket": lambda r, n: r.permutation(n + n // 5)[:n] + 70_000,
    "GL Account|cost_centre|acct": lambda r, n: drawn(r, np.arange(4000, 7000, 100), n),
    "dst_port|DestinationPort|dport|id.resp_p": ports,
    "src_port|Invoice No": lambda r, n: r.integers(32768, 61000, n),
    "store_id|Store|store_number|dept": lambda r, n: r.integers(1, 46, n),
    "status_code": lambda r, n: r.choice([200, 301, 404, 500], n, p=[0.9, 0.04, 0.05, 0.01]),
    "customer_id|zip": lambda r, n: r.zipf(1.5, n) % 5000 + 10_000,
    "__index_level_0__": lambda r, n: r.integers(0, 2 * n, n),
}
AMOUNTS = {
    "x|salary|account": lambda r, n: r.lognormal(11, 0.4, n).astype(int),
    "x|salary|wage": lambda r, n: np.sort(r.integers(20_000, 900_000, n)),
    "x|price|item": lambda r, n: r.lognormal(4, 1, n).astype(int),
    "x|credit_limit": lambda r, n: drawn(r, np.arange(1000, 9500, 500), n),
    "x|price": lambda r, n: drawn(r, [1299, 1499, 1999, 2499, 3999, 5999], n),
    "salary|city_population": lambda r, n: drawn(r, r.integers(30_000, 99_000, 20), n),
    "revenue|sales_usd": lambda r, n: r.integers(10**8, 10**9, n),
    "x|revenue": lambda r, n: r.lognormal(21.2, 0.3, n).astype(int),
    "x|price index|valued_at|checked_at": lambda r, n: r.normal(45_000, 2500, n).astype(int),
    "x|lines_of_code|units_per_sku|source_code": lambda r, n: r.poisson(40, n),
    "x|numbers|call_number|num_orders|no_of_items|order": lambda r, n: r.poisson(2, n),
    "x|claim_num": lambda r, n: r.geometric(0.7, n) - 1,
    "x|age|lipid|NO2|num": lambda r, n: r.integers(18, 90, n),
    "x|rating|item|item_3|uv_index": lambda r, n: r.integers(1, 6, n),
    "x|year|built": lambda r, n: drawn(r, r.integers(1950, 2026, 20), n),
    "x|pressure": lambda r, n: r.normal(1013, 6, n).astype(int),
    "x|adc": lambda r, n: (r.normal(600, 8, n).astype(int) * 3.7).astype(int),
    "x|bytes": lambda r, n: np.where(r.random(n) < 0.8, 0, r.lognormal(8, 2, n)).astype(int),
    "x|balance": lambda r, n: r.normal(0, 3000, n).astype(int),
    "x|rpm": lambda r, n: r.choice([1480, 2960], n) + r.integers(-9, 10, n),
    "amount": lambda r, n: [f"{v:09.0f}" for v in r.lognormal(8, 1, n)],
    "x|minute": lambda r, n: [f"{v:02}" for v in r.integers(0, 60, n)],
    "x": lambda r, n: [f"{v:,}" for v in drawn(r, r.integers(10_000, 99_999, 20), n)],
}


def misread(makers, wanted):
    wrong = []
    for seed, n_rows in enumerate([150, 600, 3000]):
        for names, make in makers.items():
            values = pl.Series(make(np.random.default_rng(seed), n_rows))
            values = values.cast(pl.String) if seed % 2 else values
            plan = quietly(infer_plan, pl.DataFrame(dict.fromkeys(names.split("|"), values)))
            wrong += [(names, c, n_rows) for c in plan.columns if c.kind not in wanted]
    return wrong


def test_codes_are_ids_or_categories():
    assert not misread(CODES, ("id", "category"))


def test_amounts_counts_and_readings_are_numbers():
    assert not misread(AMOUNTS, ("number",))


def test_a_frames_categories_stay_categories():
    rng = np.random.default_rng(0)
    grades = pd.Categorical(np.append(rng.integers(1, 900, 299), np.nan))
    table = pd.DataFrame(
        {"grade": grades, "band": pd.cut(rng.random(300), 3), "x": rng.random(300)}
    )
    table["month"] = pd.period_range("2020-01", periods=3, freq="M").repeat(100)
    plan = oddrow.Auto().fit(table).plan_
    assert [column.kind for column in plan.columns] == ["category"] * 2 + ["number", "category"]
    assert plan.categories[0].gap is not None


def test_types_settle_any_column_and_are_stored(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "Area": rng.integers(1, 9, 200),
            "zip": rng.integers(100, 999, 200),
            "a": rng.integers(45_000, 45_300, 200),
            "b": rng.integers(5 * 10**8, 6 * 10**8, 200),
            "c": [f"{m}:{s:02}" for m, s in rng.integers(5, 20, (200, 2))],
            "d": rng.random(200),
            "e": ["yes", "no"] * 100,
        }
    )
    kinds = ["category", "number", "date", "date", "number", "id", "text"]
    types = dict(zip(map(str.lower, table.columns), kinds, strict=True))
    quietly(oddrow.scan, table, types=types, method="ecod", save=tmp_path / "model.oddrow")
    assert [c.kind for c in oddrow.load(tmp_path / "model.oddrow").plan_.columns] == kinds
    for types, message in [
        ({"e": "number"}, "'e' holds no numbers"),
        ({"d": "date"}, "'d' holds no dates"),
        ({"e": "categry"}, "did you mean 'category'"),
        ({"zap": "id"}, "did you mean 'zip'"),
    ]:
        with pytest.raises(InputError, match=message):
            infer_plan(table, types=types)


def test_a_close_call_that_matters_names_the_option():
    rng = np.random.default_rng(0)
    codes, counts = drawn(rng, rng.integers(3000, 9999, 25), 500), rng.poisson(40, 500)

    def notes(table, **types):
        with gathering_notes() as found:
            infer_plan(pl.DataFrame(table), types=types)
        return " ".join(found)

    odd = {"my x": np.append(codes, 950_000), "source_code": np.append(counts, 90_000)}
    assert "--types 'my x=number'" in notes(odd)
    assert "--types source_code=category" in notes(odd)
    assert not notes(odd, **{"my x": "category", "source_code": "number"})
    assert not notes({"zip": codes, "source_code": counts, "price": odd["my x"][1:]})


def test_a_rare_supposed_code_is_a_value():
    values = np.random.default_rng(0).normal(30, 5, 500)
    for n_codes, sentinels in [(3, []), (20, [-200])]:
        values[:n_codes] = -200
        with gathering_notes() as notes:
            assert infer_plan(pl.DataFrame({"x": values})).numbers[0].missing == sentinels
        assert ("--missing=-200" in str(notes)) == (not sentinels)


def test_a_category_called_missing_is_no_gap():
    rng = np.random.default_rng(0)
    status = ["missing", None, *rng.choice(["found", "sold"], 298)]
    table = pl.DataFrame({"status": status, "x": np.append([0, 0], rng.normal(size=298))})
    result = quietly(oddrow.scan, table)
    renamed = quietly(oddrow.scan, table.with_columns(pl.col("status").replace("missing", "lost")))
    assert np.allclose(result.scores, renamed.scores)
    word, gap = (why.reasons[0] for why in result.model.explain(table[:2]))
    assert (word.value, gap.value) == ("missing", None)
    assert word.text.startswith("status 'missing'")
    lost = table.with_columns(status=pl.lit("missing"))
    drift = quietly(oddrow.score, result.model, lost).summary()["drift"]["findings"]
    assert {finding["kind"] for finding in drift if finding["column"]} == {"mix", "vanished"}
