"""AE-AdaBoost (Xia and Sun, 2020): its four experiments, on stratified 60/40 splits."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.preprocessing import MinMaxScaler

import oddrow
from papers._shared import load_npz, print_table

SETS = {"letter": "adbench", "optdigits": "adbench", "mnist": "adbench", "arrhythmia": "papers"}
SEEDS = range(3)
MORE_SEEDS = range(3, 10)  # for the default alone
ROUNDS = ("forest", "LOF", "k-means")
GRIDS = {
    "IForest": {"n_estimators": [50, 100, 200]},
    "LOF": {"n_neighbors": [5, 20, 50]},
    "OCSVM": {"nu": [0.1, 0.5]},
}
VARIANTS = {
    "AEAdaBoost": {},
    "AEAdaBoost, paper preset": {"preset": "paper"},
    "AEAdaBoost, PCA": {"reducer": "pca"},
    "AEAdaBoost, kernel PCA": {"reducer": "kpca"},
    "AEAdaBoost, unreduced": {"reducer": "none"},
    "AEAdaBoost, unreduced, paper preset": {"reducer": "none", "preset": "paper"},
}


def quick(name, **parameters):
    """A detector without the five refits for its training scores. New rows score the same."""
    return type(name, (getattr(oddrow, name),), {"leaves_own_row_out": True})(**parameters)


def searched(name, X, y):
    """Fitted without labels, at the setting that ranks the training rows best."""
    models = (quick(name, **setting).fit(X) for setting in ParameterGrid(GRIDS[name]))
    return max(models, key=lambda model: roc_auc_score(y, model.decision_scores_))


def split(X, y, seed):
    train, test, known, truth = train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)
    scaler = MinMaxScaler().fit(train)
    return scaler.transform(train), scaler.transform(test), known, truth


def scores_of_all(train, test, y, seed):
    """Each method's name, its scores of the test rows, and its cut if it learnt one."""
    for name, settings in VARIANTS.items():
        model = quick("AEAdaBoost", random_state=seed, **settings).fit(train, y)
        yield name, model.decision_function(test), model.threshold_
        if not settings:
            for member, scores in zip(ROUNDS, model.round_scores(test).T, strict=True):
                yield f"Its {member} round alone", scores, None
    for name, preset in (("ILDBoost", "default"), ("ILDBoost, paper preset", "paper")):
        model = quick("ILDBoost", preset=preset, random_state=seed).fit(train, y)
        yield name, model.decision_function(test), model.threshold_
    pca = PCA(0.95).fit(train)
    views = {"": (train, test), " after PCA": (pca.transform(train), pca.transform(test))}
    for view, (fitted, new) in views.items():
        for name in list(GRIDS)[: 2 if view else 3]:
            yield f"{name}{view}, searched", searched(name, fitted, y).decision_function(new), None
        model = quick("FeatureBagging", random_state=seed).fit(fitted)
        yield f"FeatureBagging{view}", model.decision_function(new), None
    model = quick("AutoEncoder", loss="absolute", scaling="minmax", random_state=seed)
    yield "AutoEncoder on normal rows", model.fit(train[y == 0]).decision_function(test), None


def run(data: Path):
    aucs, accuracies, recalls = (defaultdict(lambda: defaultdict(list)) for _ in range(3))
    longer = f"AEAdaBoost, {len(SEEDS) + len(MORE_SEEDS)} splits"
    for column, folder in SETS.items():
        X, y = load_npz(data / folder / f"{column}.npz")
        for seed in SEEDS:
            train, test, known, truth = split(X, y, seed)
            for name, scores, cut in scores_of_all(train, test, known, seed):
                aucs[name][column].append(roc_auc_score(truth, scores))
                if cut is not None:
                    accuracies[name][column].append(np.mean((scores > cut) == truth))
                    recalls[name][column].append(np.mean(scores[truth == 1] > cut))
            accuracies["Flag nothing"][column].append(1 - truth.mean())
        aucs[longer][column] += aucs["AEAdaBoost"][column]
        for seed in MORE_SEEDS:
            train, test, known, truth = split(X, y, seed)
            model = quick("AEAdaBoost", random_state=seed).fit(train, known)
            aucs[longer][column].append(roc_auc_score(truth, model.decision_function(test)))
    for title, table in (("ROC AUC", aucs), ("Accuracy", accuracies), ("Recall", recalls)):
        means = {name: [np.mean(row[column]) for column in SETS] for name, row in table.items()}
        print_table(title, [*SETS, "mean"], {n: [*row, np.mean(row)] for n, row in means.items()})
