"""Which members Auto fits, on which rows. Samples have fixed sizes, so time is linear in rows."""

from typing import NamedTuple

import numpy as np

from oddrow.auto.ensemble import IsolationDepth, Member, MemberGroup
from oddrow.auto.measures import own_measures
from oddrow.auto.members import mahalanobis, relations
from oddrow.auto.members.edges import Edges
from oddrow.auto.members.mahalanobis import Mahalanobis
from oddrow.auto.members.marginals import Marginals
from oddrow.auto.members.neighbourhood import KNNDistance, KNNDistanceRatio, Residual
from oddrow.auto.members.peers import PeerDistance, explaining_category
from oddrow.auto.members.relations import Relations
from oddrow.auto.members.scaling import MemberScaler
from oddrow.auto.settings import SETTINGS
from oddrow.features.matrix import Features
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.trees.forest import grow_isolation_forest

PEERS = "unlike its peers"


class Part(NamedTuple):
    """A member, and the weights of its measures."""

    scaling: MemberScaler
    member: Member
    component: str | None  # None: it is added to every component
    weights: tuple[float, ...] = (1.0,)
    reranks: bool = False  # whether they only reorder the rows below the cut
    unit: float = np.nan  # of its measures; by default, their spread among the training rows


def without_labels(
    sample: Features, normal: Bools, rng: np.random.Generator
) -> tuple[list[Part], Floats]:
    """Anomalies vouch for each other, so rows are judged mainly against a central core.

    Also returns how remote from the centre each row of the sample is.
    """
    k, reference = SETTINGS.neighbours, SETTINGS.reference
    asinh, standard = MemberScaler.fit(sample, "asinh"), MemberScaler.fit(sample, "standard")
    Z, plain = asinh.apply(sample).X, standard.apply(sample).X
    n_scouts, n_near = SETTINGS.scouts
    scouts = [
        MemberGroup(scaling, [KNNDistance.fit(scaled[:n_scouts], n_near)])
        for scaling, scaled in ((asinh, Z), (standard, plain))
    ]
    distances = own_measures(scouts, sample)
    distance = distances.scaler().asinh(distances.by_row()).sum(axis=1)
    # A common category is a population of its own, with its own central rows.
    for codes in () if sample.codes is None else _in_a_fixed_order(sample.codes):
        everyone = np.median(distance)
        for code in np.flatnonzero(np.bincount(codes) >= max(20, SETTINGS.population * len(codes))):
            distance[codes == code] -= np.median(distance[codes == code]) - everyone

    def central(scaled: Floats, share: float, most: int) -> Floats:
        inside = distance <= np.quantile(distance, share, method="higher")
        first = np.flatnonzero(normal)[: most // 2]
        inside[first] = False
        return scaled.take(np.concatenate([first, np.flatnonzero(inside)])[:most], axis=0)

    n_trees, n_rows = SETTINGS.forest[0], min(len(Z), SETTINGS.forest[1])
    forest = grow_isolation_forest(plain, n_trees, n_rows, Z.shape[1], rng, _by_values(plain))
    core, plain_core = (
        central(Z, SETTINGS.core_share, reference),
        central(plain, SETTINGS.core_share, reference // 4),
    )
    parts = [
        *_mahalanobis(sample, standard, central(plain, SETTINGS.core_share, len(plain))),
        Part(standard, KNNDistance.fit(plain_core, k // 2), "far in plain units"),
        Part(standard, IsolationDepth(forest), "easily isolated"),
        Part(asinh, KNNDistance.fit(core, k), "far from the core"),
        Part(asinh, KNNDistanceRatio.fit(Z[:reference], k), "sparser than its neighbours"),
    ]
    if 1 < Z.shape[1] <= relations.MOST_COLUMNS:
        trusted = central(Z, SETTINGS.trusted_share, SETTINGS.relation_rows)
        parts.append(
            Part(asinh, Relations.fit(Z[: SETTINGS.relation_rows], trusted), "broken relation")
        )
    return parts + _marginals(sample, asinh, Z, reranks=True), distance


def among_peers(rows: Features, order: Ints) -> list[Part]:
    """Where one of many products or accounts sets a row's level, far from the rest is not odd."""
    if rows.codes is None or rows.zeros is None:
        return []
    place = explaining_category(rows.take(order[: SETTINGS.sample]), SETTINGS.population)
    if place is None:
        return []
    some = order[: SETTINGS.peer_cells // rows.n_numbers]
    member = PeerDistance.fit(rows.take(some), rows.zeros, place, rows.codes[some, place])
    return [Part(MemberScaler.identity(rows), member, PEERS)]


def _mahalanobis(rows: Features, scaling: MemberScaler, core: Floats) -> list[Part]:
    """Learnt weights are for the user's own numbers, not for residuals or assays."""
    if rows.zeros is None or core.shape[1] > mahalanobis.MOST_COLUMNS:
        return []
    return [Part(scaling, Mahalanobis.fit(core), None, (SETTINGS.learnt.mahalanobis,), True)]


def _marginals(rows: Features, scaling: MemberScaler, Z: Floats, reranks: bool) -> list[Part]:
    if rows.zeros is None:
        return []
    origin = np.pad(rows.zeros, (0, rows.X.shape[1] - rows.n_numbers))
    zeros = scaling.apply(Features(origin[None])).X[0, : rows.n_numbers]
    member = Marginals.fit(Features(Z, rows.gaps), zeros)
    learnt = SETTINGS.learnt if reranks else SETTINGS.learnt_on_normals
    weights = learnt.rare_values, learnt.zero, learnt.floor, learnt.lowest
    edges = Edges.fit(Features(Z, rows.gaps), rows.n_numbers)
    return [
        Part(scaling, member, None, weights, reranks, SETTINGS.nats_unit),
        Part(scaling, edges, None, (learnt.short_tails, learnt.overshoot), reranks, unit=1.0),
    ]


def _by_values(X: Floats) -> Ints:
    """An order of the columns that does not depend on their order in the file."""
    return np.argsort(np.cos(np.arange(len(X))) @ X)


def _in_a_fixed_order(codes: Ints) -> Ints:
    commonness = np.column_stack([np.bincount(column)[column] for column in codes.T])
    return codes.T[_by_values(commonness.astype(np.float64))]


def for_normal_rows(reference: Features, alone: bool, taught: bool) -> list[Part]:
    """Every row can be trusted, so the very nearest ones say most.

    Classifiers that are `taught` by known anomalies gain nothing from a second scale.
    """
    k, asinh = SETTINGS.neighbours, MemberScaler.fit(reference, "asinh")
    Z, component = asinh.apply(reference).X, "unlike the normal rows" if alone else None
    if taught:
        return [Part(asinh, Residual.fit(Z, k), None, tuple(np.sum(SETTINGS.residual_weights, 0)))]
    by_range = MemberScaler.fit(reference, "range")
    R = by_range.apply(reference).X
    parts = [
        *_marginals(reference, asinh, Z, reranks=False),
        Part(asinh, Residual.fit(Z, k), component, SETTINGS.residual_weights[0]),
        Part(by_range, Residual.fit(R, k), component, SETTINGS.residual_weights[1]),
    ]
    if alone and 1 < R.shape[1] <= relations.MOST_COLUMNS:
        parts.append(Part(by_range, Relations.fit(R, R), "breaks a normal relation"))
    return parts
