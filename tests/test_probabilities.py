"""predict_proba, and scikit-learn's tools for classifiers."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from support import gaussian

import oddrow
from oddrow import KNN, InputError, OddrowWarning


def mixture(n_rows, seed):
    """A tenth of the rows are three times as spread out. Also gives each row's true chance."""
    y = np.random.default_rng(seed + 100).random(n_rows) < 0.1
    X = gaussian(n_rows, 3, seed) * np.where(y, 3, 1)[:, None]
    odd, normal = 0.1 * norm.pdf(X, scale=3).prod(axis=1), 0.9 * norm.pdf(X).prod(axis=1)
    return X, y, odd / (odd + normal)


X, Y, _ = mixture(1500, 0)
NEW, _, TRUE = mixture(2000, 1)


@pytest.mark.parametrize("method", [oddrow.Auto, KNN, oddrow.PCA])
def test_chances_are_near_the_true_ones_and_are_saved(method, tmp_path):
    model = method().fit(X, Y)
    chances = model.predict_proba(NEW)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.abs(chances[:, 1] - TRUE).mean() < 0.03
    assert (np.diff(chances[np.argsort(model.decision_function(NEW)), 1]) >= 0).all()
    assert model.predict_proba([[1e200, 0, 0]])[0, 1] > 0.9
    model.save(tmp_path / "m")
    assert np.array_equal(oddrow.load(tmp_path / "m").predict_proba(NEW), chances)


def test_labels_of_noise_give_their_share():
    errors = []
    for seed in range(4):  # one draw can hold a pattern by chance
        labels = np.random.default_rng(seed).random(500) < 0.1
        chances = oddrow.Auto().fit(X[:500], labels).predict_proba(NEW)[:, 1]
        errors.append(np.abs(chances - labels.mean()).mean())
    assert np.mean(errors) < 0.025


def test_five_labels_of_each_kind_do_not_make_half_of_the_rows_anomalies():
    few = np.full(len(Y), np.nan)
    few[np.flatnonzero(Y)[:5]], few[np.flatnonzero(~Y)[:5]] = 1, 0
    assert 0.03 < KNN().fit(X, few).predict_proba(NEW)[:, 1].mean() < 0.2


@pytest.mark.parametrize("y", [None, 0 * Y, np.where(Y, 1, np.nan)])
def test_without_both_classes_the_error_points_to_p_value(y):
    with pytest.raises(InputError, match="use p_value"):
        KNN().fit(X, y).predict_proba(NEW)


@pytest.mark.parametrize("y", [Y, np.where(Y, "outlier", "inlier")], ids=lambda y: y.dtype.kind)
def test_tools_for_classifiers_take_a_detector(y):
    assert np.mean(cross_val_predict(KNN(contamination=0.07), X, y) == y) > 0.93
    assert cross_val_score(KNN(), X, y, scoring="roc_auc").min() > 0.85
    assert roc_auc_score(Y, cross_val_predict(KNN(), X, y, method="decision_function")) > 0.9
    assert roc_auc_score(Y, cross_val_predict(KNN(), X, y, method="predict_proba")[:, 1]) > 0.9
    for options in ({}, {"method": "isotonic", "ensemble": False}):
        chances = CalibratedClassifierCV(KNN(), **options).fit(X, y).predict_proba(NEW)
        assert np.abs(chances[:, 1] - TRUE).mean() < 0.04


def test_words_are_saved(tmp_path):
    KNN().fit(X, np.where(Y, "yes", "no").tolist()).save(tmp_path / "m")
    assert oddrow.load(tmp_path / "m").predict([[0, 0, 0], [50, 0, 0]]).tolist() == ["no", "yes"]


def test_words_that_would_turn_scorers_over_are_refused():
    with pytest.raises(InputError, match="y == 'fraud'"):
        KNN().fit(X, np.where(Y, "fraud", "ok"))
    with pytest.warns(OddrowWarning, match="reversed"):  # here scikit-learn has made "ok" 1
        cross_val_predict(KNN(), X, np.where(Y, "fraud", "ok"), method="predict_proba")
