"""Seconds to fit Auto and the published methods, on Gaussian rows of which 3% are shifted.

python benchmarks/fit_times.py
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from papers._shared import print_table

import oddrow


def table(n_rows):
    X, odd = np.random.default_rng(0).standard_normal((n_rows, 30)), np.arange(n_rows) % 33 == 0
    X[odd, :5] += 1.5
    five = np.where(odd & (np.cumsum(odd) <= 5), 1, np.nan)
    return X, {
        "no labels": None,
        "normal rows": np.zeros(n_rows),
        "5 labels": five,
        "all labels": odd,
    }


def seconds(fit, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        fit()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_and_memory(name):
    X, levels = table(100_000)
    model, y = getattr(oddrow, name)(), levels["all labels"]
    model.fit(X[:500], y[:500])  # compile first
    taken = seconds(partial(model.fit, X, y), 1)
    return f"{taken:.1f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}"


def main():
    warnings.simplefilter("ignore")
    # First, because a child process inherits the peak memory of its parent.
    names = "AEAdaBoost", "RobustAutoencoder", "LLEAdaCost", "DEPSVDD", "KDAC"
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = dict(zip(names, pool.map(seconds_and_memory, names), strict=True))
    print_table("100,000 x 30, all labels", ["Seconds", "Peak MB of the process"], rows)

    rows = {}
    for n_rows in (10_000, 100_000):
        X, levels = table(n_rows)
        fits = (partial(oddrow.Auto().fit, X, y) for y in levels.values())
        rows[f"Auto, {n_rows:,} x 30"] = [
            seconds(fit, 3 if n_rows == 10_000 else 1) for fit in fits
        ]
    from catboost import CatBoostClassifier  # here, to keep it out of the memory figures

    X, levels = table(10_000)
    peer = CatBoostClassifier(verbose=0, allow_writing_files=False)
    fits = (partial(peer.fit, X, levels[name] == 1) for name in ("5 labels", "all labels"))
    rows["CatBoost, 10,000 x 30"] = ["", "", *(seconds(fit, 1) for fit in fits)]
    print_table("Seconds", list(levels), rows)


if __name__ == "__main__":
    main()
