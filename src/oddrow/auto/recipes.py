"""Which members Auto fits, on which rows. Samples have fixed sizes, so time is linear in rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddrow.auto import relations
from oddrow.auto.ensemble import Ensemble, View, measure, soft_maximum
from oddrow.auto.neighbourhood import Crowding, Residual
from oddrow.auto.relations import Relations
from oddrow.auto.scaling import Scaling
from oddrow.detectors.model import map_rows
from oddrow.kernels.arrays import Floats
from oddrow.kernels.distinct import distinct_rows
from oddrow.kernels.spread import mean_deviation, squashed, tamed
from oddrow.tables.encode import SURPRISE_UNIT, Rows

_SAMPLE = 10_000
_NEIGHBOURS = 16
_SCOUTS = 128
_CORE_SHARE = 0.75
_REFERENCE = 1024
_TRUSTED_SHARE = 0.97
_RELATION_ROWS = 4000
_CLEAN_REFERENCE = 8192
# Surprise in nats, and the opinion that it counts as: 1 row in 100 is 4.6, 1 in 1,000 is 6.9.
_SURPRISE_KNOTS = np.array([[0, 3, 4.6, 6.9, 9.2, 50], [-2, 0.3, 1.4, 2.8, 3.6, 6]])


class Recipe(NamedTuple):
    views: list[View]
    opinions: list[tuple[dict[int, float], float]]  # weights by measure, and a handicap


def fit_ensemble(rows: Rows, clean: bool, rng: np.random.Generator) -> tuple[Ensemble, Floats]:
    """The ensemble, and the training rows' scores with each row left out of its neighbours."""
    sample = rows.take(rng.permutation(len(rows.X))[:_SAMPLE])
    recipe = Recipe([], [])
    if rows.X.shape[1] > 1:
        recipe = (_for_normal_rows if clean else _without_labels)(sample)
    measures = _own_measures(recipe.views, rows)
    weights = np.zeros((measures.shape[1], len(recipe.opinions)))
    for place, (by_measure, _) in enumerate(recipe.opinions):
        weights[list(by_measure), place] = list(by_measure.values())
    handicaps = np.array([handicap for _, handicap in recipe.opinions], np.float64)
    ensemble = Ensemble(recipe.views, *_scale_of(measures), weights, handicaps, _SURPRISE_KNOTS)
    surprise = rows.X[:, -1]
    others = soft_maximum(ensemble.opinions(measures)) if clean and recipe.views else None
    ensemble = replace(ensemble, surprise_knots=_surprise_knots(surprise, others))
    return ensemble, ensemble.blend(measures, surprise)


def _without_labels(sample: Rows) -> Recipe:
    """Anomalies vouch for each other, so rows are judged mainly against a central core."""
    scalings = [Scaling.fit(sample, kind) for kind in ("squashed", "standard")]
    Z, standard = (scaling.apply(sample).X for scaling in scalings)
    scouts = [
        View(scaling, [Crowding.fit(scaled[:_SCOUTS], _SCOUTS // 4)])
        for scaling, scaled in zip(scalings, (Z, standard), strict=True)
    ]
    distances = _own_measures(scouts, sample)[:, ::2]
    remoteness = squashed(distances, *_scale_of(distances)).sum(axis=1)

    def central(share: float) -> Floats:
        return Z[remoteness <= np.quantile(remoteness, share, method="higher")]

    members: list[Crowding | Residual | Relations] = [
        Crowding.fit(central(_CORE_SHARE)[:_REFERENCE], _NEIGHBOURS),
        Crowding.fit(Z[:_REFERENCE], _NEIGHBOURS),
    ]
    opinions = [({0: 1.0}, 0.0), ({1: 1.0}, 0.0), ({3: 1.0}, 0.8)]
    if 1 < Z.shape[1] <= relations.MOST_COLUMNS:
        members.append(Relations.fit(Z[:_RELATION_ROWS], central(_TRUSTED_SHARE)[:_RELATION_ROWS]))
        opinions.append(({4: 1.0}, 0.6))
    return Recipe([View(scalings[0], members)], opinions)


def _for_normal_rows(sample: Rows) -> Recipe:
    """Every row can be trusted, so the very nearest ones say most."""
    views = []
    for kind in ("range", "squashed range"):
        scaling = Scaling.fit(sample, kind)
        Z = scaling.apply(sample).X
        views.append(View(scaling, [Residual.fit(Z[:_CLEAN_REFERENCE], _NEIGHBOURS)]))
    return Recipe(views, [({0: 0.3, 1: 0.3, 2: 0.2, 3: 0.2}, 0.0)])


def _own_measures(views: list[View], rows: Rows) -> Floats:
    """Measure each distinct training row once, leaving it out of its own neighbours."""
    width = rows.X.shape[1]
    joined, _, inverse = distinct_rows(rows.X if rows.gaps is None else np.hstack(rows[:2]))
    X = joined[:, :width]
    distinct = Rows(X, None if rows.gaps is None else joined[:, width:] > 0, own=X)
    return map_rows(lambda some: measure(views, some), distinct)[inverse]


def _scale_of(measures: Floats) -> tuple[Floats, Floats]:
    centre, deviations = tamed(measures)
    return centre, mean_deviation(deviations)


def _surprise_knots(surprise: Floats, normal_scores: Floats | None) -> Floats:
    nats, opinions = _SURPRISE_KNOTS
    if normal_scores is not None:
        # A value as rare as 1 in m counts at least as much as the oddest of m normal rows.
        as_rare = np.quantile(normal_scores, 1 - np.exp(-nats))
        opinions = opinions + np.maximum.accumulate(np.maximum(as_rare - opinions, 0) * (nats > 4))
    # Among many categories every row has some rare value, and only the excess counts.
    excess = max(0, SURPRISE_UNIT * float(np.quantile(surprise, 0.9)) - np.log(10))
    return np.array([(nats + excess * (nats > 0)) / SURPRISE_UNIT, opinions])
