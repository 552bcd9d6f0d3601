import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from contracts import TOWNS, WORDS, contracts, spoilt
from polars.testing import assert_frame_equal
from support import quietly

from oddrow.columns.infer import infer_plan
from oddrow.columns.plan import Plan
from oddrow.modelfile import codec
from oddrow.rules.checker import Checker
from oddrow.rules.findings import FLAG
from oddrow.rules.learning import learn_rules
from oddrow.rules.ruleset import RuleSet

TABLE = contracts(4000, 1)


class Learnt:
    def __init__(self, table, labels=None):
        self.table, self.plan = table, quietly(infer_plan, table)
        labels = np.full(len(table), np.nan) if labels is None else labels
        self.rules = learn_rules(table, self.plan, self.plan.read(table), labels).rules
        self.sentences = self.rules.to_frame()["text"].to_list()

    def findings(self, new=None, least=0.5):
        table = self.table if new is None else new
        checker = Checker(self.rules.without(["gross", "unit"]), self.plan)
        return checker.check(table, self.plan.read(table), new is None).to_frame(least)


@pytest.fixture(scope="module")
def clean():
    return Learnt(TABLE)


def slip(text, row):
    at = 1 + int(row["contract_id"][1:]) % (len(text) - 2)
    return text[:at] + "qzjkv"[int(row["contract_id"][1:]) // 7 % 5] + text[at:]


def other_town(row):
    step = 1 + int(row["contract_id"][1:]) // 10 % (len(TOWNS) - 1)
    return TOWNS[(TOWNS.index(row["city"]) + step) % len(TOWNS)]


def days_before(row):
    return str(date.fromisoformat(row["start"]) - timedelta(3))


FAULTS = {
    "shape": ("phone", lambda row: "user7@example.com"),
    "shape of length": ("phone", lambda row: row["phone"][:-1]),
    "shape of a date": ("start", lambda row: "2026-02-30"),
    "shape of a number": ("usage", lambda row: row["usage"] + "x?"),
    "spelling": ("plan", lambda row: slip(row["plan"], row)),
    "spelling in text": ("notes", lambda row: slip(max(row["notes"].split(), key=len), row)),
    "dependency": ("city", other_town),
    "order": ("end", days_before),
    "sign": ("usage", lambda row: "-25"),
    "range": ("month", lambda row: str(30 + int(row["contract_id"][1:]) % 997)),
    "range in a group": ("rent", lambda row: str(round(8 * float(row["rent"]), 2))),
    "product": ("seats", lambda row: str(int(row["seats"]) + 1)),
    "sum": ("gross", lambda row: str(round(float(row["gross"]) + 5, 2))),
    "presence": ("contract_id", lambda row: None),
    "presence in an empty column": ("spare", lambda row: "9999999"),
    "vocabulary": ("plan", lambda row: "whatever"),
}


def test_a_clean_table_and_new_rows_like_it_have_no_finding(clean):
    assert clean.findings().is_empty()
    assert clean.findings(contracts(4000, 2)).is_empty()
    assert {
        "total is price x seats",
        "gross is tax + total",
        "zip determines city",
        "end is not before start",
        "phone is like 999-999-9999",
    } <= set(clean.sentences)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_found_in_new_rows_alone_or_among_others(clean, fault):
    new = spoilt(contracts(40, 3), [7], *FAULTS[fault])
    found = clean.findings(new)
    assert found["row"].to_list() == [7]
    assert found["kind"][0] == fault.split()[0]
    assert FAULTS[fault][0] in [found["column"][0], *found["sources"][0]]
    assert (found["strength"][0] >= FLAG) == (fault != "range")
    assert_frame_equal(clean.findings(new[7]).drop("row"), found.drop("row"))


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("shape", r"phone 'user7@example.com' is not like 999-999-9999"),
        ("spelling", r"plan '\w+' is nearly '(monthly|yearly|lifetime)' \(1,\d+ rows\)"),
        ("dependency", r"city '\w+' where zip '0\d+' has '\w+' in \d+ of \d+ rows"),
        ("order", r"end [\d-]+ is before start [\d-]+ \(never in 4,000 rows\)"),
        ("sum", r"gross [\d.]+ where tax \+ total is [\d.]+"),
    ],
)
def test_findings_are_sentences(clean, fault, text):
    found = clean.findings(spoilt(contracts(9, 3), [7], *FAULTS[fault]))
    assert found["text"].str.contains(f"^{text}$").to_list() == [True]


