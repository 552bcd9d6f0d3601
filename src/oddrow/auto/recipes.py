"""Which members Auto fits, on which rows. Samples have fixed sizes, so time is linear in rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddrow.auto import relations
from oddrow.auto.ensemble import Ensemble, Isolability, Member, View, measure, soft_maximum
from oddrow.auto.neighbourhood import LocalRemoteness, Remoteness, Residual
from oddrow.auto.relations import Relations
from oddrow.auto.scaling import Kind, Scaling
from oddrow.detectors.model import map_rows
from oddrow.kernels.arrays import Floats
from oddrow.kernels.distinct import distinct_rows
from oddrow.kernels.forest import grow_isolation_forest
from oddrow.kernels.spread import mean_deviation, squashed, tamed
from oddrow.tables.encode import SURPRISE_UNIT, Rows

_SAMPLE = 10_000
_NEIGHBOURS = 16
_SCOUTS, _SCOUTS_NEAR = 64, 24
_TREES, _TREE_ROWS = 100, 256
_CORE_SHARE = 0.7
_REFERENCE = 1024
_TRUSTED_SHARE = 0.97
_RELATION_ROWS = 4000
_CLEAN_REFERENCE = 8192
# Surprise in nats, and the opinion that it counts as: 1 row in 100 is 4.6, 1 in 1,000 is 6.9.
_SURPRISE_KNOTS = np.array([[0, 3, 4.6, 6.9, 9.2, 50], [-2, 0.3, 1.4, 2.8, 3.6, 6]])


class Part(NamedTuple):
    """A member, and the say that its measures have."""

    scaling: Kind
    member: Member
    opinion: str
    weights: tuple[float, ...] = (1.0,)


# Opinions that are poor on most tables but alone in seeing some kind of anomaly count only when
# they are extreme.
_HANDICAPS = {"far in plain units": 0.5, "sparser than its neighbours": 0.6, "broken relation": 0.9}


def fit_ensemble(rows: Rows, clean: bool, rng: np.random.Generator) -> tuple[Ensemble, Floats]:
    """The ensemble, and the training rows' scores with each row left out of its neighbours."""
    sample = rows.take(rng.permutation(len(rows.X))[:_SAMPLE])
    kinds: tuple[Kind, ...] = ("range", "squashed range") if clean else ("squashed", "standard")
    scalings = {kind: Scaling.fit(sample, kind) for kind in kinds if rows.X.shape[1] > 1}
    parts = []
    if scalings:
        parts = (
            _for_normal_rows(sample, scalings) if clean else _without_labels(sample, scalings, rng)
        )
    parts.sort(key=lambda part: kinds.index(part.scaling))
    views = [View(s, [p.member for p in parts if p.scaling == k]) for k, s in scalings.items()]
    opinions = list(dict.fromkeys(part.opinion for part in parts))
    weights = [[w * (p.opinion == name) for name in opinions] for p in parts for w in p.weights]
    measures, surprise = _own_measures(views, rows), rows.X[:, -1]
    ensemble = Ensemble(
        views,
        *_scale_of(measures),
        np.array(weights, np.float64).reshape(measures.shape[1], len(opinions)),
        np.array([_HANDICAPS.get(name, 0.0) for name in opinions]),
        _SURPRISE_KNOTS,
    )
    others = soft_maximum(ensemble.opinions(measures)) if clean and parts else None
    ensemble = replace(ensemble, surprise_knots=_surprise_knots(surprise, others))
    return ensemble, ensemble.blend(measures, surprise)


def _without_labels(
    sample: Rows, scalings: dict[Kind, Scaling], rng: np.random.Generator
) -> list[Part]:
    """Anomalies vouch for each other, so rows are judged mainly against a central core."""
    scaled = {kind: scaling.apply(sample).X for kind, scaling in scalings.items()}
    scouts = [
        View(scalings[kind], [Remoteness.fit(Z[:_SCOUTS], _SCOUTS_NEAR)])
        for kind, Z in scaled.items()
    ]
    distances = _own_measures(scouts, sample)
    remoteness = squashed(distances, *_scale_of(distances)).sum(axis=1)

    def central(Z: Floats, share: float, most: int) -> Floats:
        return Z[
            np.flatnonzero(remoteness <= np.quantile(remoteness, share, method="higher"))[:most]
        ]

    Z, plain = scaled["squashed"], scaled["standard"]
    forest = grow_isolation_forest(plain, _TREES, min(len(Z), _TREE_ROWS), Z.shape[1], rng)
    core, plain_core = (
        central(Z, _CORE_SHARE, _REFERENCE),
        central(plain, _CORE_SHARE, _REFERENCE // 4),
    )
    parts = [
        Part("squashed", Remoteness.fit(core, _NEIGHBOURS), "far from the core"),
        Part("standard", Remoteness.fit(plain_core, _NEIGHBOURS // 2), "far in plain units"),
        Part("standard", Isolability(forest), "easily isolated"),
        Part(
            "squashed",
            LocalRemoteness.fit(Z[:_REFERENCE], _NEIGHBOURS),
            "sparser than its neighbours",
        ),
    ]
    if 1 < Z.shape[1] <= relations.MOST_COLUMNS:
        trusted = central(Z, _TRUSTED_SHARE, _RELATION_ROWS)
        parts.append(
            Part("squashed", Relations.fit(Z[:_RELATION_ROWS], trusted), "broken relation")
        )
    return parts


def _for_normal_rows(sample: Rows, scalings: dict[Kind, Scaling]) -> list[Part]:
    """Every row can be trusted, so the very nearest ones say most."""
    reference = sample.take(slice(_CLEAN_REFERENCE))
    return [
        Part(
            kind,
            Residual.fit(scaling.apply(reference).X, _NEIGHBOURS),
            "unlike its neighbours",
            (w, w),
        )
        for (kind, scaling), w in zip(scalings.items(), (0.3, 0.2), strict=True)
    ]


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
