"""The options about position: coordinates, and known sites that stand in for labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.checks import check_size
from oddrow.columns.coordinates import Coordinates, Sites, on_earth
from oddrow.columns.frames import as_frame
from oddrow.columns.kinds.number import Number
from oddrow.columns.locale import Locale
from oddrow.columns.names import columns_named, find_column
from oddrow.columns.options import ReadOptions
from oddrow.columns.plan import Column, Plan
from oddrow.frozen import frozen
from oddrow.geology import names
from oddrow.io.dataset import Dataset
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import InputError, counted, listed, note

_UNKNOWN = [-999.0, -9999.0, -99999.0, -999999.0]
_NEARLY_ALL = 0.9


class Positions(NamedTuple):
    """What spatial blocks are made from."""

    km: Floats  # east and north; NaN if unknown
    camps: Ints  # the group of sites that each row lies around, or -1
    radius_km: float  # 0 without sites


@frozen(eq=False)
class Places:
    coordinates: Coordinates
    sites: Floats | None = None  # east and north
    radius_km: float = 0.0

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        coords: Sequence[str] | None,
        sites: Any = None,
        radius: float | None = None,
        crs: str | int | None = None,
    ) -> "Places | None":
        """Check the options against a table, or its first rows. `sites` is a path or a frame."""
        if (sites is None) != (radius is None):
            raise InputError("--sites FILE and --radius KM go together; give both.")
        if coords is None and sites is None and crs is None:
            return None
        if coords is None:
            given = _named_coordinates(frame, "name them with --coords X Y")
        else:
            given = columns_named(coords, frame)
        if len(given) != 2 or given[0] == given[1]:
            raise InputError("--coords takes two different columns: east, then north.")
        coordinates = replace(_coordinates(frame, *given), epsg=_epsg(crs))
        if radius is None:
            return cls(coordinates)
        check_size("--radius", radius)
        return cls(coordinates, _read_sites(sites, coordinates), float(radius))

    @classmethod
    def in_plan(cls, plan: Plan) -> "Places | None":
        if plan.coordinates is None:
            return None
        if plan.sites is None:
            return cls(plan.coordinates)
        return cls(plan.coordinates, plan.sites.points, plan.sites.radius_km)

    @property
    def left_out(self) -> dict[str, str]:
        """The columns to keep out of the model, and what each is instead."""
        return dict.fromkeys(self.coordinates.columns, "coordinate")

    def on(self, plan: Plan) -> Plan:
        """Record the coordinates on a plan that leaves them out."""
        ways = dict(zip(self.coordinates.columns, ("east", "north"), strict=True))
        columns = [
            Column(c.name, "coordinate", f"{self.coordinates.unit} {ways[c.name]}")
            if c.name in ways
            else c
            for c in plan.columns
        ]
        sites = None if self.sites is None else Sites(self.sites, self.radius_km)
        return replace(plan, columns=columns, coordinates=self.coordinates, sites=sites)

    def site_km(self, frame: pl.DataFrame) -> Floats:
        """From each row to the nearest site; NaN without a position."""
        return self._nearest_sites(self.coordinates.read(frame))[0]

    def labels(self, frame: pl.DataFrame) -> Floats:
        """1 within the radius of a site, 0 beyond it, and unknown without a position."""
        distances = self.site_km(frame)
        return np.where(np.isnan(distances), np.nan, distances <= self.radius_km)

    def check_labels(self, frame: pl.DataFrame, labels: Floats) -> None:
        """Refuse sites and a radius that do not divide the rows in two."""
        if not (labels == 1).any():
            distances = self.site_km(frame)
            raise InputError(
                f"No row lies within {self.radius_km:g} km of a site (the nearest is "
                f"{np.fmin.reduce(distances):,.1f} km away); widen --radius, or check that both "
                "files use one coordinate system, with east and north the same way round."
            )
        if not (labels == 0).any():
            raise InputError(
                f"All rows lie within {self.radius_km:g} km of a site; narrow --radius, which is "
                "in km."
            )

    def positions(self, frame: pl.DataFrame) -> Positions:
        points, camps = self.coordinates.read(frame), np.full(frame.height, -1)
        if self.sites is not None:
            distances, sites = self._nearest_sites(points)
            around = distances <= 2 * self.radius_km
            camps[around] = self._camps(sites[around])
        return Positions(self.coordinates.on_a_map(points), camps, self.radius_km)

    def sampled_sites(self, points: Floats) -> Ints:
        """For each site that has one of these points within the radius, the nearest of them."""
        distances, nearest = _tree(self.coordinates.in_space(points)).query(self._site_tree.data)
        return np.asarray(nearest[distances <= self.radius_km])

    @cached_property
    def _site_tree(self) -> Any:
        assert self.sites is not None
        return _tree(self.coordinates.in_space(self.sites))

    def _nearest_sites(self, points: Floats) -> tuple[Floats, Ints]:
        distances, sites = np.full(len(points), np.nan), np.zeros(len(points), np.int64)
        known = ~np.isnan(points[:, 0])
        found = self._site_tree.query(self.coordinates.in_space(points[known]))
        distances[known], sites[known] = found
        return distances, sites

    def _camps(self, sites: Ints) -> Ints:
        """Number the sites so that those whose halos overlap share a number."""
        from scipy.sparse import coo_array, csgraph

        distinct, inverse = np.unique(sites, return_inverse=True)
        tree = _tree(self._site_tree.data[distinct])
        pairs = tree.query_pairs(2 * self.radius_km, output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(distinct), len(distinct)))
        return np.asarray(csgraph.connected_components(links, directed=False)[1][inverse])


def _coordinates(frame: pl.DataFrame, first: str, second: str) -> Coordinates:
    """Work out the units of two columns, and which of them runs east."""
    locale = Locale(frame[:, [first, second]])
    east, north = (Number(n, bool(locale.decimal_comma(n)), _UNKNOWN) for n in (first, second))
    points = Coordinates(east, north, in_degrees=False).read(frame)
    points = points[~np.isnan(points[:, 0]) & points.any(axis=1)]
    if not len(points):
        raise InputError(
            f"The columns {first!r} and {second!r} hold no positions; give decimal degrees "
            "or metres."
        )
    fits, fits_swapped = (on_earth(p).mean() > _NEARLY_ALL for p in (points, points[:, ::-1]))
    # Whole numbers this small are a local grid.
    like_degrees = (points % 1).any() or all(map(names.names_degrees, (first, second)))
    in_degrees = bool((fits or fits_swapped) and like_degrees)
    swapped = (names.axis_of(first), names.axis_of(second)) == (1, 0)
    if in_degrees and fits != fits_swapped:
        swapped = bool(fits_swapped)
    elif not in_degrees and first.casefold() == "y":  # on some national grids, Y runs east
        swapped = False
    if swapped:
        note(f"Took {second!r} to run east and {first!r} to run north.")
        return Coordinates(north, east, in_degrees)
    return Coordinates(east, north, in_degrees)


def _tree(points: Floats) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points)


def _epsg(crs: str | int | None) -> int | None:
    if crs is None:
        return None
    if match := re.fullmatch(r"(?i)(?:epsg:+)?([0-9]{4,6})", str(crs).strip()):
        return int(match[1])
    raise InputError(f"--crs takes an EPSG code such as EPSG:28350, not {crs!r}.")


def _named_coordinates(frame: pl.DataFrame, way_out: str) -> list[str]:
    found = names.coordinate_names(frame.columns)
    pair = [[name for name in found if names.axis_of(name) == axis] for axis in (0, 1)]
    if any(len(options) != 1 for options in pair):
        raise InputError(
            f"There is no single pair of coordinates among {listed(frame.columns)}; {way_out}."
        )
    return [options[0] for options in pair]


def _read_sites(sites: Any, samples: Coordinates) -> Floats:
    dataset = Dataset.open(sites, ReadOptions(), hold=True)
    frame = as_frame(dataset.first)
    with dataset.naming():
        columns = [match for name in samples.columns if (match := find_column(name, frame.columns))]
        if len(columns) < 2:
            columns = _named_coordinates(
                frame, f"name those of the sites {listed(samples.columns)}"
            )
        coordinates = _coordinates(frame, *columns)
        if coordinates.unit != samples.unit:
            raise InputError(
                f"The sites are in {coordinates.unit} and the samples in {samples.unit}; export "
                "both in one coordinate system."
            )
    points = coordinates.read(frame)
    known = ~np.isnan(points[:, 0])
    if not known.all():
        note(f"Left out {counted(int((~known).sum()), 'site')} without a position.")
    return points[known]
