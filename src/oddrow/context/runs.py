"""Facts in the order in which measures read them: by entity, and within each by time."""

from collections.abc import Sequence
from dataclasses import field
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.context.hashing import NO_KEY, in_hash_order, joined
from oddrow.context.timeline import TIME, key
from oddrow.frozen import frozen
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints


def entity_keys(facts: pl.DataFrame, columns: Sequence[str]) -> Ints:
    """NO_KEY for a row that has no place in any run."""
    keys = joined([facts[key(name)].to_numpy() for name in columns], facts.height)
    return np.where(np.isnan(facts[TIME].to_numpy()), NO_KEY, keys)


@frozen(eq=False)
class Runs:
    """Each entity's rows lie together. Rows with the same time keep the order that they had."""

    facts: pl.DataFrame
    keys: Ints
    rows: Ints  # where each was; rows without a time or a key are not here
    kept: dict[object, Any] = field(default_factory=dict)  # what several measures work out

    @classmethod
    def of(cls, facts: pl.DataFrame, columns: Sequence[str]) -> "Runs":
        keys = entity_keys(facts, columns)
        rows = np.flatnonzero(keys != NO_KEY)
        rows = rows.take(np.argsort(facts[TIME].to_numpy().take(rows), kind="stable"))
        rows = rows.take(in_hash_order((keys.take(rows) ^ -(2**63)).view(np.uint64)))
        return cls(facts[rows], keys.take(rows), rows)

    def parts(self, size: int) -> list[slice]:
        """Each of whole entities, and of about so many rows if they are small."""
        cuts = [*np.unique(self.keys.searchsorted(self.keys[::size])).tolist(), len(self)]
        return [slice(start, stop) for start, stop in pairwise(cuts)]

    def take(self, some: slice | Ints) -> "Runs":
        return Runs(self.facts[some], self.keys[some], self.rows[some])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, fact: str) -> NDArray[Any]:
        return self.facts[fact].to_numpy()

    @cached_property
    def times(self) -> Floats:
        return self[TIME]

    @cached_property
    def first(self) -> Ints:
        """For each row, the place of its entity's first."""
        return latest(changes(self.keys))

    @cached_property
    def now(self) -> Ints:
        """For each row, the first of its entity with the same time. Its past is `first:now`."""
        return latest(changes(self.keys) | changes(self.times))

    def since(self, length: float) -> Ints:
        """For each row, the first of its entity that is at most so much earlier."""
        if not length:
            return self.now
        # Complex numbers sort by their real part first.
        return np.searchsorted(self._places, self._places - 1j * length)

    @cached_property
    def _places(self) -> NDArray[np.complex128]:
        return np.asarray(self.first + 1j * self.times)


def changes(values: NDArray[Any]) -> Bools:
    """Where a value differs from the one before, as the first does."""
    return np.append(np.ones(min(len(values), 1), np.bool_), values[1:] != values[:-1])


def latest(marked: Bools) -> Ints:
    """For each place, the last marked one up to it."""
    return np.maximum.accumulate(np.arange(len(marked)) * marked)


def counts(marked: Bools, starts: Ints, stops: Ints) -> Ints:
    """How many places are marked in each `start:stop`."""
    totals = np.append(0, marked.cumsum())
    return np.asarray(totals[stops] - totals[starts])
