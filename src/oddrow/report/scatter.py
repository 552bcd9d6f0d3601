"""Plots in which each point is a row."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from oddrow.features.matrix import Features
from oddrow.io.write.added import ADDED_COLUMNS, FLAG, ROW, SCORE
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints, sample_rows
from oddrow.kernels.statistics.spread import asinh_scaled, mean_deviation, winsorised
from oddrow.methods.kdac.view_factors import ViewFactors
from oddrow.report import canvas
from oddrow.report.contents import Contents, Survey
from oddrow.report.ground import high_score, main_ground
from oddrow.report.text import legible

_MOST_FLAGGED, _MOST_OTHERS, _MOST_IN_A_VIEW, _MOST_ON_A_MAP = 300, 1500, 500, 3000
_MOST_CELLS, _MOST_COLUMNS = 300_000, 200
_RANKS_SHOWN, _LONGEST_LABEL = 5, 32
_CLUSTERS = (("o", canvas.SKY), ("s", canvas.GREY), ("D", canvas.GREEN), ("P", canvas.PINK))


class Points:
    """The top flagged rows and then a sample of unflagged ones, as the detector sees them."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.model = contents, contents.model
        self.flagged = contents.listed.filter(pl.col(FLAG) == 1).head(_MOST_FLAGGED)

    @cached_property
    def rows(self) -> Features:
        others = self.contents.sample.filter(pl.col(SCORE) <= self.contents.summary["threshold"])
        most = min(_MOST_OTHERS, max(100, _MOST_CELLS // others.width))
        others = others[sample_rows(others.height, most)].drop(ROW, SCORE)
        frames = [self.flagged.drop(ROW, *ADDED_COLUMNS), others]
        return self.model._rows(pl.concat(frames, how="diagonal_relaxed"))

    @property
    def is_flagged(self) -> Bools:
        return np.arange(len(self.rows.X)) < self.flagged.height

    def anchor(self, axes: Axes, places: Floats, shown: Bools) -> None:
        """The oddest rows come last, and so lie on top."""
        assert isinstance(axes.figure, canvas.Plot)
        ranks = np.flatnonzero(shown)[::-1].tolist()
        axes.figure.anchors = [(self.flagged[rank, ROW], *places[rank]) for rank in ranks]

    def name_of(self, direction: Floats) -> str:
        """The columns that weigh most in a direction."""
        fields, encoding = self.model.plan_.fields, self.model.preprocessor_.encoding
        widths = [1] * len(fields) if encoding is None else encoding.widths
        owners = np.append(np.repeat(np.arange(len(widths)), widths), len(fields))
        weights = np.bincount(owners[: len(direction)], direction**2)
        names = [*(field.name for field in fields), "rare values"]
        heaviest = [i for i in np.argsort(-weights)[:2] if weights[i] > 0.25 * weights.max()]
        both = " and ".join(names[i] for i in heaviest)
        label = both if len(both) <= _LONGEST_LABEL else names[heaviest[0]]
        return label and f"Mostly {legible(label, _LONGEST_LABEL)}"


def rows(points: Points, axes: Axes) -> None:
    centre, deviations = winsorised(points.rows.X)
    Z, flagged = asinh_scaled(points.rows.X, centre, mean_deviation(deviations)), points.is_flagged
    plane = _plane(Z, flagged)
    places = Z @ plane
    _dots(axes, places[~flagged], "o", canvas.GREY, 3.5, "Not flagged")
    some = f" (top {flagged.sum()})" if flagged.sum() < points.contents.summary["flagged"] else ""
    _mark_flagged(axes, places[: flagged.sum()], flagged[flagged], f"Flagged{some}")
    points.anchor(axes, places, flagged[flagged])
    _name_plane(axes, points, plane)


def view(points: Points, number: int, axes: Axes) -> None:
    """The number after the last view's is that of the full space."""
    scorer, flagged = points.model.scorer_, points.is_flagged
    assert isinstance(scorer, ViewFactors)
    Z, one = scorer.scaler.transform(points.rows.X), [*scorer.views, None][number]
    subspace = np.eye(Z.shape[1]) if one is None else one.subspace
    exposed = _exposing_views(points, scorer) == number
    inside = Z @ subspace
    inside -= np.median(inside, axis=0)
    plane = _plane(np.arcsinh(inside), np.pad(exposed, (0, len(Z) - len(exposed))))
    places = np.arcsinh(inside @ plane)
    others = np.flatnonzero(~flagged)[sample_rows(int((~flagged).sum()), _MOST_IN_A_VIEW)]
    clusters = np.ones(len(others)) if one is None else one.partition(Z)[others] % len(_CLUSTERS)
    for cluster, (shape, colour) in enumerate(_CLUSTERS):
        _dots(axes, places[others[clusters == cluster]], shape, colour, 3.8, None)
    label = f"Flagged, and oddest here ({exposed.sum()})"
    _mark_flagged(axes, places[: len(exposed)], exposed, label)
    points.anchor(axes, places, exposed)
    _name_plane(axes, points, subspace @ plane)


def _exposing_views(points: Points, scorer: ViewFactors) -> Ints:
    places, trained = points.flagged[ROW].to_numpy() - 1, points.model.decision_scores_
    if not len(places):
        return np.empty(0, np.int64)
    # A training row would be its own neighbour if it were scored again.
    if places.max() < len(trained) and np.array_equal(trained[places], points.flagged[SCORE]):
        return np.asarray(scorer.training_scores[places].argmax(axis=1))
    return np.asarray(scorer.view_scores(points.rows.take(slice(len(places)))).argmax(axis=1))


def _plane(Z: Floats, flagged: Bools) -> Floats:
    """Two principal directions, with the flagged rows together weighing as much as the rest."""
    sizes = np.where(flagged, max(flagged.sum(), 10), (~flagged).sum())
    weighted = Z / np.sqrt(sizes)[:, None]
    kept = np.argsort(-np.square(weighted).sum(axis=0))[:_MOST_COLUMNS]
    directions = np.linalg.eigh(weighted[:, kept].T @ weighted[:, kept])[1][:, ::-1][:, :2]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), range(directions.shape[1])])
    plane = np.zeros((Z.shape[1], 2))
    plane[kept, : directions.shape[1]] = directions
    return plane