@pytest.mark.parametrize(
    "fault",
    [
        *("shape", "shape of length", "shape of a date", "spelling", "spelling in text"),
        *("dependency", "order", "range", "product", "sum", "presence"),
    ],
)
def test_a_rule_holds_up_when_a_tenth_of_its_column_is_wrong(fault):
    rows = np.arange(0, len(TABLE), 10)
    found = Learnt(spoilt(TABLE, rows, *FAULTS[fault])).findings()
    assert found["row"].is_in(rows.tolist()).all()
    assert found["row"].n_unique() >= 0.9 * len(rows)


def dirty():
    table = TABLE
    for place, (column, change) in enumerate(FAULTS.values()):
        table = spoilt(table, [place, 100 + place], column, change)
    return table


def test_the_order_of_rows_and_columns_changes_nothing():
    table = pl.concat([dirty(), contracts(7000, 4)])
    order = np.random.default_rng(0).permutation(len(table))
    first, second = Learnt(table), Learnt(table[order].select(table.columns[::-1]))
    assert codec.fingerprint({"": first.rules.rules}) == codec.fingerprint({"": second.rules.rules})
    found = second.findings(least=0)
    found = found.with_columns(row=order[found["row"]]).sort("row", maintain_order=True)
    assert_frame_equal(found, first.findings(least=0))


def test_stored_rules_give_the_same_findings():
    learnt, arrays = Learnt(dirty()), {}

    def store(array):
        arrays[str(len(arrays))] = array
        return str(len(arrays) - 1)

    before, text = learnt.findings(), codec.encode({"rules": learnt.rules}, store)
    learnt.rules = codec.decode(json.loads(text)["rules"], RuleSet, arrays.__getitem__)
    assert len(before) > 20
    assert_frame_equal(learnt.findings(), before)


def test_a_new_table_may_lack_its_ids_and_text_or_have_no_rows(clean):
    new = spoilt(contracts(30, 3), [7], *FAULTS["sum"]).drop("phone", "notes", "spare")
    assert clean.findings(new)["row"].to_list() == [7]
    assert clean.findings(new[:0]).is_empty()


def test_a_rule_is_turned_off_by_its_name_or_a_leading_part(clean):
    def names(*skipped):
        return set(clean.rules.without(skipped).to_frame()["rule"])

    assert len(names()) == len(clean.sentences)
    assert names() - names("shape:phone") == {"shape:phone"}
    assert names() - names("sum", "product") == {"sum:gross", "product:total"}
    assert names("shape:pho") == names()
    assert not names("all")


def test_known_normal_rows_weaken_a_rule_and_known_anomalies_teach_nothing():
    rows = np.arange(0, len(TABLE), 50)
    table, labels = spoilt(TABLE, rows, *FAULTS["sum"]), np.zeros(len(TABLE))
    assert Learnt(table).findings()["strength"].min() >= FLAG
    assert Learnt(table, labels).findings(least=0)["strength"].max() < FLAG
    labels[rows] = 1
    rules = Learnt(table, labels).rules.to_frame()
    assert rules.filter(rule="sum:gross").select("support", "breaches").row(0) == (3920, 0)


