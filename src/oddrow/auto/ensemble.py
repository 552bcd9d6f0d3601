"""How the members' measures become one score."""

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
from oddrow.features.formulas import Breach
from oddrow.features.matrix import Features
from oddrow.features.scaling import Scaler
from oddrow.kernels.algebra.linear import project
from oddrow.kernels.arrays import Floats
from oddrow.kernels.statistics.by_row import soft_maxima
from oddrow.kernels.threads import map_blocks
from oddrow.kernels.trees.forest import Forest
from oddrow.modelfile.shapes import require_shapes
from oddrow.modelfile.tags import stored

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
