"""The shapes in which Python programs hold rows and labels, and results back in pandas."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support import gaussian, payments

import oddrow
from oddrow import InputError
from oddrow.columns.frames import as_table

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowWarning")

Y = np.arange(200) % 20 == 7
FRAME = payments(200, 0).with_columns(pl.col("price") * np.where(Y, 40, 1))
ADDED = ["oddrow_score", "oddrow_flag", "oddrow_reason"]


class Stream:
    def __arrow_c_stream__(self, requested_schema=None):
        return FRAME.to_arrow().__arrow_c_stream__(requested_schema)


SHAPES = {
    "lists": lambda: FRAME.to_dict(as_series=False),
    "arrays": lambda: {name: FRAME[name].to_numpy() for name in FRAME.columns},
    "series": lambda: dict(FRAME.to_pandas().items()),
    "arrow columns": lambda: {name: FRAME[name].to_arrow() for name in FRAME.columns},
    "rows": FRAME.to_dicts,
    "generator": lambda: FRAME.iter_rows(named=True),
    "records": lambda: FRAME.to_numpy(structured=True),
    "reader": lambda: FRAME.to_arrow().to_reader(max_chunksize=64),
    "stream": Stream,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_each_shape_is_the_frame(shape):
    assert as_table(shape()).equals(FRAME)


def test_a_reader_is_read_once_by_every_job():
    reader, model = SHAPES["reader"], oddrow.Auto().fit(FRAME)
    fitted = oddrow.Auto().fit(reader())
    assert np.array_equal(fitted.decision_function(reader()), model.decision_function(FRAME))
    assert oddrow.score(model, reader()).table.equals(oddrow.score(model, FRAME).table)
    assert oddrow.scan(reader(), method="knn").table.equals(oddrow.scan(FRAME, method="knn").table)
    compared = (oddrow.compare(data, label=Y, method="knn") for data in (reader(), FRAME))
    assert len({one.table["roc_auc"].item() for one in compared}) == 1


def test_rows_may_lack_keys_and_mix_types():
    rows = [{"a": 1, "b": "x"}] * 150 + [
        {"b": 7, "a": np.float32(2.5), "at": pd.Timestamp("2024-01-02")},
        {"a": pd.NA, "b": float("nan"), "at": pd.NaT, "n": np.int64(2**60 + 1)},
    ]
    assert as_table(rows).tail(3).rows() == [
        (1.0, "x", None, None),
        (2.5, "7", pd.Timestamp("2024-01-02"), None),
        (None, None, None, 2**60 + 1),
    ]


def test_a_dict_of_single_values_is_one_row():
    assert as_table(FRAME.row(7, named=True)).equals(FRAME[7])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "'a' and 'b' differ in length"),
        ({"a": [1, 2], "b": 1}, "list of dicts"),
        ({"a": {0: 1, 1: 2}}, "dict of dicts"),
        ([{"a": 1}, [2]], "Row 1 is a list"),
        (sparse.csr_array((10**6, 100)), "50,000,000 cells"),
        (sparse.coo_array((2**32, 2**32)), "50,000,000 cells"),
        (sparse.csr_array((10, 10**5)), "10,000 columns"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        oddrow.scan(data)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.dok_array])
def test_a_sparse_matrix_is_its_array(kind):
    X = np.maximum(gaussian(100, 4, 0), 0)
    scores = oddrow.KNN().fit(X).decision_function(X)
    assert np.array_equal(oddrow.KNN().fit(kind(X)).decision_function(kind(X)), scores)


@pytest.mark.parametrize(
    "label", [Y, Y.tolist(), Y[:, None] * 1.0, pd.Series(Y), pl.Series(Y), pa.array(Y)]
)
def test_labels_beside_a_table_are_those_of_a_column(label):
    named = oddrow.scan(FRAME.with_columns(y=Y), label="y", method="knn")
    beside = oddrow.scan(FRAME, label=label, method="knn")
    assert beside.table.equals(named.table.drop("y"))
    assert beside.summary()["quality"] == named.summary()["quality"]


def test_labels_beside_an_array_teach_a_model_of_that_array():
    X = gaussian(200, 3, 0) + Y[:, None]
    words = np.where(Y, "fraud", "fine")
    model = oddrow.scan(X, label=words, anomaly="fraud").model
    named = oddrow.scan(np.column_stack([X, Y]), label="column_4")
    assert np.array_equal(model.decision_scores_, named.scores)
    assert model.decision_function(X)[Y].mean() > model.decision_function(X)[~Y].mean() + 1


def test_the_column_that_labels_came_from_is_left_out():
    frame = FRAME.to_pandas().assign(kind=np.where(Y, "fraud", "fine"), y=Y)
    for label, kinds in [
        (frame["kind"] == "fraud", {"kind": "ignored"}),
        (frame["y"], {"y": "label"}),
    ]:
        columns = oddrow.scan(frame, label=label, method="knn").summary()["columns"]
        assert kinds.items() <= {one["name"]: one["kind"] for one in columns}.items()


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (Y[1:], "200 rows but 199 labels"),
        (pd.Series(Y)[::-1], "index in another order"),
        (np.ones((200, 2)), r"shape \(200, 2\)"),
    ],
)
def test_labels_that_do_not_fit_are_refused(label, message):
    with pytest.raises(InputError, match=message):
        oddrow.scan(FRAME.to_pandas(), label=label)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(200) // 3, name="twice"),
        pd.date_range("2024-01-01", periods=200, tz="Europe/Oslo"),
        pd.MultiIndex.from_product([["b", "a"], range(100)], names=["side", None]),
    ],
)
def test_a_result_goes_back_on_the_index(index):
    frame = FRAME.to_pandas().astype({"count": "Int16", "shop": "category"}).set_axis(index)
    frame = frame.rename(columns={"payment_id": 0})
    before, result = frame.copy(), oddrow.scan(frame, method="knn")
    frame.iloc[0, 1] = -1
    scored, top = result.to_pandas(), result.to_pandas("top")
    pd.testing.assert_frame_equal(scored.drop(columns=ADDED), before)
    assert np.array_equal(scored["oddrow_score"], result.scores)
    expected = scored.iloc[np.argsort(-result.scores, kind="stable")[:10]]
    pd.testing.assert_frame_equal(top[scored.columns], expected, check_freq=False)
    again = oddrow.score(result.model, scored).to_pandas()
    assert again.index.equals(index)
    assert again.columns.equals(scored.columns)


def test_findings_name_both_rows_by_the_index():
    frame = payments(400, 0).to_pandas().set_axis([f"r{n}" for n in range(400)])
    frame.loc["r30", "payment_id"] = 12
    findings = oddrow.scan(frame, id="payment_id").to_pandas("findings")
    assert findings.loc["r30", "other_index"] == "r12"


def test_an_option_may_name_a_level_of_the_index():
    index = pd.date_range("2024-01-01", periods=300, freq="h", name="at")
    frame = pd.DataFrame({"heat": gaussian(300, 1, 0)[:, 0]}, index)
    frame.iloc[200] = 50
    result = oddrow.scan(frame, time="at")
    assert index[200] in result.to_pandas("events").index
    later = frame.shift(300, "h")
    assert (
        oddrow.score(result.model, later).to_pandas()["oddrow_score"].idxmax() == later.index[200]
    )


def test_a_series_is_a_column_on_its_dates():
    heat = pd.Series(gaussian(300, 1, 0)[:, 0], pd.date_range("2024-01-01", periods=300))
    heat.iloc[200] = 50
    assert oddrow.scan(heat, time="index").to_pandas("top").index[0] == heat.index[200]


def test_a_blank_label_can_be_named_as_normal():
    result = oddrow.scan(FRAME, label=np.where(Y, "typo", None), normal="", method="knn")
    assert result.summary()["labels"] == {"anomaly": 10, "normal": 190, "unknown": 0}


def test_a_file_is_indexed_by_position(tmp_path, monkeypatch):
    FRAME.write_csv(tmp_path / "a.csv")
    result = oddrow.scan(tmp_path / "a.csv", method="knn")
    scored, top = result.to_pandas(), result.to_pandas("top")
    assert scored["price"].tolist() == FRAME["price"].to_list()
    assert scored.loc[top.index, "payment_id"].tolist() == top["payment_id"].tolist()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        result.to_pandas()
