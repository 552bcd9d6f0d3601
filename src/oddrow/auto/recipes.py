"""Which members Auto fits, on which rows. Samples have fixed sizes, so time is linear in rows."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from oddrow.auto import relations
from oddrow.auto.ensemble import Ensemble, Isolability, Member, View, measure, soft_maximum
from oddrow.auto.neighbourhood import LocalRemoteness, Remoteness, Residual
from oddrow.auto.relations import Relations
from oddrow.auto.scaling import Scaling
from oddrow.detectors.model import map_rows
from oddrow.kernels.arrays import Bools, Floats
from oddrow.kernels.distinct import distinct_rows
from oddrow.kernels.forest import grow_isolation_forest
from oddrow.kernels.spread import mean_deviation, squashed, tamed
from oddrow.tables.encode import SURPRISE_UNIT, Rows

_SAMPLE = 10_000
_NEIGHBOURS = 16
_SCOUTS, _SCOUTS_NEAR = 128, 50
_TREES, _TREE_ROWS = 200, 256
_CORE_SHARE = 0.7
_REFERENCE = 1024
_TRUSTED_SHARE = 0.97
_RELATION_ROWS = 4000
_CLEAN_REFERENCE = 8192
_FEWEST_NORMALS, _NORMALS_FOR_HALF = 10, 20
# Surprise in nats, and the opinion that it counts as: 1 row in 100 is 4.6, 1 in 1,000 is 6.9.
_SURPRISE_KNOTS = np.array([[0, 3, 4.6, 6.9, 9.2, 50], [-2, 0.3, 1.4, 2.8, 3.6, 6]])


class Part(NamedTuple):
    """A member, and the say that its measures have."""

    scaling: Scaling
    member: Member
    opinion: str | None  # None: its say is added to every opinion
    weights: tuple[float, ...] = (1.0,)


class Fitted(NamedTuple):
    ensemble: Ensemble
    measures: Floats  # of the training rows, each left out of its own neighbours
    trust_in_normals: float  # from 0 to 1: how far the known normal rows stand for all


# Opinions that are poor on most tables but alone in seeing some kind of anomaly count only when
# they are extreme.
_HANDICAPS = {
    "easily isolated": 0.2,
    "sparser than its neighbours": 0.6,
    "far in plain units": 0.8,
    "broken relation": 1.0,
    "breaks a normal relation": 1.6,
}


def fit_ensemble(rows: Rows, labels: Floats, rng: np.random.Generator) -> Fitted:
    """Known normal rows take over from the central core as they grow in number."""
    order, normal = rng.permutation(len(labels)), labels == 0
    parts: list[Part] = []
    trust = 0.0
    if rows.X.shape[1] > 1:
        if not normal.all():
            sample = order[:_SAMPLE]
            parts, remoteness = _without_labels(rows.take(sample), normal[sample], rng)
            trust = _trust_in_normals(remoteness, labels[sample], int(normal.sum()))
        if trust or normal.all():
            reference = rows.take(order[normal[order]][:_CLEAN_REFERENCE])
            parts += _for_normal_rows(reference, alone=not parts)
    views = [
        View(group[0].scaling, [part.member for part in group])
        for group in (list(same) for _, same in groupby(parts, lambda part: id(part.scaling)))
    ]
    opinions = list(dict.fromkeys(part.opinion for part in parts if part.opinion))
    weights = [
        [
            w * (trust if part.opinion is None else (1 - trust) * (part.opinion == name))
            for name in opinions
        ]
        for part in parts
        for w in part.weights
    ]
    measures = _own_measures(views, rows)
    ensemble = Ensemble(
        views,
        *_scale_of(measures),
        np.array(weights, np.float64).reshape(measures.shape[1], len(opinions)),
        np.array([(1 - trust) * _HANDICAPS.get(name, 0.0) for name in opinions]),
        _SURPRISE_KNOTS,
    )
    others = soft_maximum(ensemble.opinions(measures)) if normal.all() and parts else None
    knots = _surprise_knots(rows.X[:, -1], others)
    return Fitted(replace(ensemble, surprise_knots=knots), measures, trust)


def _trust_in_normals(remoteness: Floats, labels: Floats, n_normal: int) -> float:
    """0 if they are few, or remote as if from the top of a ranking; near 1 if many and typical."""
    normal, unknown = labels == 0, np.isnan(labels)
    if n_normal < _FEWEST_NORMALS:
        return 0.0
    if normal.any() and unknown.sum() > normal.sum():
        places = np.sort(remoteness[unknown]).searchsorted(remoteness[normal]) / unknown.sum()
        if places.mean() > 0.55 + 0.6 / np.sqrt(normal.sum()):
            return 0.0
    return n_normal / (n_normal + _NORMALS_FOR_HALF * min(1, (~normal).mean() * 10))


def _without_labels(
    sample: Rows, normal: Bools, rng: np.random.Generator
) -> tuple[list[Part], Floats]:
    """Anomalies vouch for each other, so rows are judged mainly against a central core.

    Also returns how remote from the centre each row of the sample is.
    """
    squash, standard = Scaling.fit(sample, "squashed"), Scaling.fit(sample, "standard")
    Z, plain = squash.apply(sample).X, standard.apply(sample).X
    scouts = [
        View(scaling, [Remoteness.fit(scaled[:_SCOUTS], _SCOUTS_NEAR)])
        for scaling, scaled in ((squash, Z), (standard, plain))
    ]
    distances = _own_measures(scouts, sample)
    remoteness = squashed(distances, *_scale_of(distances)).sum(axis=1)

    def central(scaled: Floats, share: float, most: int) -> Floats:
        inside = remoteness <= np.quantile(remoteness, share, method="higher")
        first = np.flatnonzero(normal)[: most // 2]
        inside[first] = False
        return scaled.take(np.concatenate([first, np.flatnonzero(inside)])[:most], axis=0)

    forest = grow_isolation_forest(plain, _TREES, min(len(Z), _TREE_ROWS), Z.shape[1], rng)
    core, plain_core = (
        central(Z, _CORE_SHARE, _REFERENCE),
        central(plain, _CORE_SHARE, _REFERENCE // 4),
    )
    parts = [
        Part(standard, Remoteness.fit(plain_core, _NEIGHBOURS // 2), "far in plain units"),
        Part(standard, Isolability(forest), "easily isolated"),
        Part(squash, Remoteness.fit(core, _NEIGHBOURS), "far from the core"),
        Part(
            squash, LocalRemoteness.fit(Z[:_REFERENCE], _NEIGHBOURS), "sparser than its neighbours"
        ),
    ]
    if 1 < Z.shape[1] <= relations.MOST_COLUMNS:
        trusted = central(Z, _TRUSTED_SHARE, _RELATION_ROWS)
        parts.append(Part(squash, Relations.fit(Z[:_RELATION_ROWS], trusted), "broken relation"))
    return parts, remoteness


def _for_normal_rows(reference: Rows, alone: bool) -> list[Part]:
    """Every row can be trusted, so the very nearest ones say most."""
    by_range, squash = Scaling.fit(reference, "range"), Scaling.fit(reference, "squashed")
    R, Z = by_range.apply(reference).X, squash.apply(reference).X
    opinion = "unlike the normal rows" if alone else None
    parts = [
        Part(squash, Residual.fit(Z, _NEIGHBOURS), opinion, (0.15, 0.1, 0.15)),
        Part(by_range, Residual.fit(R, _NEIGHBOURS), opinion, (0.15, 0.3, 0.15)),
    ]
    if alone and 1 < R.shape[1] <= relations.MOST_COLUMNS:
        parts.append(Part(by_range, Relations.fit(R, R), "breaks a normal relation"))
    return parts


def _own_measures(views: list[View], rows: Rows) -> Floats:
    """Measure each distinct training row once, leaving it out of its own neighbours."""
    width = rows.X.shape[1]
    joined, _, inverse = distinct_rows(
        rows.X if rows.gaps is None else np.hstack([rows.X, rows.gaps])
    )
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
