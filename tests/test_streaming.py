"""Inputs too large to hold, in miniature: the limits are lowered, and nothing else."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import kstest
from support import payments, quietly

import oddrow
from oddrow import InputError
from oddrow.io import dataset
from oddrow.jobs import sampling

N_ROWS = 12_000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dataset, "MOST_CELLS_HELD", 0)
    monkeypatch.setattr(sampling, "MOST_ROWS", 1500)
    monkeypatch.setattr(sampling, "MOST_ANOMALIES", 200)


@pytest.fixture(scope="module")
def model():
    return oddrow.Auto().fit(payments(3000, 0))


@pytest.mark.parametrize("name", ["notes.parquet", "notes.csv.gz"])
def test_a_small_file_of_long_texts_is_not_held(name, monkeypatch, tmp_path):
    monkeypatch.setattr(dataset, "MOST_CELLS_HELD", 10**9)
    monkeypatch.setattr(dataset, "MOST_BYTES_HELD", 1_000_000)
    table = payments(3000, 0).with_columns(note=pl.format("{}" + " and so on" * 99, "payment_id"))
    table.write_parquet("notes.parquet")
    table.write_csv("notes.csv.gz", compression="gzip")
    model = quietly(oddrow.scan, name).model
    assert (tmp_path / name).stat().st_size < 1_000_000
    assert len(model.decision_scores_) == sampling.MOST_ROWS
    assert model.plan_.columns[-1].kind == "text"


def in_files(frame, tmp_path, ending="csv"):
    (tmp_path / "in").mkdir()
    for place, part in enumerate(frame.iter_slices(1000)):
        getattr(part, f"write_{ending}")(f"in/{place}.{ending}")
    return "in"


def read(path):
    if path.endswith(".jsonl"):
        return pl.read_ndjson(path, infer_schema_length=None)
    return pl.read_csv(path) if ".csv" in path else pl.read_parquet(path)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("out", ["o.csv", "o.csv.gz", "o.jsonl", "o.parquet", "parts/"])
def test_streamed_rows_get_the_scores_of_a_whole_table(model, tmp_path, ending, out):
    frame = payments(4000, 1)
    whole = oddrow.score(model, frame)
    result = oddrow.score(model, in_files(frame, tmp_path, ending), out=out)
    assert_frame_equal(read(out).drop("oddrow_reason"), whole.table[:, :-1], check_dtypes=False)
    assert np.array_equal(read(out)["oddrow_score"], whole.scores)
    explained = whole.table["oddrow_reason"].is_not_null()
    assert read(out)["oddrow_reason"].filter(explained).equals(whole.table[:, -1].drop_nulls())
    assert result.summary() == whole.summary()
    assert np.array_equal(result._contents.score_counts, whole._contents.score_counts)
    assert result._contents.score_counts.sum() == frame.height


@pytest.mark.parametrize("out", ["o.parquet", "parts/"])
def test_late_surprises_count_as_early_ones(model, tmp_path, out):
    frame = payments(3000, 1).cast(pl.String)
    frame[2998, "price"], frame[2999, "shop"], frame[2997, "count"] = "ask", "moon", "2.5"
    in_files(frame, tmp_path)
    frame[2000:].select(reversed(frame.columns)).write_csv("in/2.csv")
    oddrow.score(model, "in/*.csv", out=out)
    table = read(out)
    assert np.array_equal(table["oddrow_score"], model.decision_function(frame))
    assert table["price"].equals(frame["price"])
    assert table["count"][2997] == 2.5
    assert "'ask' is not a number" in table["oddrow_reason"][2998]
    assert "'moon'" in table["oddrow_reason"][2999]


@pytest.mark.parametrize("lost", [None, "part-000000.parquet", "part-000002.parquet"])
def test_parts_end_with_one_set_of_types_and_lose_no_spelling(tmp_path, lost):
    frame = payments(3000, 1).drop("payment_id").cast(pl.String)
    frame = frame.with_columns(price=frame["price"] + "0", rare=pl.lit(None, pl.String))
    frame[2998, "price"], frame[2997, "count"], frame[1500, "rare"] = "ask", "2.5", "7"
    source, model = in_files(frame, tmp_path), oddrow.Auto(skip_rules="all").fit(frame[:1000])
    whole = quietly(oddrow.score, model, source).table
    quietly(oddrow.score, model, source, out="parts/")
    if lost:
        (tmp_path / "parts" / lost).unlink()
        quietly(oddrow.score, model, source, out="parts/")
    assert whole["price"].equals(frame["price"])
    assert (whole["count"].dtype, whole["rare"].dtype) == (pl.Float64, pl.Int64)
    assert_frame_equal(pl.concat(map(pl.read_parquet, sorted(tmp_path.glob("parts/p*")))), whole)


def test_the_sample_of_a_sorted_input_is_uniform(tmp_path):
    frame = payments(N_ROWS, 1).sort("price")
    with pytest.warns(oddrow.OddrowWarning, match="sample of 1,500 of the 12,000 rows"):
        result = oddrow.scan(in_files(frame, tmp_path, "parquet"))
    fitted = np.isin(result.scores, result.model.decision_scores_)
    assert np.array_equal(result.scores[fitted], result.model.decision_scores_)
    assert kstest(np.flatnonzero(fitted) / N_ROWS, "uniform").pvalue > 0.01


def test_capped_classes_are_weighed_back(monkeypatch, tmp_path):
    options = {"label": "status", "anomaly": "fraud"}
    ratios, gains = [], []
    for seed in range(5):  # one sample's cut moves the number of flags by a fifth
        frame, rng = payments(N_ROWS, seed + 1), np.random.default_rng(seed)
        fraud = frame["price"].log().to_numpy() + rng.normal(0, 0.4, N_ROWS) > 4
        frame = frame.with_columns(status=np.where(fraud, "fraud", "ok")).sort("status")
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        result = quietly(oddrow.scan, in_files(frame, folder), **options).summary()
        whole = quietly(oddrow.scan, frame, **options).summary()
        assert result["labels"] == whole["labels"]
        ratios.append(result["flagged"] / whole["flagged"])
        sampled, exact = (s["quality"]["model"]["average_precision"] for s in (result, whole))
        gains.append(sampled - exact)
    assert np.mean(ratios) == pytest.approx(1, abs=0.3)
    assert np.mean(gains) == pytest.approx(0, abs=0.06)
    with pytest.raises(InputError, match="did you mean 'fraud'"):
        oddrow.scan("in", label="status", anomaly="frau")


def test_top_flags_exactly_that_many_and_the_saved_model_agrees(tmp_path):
    source = in_files(payments(N_ROWS, 1), tmp_path)
    result = quietly(oddrow.scan, source, top=7, out="o.parquet", save="m.oddrow")
    assert read("o.parquet")["oddrow_flag"].sum() == result.summary()["flagged"] == 7
    assert oddrow.load("m.oddrow").threshold_ == result.threshold


def test_verdicts_reach_the_sample(tmp_path):
    source = in_files(payments(N_ROWS, 1), tmp_path)
    first = quietly(oddrow.scan, source).top
    second = quietly(oddrow.scan, source, verdicts=first.with_columns(oddrow_verdict=1))
    assert second.summary()["verdicts"] == {"anomaly": 10, "normal": 0, "unmatched": 0}
    assert not set(second.top["oddrow_row"]) & set(first["oddrow_row"])


def test_a_rerun_writes_only_the_missing_parts(tmp_path, run):
    source, folder = in_files(payments(N_ROWS, 1), tmp_path), tmp_path / "parts"
    first = json.loads(run("scan", source, "--out", "parts/", "--json")[1])
    table, written = read("parts/"), {p: p.stat().st_mtime_ns for p in folder.glob("*.parquet")}
    for name in ("part-000003.parquet", "_SUCCESS"):
        (folder / name).unlink()
    (folder / ".oddrow-0.part").write_text("left by a crash")
    _, out, err = run("scan", source, "--out", "parts/", "--json")
    assert "kept 11 parts of 12" in err
    assert [p.name for p, t in written.items() if p.stat().st_mtime_ns != t] == [
        "part-000003.parquet"
    ]
    assert set(folder.iterdir()) == {*written, folder / "_SUCCESS"}
    assert read("parts/").equals(table)
    assert json.loads(out)["top"] == first["top"]


def test_parts_of_another_model_or_input_are_refused(model, tmp_path):
    source = in_files(payments(2000, 1), tmp_path)
    oddrow.score(model, source, out="parts/")
    table = read("parts/")
    with pytest.raises(InputError, match="another model"):
        oddrow.score(oddrow.Auto().fit(payments(500, 2)), source, out="parts/")
    with pytest.raises(InputError, match="mixed with the input"):
        oddrow.score(model, source, out="in/parts/")
    with pytest.raises(InputError, match=r"holds 0\.csv, which is not a whole part"):
        oddrow.score(model, payments(5, 1), out="in/")
    payments(1000, 2).write_csv("in/1.csv")
    with pytest.raises(InputError, match="another input"):
        oddrow.score(model, source, out="parts/")
    assert read("parts/").equals(table)


@pytest.mark.parametrize("out", ["o.parquet", "o.csv", "parts/"])
def test_a_bad_late_file_is_named_and_nothing_looks_finished(model, tmp_path, out):
    source = in_files(payments(3000, 1), tmp_path)
    with (tmp_path / "in/2.csv").open("a") as file:
        file.write("1,2,3,4,5,6,7\n" + payments(500, 1).write_csv(include_header=False))
    with pytest.raises(InputError, match=r"2\.csv, line 1,?002"):
        oddrow.score(model, source, out=out)
    assert not [*tmp_path.glob("o.*"), *tmp_path.glob("parts/_SUCCESS")]


def test_arrow_batches_in_and_out(model):
    frame = payments(3000, 1).with_columns(extra=pl.lit("kept"))
    frame[5, "price"] = 1e9
    batches = frame.to_arrow().to_batches(700)
    scored = oddrow.score_batches(model, iter([batches[0].slice(0, 0), *batches]))
    assert next(scored).num_rows == 0
    table = pa.Table.from_batches(scored)
    assert table.select(frame.columns).equals(frame.to_arrow())
    assert np.array_equal(table["oddrow_score"], model.decision_function(frame))
    assert np.array_equal(table["oddrow_flag"], table["oddrow_reason"].is_valid())
    assert table["oddrow_reason"][5].as_py().replace(",", "").startswith("price 1000000000")
