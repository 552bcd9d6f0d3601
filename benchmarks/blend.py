"""Learns the weights that Auto adds to its score, across data sets, for auto/settings.py.

python benchmarks/blend.py FOLDER_OF_NPZ... [--setting NAME]

Each folder counts equally. For the held-out figures, each set is scored with weights that were
learnt on the other four fifths of the sets.
"""

import argparse
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from protocol import make_task

import oddrow
from oddrow.auto.ensemble import measure
from oddrow.auto.members.edges import Edges
from oddrow.auto.members.mahalanobis import Mahalanobis
from oddrow.auto.members.marginals import Marginals
from oddrow.auto.reranking import Reranking
from oddrow.auto.settings import Learnt
from oddrow.core.roc import roc_counts

PLACES = {Marginals: [0, 1, 2, 3], Mahalanobis: [4], Edges: [5, 6]}  # of their measures in Learnt
FOLDS = 5
STEPS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0)
PENALTY = 0.0005  # on squared weights: a gain on one set or two is not worth a large one


class Case(NamedTuple):
    """One set's judged rows. The first column is the score without the learnt terms."""

    terms: np.ndarray
    truth: np.ndarray
    reranking: Reranking | None  # without one, the terms are simply added

    def scores(self, weights):
        plain, terms = self.terms[:, 0], self.terms[:, 1:]
        if self.reranking is None:
            return plain + terms @ weights
        return replace(self.reranking, weights=weights).apply(plain, terms)


def case_of(task):
    model = oddrow.Auto(skip_rules="all").fit(task.train, task.labels)
    ensemble, own = model.scorer_, task.test is None
    cells = model.plan_.read(task.train if own else task.test)
    rows = model.preprocessor_.rows(cells, training=own)
    rows = rows._replace(own=rows.X) if own else rows
    places = []
    for group in ensemble.groups:
        for member in group.members:
            count = len(member.measure(group.scaling.apply(rows.take(slice(1)))))
            places += PLACES.get(type(member), [-1] * count)
    measures, places = measure(ensemble.groups, rows), np.array(places)
    without = replace(ensemble, weights=ensemble.weights * (places < 0)[:, None], reranking=None)
    terms = ensemble.scaler.asinh(measures) @ (places[:, None] == np.arange(len(Learnt._fields)))
    terms = np.column_stack([without.blend(measures, rows.surprise), terms])
    return Case(terms, task.truth == 1, ensemble.reranking)


def learn(quality, importance):
    """The weights with the best sum of ROC AUC and average precision, by coordinate ascent."""

    def merit(weights):
        mean = np.average(quality(weights).sum(axis=1), weights=importance)
        return mean - PENALTY * np.dot(weights, weights)

    best, before = Learnt(*[0.5] * len(Learnt._fields)), None
    while best != before:
        before = best
        for name in Learnt._fields:
            at = STEPS.index(getattr(best, name))
            near = STEPS[max(at - 1, 0) : at + 2]
            best = max((best._replace(**{name: step}) for step in near), key=merit)
    return best


def report(cases, folders):
    @cache
    def quality(weights):
        counts = (roc_counts(case.truth, case.scores(np.array(weights))) for case in cases)
        return np.array([(one.auc, one.average_precision) for one in counts])

    importance = 1 / (folders[:, None] == folders).sum(axis=1)
    fold_of, held_out = np.arange(len(cases)) % FOLDS, np.empty((len(cases), 2))
    for held in fold_of == np.arange(FOLDS)[:, None]:
        held_out[held] = quality(learn(quality, importance * ~held))[held]
    print(learn(quality, importance))
    both = np.hstack([quality((0.0,) * len(Learnt._fields)), held_out])
    for folder in np.unique(folders):
        figures = both[folders == folder].mean(axis=0)
        print("{}: without {:.4f} / {:.4f}, held out {:.4f} / {:.4f}".format(folder, *figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--setting", action="append", choices=("unlabelled", "clean"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    paths = [path for folder in options.folders for path in sorted(folder.glob("*.npz"))]
    for setting in options.setting or ("unlabelled", "clean"):
        print(setting)
        cases = [case_of(make_task(path, setting, 0)) for path in paths]
        report(cases, np.array([path.parent.name for path in paths]))


if __name__ == "__main__":
    main()