def amounts(n_rows=600):
    rng = np.random.default_rng(0)
    return pl.DataFrame({name: rng.lognormal(5, 0.7, n_rows).round(4) for name in "abcde"})


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        (pl.sum_horizontal("a", "b", "c", "d"), "y is a + b + c + d"),
        (pl.col("a") - pl.col("b"), "a is b + y"),
        (pl.col("a") + pl.col("b") - pl.col("c") - pl.col("d"), None),
        (pl.col("a") * pl.col("b") * pl.col("c"), "y is a x b x c"),
        (pl.col("a") / pl.col("b"), "a is b x y"),
    ],
)
def test_equations_are_found_and_survive_an_export_with_fewer_decimals(formula, sentence):
    exact = amounts().with_columns(y=formula)
    table = exact.with_columns(pl.col("y").round(4))
    learnt = Learnt(table.with_columns(table["y"].clone().scatter(3, table["y"][3] * 1.01 + 1)))
    assert sentence in [*learnt.sentences, None]
    assert learnt.findings(least=FLAG)["row"].to_list() == [3]
    for places in (2, 0):
        found = learnt.findings(exact.select(pl.all().round(places)))
        assert found.filter(pl.col("kind").is_in(["sum", "product"])).is_empty()


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_a_blank_that_means_zero_hides_no_wrong_total(share):
    has_bonus = np.random.default_rng(1).random(2000) < share
    table = amounts(2000).select("a", "b", bonus=pl.when(pl.Series(has_bonus)).then("c"))
    wrong = int(np.argmin(has_bonus))
    table = table.with_columns(total=pl.sum_horizontal(pl.all()) + 80 * (np.arange(2000) == wrong))
    found = Learnt(table).findings(least=FLAG)
    assert found.select("row", "column").rows() == [(wrong, "total")]


def test_a_blank_that_means_unknown_breaks_no_sum():
    table = amounts().select("a", "b", total=pl.col("a") + pl.col("b"))
    learnt = Learnt(table.with_columns(table["a"].clone().scatter(np.arange(0, 600, 12), None)))
    assert "total is a + b" in learnt.sentences
    assert learnt.findings().is_empty()


@pytest.mark.parametrize("n_rows", [40, 400])
def test_no_relation_is_invented_among_hundreds_of_columns(n_rows):
    rng = np.random.default_rng(n_rows)
    draws = [
        lambda: rng.normal(3, 1, n_rows).round(2),
        lambda: rng.poisson(2, n_rows),
        lambda: rng.lognormal(0, 1, n_rows).round(1),
        lambda: rng.choice(["red", "green", "blue"], n_rows),
        lambda: np.char.add("shop ", rng.integers(30, size=n_rows).astype(str)),
    ]
    learnt = Learnt(pl.DataFrame({f"x{place}": draws[place % 5]() for place in range(200)}))
    assert not [rule.name for rule in learnt.rules.rules if rule.sources]
    assert learnt.findings().is_empty()


def test_copies_of_rows_make_no_dependency():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {name: [f"no. {n}" for n in rng.integers(1500, size=500)] for name in "ab"}
    )
    learnt = Learnt(pl.concat([table, table]))
    assert "dependency" not in learnt.rules.to_frame()["kind"]


def test_a_town_with_a_main_street_may_have_others():
    rng = np.random.default_rng(0)
    town = rng.choice(TOWNS, 3000)
    street = rng.choice([" High Street", " Mill Lane", " Park Road"], 3000, p=[0.9, 0.07, 0.03])
    assert (
        Learnt(pl.DataFrame({"town": town, "street": np.char.add(town, street)}))
        .findings()
        .is_empty()
    )


def test_records_of_one_thing_that_disagree_are_findings_but_no_flags():
    rng = np.random.default_rng(0)
    thing, facts = rng.integers(60, size=1500), rng.integers(1000, size=(60, 4))
    wrong = rng.random((1500, 4)) < [0, 0.05, 0.1, 0.35]
    table = pl.DataFrame(facts[thing] + 0.5 * wrong, list("abcd"))
    found = Learnt(table.with_columns(thing="no. " + pl.Series(thing).cast(str))).findings()
    loose = found.filter(column="d")
    assert wrong[loose["row"], 3].mean() > 0.9
    assert len(loose) > 0.8 * wrong[:, 3].sum()
    assert loose["strength"].max() < FLAG


def test_the_next_period_and_the_next_number_are_not_odd():
    def table(ids, months, years):
        rng = np.random.default_rng(0)
        return pl.DataFrame(
            {
                "invoice": [f"INV-{one}" for one in ids],
                "period": [f"FY26 P{month}" for month in rng.choice(months, len(ids))],
                "year": rng.choice(years, len(ids)),
                "x": rng.normal(size=len(ids)),
            }
        )

    learnt = Learnt(table(range(1000, 9990), range(1, 7), [2023, 2024, 2025]))
    assert learnt.findings(table(range(9990, 10_100), [7], [2026])).is_empty()


