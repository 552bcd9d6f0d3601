"""How the members' measures become one score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrow.auto.members.edges import Edges
from oddrow.auto.members.mahalanobis import Mahalanobis
from oddrow.auto.members.marginals import Marginals
from oddrow.auto.members.neighbourhood import KNNDistance, KNNDistanceRatio, Residual
from oddrow.auto.members.peers import PeerDistance
from oddrow.auto.members.relations import Relations
from oddrow.auto.members.scaling import MemberScaler
from oddrow.auto.reranking import Reranking
from oddrow.auto.settings import SETTINGS
from oddrow.core.scoring import in_blocks
from oddrow.features.formulas import Breach
from oddrow.features.matrix import Features
from oddrow.features.scaling import Scaler
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats, Ints, sample_rows, take_rows
from oddrow.kernels.statistics.by_row import soft_maxima
from oddrow.kernels.statistics.distinct import find_copies
from oddrow.kernels.threads import map_blocks
from oddrow.kernels.trees.forest import Forest
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

_SCALE_SAMPLE = 50_000
_FEW_COPIES = 0.8  # the share of rows that are distinct
_BLOCK = 16_384


@stored("isolation-depth")
class IsolationDepth:
    """Measures how few random cuts set a row apart."""

    forest: Forest

    def measure(self, rows: Features) -> list[Floats]:
        return [-self.forest.mean_leaf_value(rows.X)]


Member = (
    KNNDistance
    | KNNDistanceRatio
    | Residual
    | Relations
    | IsolationDepth
    | Mahalanobis
    | Marginals
    | Edges
    | PeerDistance
)


@stored("member-group")
class MemberGroup:
    """Members that share a scaling."""

    scaling: MemberScaler
    members: list[Member]


def measure(groups: list[MemberGroup], rows: Features) -> Floats:
    """One column for each measure of each member, in order."""
    measures: list[Floats] = []
    for group in groups:
        scaled = group.scaling.apply(rows)
        for member in group.members:
            measures += member.measure(scaled)
    return np.array(measures).reshape(len(measures), len(rows.X)).T.copy()  # quicker than stacking


class Measures(NamedTuple):
    """Of some rows. Copies may share a line."""

    lines: Floats
    first: Ints | slice = slice(None)  # the row that each line is of
    inverse: Ints | slice = slice(None)  # the line of each row

    @property
    def by_row(self) -> Floats:
        return take_rows(self.lines, self.inverse)

    def scaler(self) -> Scaler:
        lines = np.arange(len(self.lines))[self.inverse]
        return Scaler.robust(self.lines.take(lines[sample_rows(len(lines), _SCALE_SAMPLE)], 0))


def own_measures(groups: list[MemberGroup], rows: Features) -> Measures:
    """Measure each distinct training row once, leaving it out of its own neighbours."""
    first, inverse = find_copies(rows.X)
    for key in _unencoded(groups, rows) if len(first) <= _FEW_COPIES * len(inverse) else ():
        if (key.take(first).take(inverse) != key).any():
            first, inverse = find_copies(inverse[:, None], key[:, None])
    own, width = rows._replace(own=rows.X), rows.X.shape[1]
    if len(first) > _FEW_COPIES * len(inverse):  # sooner measured again than put back
        return Measures(
            in_blocks(lambda some: measure(groups, own.take(some)), len(inverse), width)
        )
    lines = in_blocks(lambda some: measure(groups, own.take(first[some])), len(first), width)
    return Measures(lines, first, inverse)


def _unencoded(groups: list[MemberGroup], rows: Features) -> Iterator[Ints]:
    """What members can tell apart in rows that are encoded alike: their gaps, and their peers."""
    if rows.gaps is not None:
        gappy = np.flatnonzero(rows.gaps.any(axis=1))
        patterns = np.zeros(len(rows.X), np.int64)
        patterns[gappy] = 1 + find_copies(np.packbits(rows.gaps[gappy], axis=1))[1]
        yield patterns
    for member in (member for group in groups for member in group.members):
        if isinstance(member, PeerDistance) and rows.codes is not None:
            yield rows.codes[:, member.place]


@stored("ensemble")
class Ensemble:
    """A soft maximum of components, so that a row which is odd in just one way still stands out.

    A component is a weighted mean of measures, each on the scale of the training rows, less an
    offset. The surprise of rare categories and gaps is one more.
    """

    groups: list[MemberGroup]
    scaler: Scaler
    weights: Floats  # measures by components
    offsets: Floats
    surprise_knots: Floats  # two rows: surprises, and the components that they count as
    sharpness: float = SETTINGS.sharpness
    reranking: Reranking | None = None

    def __post_init__(self) -> None:
        require_shapes(self, weights="measures parts", offsets="parts", surprise_knots="2 knots")

    def score(self, rows: Features) -> Floats:
        return self.blend(measure(self.groups, rows), rows.surprise)

    def worst_relation(self, rows: Features) -> Breach | None:
        """The broken relation that counts in each row's score, so that its reason can quote it."""
        found = None
        for group in self.groups:
            for member in group.members:
                if isinstance(member, Relations | PeerDistance):
                    columns, expected, strain = member.worst(group.scaling.apply(rows))
                    worst = Breach(columns, group.scaling.undo(expected, columns), strain)
                    if found is not None:
                        pairs = zip(worst, found, strict=True)
                        worst = Breach._make(np.where(strain > found.strain, *two) for two in pairs)
                    found = worst
        return found

    def blend(self, measures: Floats, surprise: Floats) -> Floats:
        if 0 < len(measures) <= _BLOCK:
            return self.blended(self.scaler.asinh(measures), surprise)
        parts = map_blocks(lambda s: self.blend(measures[s], surprise[s]), len(measures), _BLOCK)
        return np.concatenate([np.empty(0), *parts])

    def blended(self, scaled: Floats, surprise: Floats) -> Floats:
        rarity = np.interp(surprise, self.surprise_knots[0], self.surprise_knots[1])
        components = np.concatenate([self.components(scaled), rarity[:, None]], axis=1)
        scores = self.soft_maximum(components)
        return scores if self.reranking is None else self.reranking.apply(scores, scaled)

    def as_features(self, measures: Floats, surprise: Floats) -> Floats:
        """Each measure on the training rows' scale, and then the score."""
        scaled = self.scaler.asinh(measures)
        is_small = len(measures) <= _BLOCK
        scores = self.blended(scaled, surprise) if is_small else self.blend(measures, surprise)
        return np.concatenate([scaled, scores[:, None]], axis=1)

    def components(self, scaled_measures: Floats) -> Floats:
        return project(scaled_measures, self.weights) - self.offsets

    def soft_maximum(self, components: Floats) -> Floats:
        return soft_maxima(components, self.sharpness)
