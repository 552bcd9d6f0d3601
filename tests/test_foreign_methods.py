"""Detectors of scikit-learn and PyOD as `method=`."""

import pickle

import numpy as np
import polars as pl
import pytest
from pyod.models.cof import COF
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from sklearn.cluster import DBSCAN
from sklearn.compose import make_column_transformer
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from support import gaussian

import oddrow
from oddrow import InputError, OddrowWarning
from oddrow.methods.foreign_batches import row_by_row

X = gaussian(300, 4, 0)
X[7, :2] = 9, -9
TABLE = pl.DataFrame(X, list("abcd"))
Y = X[:, 2] > 1.3
DETECTORS = [
    IsolationForest(n_estimators=30),
    LocalOutlierFactor(),
    LocalOutlierFactor(novelty=True),
    OneClassSVM(),
    EllipticEnvelope(support_fraction=1.0),
    make_pipeline(StandardScaler(), make_pipeline(LocalOutlierFactor())),
    make_pipeline(StandardScaler(), KNN()),
    ECOD(),
    COPOD(),
]


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda one: type(one).__name__)
def test_it_is_the_right_way_up_with_reasons_and_left_as_it_was(detector):
    before = pickle.dumps(detector)
    result = oddrow.scan(TABLE, method=detector)
    assert result.top["oddrow_row"][0] == 8
    assert result.flags.sum() <= 2
    assert result.model.explain(TABLE[7])[0].reasons[0].column in "ab"
    scores = result.model.decision_function(TABLE[[7] * 3000 + [0]])
    assert scores == pytest.approx(result.model.decision_function(TABLE)[[7] * 3000 + [0]])
    assert pickle.dumps(detector) == before


@pytest.mark.parametrize("detector", [IsolationForest(n_estimators=50), OneClassSVM(), KNN()])
def test_far_rows_are_flagged_even_if_scores_level_off(detector):
    rows = np.vstack([gaussian(1000, 6, 1), np.full(6, 8)])
    assert np.flatnonzero(oddrow.scan(rows, method=detector).flags).tolist() == [1000]


@pytest.mark.parametrize("method", [ECOD, COPOD])
def test_tails_are_what_pyod_gives_a_row_alone(method):
    fitted, new = method().fit(X.round(1)), np.vstack([X[:5], 30 * gaussian(5, 4, 1)]).round(1)
    alone = [fitted.decision_function(row[None])[0] for row in new]
    assert row_by_row(fitted, X.round(1))[0](new) == pytest.approx(alone)


def test_a_detector_that_needs_a_batch_gets_the_training_rows():
    with pytest.warns(OddrowWarning, match="COF scores a row among the others"):
        model = oddrow.scan(TABLE[8:68], method=COF(n_neighbors=8)).model
    assert [model.predict(TABLE[row])[0] for row in (0, 7)] == [0, 1]


def test_clean_rows_set_the_false_alarm_rate():
    model = oddrow.scan(gaussian(1000, 3, 1), method=KNN(n_neighbors=1), clean=True).model
    assert 0.003 < model.predict(gaussian(5000, 3, 2)).mean() < 0.02


@pytest.mark.parametrize("classifier", [LogisticRegression(), GaussianNB()])
@pytest.mark.filterwarnings("ignore::oddrow.OddrowWarning")
def test_a_classifier_learns_from_labels(classifier):
    result = oddrow.scan(TABLE, label=Y, method=classifier)
    assert np.mean(result.flags == Y) > 0.95
    with pytest.raises(InputError, match=f"{type(classifier).__name__} needs labels"):
        oddrow.scan(TABLE, method=classifier)


def test_set_reaches_the_clone_and_the_cut():
    with pytest.warns(OddrowWarning, match="contamination of KNN does not set the cut"):
        result = oddrow.scan(
            TABLE, method=KNN(contamination=0.3), set={"n_neighbors": 2, "contamination": 0.1}
        )
    assert (result.flags.sum(), result.summary()["method"]) == (30, "knn")
    assert np.array_equal(result.scores, oddrow.scan(TABLE, method=KNN(n_neighbors=2)).scores)


@pytest.mark.filterwarnings("ignore::oddrow.OddrowWarning")
def test_compare_takes_names_lists_and_one_detector():
    def names(method):
        return oddrow.compare(TABLE, label=Y, method=method).folds["method"].unique().sort()

    assert names({"theirs": KNN(), "ours": "knn"}).to_list() == ["ours", "theirs"]
    assert names([KNN(), KNN(n_neighbors=9)]).to_list() == ["KNN", "KNN_2"]
    assert names(make_pipeline(StandardScaler(), KNN())).to_list() == ["Pipeline"]


def test_it_is_not_saved_but_is_written_and_pickled(tmp_path):
    with pytest.raises(InputError, match="without a pickle"):
        oddrow.scan(tmp_path / "not read.csv", method=ECOD(), save=tmp_path / "m")
    result = oddrow.scan(TABLE, method=ECOD(), out=f"{tmp_path}/parts/")
    with pytest.raises(InputError, match=r"ECOD .* without a pickle"):
        result.model.save(tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["parts"]
    again = pickle.loads(pickle.dumps(result.model))
    assert np.array_equal(again.decision_function(X), result.model.decision_function(X))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (DBSCAN(), "DBSCAN gives rows no score"),
        (3, "scikit-learn or PyOD, not 3"),
        (make_pipeline(make_column_transformer(("drop", ["a"])), KNN()), "without column names"),
    ],
)
def test_what_cannot_score_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        oddrow.scan(TABLE, method=method)