def _name_plane(axes: Axes, points: Points, plane: Floats) -> None:
    axes.set(xticks=[], yticks=[])
    canvas.name_axes(axes, *(points.name_of(direction) for direction in plane.T))
    canvas.add_key(axes)
    axes.figure.subplots_adjust(left=0.07, bottom=0.085)


def ground(contents: Contents, survey: Survey, axes: Axes) -> None:
    samples = survey.samples[np.isfinite(survey.samples).all(axis=1)]
    samples = samples[sample_rows(len(samples), _MOST_ON_A_MAP)]
    high = samples[:, 2] > high_score(contents)
    _dots(axes, samples[~high, :2], "o", canvas.GREY, 2.5, None)
    _dots(axes, samples[high, :2], "o", canvas.BLUE, 4, "Top 10% of scores")
    flagged = (contents.listed[FLAG] == 1).to_numpy()
    listed = survey.listed[: len(flagged)]
    _mark_flagged(axes, listed, flagged & np.isfinite(listed).all(axis=1), "Flagged")
    if len(survey.sites):
        sites = survey.sites[sample_rows(len(survey.sites), _MOST_OTHERS)]
        axes.plot(*sites.T, "s", ms=5, mfc="none", mec=canvas.INK, mew=0.8, label="Known site")
    corners = main_ground(survey)
    points = np.vstack([samples[:, :2], listed, survey.sites])
    if ((points < corners[0]) | (points > corners[1])).any():
        axes.dataLim.set_points(corners)
        axes.autoscale_view()
        axes.text(
            0.02,
            0.02,
            "Some points lie far outside this view",
            transform=axes.transAxes,
            fontsize=9.5,
        )
    north = np.clip(np.mean(axes.get_ylim()), -85, 85) if survey.in_degrees else 0
    axes.set_aspect(1 / np.cos(np.radians(north)), "datalim")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(
            lambda at, _: f"{at:.7g}\u00b0" if survey.in_degrees else f"{at / 1000:,.7g}"
        )
    unit = "" if survey.in_degrees else " (km)"
    canvas.name_axes(axes, *(legible(name, _LONGEST_LABEL) + unit for name in survey.columns))
    canvas.add_key(axes)
    canvas.make_tall(axes)


def _dots(
    axes: Axes, places: Floats, shape: str, colour: str, size: float, label: str | None
) -> None:
    axes.plot(*places.T, shape, ms=size, color=colour, mew=0, alpha=0.7, label=label)


def _mark_flagged(axes: Axes, ranked: Floats, shown: Bools, label: str) -> None:
    """Triangles, and beside the first few their rank, where there is room for it."""
    axes.plot(*ranked[shown].T, "^", ms=6.5, color=canvas.ORANGE, mec="w", mew=0.5, label=label)
    room = 0.04 * np.array(axes.dataLim.size)
    taken = np.empty((0, 2))
    for rank in np.flatnonzero(shown)[:_RANKS_SHOWN]:
        if not (np.abs(taken - ranked[rank]) <= room).all(axis=1).any():
            place, taken = tuple(ranked[rank]), np.vstack([taken, ranked[rank]])
            axes.annotate(str(rank + 1), place, (4, 3), textcoords="offset points", fontsize=9.5)
