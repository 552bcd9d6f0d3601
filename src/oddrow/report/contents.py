"""What a report is made from. No part of it grows with the number of rows."""

from typing import Any, NamedTuple

import polars as pl

from oddrow.context.recipe import Recipe
from oddrow.core.detector import Detector
from oddrow.explain.reasons import Explanation
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Bools, Floats, Ints


class Judged(NamedTuple):
    """Held-out scores of rows whose truth is known."""

    truth: Floats
    scores: Floats
    weights: Floats  # how many rows of the input each stands for
    flags: Bools  # by the cut of the fit that gave each score


class Known(NamedTuple):
    """What is known of some rows besides their scores."""

    rows: pl.DataFrame  # as Contents.listed: those with a verdict, and missed anomalies
    explanations: list[Explanation]
    labels: dict[int, int]  # of these rows and the listed ones, by row number


class Survey(NamedTuple):
    """Where the rows lie."""

    columns: tuple[str, str]  # east and north
    in_degrees: bool  # otherwise metres
    listed: Floats  # east and north of each listed row and then each known one; NaN if unknown
    samples: Floats  # east, north, score and number of all rows with a position, or of a sample
    sites: Floats  # east and north of each known site; may be empty
    radius_km: float | None
    area_searched: Floats  # rising shares of the area, taken best score first; empty without sites
    sites_found: Floats  # the share of sites found by then
    unplaced: float  # the share of rows without a position
    n_sampled_sites: int  # those with a row within the radius; only they can be found


class Track(NamedTuple):
    """One entity's column against time."""

    key: int
    column: str  # "" where rows have no number
    entity: str | None
    points: pl.DataFrame  # time and value; among a row's neighbours, also their numbers
    events: pl.DataFrame  # start and end


class InTime(NamedTuple):
    recipe: Recipe
    events: pl.DataFrame  # the oddest, as `Result.events`
    tracks: list[Track]  # of the columns that drive those, thinned to their extremes
    nearby: dict[int, Track]  # by the number of a listed row
    reach: int  # how many neighbours a row has on each side


@frozen()
class Contents:
    """A scan or a scoring."""

    title: str  # names the input
    summary: dict[str, Any]  # what --json prints
    model: Detector
    listed: pl.DataFrame  # oddest first: row, score, flag and reason, then the cells as read
    explanations: list[Explanation]  # of the listed rows
    sample: pl.DataFrame  # uniform: row and score, then the cells as read
    score_edges: Floats
    score_counts: Ints  # of all rows
    earlier_verdicts: pl.DataFrame | None  # to pass on with new ones
    judged: Judged | None
    survey: Survey | None
    known: Known | None = None
    partners: pl.DataFrame | None = None  # the rows that listed ones repeat: row, then the cells
    in_time: InTime | None = None


@frozen()
class Contest:
    """A comparison."""

    title: str
    summary: dict[str, Any]
    folds: pl.DataFrame  # a row for each method and fold
    judged: dict[str, list[Judged]]  # by method, for each fold
