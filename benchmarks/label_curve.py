"""Auto's quality on ADBench against the number of labelled anomalies, as a table and a plot.

python benchmarks/label_curve.py ADBENCH_FOLDER PLOT.png

The split is that of the labelled setting. A set with too few anomalies gives all that it has.
"""

import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from papers._shared import print_table
from protocol import SEEDS, make_task
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrow

COUNTS = (0, 1, 2, 5, 10, 50, "all")


def quality(task, count, seed):
    labels = task.labels
    if count != "all":
        labels = np.full(len(labels), np.nan)
        labels[np.flatnonzero(task.labels == 1)[:count]] = 1
    scores = oddrow.Auto(random_state=seed).fit(task.train, labels).decision_function(task.test)
    return roc_auc_score(task.truth, scores), average_precision_score(task.truth, scores)


def plot(curves, path):
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for (name, values), style in zip(curves.items(), ("o-", "s--"), strict=True):
        axes.plot([str(count) for count in COUNTS], values, style, label=name)
        for place, value in enumerate(values):
            axes.annotate(
                f"{value:.3f}",
                (place, value),
                (0, 7),
                textcoords="offset points",
                ha="center",
                size=8,
            )
    axes.set(xlabel="Labelled anomalies (all: every row has a label)", ylim=(0.4, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tasks = (
        (make_task(p, "labelled", s), s)
        for p in sorted(Path(sys.argv[1]).glob("*.npz"))
        for s in SEEDS
    )
    means = np.mean(
        [[quality(task, count, seed) for count in COUNTS] for task, seed in tasks], axis=0
    )
    curves = dict(zip(("ROC AUC", "Average precision"), means.T, strict=True))
    print_table("Labels", [str(count) for count in COUNTS], curves)
    plot(curves, sys.argv[2])
