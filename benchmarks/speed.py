"""Fit plus score, side by side with the peers, every core allowed to all.

python benchmarks/speed.py [ADBENCH_FOLDER] [--only METHOD]...

Each contender fits on some rows and scores as many new ones. A time is the best of three.
"""

import argparse
import time
from pathlib import Path

import faiss
import numpy as np
from coniferest.isoforest import IsolationForest as Coniferest
from pyod.models.ecod import ECOD
from scipy.stats import spearmanr
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

import oddrow

K = 20


def ours(method):
    return lambda train, new: getattr(oddrow, method)().fit(train).decision_function(new)


def sklearn_forest(train, new):
    model = IsolationForest(n_jobs=-1, random_state=0).fit(train)
    model.score_samples(train)  # our fit scores the training rows too
    return -model.score_samples(new)


def coniferest_forest(train, new):
    model = Coniferest(n_trees=100, n_jobs=-1, random_seed=0).fit(train)
    model.score_samples(train)
    return -model.score_samples(new)


def sklearn_lof(train, new):
    return -LocalOutlierFactor(K, novelty=True, n_jobs=-1).fit(train).score_samples(new)


def faiss_lof(train, new):
    index = faiss.IndexFlatL2(train.shape[1])
    index.add(train.astype(np.float32))
    squared, own = (part[:, 1:] for part in index.search(train.astype(np.float32), K + 1))
    k_distance = np.sqrt(squared[:, -1])
    density = 1 / (np.maximum(np.sqrt(squared), k_distance[own]).mean(axis=1) + 1e-10)
    squared, near = index.search(new.astype(np.float32), K)
    return np.maximum(np.sqrt(squared), k_distance[near]).mean(axis=1) * density[near].mean(axis=1)


def pyod_ecod(train, new):
    return ECOD().fit(train).decision_function(new)


def sklearn_mcd(train, new):
    return MinCovDet(random_state=0).fit(train).mahalanobis(new)


# For each method: its peers, the shapes of Gaussian noise, and the real sets that it is timed on.
CASES = {
    "IForest": (
        {"scikit-learn": sklearn_forest, "coniferest": coniferest_forest},
        [(1_000, 10), (10_000, 30), (100_000, 10), (100_000, 100), (1_000_000, 10)],
        ["shuttle", "campaign", "cover"],
    ),
    "LOF": (
        {"scikit-learn": sklearn_lof, "faiss": faiss_lof},
        [(2_000, 30), (10_000, 30), (50_000, 25), (20_000, 60), (20_000, 100), (5_000, 400)],
        ["aloi", "landsat", "campaign", "mnist"],
    ),
    "ECOD": ({"PyOD": pyod_ecod}, [(1_000, 10), (100_000, 30)], ["shuttle"]),
    "MCD": ({"scikit-learn": sklearn_mcd}, [(1_000, 10), (5_000, 30)], ["landsat"]),
}


def tables(shapes, names, folder):
    rng = np.random.default_rng(0)
    for n_rows, n_columns in shapes:
        yield "noise", rng.standard_normal((2 * n_rows, n_columns))
    for name in names if folder else ():
        with np.load(folder / f"{name}.npz") as data:
            yield name, rng.permutation(scale(data["X"].astype(np.float64)))


def timed(run, train, new):
    times = []
    while len(times) < 3 and sum(times) < 10:
        time.sleep(0.2)  # the last contender's idle threads stop spinning
        start = time.perf_counter()
        scores = run(train, new)
        times.append(time.perf_counter() - start)
    return min(times), scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", action="append", choices=CASES)
    options = parser.parse_args()
    print("| Method | Data | Rows x columns | oddrow | Fastest peer | Ratio | Rank agreement |")
    print("|---|---|---|---|---|---|---|")
    for method in options.only or CASES:
        peers, shapes, names = CASES[method]
        for name, X in tables(shapes, names, options.folder):
            train, new = X[: len(X) // 2], X[len(X) // 2 :]
            seconds, scores = timed(ours(method), train, new)
            results = {peer: timed(run, train, new) for peer, run in peers.items()}
            peer = min(results, key=lambda peer: results[peer][0])
            theirs, their_scores = results[peer]
            print(
                f"| {method} | {name} | {len(train):,} x {X.shape[1]} | {seconds:.3g} s "
                f"| {peer} {theirs:.3g} s | {theirs / seconds:.1f}x "
                f"| {spearmanr(scores, their_scores).statistic:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
