"""Auto at each level of labelling."""

from itertools import permutations

import numpy as np
import planted
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from support import gaussian

import oddrow
from oddrow import Auto, OddrowWarning
from oddrow.auto.supervised.classifiers import logistic_regression
from oddrow.core.cuts import best_cut
from oddrow.kernels.trees.class_trees import Growth, grow_class_trees


def hidden_kind(seed, n_rows=3000):
    """The anomalies are shifted in two of twelve columns, too little to stand out unaided."""
    X, odd = gaussian(n_rows, 12, seed), np.arange(n_rows) % 20 == 0
    X[odd, :2] = 1.5 + 0.5 * X[odd, :2]
    return X, odd


def first_labelled(odd, count):
    labels = np.full(len(odd), np.nan)
    labels[np.flatnonzero(odd)[:count]] = 1
    return labels


def test_more_labels_are_better():
    (X, odd), (new, truth) = hidden_kind(0), hidden_kind(1)
    levels = [*(first_labelled(odd, count) for count in (0, 2, 10)), odd]
    quality = [roc_auc_score(truth, Auto().fit(X, y).decision_function(new)) for y in levels]
    assert quality == sorted(quality)
    assert quality[0] < 0.75 < 0.95 < quality[-1]


def test_known_normal_rows_among_unknown_ones_help():
    X, odd = gaussian(2000, 5, 0), np.arange(2000) % 5 < 2
    X[odd] = 0.3 * X[odd] + [2.5, 0, 0, 0, 0]  # so many that they look normal
    labels = np.where(~odd & (np.arange(2000) < 300), 0, np.nan)
    without, knowing = (
        roc_auc_score(odd, Auto().fit(X, y).decision_scores_) for y in (None, labels)
    )
    assert knowing > without + 0.2


def test_normal_labels_from_the_top_of_a_ranking_do_not_make_the_bulk_odd():
    X, odd = planted.far_rows(np.random.default_rng(0))
    labels = np.full(len(X), np.nan)
    labels[np.argsort(-np.where(odd, -9, Auto().fit(X).decision_scores_))[:50]] = 0
    assert roc_auc_score(odd, Auto().fit(X, labels).decision_scores_) > 0.99


@pytest.mark.parametrize(("known", "other"), list(permutations(range(4), 2)))
def test_a_kind_that_nobody_labelled_still_surfaces(known, other):
    X, kinds = planted.all_kinds(np.random.default_rng(0), (known, other))
    scores = Auto().fit(X, first_labelled(kinds == known, 5)).decision_scores_
    for kind in (known, other):
        rows = (kinds == kind) | (kinds < 0)
        assert roc_auc_score(kinds[rows] == kind, scores[rows]) >= 0.9


def test_one_unknown_row_among_normal_ones_does_not_hide_a_new_category():
    def table(seed, shops):
        amounts = np.random.default_rng(seed).lognormal(size=(3000, 4))
        return pl.DataFrame(amounts).with_columns(shop=np.resize(shops, 3000))

    usual, unseen = table(1, ["a", "b", "c"]), table(2, ["new"])
    for first in (0, np.nan):
        model = Auto().fit(table(0, ["a", "b", "c"]), [first, *[0] * 2999])
        top = np.quantile(model.decision_function(usual), 0.995)
        assert model.decision_function(unseen).min() > top


