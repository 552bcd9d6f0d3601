"""What each member of Auto adds on ADBench, and what the published methods would add.

python benchmarks/ablation.py ADBENCH_FOLDER [--published]

A member is removed by taking away its weight in a fitted model, and rules are left out too. A
published method is added with a quarter of Auto's weight, both standardised on the judged rows.
"""

import argparse
import time
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from papers._shared import print_table
from protocol import SEEDS, SETTINGS, make_task
from scipy.stats import zscore
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrow
from oddrow.auto.ensemble import measure
from oddrow.auto.supervised.classifiers import NAMES

COMPONENTS = ("plain distance", "forest", "core distance", "local density", "relations")
MEASURES = {
    "the learnt weights": [0, 1, 2, 3, 4, 5],
    "plain residual": [6, 9],
    "whitened residual": [7, 10],
    "local density": [8, 11],
}
PUBLISHED = {
    "unlabelled": ("RobustAutoencoder", "DEPSVDD", "KDAC"),
    "clean": ("RobustAutoencoder", "DEPSVDD", "KDAC"),
    "labelled": ("AEAdaBoost", "LLEAdaCost", "DEPSVDD"),
}


def zeroed(array, where):
    array = array.copy()
    array[where] = 0
    return array


def silenced(ensemble, component):
    muted = 99 * (np.arange(len(ensemble.offsets)) == component)
    return replace(ensemble, offsets=ensemble.offsets + muted)


def without_each_member(model, task, setting):
    scorer, rows = model.scorer_, model._rows(task.train if task.test is None else task.test)
    if setting in ("few", "labelled"):
        votes, blend = scorer.votes(rows), scorer.blend
        yield "rules", blend.score(votes)
        for place, name in enumerate([*NAMES, "the score without anomalies"]):
            yield name, replace(blend, weights=zeroed(blend.weights, place)).score(votes)
        return
    measures = measure(scorer.groups, rows._replace(own=rows.X) if task.test is None else rows)
    variants = {name: silenced(scorer, place) for place, name in enumerate(COMPONENTS)}
    variants["the learnt weights"] = replace(scorer, reranking=None)
    if setting == "clean":
        variants = {
            n: replace(scorer, weights=zeroed(scorer.weights, m)) for n, m in MEASURES.items()
        }
        variants["relations"] = silenced(scorer, 1)
    for name, ensemble in ({"rules": scorer} | variants).items():
        yield name, ensemble.blend(measures, rows.surprise)


def judged_scores(model, task):
    return model.decision_scores_ if task.test is None else model.decision_function(task.test)


def timed_scan(method, task):
    start = time.process_time()
    table = np.column_stack([task.train, task.labels])
    model = oddrow.scan(table, label=f"column_{table.shape[1]}", method=method).model
    new = None if task.test is None else np.column_stack([task.test, task.truth * np.nan])
    return judged_scores(model, replace(task, test=new)), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--published", action="store_true", help="add methods, on one seed")
    parser.add_argument("--setting", action="append", choices=SETTINGS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for setting in options.setting or (PUBLISHED if options.published else SETTINGS):
        results = defaultdict(list)
        for path in sorted(options.folder.glob("*.npz")):
            for seed in SEEDS[:1] if options.published else SEEDS:
                task = make_task(path, setting, seed)
                start = time.process_time()
                model = oddrow.Auto(random_state=seed).fit(task.train, task.labels)
                whole = judged_scores(model, task)
                variants = {"Auto": (whole, time.process_time() - start)}
                if options.published:
                    for name in PUBLISHED[setting]:
                        scores, seconds = timed_scan(name, task)
                        variants[f"with {name}"] = (
                            zscore(whole) + np.nan_to_num(zscore(np.arcsinh(scores))) / 4,
                            seconds,
                        )
                else:
                    for name, scores in without_each_member(model, task, setting):
                        variants[f"without {name}"] = scores, np.nan
                for name, (scores, seconds) in variants.items():
                    quality = (
                        f(task.truth, scores) for f in (roc_auc_score, average_precision_score)
                    )
                    results[name].append([*quality, seconds])
        rows = {
            name: [f"{v:.4f}" for v in np.mean(found, axis=0)] for name, found in results.items()
        }
        columns = ["AUC", "AP", *["CPU seconds"] * options.published]
        print_table(setting, columns, {name: cells[: len(columns)] for name, cells in rows.items()})


if __name__ == "__main__":
    main()
