"""The classic detectors against independent references."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata, spearmanr
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from support import gaussian

from oddrow import ECOD, KNN, LOF, MCD, IForest, OddrowWarning


@pytest.mark.parametrize("n_columns", [2, 30])
@pytest.mark.parametrize(
    ("name", "summary"), [("largest", np.max), ("mean", np.mean), ("median", np.median)]
)
def test_knn_agrees_with_sklearn(n_columns, name, summary):
    X, Q = gaussian(700, n_columns, 0), gaussian(90, n_columns, 1)
    model, peer = KNN(method=name).fit(X), NearestNeighbors().fit(X)
    np.testing.assert_allclose(model.decision_scores_, summary(peer.kneighbors()[0], axis=1))
    np.testing.assert_allclose(model.decision_function(Q), summary(peer.kneighbors(Q)[0], axis=1))


def test_knn_leaves_a_training_row_out():
    X = [[0], [1], [3], [7]]
    model = KNN(n_neighbors=1, contamination=0.25).fit(X)
    assert model.decision_scores_.tolist() == [1, 1, 2, 4]
    assert model.decision_function(X).tolist() == [0, 0, 0, 0]
    assert model.threshold_ == 2


def test_knn_is_exact_under_a_large_offset():
    X, Q = (gaussian(n, 20, n) + 1.7e9 * np.eye(20)[0] for n in (200, 30))
    np.testing.assert_allclose(KNN().fit(X).decision_function(Q), np.sort(cdist(Q, X))[:, 4])


@pytest.mark.parametrize("n_columns", [2, 30])
def test_lof_agrees_with_sklearn(n_columns):
    X, Q = gaussian(700, n_columns, 0), gaussian(90, n_columns, 1)
    model, peer = LOF().fit(X), LocalOutlierFactor(novelty=True).fit(X)
    np.testing.assert_allclose(model.decision_scores_, -peer.negative_outlier_factor_)
    np.testing.assert_allclose(model.decision_function(Q), -peer.score_samples(Q))


def test_lof_with_tied_neighbours_ignores_row_order():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (200, 3))
    first, second = (
        LOF().fit(rows).decision_function(X[:30] + 0.5) for rows in (X, rng.permutation(X))
    )
    assert np.array_equal(first, second)


def test_lof_takes_a_much_repeated_row_as_normal():
    X = np.vstack([gaussian(200, 3, 0), np.full((200, 3), 9)])
    assert LOF().fit(X).decision_scores_[-1] < 2 < 8 < LOF().fit(X[:201]).decision_scores_[-1]


def test_iforest_agrees_with_sklearn():
    X = np.random.default_rng(0).standard_t(3, (1000, 4))
    theirs = -IsolationForest(n_estimators=500, random_state=0).fit(X).score_samples(X)
    np.testing.assert_allclose(
        IForest(n_estimators=500).fit(X).decision_scores_, theirs, atol=0.035
    )


def test_ecod_follows_its_formula():
    X = np.random.default_rng(0).poisson(3, (300, 4))

    def formula(rows):
        tails = np.minimum(*(rankdata(side, "max", axis=0) for side in (rows, -rows)))
        return -np.log(tails / len(rows)).sum(axis=1)

    model = ECOD().fit(X[:-1])
    np.testing.assert_allclose(model.decision_scores_, formula(X[:-1]))
    np.testing.assert_allclose(model.decision_function(X[-1:]), formula(X)[-1:])


def test_mcd_agrees_with_sklearn_despite_a_clump():
    mixing = gaussian(4, 4, 2)
    X, Q = (
        np.vstack([gaussian(800, 4, 0), 6 + gaussian(200, 4, 1)]) @ mixing,
        gaussian(200, 4, 3) @ mixing,
    )
    ours, theirs = (
        MCD().fit(X).decision_function(Q),
        MinCovDet(random_state=0).fit(X).mahalanobis(Q),
    )
    assert spearmanr(ours, theirs).statistic > 0.995
    assert np.median(ours / theirs) == pytest.approx(1, abs=0.1)


def test_mcd_sees_a_broken_correlation():
    model = MCD().fit(np.linspace(-3, 3, 200)[:, None] + 0.01 * gaussian(200, 2, 0))
    assert model.decision_function([[1, -1]]) > model.decision_scores_.max()


def test_mcd_reports_a_point_mass():
    with pytest.warns(OddrowWarning, match="one point or plane"):
        model = MCD().fit(np.vstack([np.zeros((120, 3)), gaussian(80, 3, 0)]))
    near, far = model.decision_function([[0, 0, 0], [8, 8, 8]])
    assert near < far < 1e5
