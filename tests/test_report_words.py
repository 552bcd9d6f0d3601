"""What a page says and draws is true of the table in hand."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import gaussian, quietly
from test_report import data_in, line, words

import oddrow
from oddrow.report.command import next_round, typed_arguments
from oddrow.report.page import page


@pytest.fixture(scope="module")
def shops():
    shop = np.array(["north", "south", "east"])[np.arange(300) % 3]
    sales = gaussian(300, 2, 0) + 50 * (np.arange(300) % 3)[:, None]
    sales[0, 0] += 15
    return pl.DataFrame(sales, ["sales", "costs"]).with_columns(shop=shop)


def first_chart(result, place=0):
    data = data_in(page(result._contents))
    driver = data["drivers"][place][0]
    return driver, data["spreads"][driver["column"]]


def test_a_copied_row_is_not_put_down_to_one_column(shops):
    table = shops.with_columns(day=np.datetime64("2026-01-01") + np.arange(300))
    html = page(quietly(oddrow.scan, pl.concat([table, table[7:8]]))._contents)
    assert "the row repeats another row" in html


def test_no_flag_is_no_all_clear_and_a_population_is_named(shops):
    contents = oddrow.scan(shops, method="knn")._contents
    groups = [{"rows": 100, "share": 1 / 3, "text": "sales is about 100"}]
    summary = contents.summary | {"flagged": 0, "groups": groups}
    listed = contents.listed.with_columns(oddrow_flag=0)
    source = page(replace(contents, summary=summary, listed=listed))
    assert "does not show that all is well" in words(source)
    assert "100 rows (33%), in which sales is about 100" in words(source)
    assert source.count("<tr data-row") == 300


def test_a_scoring_draws_the_new_rows(shops):
    model = oddrow.scan(shops).model
    new = shops.head(100).with_columns(
        shop=pl.Series(["west"] * 43 + shops["shop"][43:100].to_list())
    )
    result = quietly(oddrow.score, model, new)
    place = [why.reasons[0].column for why in result._contents.explanations[:40]].index("shop")
    driver, chart = first_chart(result, place)
    assert (driver["value"], driver["count"]) == ("west", 43)
    assert sum(count for _, count in chart["levels"]) == 100
    assert "describe the training rows and not this table" in words(page(result._contents))


def test_within_groups_the_bars_are_the_groups(shops):
    _, chart = first_chart(oddrow.scan(shops, within="shop"))
    assert sum(chart["counts"]) == 100
    assert chart["to"] < 20


def test_quality_says_how_rows_were_held_out_and_the_curves_show_the_cut():
    rng = np.random.default_rng(0)
    days = np.datetime64("2025-01-01") + rng.integers(0, 300, 400)
    table = pl.DataFrame({"day": days, "x": rng.normal(size=400), "odd": rng.random(400) < 0.15})
    result = quietly(oddrow.scan, table, label="odd", top=60)
    quality, text = result.summary()["quality"], words(page(result._contents))
    assert "forward in time" in quality["split"]
    assert quality["split"] in text
    assert quality["remark"] in text
    assert "ground" not in text
    truth, _, _, flags = result._contents.judged
    cut = line(result.plot("roc"), "The cut")[:, 0]
    assert cut == pytest.approx([flags[truth == 0].mean(), flags[truth == 1].mean()])


def test_the_next_command_is_safe_to_paste():
    def after(*arguments):
        token = typed_arguments.set(arguments)
        command = next_round("v.csv", True)
        typed_arguments.reset(token)
        return command

    typed = "scan", "a b.csv", "--verdicts=old.csv", "--id", "$(x)", "--scheduler", "tcp://h:1"
    assert after(*typed) == "oddrow scan 'a b.csv' --id '$(x)' --verdicts v.csv"
    assert after("scan", "a.csv", "--id", "two\nlines") is None
    assert after("score", "m.oddrow", "a.csv") is None