def test_where_many_rows_have_something_rare_few_are_flagged_for_it():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((5000, 100)) < 0.0005, np.nan, rng.normal(size=(5000, 100)))
    found = Learnt(pl.DataFrame(X)).findings()
    assert len(found) == np.isnan(X).sum()
    assert (found["strength"] >= FLAG).sum() <= 25


@pytest.mark.parametrize("seed", range(12))
def test_strange_tables_are_learnt_and_checked_without_fault(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([2, 21, 60, 400]))
    pools = [
        [0.0, 1e300, -1e300, 5e-324, np.inf, np.nan, 1.5, *rng.normal(size=30)],
        [0, 1, 2**62, -(2**62)],
        ["", " ", None, "a(b", "[", "\\d+", "é" * 500, "١٢٣", "x\ny", "\0", "A-1"],
        [f"({one})*\\ ²{one % 7}" for one in range(900)],
        [date(1, 1, 1), date(9999, 12, 31), date(2025, 1, 1), None],
        [None],
        [True, False, None],
    ]

    def table():
        columns = {}
        for place, pool in enumerate(pools * 2):
            chances = np.random.default_rng([seed, place]).dirichlet(np.full(len(pool), 0.3))
            columns[f"c{place}"] = [pool[at] for at in rng.choice(len(pool), n_rows, p=chances)]
        return pl.DataFrame(columns)

    learnt = Learnt(table())
    for found in (learnt.findings(least=0), learnt.findings(table(), least=0)):
        assert found["strength"].is_between(0, 3).all()
        assert not found.select("row", "column").is_duplicated().any()


def test_emails_of_any_form_need_only_their_at_sign():
    rng = np.random.default_rng(0)
    forms = rng.choice(["{}.{}", "{}{}", "{}-{}", "{}{}7"], 2000, p=[0.6, 0.3, 0.05, 0.05])
    emails = [f"{form.format(*rng.choice(WORDS, 2))}@{rng.choice(TOWNS)}.com" for form in forms]
    emails[5] = emails[5].replace("@", "")
    table = pl.DataFrame({"email": emails, "x": rng.normal(size=2000)})
    assert Learnt(table).findings(least=FLAG)["row"].to_list() == [5]
    assert "shape:email" not in Learnt(table).findings()["rule"]


def test_dates_keep_their_order_past_a_date_that_has_none_and_a_day_includes_its_hours():
    rng = np.random.default_rng(0)
    ordered = np.datetime64("2025-01-01", "ms") + rng.integers(3e7, size=2000) * 1000
    day = ordered.astype("M8[D]")
    sent, due = (day + rng.integers(*days, size=2000) for days in [(0, 30), (5, 40)])
    due[9] = day[9] - 3
    learnt = Learnt(pl.DataFrame({"ordered": ordered, "sent": sent, "due": due}))
    assert "sent is not before ordered" in learnt.sentences
    assert learnt.findings().select("row", "rule").rows() == [(9, "order:due:ordered")]


def test_a_code_outside_a_closed_list_is_a_finding_unless_it_may_be_the_next():
    def table(numbers):
        x = np.random.default_rng(0).normal(size=len(numbers))
        return pl.DataFrame({"dock": [f"dock {one}" for one in numbers], "x": x})

    found = Learnt(table([10, 20, 30] * 500)).findings(table([20, 17, 40]))
    assert found.select("row", "kind").rows() == [(1, "vocabulary")]


def test_a_date_a_century_out_is_flagged_and_next_year_is_not(clean):
    def dated(year):
        new = contracts(3, 3).with_columns(
            start=pl.lit(f"{year}-03-01"), end=pl.lit(f"{year}-09-01")
        )
        return Checker(clean.rules, clean.plan).check(new, clean.plan.read(new)).to_frame()

    assert dated(2028).is_empty()
    assert dated(1925)["strength"].min() >= FLAG
    assert "start 1925-03-01 is 100 years before the other dates" in dated(1925)["text"]


