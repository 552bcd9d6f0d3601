"""The neighbour detectors over each library's exact search.

PyOD's and scikit-learn's own classes add slower code to scikit-learn's search.
"""

from functools import partial

import faiss
import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

_BAGGED_ROWS = 5000  # as many as oddrow's FeatureBagging indexes
_BLOCK = 512


def faiss_search(points):
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points.astype(np.float32))

    def search(rows, k):
        squared, indices = index.search(rows.astype(np.float32), k)
        return np.sqrt(np.maximum(squared, 0)), indices

    return search


def sklearn_search(points):
    return NearestNeighbors(algorithm="brute", n_jobs=-1).fit(points).kneighbors


def tree_search(points):
    return partial(KDTree(points, leafsize=32, balanced_tree=False).query, workers=-1)


def _both_searches(index, train, new, k):
    """The neighbours of the training rows, less themselves, and of the new rows."""
    search = index(train)
    return [part[:, 1:] for part in search(train, k + 1)], search(new, k)


def knn(index, task):
    return _both_searches(index, task.train, task.new, 5)[1][0][:, -1]


def outlier_factors(index, train, new):
    own, found = _both_searches(index, train, new, 20)
    k_distance = own[0][:, -1].copy()

    def reach(distances, indices):
        return np.maximum(distances, k_distance[indices]).mean(axis=1) + 1e-10

    density = 1 / reach(*own)
    return density[own[1]].mean(axis=1) / density, density[found[1]].mean(axis=1) * reach(*found)


def lof(index, task):
    return outlier_factors(index, task.train, task.new)[1]


def _over_pairs(index, task, k, score):
    """Scores from the products of the offsets between a row and each two of its neighbours."""
    points, searches = task.train.astype(np.float32), _both_searches(index, task.train, task.new, k)
    for rows, (_, indices) in zip((task.train, task.new), searches, strict=True):
        scores = np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            some = slice(start, start + _BLOCK)
            arms = points[indices[some]] - rows[some, None].astype(np.float32)
            products = arms @ arms.swapaxes(1, 2)
            first, second = np.triu_indices(k, 1)
            squares = products.diagonal(axis1=1, axis2=2) + 1e-12
            pairs = products[:, first, second], squares[:, first], squares[:, second]
            scores[some] = score(squares, *pairs)
    return scores


def ldof(index, task):
    def score(squares, ab, aa, bb):
        inner = np.sqrt(np.maximum(aa + bb - 2 * ab, 1e-12)).mean(axis=1)
        return np.sqrt(squares).mean(axis=1) / inner

    return _over_pairs(index, task, 20, score)


def abod(index, task):
    return _over_pairs(index, task, 5, lambda _, ab, aa, bb: -(ab / aa / bb).var(axis=1))


def feature_bagging(index, task):
    rng, n_columns = np.random.default_rng(0), task.train.shape[1]
    indexed, others = task.train[:_BAGGED_ROWS], np.vstack([task.train[_BAGGED_ROWS:], task.new])
    total = 0
    for size in rng.integers(n_columns // 2, n_columns, 10):
        columns = rng.choice(n_columns, size, replace=False)
        total += outlier_factors(index, indexed.take(columns, 1), others.take(columns, 1))[1]
    return total[-len(task.new) :]


def searches_for(n_columns):
    """A k-d tree among few columns, where the others take the square of the rows."""
    if n_columns <= 10:
        return {"SciPy k-d tree": tree_search}
    return {"faiss": faiss_search, "scikit-learn": sklearn_search}
