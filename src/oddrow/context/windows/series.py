"""One sensor's readings in order: a value for each entity and time, in stretches between holes."""

from dataclasses import field
from typing import cast

import numpy as np
import polars as pl

from oddrow.context.runs import Runs, changes, latest
from oddrow.context.timeline import number
from oddrow.frozen import frozen
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints

HOLE = 5  # usual steps; windows close up over a shorter gap
_LARGEST = 1e100  # so that squares stay finite


@frozen(eq=False)
class Grid:
    """When the readings were taken. Sensors without gaps share one."""

    keys: Ints
    times: Floats
    rows: Ints  # those of the runs that have a value
    places: Ints  # of those rows here
    _starts: dict[tuple[int, int], Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, runs: Runs, rows: Ints | None = None) -> "Grid":
        if rows is None or len(rows) == len(runs):
            if cls not in runs.kept:
                runs.kept[cls] = cls._of_rows(runs, np.arange(len(runs)))
            return cast(Grid, runs.kept[cls])
        return cls._of_rows(runs, rows)

    @classmethod
    def _of_rows(cls, runs: Runs, rows: Ints) -> "Grid":
        is_new = changes(runs.now[rows])
        return cls(runs.keys[rows[is_new]], runs.times[rows[is_new]], rows, is_new.cumsum() - 1)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def entities(self) -> Ints:
        """Numbered from 0."""
        return np.asarray(changes(self.keys).cumsum() - 1)

    @cached_property
    def gaps(self) -> Floats:
        """Since the entity's reading before, or NaN."""
        return np.where(changes(self.keys), np.nan, np.diff(self.times, prepend=0))

    @cached_property
    def steps(self) -> Floats:
        """The usual gap of each reading's entity."""
        return np.nan_to_num(medians(self.gaps, self.entities), nan=1)[self.entities]

    @cached_property
    def opens(self) -> Bools:
        """Whether a reading is the first of a stretch."""
        return ~(self.gaps <= HOLE * self.steps)

    @cached_property
    def room(self) -> Ints:
        """How many readings the stretch has from each one on."""
        starts = np.flatnonzero(self.opens)
        stops = np.append(starts[1:], len(self))
        return np.asarray(np.repeat(stops, stops - starts) - np.arange(len(self)))

    @cached_property
    def _ticks(self) -> Ints:
        """Readings counted from time 0, so that windows lie alike wherever an input begins."""
        first = latest(self.opens)
        offsets = np.rint(self.times[first] / self.steps).clip(-1e18, 1e18).astype(np.int64)
        return np.asarray(np.arange(len(self)) - first + offsets)

    def windows(self, size: int, stride: int) -> Ints:
        """Where they start. They cover every stretch that can hold one."""
        if (size, stride) not in self._starts:
            is_start = self._ticks // stride * stride == self._ticks  # sooner than a remainder
            is_start |= self.opens | (self.room == size)
            self._starts[size, stride] = np.flatnonzero(is_start & (self.room >= size))
        return self._starts[size, stride]


@frozen(eq=False)
class Series:
    grid: Grid
    values: Floats  # the mean, where rows share a time

    @classmethod
    def of(cls, runs: Runs, name: str) -> "Series":
        values = np.clip(runs[number(name)], -_LARGEST, _LARGEST)
        grid = Grid.of(runs, np.flatnonzero(~np.isnan(values)))
        values = values.take(grid.rows)
        if len(grid) < len(values):
            values = np.bincount(grid.places, values) / np.bincount(grid.places)
        return cls(grid, values + 0.0)

    def __len__(self) -> int:
        return len(self.values)


def medians(values: Floats, groups: Ints) -> Floats:
    """For each group from 0 to the last, without NaN; NaN for an empty one."""
    found = np.full(groups.max(initial=-1) + 1, np.nan)
    frame = pl.DataFrame({"value": values, "group": groups}, nan_to_null=True)
    frame = frame.group_by("group").median()
    found[frame["group"].to_numpy()] = frame["value"].to_numpy()
    return found
