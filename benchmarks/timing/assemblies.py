"""The methods that no library has, assembled plainly from scikit-learn's parts.

They sample as many rows as oddrow does. Like it, those that learn from labels fit five more
times, so that each training row is scored by a fit that has not seen it.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import eigh
from scipy.sparse.linalg import ArpackError, eigsh
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from timing.library_peers import nearest_centre, relative_distance


def _scaled(task, scaler):
    return task._replace(train=scaler.fit_transform(task.train), new=scaler.transform(task.new))


def _lessons(task):
    """Rows to fit, their labels and rows to score: first the whole task, then each fold."""
    X, y = task.train, task.labels
    folds = StratifiedKFold().split(X, y)
    return [(X, y, task.new), *((X[rest], y[rest], X[held]) for rest, held in folds)]


def _on_threads(fit_and_score, task):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(fit_and_score, *zip(*_lessons(task), strict=True)))[0]  # noqa: RUF015


def _plane(X, y, weights=None):
    return LinearSVC(loss="hinge", tol=1e-3, random_state=0).fit(X, y, weights)


def svm(task):
    task = _scaled(task, MinMaxScaler())
    return _on_threads(lambda X, y, new: _plane(X, y).decision_function(new), task)


def _boosted_planes(X, y, new):
    costs = compute_sample_weight("balanced", y)
    costs /= costs.max()
    weights, votes = costs.copy(), np.zeros(len(new))
    for _ in range(10):
        weights /= weights.sum()
        plane = _plane(X, y, len(X) * weights)
        agreement = np.where(plane.predict(X) == y, 1, -1)
        error = weights[agreement < 0].sum()
        if error >= 0.5:
            break
        say, margins = _say(error), plane.decision_function(new)
        votes += say * (np.sign(margins) + 1e-6 * margins)
        if error == 0:
            break
        weights *= np.exp(-say * agreement * (0.5 - 0.5 * agreement * costs))
    return votes


def _say(error):
    return max(0, 0.5 * np.log((1 - error) / max(error, 1e-10)))


def adacost(task):
    return _on_threads(_boosted_planes, _scaled(task, MinMaxScaler()))


def lle_adacost(task):
    task = _scaled(task, MinMaxScaler())
    points = np.unique(task.train[:4000], axis=0)
    lle = LocallyLinearEmbedding(
        n_neighbors=12, n_components=30, reg=3e-3, eigen_solver="arpack", random_state=0, n_jobs=-1
    ).fit(points)
    spreads = np.sqrt(len(points)) / np.arange(1, 31)
    train, new = (lle.transform(rows) * spreads for rows in (task.train, task.new))
    return _on_threads(_boosted_planes, task._replace(train=train, new=new))


def boosted_detectors(task, encoded):
    """AEAdaBoost, or without the encoder ILDBoost. Processes, as most of it holds the GIL."""
    lessons = _lessons(_scaled(task, MinMaxScaler()))
    return Parallel(n_jobs=-1)(delayed(_committee)(*lesson, encoded) for lesson in lessons)[0]


def _committee(X, y, new, encoded):
    normal = np.flatnonzero(y == 0)
    reference = normal[:10_000]
    taught = np.setdiff1d(reference, normal[::4])
    judged = np.setdiff1d(np.arange(len(X)), taught)[:20_000]
    if encoded:
        encode = _encoder(X[taught])
        X, new = encode(X), encode(new)
    rows, y = np.vstack([X[judged], new]), y[judged]
    known = slice(len(judged))

    search = NearestNeighbors(n_neighbors=50).fit(X[reference])
    own_distances, own = search.kneighbors()
    inside = np.isin(judged, reference)
    outside = np.concatenate([~inside, np.ones(len(new), bool)])
    distances, near = np.empty((len(rows), 50)), np.empty((len(rows), 50), int)
    places = reference.searchsorted(judged[inside])
    distances[~outside], near[~outside] = own_distances[places], own[places]
    distances[outside], near[outside] = search.kneighbors(rows[outside])

    def factor(k):
        k_distance = own_distances[:, k - 1] + 1e-10
        density = 1 / np.maximum(own_distances[:, :k], k_distance[own[:, :k]]).mean(axis=1)
        reach = np.maximum(distances[:, :k], k_distance[near[:, :k]]).mean(axis=1)
        return reach * density[near[:, :k]].mean(axis=1)

    def clustering(k):
        model = KMeans(k, init="random", n_init=1, max_iter=20, random_state=0).fit(X[taught])
        return relative_distance(nearest_centre(model), X[taught])(rows)

    def core_reach(size):
        return np.maximum(distances, own_distances[:, size - 2][near]).min(axis=1)

    rounds = (
        [-IsolationForest(random_state=0).fit(X[taught]).score_samples(rows)],
        map(factor, (5, 10, 20, 35, 50)),
        map(clustering, (2, 4, 8, 16)) if encoded else map(core_reach, (5, 10, 20)),
    )
    weights, votes = compute_sample_weight("balanced", y), []
    for candidates in rounds:
        weights /= weights.sum()
        scores = max(candidates, key=lambda s: roc_auc_score(y, s[known], sample_weight=weights))
        false, true, cuts = roc_curve(y, scores[known], sample_weight=weights)
        cut = cuts[1:][(true * weights[y == 1].sum() - false * weights[y == 0].sum())[1:].argmax()]
        agreement = np.where((scores[known] >= cut) == y, 1, -1)
        weights *= np.exp(-_say(weights[agreement < 0].sum()) * agreement)
        votes.append(np.arcsinh((scores - cut) / scores[known][y == 0].std()))
    votes = np.column_stack(votes)
    blend = LogisticRegression(class_weight="balanced").fit(votes[known], y)
    return blend.decision_function(votes[len(judged) :])


def _encoder(X):
    """To a row's code, in the row's units, and the length of what the code misses."""
    epochs = max(1, round(min(3000, 3 * len(X)) / np.ceil(len(X) / 64)))
    network = MLPRegressor(
        hidden_layer_sizes=[int(0.75 * X.shape[1])],
        activation="logistic",
        alpha=0,
        batch_size=64,
        learning_rate_init=0.003,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    ).fit(X, X)

    def code(rows):
        return expit(rows @ network.coefs_[0] + network.intercepts_[0])

    decoder = LinearRegression().fit(code(X), X)
    axes = np.linalg.qr(decoder.coef_)[0]

    def encode(rows):
        rebuilt = decoder.predict(code(rows))
        return np.column_stack([rebuilt @ axes, 2 * np.linalg.norm(rows - rebuilt, axis=1)])

    return encode


def kdac(task):
    task = _scaled(task, StandardScaler())
    Z = task.train[:500] - task.train[:500].mean(axis=0)
    _, sizes, axes = np.linalg.svd(Z, full_matrices=False)
    axes = axes[sizes > 1e-6 * sizes[0]].T
    Z = Z @ axes / (0.25 * np.median(pdist(Z)) * np.sqrt(2))
    known, subspaces = np.empty((len(Z), 0)), [np.eye(len(axes))]
    for _ in range(3):
        basis, embedding = _view(Z, known, min(max(Z.shape[1] // 2, 2), 6))
        members = np.eye(4)[KMeans(4, n_init=5, random_state=0).fit_predict(normalize(embedding))]
        known = np.hstack([known, normalize(members, axis=0)])
        subspaces.append(axes @ basis)
    factors = (
        LocalOutlierFactor(novelty=True, n_jobs=-1).fit(task.train @ W).score_samples(task.new @ W)
        for W in subspaces
    )
    return -np.min(list(factors), axis=0)


def _view(Z, known, size):
    def embedded(rows):
        K = rbf_kernel(rows, gamma=1)
        damping = K.sum(axis=1, keepdims=True) ** -0.5
        K *= damping * damping.T
        try:
            return eigsh(K, 4, which="LA", v0=np.ones(len(K)), tol=1e-6, maxiter=10)[1], damping
        except ArpackError:  # eigenvalues that nearly tie, where the dense solver is quicker
            return eigh(K, subset_by_index=(len(K) - 4, len(K) - 1), driver="evx")[1], damping

    def change(before, after):
        return np.inf if before is None else 1 - np.square(before.T @ after).sum() / size

    basis, (embedding, damping) = None, embedded(Z)
    for _ in range(20):
        U, Y = ((part - part.mean(axis=0)) * damping for part in (embedding, known))
        pull, start = U @ U.T - Y @ Y.T, basis
        weighted = pull if basis is None else pull * rbf_kernel(Z @ basis, gamma=1)
        value = -np.inf if basis is None else weighted.sum()
        for _ in range(10):
            laplacian = weighted.sum(axis=1, keepdims=True) * Z - weighted @ Z
            trial = np.linalg.eigh(Z.T @ laplacian)[1][:, :size]
            weighted = pull * rbf_kernel(Z @ trial, gamma=1)
            if weighted.sum() <= value:
                break
            previous, basis, value = basis, trial, weighted.sum()
            if change(previous, basis) < 1e-4:
                break
        embedding, damping = embedded(Z @ basis)
        if change(start, basis) < 1e-3:
            break
    return basis, embedding
