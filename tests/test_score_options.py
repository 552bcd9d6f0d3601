import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrow


def month(seed, n_rows=600):
    rng = np.random.default_rng(seed)
    kind = rng.choice(["ok", "far", "near", "?"], n_rows, p=[0.8, 0.05, 0.1, 0.05])
    shift = np.select([kind == "far", kind == "near"], [8, 1.5])
    x, y = rng.normal(size=(2, n_rows))
    return pl.DataFrame({"x": x + shift, "y": y, "kind": kind})


@pytest.fixture(scope="module")
def model():
    return oddrow.scan(month(0).filter(kind="ok").drop("kind"), clean=True, method="knn").model


@pytest.mark.filterwarnings("ignore:.*only measure it")
@pytest.mark.parametrize("job", ["score", "scan"])
def test_quality_is_given_for_each_kind(model, job):
    table = month(1)
    if job == "score":
        result = oddrow.score(model, table, label="kind", normal="ok")
    else:
        result = oddrow.scan(table, label="kind", normal="ok", method="knn")
    quality, kind = result.summary()["quality"], table["kind"].to_numpy()
    assert [one["kind"] for one in quality["kinds"]] == ["near", "far"]
    whole = quality | quality["model"]
    for one, names in [(whole, ["near", "far"]), *((k, [k["kind"]]) for k in quality["kinds"])]:
        rows = np.isin(kind, ["ok", *names])
        truth, scores = kind[rows] != "ok", result.scores[rows]
        assert one["roc_auc"] == pytest.approx(roc_auc_score(truth, scores))
        assert one["average_precision"] == pytest.approx(average_precision_score(truth, scores))
        assert one["caught"] == pytest.approx(result.flags[rows][truth].mean())


def test_labels_may_come_beside_the_table_and_change_no_score(model):
    table = month(2).filter(pl.col("kind") != "?")
    named = oddrow.score(model, table, label="kind", anomaly="far")
    beside = oddrow.score(model, table.drop("kind"), label=(table["kind"] == "far").to_numpy())
    assert named.summary()["quality"] == beside.summary()["quality"]
    assert named.summary()["drift"] == beside.summary()["drift"]
    assert np.array_equal(named.scores, model.decision_function(table))


def test_the_label_cannot_help_its_own_scores(model):
    with pytest.raises(oddrow.InputError, match="reads 'x'"):
        oddrow.score(model, month(3), label="x")
    unlabelled = oddrow.scan(month(0).with_columns(kind=pl.lit(None, pl.String))).model
    table = month(3).with_columns(kind=pl.when(pl.int_range(600) < 30).then(pl.lit("yes")))
    assert oddrow.score(unlabelled, table).summary()["findings"] >= 30
    quality = oddrow.score(unlabelled, table, label="kind").summary()["quality"]
    assert quality["model"]["roc_auc"] < 0.7


def test_a_new_cut_leaves_the_model_alone(model):
    table, before = month(4), (model.get_params(), model.threshold_)
    top = oddrow.score(model, table, top=25)
    assert np.array_equal(np.flatnonzero(top.flags), np.sort(np.argsort(-top.scores)[:25]))
    assert (top.summary()["cut"], len(top.top), top.table["oddrow_flag"].sum()) == (
        "the top 25 rows",
        25,
        25,
    )
    assert oddrow.score(model, table[:5], top=9).flags.all()
    assert not len(oddrow.score(model, table[:0], top=9).flags)
    loose = oddrow.score(top.model, table, false_alarms=0.2)
    assert np.array_equal(loose.flags, model.p_value(table) <= 0.2)
    assert (model.get_params(), model.threshold_) == before
    with pytest.raises(oddrow.InputError, match="only one"):
        oddrow.score(model, table, top=3, false_alarms=0.1)


def test_the_command_shows_quality_by_kind(model, run):
    model.save("m.oddrow")
    month(5).write_csv("new.csv")
    status, out, _ = run("score", "m.oddrow", "new.csv", "--label", "kind", "--normal", "ok")
    assert status == 0
    assert [line.split()[-1] for line in out.splitlines() if line.startswith("far ")] == ["100%"]
    assert run("score", "m.oddrow", "new.csv", "--label", "kind", "--normal", "okay")[0] == 2
