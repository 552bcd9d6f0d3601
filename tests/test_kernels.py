import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import gaussian

from oddrow.kernels.algebra.linear import fill_gaps, project
from oddrow.kernels.neighbours.index import NeighbourIndex
from oddrow.kernels.neighbours.rough import RoughIndex
from oddrow.kernels.statistics.distinct import distinct_rows, find_copies
from oddrow.kernels.statistics.spread import asinh_scaled, column_quantiles
from oddrow.kernels.trees.forest import Forest, expected_path_length, grow_isolation_forest

SHAPES = {
    "noise": lambda rng, size: rng.standard_normal(size),
    "lattice": lambda rng, size: rng.integers(0, 3, size).astype(float),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size) ** 3,
    "far clusters": lambda rng, size: (
        rng.standard_normal(size) + 1e9 * rng.integers(0, 3, (size[0], 1))
    ),
    "mixed units": lambda rng, size: rng.standard_normal(size) * np.logspace(-8, 8, size[1]),
    "rows of every size": lambda rng, size: (
        rng.standard_normal(size) * 10.0 ** rng.integers(-40, 40, (size[0], 1))
    ),
    "few directions": lambda rng, size: (
        rng.standard_normal((size[0], 3)) @ rng.standard_normal((3, size[1]))
        + 0.1 * rng.standard_normal(size)
    ),
    "near ties": lambda rng, size: rng.integers(0, 2, size) + 1e-9 * rng.standard_normal(size),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(12))
