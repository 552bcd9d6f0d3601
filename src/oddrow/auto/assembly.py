"""From the recipes and what is known of the rows to one ensemble."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from oddrow.auto.ensemble import Ensemble, MemberGroup, measure
from oddrow.auto.far_rows import cut_bounds
from oddrow.auto.measures import Measures, own_measures
from oddrow.auto.recipes import PEERS, Part, among_peers, for_normal_rows, without_labels
from oddrow.auto.reranking import Reranking
from oddrow.auto.settings import SETTINGS
from oddrow.core.copies import copy_groups
from oddrow.core.folds import can_fold, out_of_fold, split_rows
from oddrow.core.scoring import in_blocks, map_rows
from oddrow.core.threshold import CutRule
from oddrow.features.encoding import SURPRISE_UNIT
from oddrow.features.matrix import Features
from oddrow.kernels.arrays import Floats, Ints

_SURPRISE_KNOTS = np.array([SETTINGS.surprise_nats, SETTINGS.surprise_scores])


class FittedEnsemble(NamedTuple):
    ensemble: Ensemble
    measures: Measures
    trust_in_normals: float  # from 0 to 1: how far the known normal rows stand for all
    reranking_weights: Floats


def fit_ensemble(rows: Features, labels: Floats, rng: np.random.Generator) -> FittedEnsemble:
    """Known normal rows take over from the central core as they grow in number."""
    order, normal = rng.permutation(len(labels)), labels == 0
    peers = [] if normal.all() else among_peers(rows, order)
    # Classifiers learn from this table what was learnt across others.
    if taught := bool((labels == 1).any()):
        rows = rows._replace(zeros=None)
    blind: list[Part] = []
    informed: list[Part] = []
    trust = 0.0
    if rows.X.shape[1] > 1:
        if not normal.all():
            sample = order[: SETTINGS.sample]
            blind, distance = without_labels(rows.take(sample), normal[sample], rng)
            blind += peers
            trust = _trust_in_normals(distance, labels[sample], int(normal.sum()))
        reference = order[normal[order]][: SETTINGS.clean_reference // (2 if blind else 1)]
        if trust or not blind:
            informed = for_normal_rows(rows.take(reference), not blind, taught)
    parts = blind + informed
    groups = _grouped(parts)
    components = list(dict.fromkeys(part.component for part in parts if part.component))
    shares = [1 - trust] * len(blind) + [trust if blind else 1.0] * len(informed)
    weighted = [(p, w * share) for p, share in zip(parts, shares, strict=True) for w in p.weights]
    weights = [
        [w * (part.component in (None, name) and not part.reranks) for name in components]
        for part, w in weighted
    ]
    if informed and taught:
        held_out = _cross_fitted(rows, labels, reference)
        measures = Measures.known(
            np.hstack([own_measures(_grouped(blind), rows).by_row(), held_out])
        )
    else:
        measures = own_measures(groups, rows)
    offsets = np.array([dict(SETTINGS.offsets).get(name, 0.0) for name in components])
    if PEERS in components:
        offsets += SETTINGS.lead_of_peers * (np.array(components) != PEERS)
    scaler, units = measures.scaler(), np.array([part.unit for part, _ in weighted])
    ensemble = Ensemble(
        groups,
        replace(scaler, scale=np.where(np.isnan(units), scaler.scale, units)),
        np.array(weights, np.float64).reshape(len(units), len(components)),
        (1 - trust) * offsets,
        _SURPRISE_KNOTS,
    )
    is_wide = len(labels) < SETTINGS.rows_for_a_column * rows.X.shape[1]
    if normal.all() and informed and is_wide and can_fold(labels):
        measures = Measures.known(_cross_fitted(rows, labels, reference))
    others = None
    if informed:
        measures = Measures.known(by_row := measures.by_row())
        scaled = ensemble.scaler.asinh(by_row[normal])
        others = ensemble.soft_maximum(ensemble.components(scaled))
    knots = _surprise_knots(rows.surprise, others, trust if blind else 1.0)
    learnt = np.array([w * part.reranks for part, w in weighted])
    return FittedEnsemble(replace(ensemble, surprise_knots=knots), measures, trust, learnt)


def reranked(base: FittedEnsemble, rows: Features) -> tuple[Ensemble, Floats]:
    """With the default cut settled, and the learnt weights at work below it; and the scores."""
    ensemble, inverse = base.ensemble, base.measures.inverse

    def score_and_shift(lines: Floats, some: Ints) -> Floats:
        scaled = ensemble.scaler.asinh(lines)
        shifts = Reranking.shifts(base.reranking_weights, scaled)
        return np.column_stack([ensemble.blended(scaled, rows.surprise[some]), shifts])

    plain, shifts = base.measures.by_line(score_and_shift).T
    scores = np.ascontiguousarray(plain[inverse])
    if not base.reranking_weights.any():
        return ensemble, scores
    ordered = np.sort(scores)
    cut = CutRule("logs", 1, *cut_bounds(ensemble, rows, scores, ordered)).outlying_cut(ordered)
    reranking = Reranking.fit(base.reranking_weights, ordered, cut)
    shifted = in_blocks(lambda some: reranking.shifted(plain[some], shifts[some]), len(plain), 2)
    return replace(ensemble, reranking=reranking), shifted[inverse]


def _grouped(parts: list[Part]) -> list[MemberGroup]:
    groups = (list(same) for _, same in groupby(parts, lambda part: id(part.scaling)))
    return [MemberGroup(group[0].scaling, [part.member for part in group]) for group in groups]


def _cross_fitted(rows: Features, labels: Floats, reference: Ints) -> Floats:
    """Measure each fold against the other folds' normal rows.

    Leaving one row out leaves a trace of its having been in the reference, and so of its label,
    which classifiers would find. And among many columns, rows flatter the relations they shaped.
    """
    taught = bool((labels == 1).any())

    def measure_fold(_: Ints, held: Ints) -> Floats:
        rest = rows.take(reference[~np.isin(reference, held)])
        groups = _grouped(for_normal_rows(rest, not taught, taught))
        return map_rows(lambda some: measure(groups, some), rows.take(held))

    return out_of_fold(measure_fold, split_rows(labels, copy_groups(rows.X)))


def _trust_in_normals(distance: Floats, labels: Floats, n_normal: int) -> float:
    """0 if they are few, or remote as if from the top of a ranking; near 1 if many and typical."""
    normal, unknown = labels == 0, np.isnan(labels)
    if n_normal < SETTINGS.fewest_normals:
        return 0.0
    if normal.any() and unknown.sum() > normal.sum():
        places = np.sort(distance[unknown]).searchsorted(distance[normal]) / unknown.sum()
        if places.mean() > 0.75:
            return 0.0
    return n_normal / (n_normal + SETTINGS.normals_for_half * min(1, (~normal).mean() * 10))


def _surprise_knots(surprise: Floats, normal_scores: Floats | None, trust: float) -> Floats:
    nats, components = _SURPRISE_KNOTS
    if normal_scores is not None:
        # A value as rare as 1 in m counts at least as much as the oddest of m normal rows.
        as_rare = np.quantile(normal_scores, 1 - np.exp(-nats))
        rise = np.maximum.accumulate(np.maximum(as_rare - components, 0) * (nats > 4))
        components = components + trust * rise
    # Among many categories every row has some rare value, and only the excess counts.
    excess = max(0, SURPRISE_UNIT * float(np.quantile(surprise, 0.9)) - np.log(10))
    return np.array([(nats + excess * (nats > 0)) / SURPRISE_UNIT, components])
