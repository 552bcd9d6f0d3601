"""Other libraries' detectors. Each fits, scores the training rows, and returns the new rows'."""

import faiss
import numpy as np
from coniferest.isoforest import IsolationForest as Coniferest
from joblib import parallel_config
from pyod.models.ecod import ECOD
from scipy.special import entr
from sklearn.cluster import KMeans
from sklearn.covariance import MinCovDet
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

_CLUSTERS, _CLUSTERED_ROWS = 8, 20_000  # as in oddrow's KMeans


def _score_both(score, task):
    score(task.train)
    return score(task.new)


def sklearn_forest(task):

    model = IsolationForest(random_state=0).fit(task.train)
    # Its scoring ignores n_jobs, and threads cost a small table more than they save.
    with parallel_config("threading", n_jobs=-1 if len(task.train) > 5000 else 1):
        return -_score_both(model.score_samples, task)


def coniferest_forest(task):
    model = Coniferest(n_trees=100, n_jobs=-1, random_seed=0).fit(task.train)
    return -_score_both(model.score_samples, task)


def ecod(task):
    return ECOD().fit(task.train).decision_function(task.new)


def mcd(task):
    return MinCovDet(random_state=0).fit(task.train).mahalanobis(task.new)


def pca(task):
    """PyOD's PCA wraps the same two steps, and adds a slower score."""
    model = make_pipeline(StandardScaler(), PCA(whiten=True, svd_solver="covariance_eigh"))
    for whitened in model.fit_transform(task.train), model.transform(task.new):
        scores = np.einsum("ij,ij->i", whitened, whitened)
    return scores


def relative_distance(nearest, rows):
    """From a function that gives each row's distance and centre, one that scores rows."""
    distances, labels = nearest(rows)
    radii = np.full(labels.max() + 1, np.median(distances))
    for label in np.unique(labels):
        radii[label] = np.median(distances[labels == label]) or radii[label]

    def score(new):
        distances, labels = nearest(new)
        return distances / radii.take(labels, mode="clip")

    return score


def nearest_centre(model):
    def nearest(rows):
        distances = model.transform(rows)
        labels = distances.argmin(axis=1)
        return distances[np.arange(len(rows)), labels], labels

    return nearest


def sklearn_kmeans(task):
    rows = task.train[:_CLUSTERED_ROWS]
    model = KMeans(_CLUSTERS, n_init=1, max_iter=100, random_state=0).fit(rows)
    return _score_both(relative_distance(nearest_centre(model), rows), task)


def faiss_kmeans(task):
    rows = task.train[:_CLUSTERED_ROWS]
    model = faiss.Kmeans(rows.shape[1], _CLUSTERS, max_points_per_centroid=len(rows))
    model.train(rows.astype(np.float32))

    def nearest(rows):
        squared, labels = model.assign(rows.astype(np.float32))
        return np.sqrt(np.maximum(squared, 0)), labels

    return _score_both(relative_distance(nearest, rows), task)


def libsvm(task, width=2, weigh=None):
    """With a Gaussian kernel, the one-class SVM and SVDD have the same boundary."""
    gamma = 1 / (width * task.train.var(axis=0).sum())
    weights = None if weigh is None else np.maximum(weigh(task.train, gamma), 1e-6)
    model = OneClassSVM(gamma=gamma, cache_size=1000).fit(task.train, sample_weight=weights)
    return -_score_both(model.decision_function, task)


def _squared_distances_to_mean(X, gamma):
    blocks = np.array_split(X, len(X) // 256 + 1)
    nearness = np.concatenate([rbf_kernel(block, X, gamma).mean(axis=1) for block in blocks])
    return 1 - 2 * nearness + nearness.mean()


def by_position(X, gamma):
    squared = _squared_distances_to_mean(X, gamma)
    return (squared.max() - squared) / np.ptp(squared)


def by_density(X, gamma):
    reach = NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(X).kneighbors()[0][:, -1]
    return 1 - reach / reach.max()


def by_entropy(X, gamma):
    distances = np.sqrt(_squared_distances_to_mean(X, gamma))
    doubt = distances / distances.max()
    return (entr(doubt) + entr(1 - doubt)) / np.log(2)


def autoencoder(task, **settings):
    """Without the layers and the decay that oddrow's network lacks."""
    from pyod.models.auto_encoder import AutoEncoder

    plain = {"batch_norm": False, "dropout_rate": 0, "optimizer_params": {"weight_decay": 0}}
    model = AutoEncoder(verbose=0, **plain, **settings).fit(task.train)
    return model.decision_function(task.new, batch_size=4096)


def ad_engine(task):
    """It scores no new rows, so both sides rank the training rows."""
    from pyod.utils.ad_engine import ADEngine

    return ADEngine(random_state=0).investigate(task.train).consensus["scores"]


def catboost(task, labels):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(verbose=0, allow_writing_files=False).fit(task.train, labels == 1)
    return _score_both(model.predict_proba, task)[:, 1]