def test_neighbours_are_exact(shape, seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.choice([3, 17, 300, 1500]), (1, 2, 3, 9, 30, 61)[seed % 6]
    X = SHAPES[shape](rng, (n_rows + 70, n_columns))
    index, k = NeighbourIndex.of(X[70:])[0], int(rng.integers(1, 40))
    for queries in (X[:70], index.points):
        found, exact = index.query(queries, k), cdist(queries, index.points)
        np.testing.assert_allclose(found.distances, np.sort(exact)[:, :k], rtol=1e-12)
        np.testing.assert_allclose(
            found.distances, np.take_along_axis(exact, found.indices, 1), rtol=1e-12
        )
        assert (np.diff(np.sort(found.indices)) > 0).all()


@pytest.mark.parametrize("k", [1, 300, 700])
def test_tied_neighbours_come_in_the_order_of_the_points(k):
    X = np.random.default_rng(k).integers(0, 2, (640, 14)).astype(float)
    index = NeighbourIndex.of(X[40:])[0]
    expected = np.argsort(cdist(X[:40], index.points), kind="stable")[:, :k]
    assert np.array_equal(index.query(X[:40], k).indices, expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(6))
def test_rough_neighbours_are_near_the_exact_ones(shape, seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.choice([3, 17, 301, 1024]), (1, 2, 3, 9, 30, 61)[seed]
    index, k = RoughIndex.of(SHAPES[shape](rng, (n_rows, n_columns))), int(rng.integers(1, 20))
    found, exact = index.query(index.points, k), cdist(index.points, index.points)
    slack = {"rtol": 2e-4, "atol": index.step * n_columns**0.5}
    np.testing.assert_allclose(
        found.distances, np.take_along_axis(exact, found.indices, 1), **slack
    )
    assert (found.distances[:, 0] == 0).all()
    assert (np.diff(np.sort(found.indices)) > 0).all()
    kth = np.sort(exact)[:, min(k, len(exact)) - 1, None]
    assert np.mean(found.distances <= kth * 1.001 + slack["atol"]) > 0.85


def test_rough_distances_keep_growing_far_from_the_points():
    index, sizes = RoughIndex.of(gaussian(500, 7, 0)), np.geomspace(8, 1e45, 300)
    rows = np.outer(sizes, np.ones(7) / 7**0.5)
    distances = index.query(rows, 5).distances[:, 0]
    assert (np.diff(distances) > 0).all()
    np.testing.assert_allclose(distances, cdist(rows, index.points).min(axis=1), rtol=0.03)


def test_one_copy_of_a_row_is_left_out():
    X = np.array([[0.0], [0], [0], [1], [3]])
    index, inverse = NeighbourIndex.of(X)
    expected = [[0, 0, 1]] * 3 + [[1, 1, 1], [2, 3, 3]]
    assert index.query_own(3).by_row(3)[inverse].tolist() == expected
    np.testing.assert_allclose(index.query_own(3).mean_of_rows(3)[inverse], np.mean(expected, 1))
    assert index.query(X, 3, own=X).by_row(3).tolist() == expected
    assert index.query(X[4:] - 0.5, 1, own=X[4:]).by_row(1).tolist() == [[1.5]]


def test_distinct_rows_agree_with_numpy():
    X = np.random.default_rng(0).integers(-1, 2, (500, 4)) * np.resize([1.0, -1.0, 1.0], (500, 1))
    rows, counts, inverse = distinct_rows(X)
    assert np.array_equal(rows[inverse], X)
    assert sorted(counts) == sorted(np.unique(X + 0.0, axis=0, return_counts=True)[1])


def walked(forest, X):
    reached = []
    for column, threshold, value in zip(
        forest.column, forest.threshold, forest.leaf_value, strict=True
    ):
        node = np.ones(len(X), int)
        while node[0] < len(column):
            node = 2 * node + (X[np.arange(len(X)), column[node]] > threshold[node])
        reached.append(value[node - len(column)])
    return np.mean(reached, axis=0)


@pytest.mark.parametrize("n_rows", [1, 7, 64, 1100])
def test_the_forest_agrees_with_a_plain_walk(n_rows):
    forest = grow_isolation_forest(gaussian(100, 5, 0), 10, 40, 3, np.random.default_rng(0))
    X = gaussian(n_rows, 5, 1)
    np.testing.assert_allclose(forest.mean_leaf_value(X), walked(forest, X))
    for column, threshold in zip(forest.column, forest.threshold, strict=True):
        assert len(set(column[threshold < np.inf])) <= 3


@pytest.mark.parametrize("shape", [(3, 1), (1, 2), (9, 32), (700, 256), (1, 1 << 16)])
@pytest.mark.parametrize("share_of_leaves", [0, 0.2, 1])
def test_any_forest_agrees_with_a_plain_walk_on_its_own_thresholds(shape, share_of_leaves):
    rng = np.random.default_rng(0)
    values = np.concatenate([[0.0, -0.0, 5e-324, -1e300], 1e9 + 1e-7 * np.arange(-4, 4), [-2, -1]])
    threshold = np.where(rng.random(shape) < share_of_leaves, np.inf, rng.choice(values, shape))
    forest = Forest(3, 2 * rng.integers(0, 2, shape, np.uint32), threshold, rng.random(shape))
    X = rng.choice(values, (150, 3))
    np.testing.assert_allclose(forest.mean_leaf_value(X), walked(forest, X))
    alone = [forest.mean_leaf_value(row[None])[0] for row in X]
    assert np.array_equal(alone, forest.mean_leaf_value(X))


def test_expected_path_lengths():
    np.testing.assert_allclose(expected_path_length(np.arange(5)), [0, 0, 1, 5 / 3, 13 / 6])


@pytest.mark.parametrize("width", [1, 8, 11])
def test_project_is_a_matrix_product(width):
    X, matrix = gaussian(39, 5, 0), gaussian(5, width, 1)
    np.testing.assert_allclose(project(X, matrix), X @ matrix)
    assert np.array_equal(project(X[6:7], matrix), project(X, matrix)[6:7])


def test_squash_is_the_inverse_hyperbolic_sine():
    def asinh(values):
        return asinh_scaled(values[:, None], np.zeros(1), np.ones(1))[:, 0]

    sizes = np.concatenate([np.logspace(-320, 50, 5000), np.linspace(0, 3, 5000), [np.nan]])
    values = np.concatenate([sizes, -sizes, [-0.0]])
    np.testing.assert_allclose(asinh(values.copy()), np.arcsinh(values), rtol=2e-15, atol=1e-323)
    alone = [asinh(np.array([value]))[0] for value in values[::41]]
    assert np.array_equal(alone, asinh(values)[::41], equal_nan=True)


@pytest.mark.parametrize("levels", [(0.5,), (0.98,), (0.1, 0.7)])
@pytest.mark.parametrize("n_gaps", [0, 40])
def test_column_quantiles_agree_with_numpy(levels, n_gaps):
    X = gaussian(301, 3, 0)
    X[:n_gaps, 1] = np.nan
    expected = np.nanquantile(X, levels, axis=0, method="nearest")
    assert np.array_equal(column_quantiles(X, levels), expected)


def test_gaps_get_their_conditional_mean():
    covariance = np.array([[1, 0.5, 0.3], [0.5, 1, 0.2], [0.3, 0.2, 1]])
    Z = np.array([[2, np.nan, np.nan]])
    fill_gaps(Z, np.isnan(Z), np.linalg.inv(covariance))
    np.testing.assert_allclose(Z, [[2, 1, 0.6]], atol=2e-3)


@pytest.mark.parametrize("n_rows", [0, 1, 2, 50, 5000])
def test_copies_are_those_that_numpy_finds(n_rows):
    X = np.random.default_rng(n_rows).integers(-2, 3, (n_rows, 4)) * [1.0, -1.0, 0.5, 0.0]
    first, kinds = find_copies(X)
    expected = np.sort(np.unique(X + 0.0, axis=0, return_index=True)[1])
    assert first.tolist() == expected.tolist()
    assert np.array_equal(X[first][kinds], X)