@pytest.mark.parametrize(("shape", "n_seeds"), [((120, 40), 16), ((1500, 5), 4)])
def test_training_scores_do_not_see_their_own_labels(shape, n_seeds):
    aucs = []
    for seed in range(n_seeds):  # at 120 rows, one AUC varies by 0.08
        rng = np.random.default_rng(seed)
        shops = pl.Series(rng.integers(0, shape[0] // 4, shape[0]).astype(str)) + "x"
        table, labels = (
            pl.DataFrame(gaussian(*shape, seed)).with_columns(shop=shops),
            rng.random(shape[0]) < 0.3,
        )
        aucs.append(roc_auc_score(labels, Auto().fit(table, labels).decision_scores_))
    assert np.mean(aucs) < 0.56


def test_a_category_that_only_predicts_the_label_is_learnt_and_named():
    shops = np.random.default_rng(0).integers(0, 30, 2000)
    table = pl.DataFrame(gaussian(2000, 3, 0)).with_columns(shop="s" + pl.Series(shops.astype(str)))
    model = Auto().fit(table[:1500], shops[:1500] < 2)
    assert np.array_equal(model.predict(table[1500:]), shops[1500:] < 2)
    whys = model.explain(table[1500:].filter(shops[1500:] < 2))
    assert {why.reasons[0].column for why in whys} == {"shop"}


def test_cost_moves_the_cut_without_a_refit():
    X, odd = hidden_kind(0)
    model = Auto().fit(X, odd)
    flagged = [model.set_params(cost=cost).labels_.sum() for cost in (0.2, None, 30)]
    assert flagged[0] < flagged[1] < flagged[2]
    assert "least cost" in model.describe_cut()


def test_the_best_cut_on_a_worked_example():
    labels = np.array([1] * 5 + [0] * 4 + [1] + [0] * 20, float)
    scores = 30.0 - np.arange(30)
    assert [best_cut(scores, labels, cost, None, steadiness=0) for cost in (None, 3, 5)] == [
        25.5,
        25.5,
        20.5,
    ]


def test_labels_from_the_top_of_a_ranking_do_not_set_the_cut():
    X, odd = hidden_kind(0)
    top = np.argsort(-X[:, :2].sum(axis=1))[:120]
    for rows, is_fair in ((top, False), (np.arange(600), True)):
        labels = np.full(len(X), np.nan)
        labels[rows] = odd[rows]
        assert ("F1" in Auto().fit(X, labels).describe_cut()) == is_fair
    with pytest.warns(OddrowWarning, match="cost has no effect"):
        Auto(cost=5).fit(X, first_labelled(odd, 3))


@pytest.mark.parametrize("count", [1, 3, 10])
@pytest.mark.parametrize("n_columns", [3, 10])
def test_anomalies_picked_from_the_top_of_noise_flag_little_else(count, n_columns):
    X, labels = gaussian(3000, n_columns, 0), np.full(3000, np.nan)
    labels[np.argsort(-Auto().fit(X).decision_scores_)[:count]] = 1
    assert Auto().fit(X, labels).labels_[np.isnan(labels)].mean() <= 0.01


def test_a_few_labels_flag_a_large_kind_that_stands_out_only_with_them():
    X, odd = gaussian(3000, 40, 0), np.arange(3000) % 20 == 0
    X[odd, :3] = 2.5 + 0.3 * X[odd, :3]
    assert Auto().fit(X).labels_[odd].mean() < 0.1
    flags = Auto().fit(X, first_labelled(odd, 10)).labels_
    assert flags[odd].mean() > 0.8
    assert flags[~odd].mean() < 0.01


@pytest.mark.parametrize("count", [1, 2, 5, None])
def test_the_contract_holds_with_labels(count, tmp_path):
    X, odd = hidden_kind(0, 400)
    X[::7, 3] = np.nan
    labels, new = odd if count is None else first_labelled(odd, count), gaussian(40, 12, 1)
    model = Auto().fit(X, labels)
    scores = model.decision_function(new)
    assert np.array_equal(scores, [model.decision_function(row[None])[0] for row in new])
    assert np.array_equal(scores, Auto(n_jobs=1).fit(X, labels).decision_function(new))
    assert np.isfinite(model.decision_function([[1e200] * 12, [np.nan] * 12])).all()
    model.save(tmp_path / "m")
    assert np.array_equal(scores, oddrow.load(tmp_path / "m").decision_function(new))
    assert oddrow.load(tmp_path / "m").threshold_ == model.threshold_


@pytest.mark.parametrize(
    "labels", [[1, 0], [1, np.nan], [1, 1, 0], [0, np.nan, np.nan], [1, 0, np.nan]]
)
def test_tiny_tables(labels):
    assert np.isfinite(Auto().fit(gaussian(len(labels), 2, 0), labels).decision_scores_).all()


def test_logistic_regression_agrees_with_sklearn():
    X, weights = gaussian(300, 4, 0) + 3, np.random.default_rng(0).random(300)
    truth = X[:, 0] + gaussian(300, 1, 1)[:, 0] > 4
    peer = LogisticRegression(C=0.5, tol=1e-10).fit(X, truth, weights)
    fitted = logistic_regression(X, truth, weights, np.zeros(4), penalty=2)
    np.testing.assert_allclose(fitted, [*peer.coef_[0], *peer.intercept_], atol=1e-4)


def test_a_deep_tree_separates_its_rows_and_boosting_finds_the_log_odds():
    X, rows = gaussian(200, 3, 0), np.arange(200)
    tree, _ = grow_class_trees(X.T.copy(), rows[:180], rows[180:], Growth(1, 16, 5, 20, 180), 0)
    np.testing.assert_allclose(tree.mean_leaf_value(X), rows >= 180, atol=1e-6)
    # Two groups of 100 rows, with 20 and 80 anomalies.
    group, odd = (rows >= 100) * 1.0, rows % 100 < np.where(rows >= 100, 80, 20)
    growth = Growth(100, 1, 5, 100, 100, rate=0.3)
    boosted, _ = grow_class_trees(group[None], rows[~odd], rows[odd], growth, 0)
    np.testing.assert_allclose(
        boosted.mean_leaf_value(np.array([[0.0], [1]])), np.log([0.25, 4]), atol=1e-3
    )


def test_an_importance_sample_stands_for_all_rows():
    """Two groups of 2,000 other rows, with 20 and 380 anomalies; each tree sees about 400."""
    group = np.repeat([0.0, 1, 0, 1], [2000, 2000, 20, 380])
    rows, log_odds = np.arange(4400), np.zeros(4400)
    growth = Growth(300, 1, 5, 400, 400, rate=0.05)
    boosted, _ = grow_class_trees(group[None], rows[:4000], rows[4000:], growth, 0, log_odds)
    found = boosted.mean_leaf_value(np.array([[0.0], [1]]))
    np.testing.assert_allclose(found, np.log(np.array([20, 380]) / 2000 * np.sqrt(10)), atol=0.1)
    np.testing.assert_allclose(log_odds[[0, -1]], found)


def test_boosting_steps_once_for_a_row_that_is_repeated():
    group, others = np.array([0.0, 1, 0, 1]), np.repeat([0, 1], [8, 2])
    growth = Growth(200, 1, 5, 10, 10, rate=0.3)
    boosted, _ = grow_class_trees(group[None], others, np.repeat([2, 3], [2, 8]), growth, 0)
    found = boosted.mean_leaf_value(np.array([[0.0], [1]]))
    np.testing.assert_allclose(found, np.log([0.25, 4]), atol=1e-3)


def test_anomalies_in_narrow_ranges_of_one_column_are_found():
    X, new = (np.random.default_rng(seed).random((3000, 4)) for seed in (0, 1))
    odd, truth = ((10 * rows[:, 0]) % 2 < 0.08 for rows in (X, new))
    assert average_precision_score(truth, Auto().fit(X, odd).decision_function(new)) > 0.9