def test_a_running_number_keeps_its_own_value_in_a_sum():
    def table(years):
        age = np.random.default_rng(0).integers(18, 90, 900)
        year = np.resize(years, 900)
        return pl.DataFrame({"year": year, "age": age, "x": year - age})

    learnt = Learnt(table(range(2010, 2026)))
    assert "year is age + x" in learnt.sentences
    assert learnt.findings(table([2026])).is_empty()


def test_a_shape_that_several_well_used_values_have_is_accepted():
    devices = [f"d{one}" for one in range(300)] * 20 + [f"d{one}n" for one in range(20)] * 8
    table = pl.DataFrame({"device": [*devices, "17-d"]}).with_columns(x=pl.int_range(pl.len()) % 7)
    assert Learnt(table).findings()["value"].to_list() == ["17-d"]


def test_a_common_word_is_no_format_and_a_letter_of_another_script_is_garbled():
    kinds = ["new"] * 1800 + ["acquired"] * 150 + [*WORDS, "caf\u00e9", "\u0440ublic"] * 2
    table = pl.DataFrame({"kind": kinds}).with_columns(x=pl.int_range(pl.len()) % 7)
    found = Learnt(table).findings().filter(kind="shape")
    assert set(found["value"]) == {"\u0440ublic"}


def test_an_outage_of_several_columns_is_no_finding_but_a_lone_gap_is():
    X = np.random.default_rng(0).normal(size=(2000, 6))
    X[100:160, :5] = X[7, 5] = np.nan
    assert Learnt(pl.DataFrame(X)).findings()["row"].to_list() == [7]


def test_a_few_values_beside_many_zeros_are_not_gross():
    rng = np.random.default_rng(0)
    X = rng.random((200, 100)) * (rng.random((200, 100)) < 0.015)
    X[:, 0] = rng.random(200) < 0.1
    X[7, 0] = 9999
    table = pl.DataFrame(X)
    plan = Plan.of_numbers(table)
    found = learn_rules(table, plan, plan.read(table), np.full(200, np.nan)).findings.to_frame()
    assert found.filter(kind="gross")["row"].to_list() == [7]


def test_an_extract_of_a_running_id_may_gain_a_digit_but_no_stray_one():
    ids = np.sort(np.random.default_rng(0).choice(np.arange(680_000, 990_000), 2000, replace=False))
    table = pl.DataFrame({"payment_id": ids, "amount": ids % 97})
    plan = infer_plan(table)
    rules = learn_rules(table, plan, plan.read(table), np.full(2000, np.nan)).rules
    new = pl.DataFrame({"payment_id": [999_001, 1_000_312, 9_980_411, 99_804], "amount": 5})
    found = Checker(rules, plan).check(new, plan.read(new)).to_frame()
    assert found["row"].to_list() == [2, 3]


@pytest.mark.parametrize(("sides", "n_findings"), [([-1], 0), ([-1, 1], 400)])
def test_prices_below_a_list_price_are_no_slips(sides, n_findings):
    rng = np.random.default_rng(0)
    product = rng.integers(100, size=5000)
    price = 500.0 + 7 * product
    price[:400] += rng.choice(sides, 400) * rng.integers(100, 20_000, 400) / 100
    table = pl.DataFrame({"product": [f"P{one}" for one in product], "price": price})
    plan = infer_plan(table)
    found = learn_rules(table, plan, plan.read(table), np.full(5000, np.nan)).findings.to_frame()
    assert found.filter(kind="dependency").height == pytest.approx(n_findings, abs=10)


def test_a_few_common_sizes_make_no_scale():
    rng = np.random.default_rng(0)
    sizes = np.append(rng.choice([0, 512, 1024], 4000), rng.lognormal(5.5, 1, 1000).round())
    table = pl.DataFrame({"bytes": sizes})
    plan = infer_plan(table)
    found = learn_rules(table, plan, plan.read(table), np.full(5000, np.nan)).findings.to_frame()
    assert found.is_empty()
