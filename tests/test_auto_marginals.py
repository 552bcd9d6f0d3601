"""The measures whose weights were learnt across data sets, and where those weights act."""

from dataclasses import replace

import numpy as np
import pytest
from blend import FOLDS, Case, report
from scipy.spatial.distance import mahalanobis
from scipy.stats import rankdata, skew
from sklearn.metrics import roc_auc_score
from support import gaussian

from oddrow import Auto
from oddrow.auto.members.edges import Edges
from oddrow.auto.members.mahalanobis import Mahalanobis
from oddrow.auto.members.marginals import Marginals
from oddrow.features.matrix import Features


def with_an_off_step_value(seed):
    """Steps of 10, and a few rows between two of them: nearer the middle than most."""
    X, odd = gaussian(2000, 4, seed), np.arange(2000) < 20
    X[:, 0] = np.where(odd, 101, 100 + 10 * X[:, 0].round())
    return X, odd


def with_zeros_for_none(seed):
    X, odd = gaussian(2000, 4, seed), np.arange(2000) < 20
    X[:, 0] = np.where(odd, 0, np.exp(X[:, 0]))
    return X, odd


def test_rarity_is_the_log_of_a_values_count_and_skips_gaps():
    column = np.repeat([0.0, 1.0, 2.0, 0.5], [70, 25, 5, 3])
    X = np.column_stack([column, gaussian(103, 1, 0)])
    rows = Features(X, np.column_stack([column == 0.5, np.zeros(103, bool)]), own=X)
    rarity, zero, floor, _ = Marginals.fit(rows, np.array([2.0, 9.0])).measure(rows)
    nats = -np.log(np.repeat([70, 25, 5], [70, 25, 5]))
    np.testing.assert_allclose(2 * rarity, [*(nats - nats.mean()), 0, 0, 0], atol=1e-6)
    np.testing.assert_allclose(zero, (column == 2) * np.log(101 / 5.5))
    np.testing.assert_allclose(floor, (column == 0) * np.log(101 / 70.5))


def test_the_mahalanobis_distance_is_scipys():
    Z = gaussian(5000, 3, 0) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]]
    expected = [mahalanobis(z, Z.mean(axis=0), np.linalg.inv(np.cov(Z.T))) for z in Z[:20]]
    np.testing.assert_allclose(Mahalanobis.fit(Z).measure(Features(Z[:20]))[0], expected, 1e-3)


@pytest.mark.parametrize("make", [with_an_off_step_value, with_zeros_for_none])
def test_a_rare_value_among_ordinary_ones_ranks_high_and_changes_no_flag(make):
    X, odd = make(0)
    model = Auto().fit(X)
    rows = model.preprocessor_.rows(model.plan_.read(X), training=True)
    rows = rows._replace(own=rows.X)
    scores, plain = model.scorer_.score(rows), replace(model.scorer_, reranking=None).score(rows)
    assert roc_auc_score(odd, scores) > roc_auc_score(odd, plain) + 0.1
    assert np.array_equal(scores > model.threshold_, plain > model.threshold_)


@pytest.mark.parametrize("make", [with_an_off_step_value, with_zeros_for_none])
def test_a_value_that_no_normal_row_had_ranks_high_at_the_promised_rate(make):
    (X, odd), new = make(0), make(1)[0]
    model = Auto().fit(X[~odd], np.zeros(1980))
    assert roc_auc_score(odd, model.decision_function(new)) > 0.75
    assert model.predict(new[~odd]).mean() < 0.02


def test_the_blend_learns_to_weigh_only_what_tells(capsys):
    truth, cases = np.arange(200) < 40, []
    for seed in range(FOLDS):
        terms = gaussian(200, 8, seed) * [1, 1, 3, 3, 3, 3, 3, 3]
        terms[truth, :2] += 1.5
        cases.append(Case(terms, truth, None))
    report(cases, np.array(["sets"] * FOLDS))
    learnt = [float(one.split("=")[1]) for one in capsys.readouterr().out.split(")")[0].split(",")]
    assert learnt[0] >= 0.5
    assert max(learnt[1:]) <= 0.1


def test_a_short_tail_counts_as_the_log_of_its_share_on_either_side():
    column = np.random.default_rng(0).exponential(size=5000)
    expected = np.tanh(skew(column)) * -np.log(rankdata(column) / 5000)
    for side in (1, -1):
        rows = Features(side * column[:, None])
        tails = Edges.fit(rows, 1).measure(rows)[0]
        np.testing.assert_allclose(tails[expected < 6], expected[expected < 6], atol=0.35)


def test_an_overshoot_is_judged_by_the_spacing_at_the_edge_and_skips_gaps():
    X = np.arange(103.0)[:, None]
    rows = Features(X, X > 100, own=X)
    edges = Edges.fit(rows, 1)
    new = np.array([[50.0], [100], [125], [-30], [110]])
    found = edges.measure(Features(new, np.arange(5)[:, None] == 4))[1]
    np.testing.assert_allclose(found / edges.nats, np.square([0, 0, 1 / 2, 3 / 4, 0]), atol=1e-3)
    assert np.flatnonzero(edges.measure(rows)[1]).tolist() == [0, 100]  # each against the others


def test_a_value_just_past_a_limit_of_the_normal_rows_ranks_high():
    X, new = (np.random.default_rng(seed).random((3000, 6)) for seed in (0, 1))
    odd = np.arange(3000) < 30
    new[odd, 0] = -0.02
    model = Auto().fit(X, np.zeros(3000))
    assert roc_auc_score(odd, model.decision_function(new)) > 0.95
    assert model.predict(new[~odd]).mean() < 0.02


def test_a_running_total_may_grow_a_little():
    X = gaussian(3150, 6, 0)
    X[:, 0] = np.random.default_rng(1).exponential(size=3150).cumsum()
    assert Auto().fit(X[:3000], np.zeros(3000)).predict(X[3000:]).mean() < 0.12
