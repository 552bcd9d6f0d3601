"""Records that are brought together by their hash, through the disk if they are many."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = dict[str, NDArray[Any]]  # by field, of which `hash` has 64 bits

MOST_BYTES_HELD = 32 << 20
_BUCKETS, _TURNS = 256, 2  # what comes back from the disk at once is this many times less


def taken(records: Records, places: NDArray[np.intp]) -> Records:
    return {name: values.take(places, axis=0) for name, values in records.items()}


def stacked(several: Sequence[Records]) -> Records:
    if len(several) == 1:
        return several[0]
    return {name: np.concatenate([some[name] for some in several]) for name in several[0]}


class Buckets:
    """Records whose hashes have the same first byte come back together."""

    def __init__(self, folder: Callable[[], Path], name: str) -> None:
        self._folder, self._name = folder, name
        self._held: list[Records] = []
        self._sizes = np.zeros(_BUCKETS, np.int64)  # of what is on disk, in bytes

    @property
    def is_on_disk(self) -> bool:
        return bool(self._sizes.any())

    def add(self, *batch: Records) -> None:
        """A batch is in memory anyway, so a table that comes as one never goes to the disk."""
        if sum(field.nbytes for some in self._held for field in some.values()) > MOST_BYTES_HELD:
            self._spill()
        self._held += batch

    def __iter__(self) -> Iterator[Records]:
        """Once only."""
        if not self.is_on_disk:
            if self._held:
                yield self._taken()
            return
        if self._held:
            self._spill()
        filled = np.flatnonzero(self._sizes)
        turns = self._sizes[filled].cumsum() * _TURNS // MOST_BYTES_HELD
        for turn in np.unique(turns):
            paths = [self._path(bucket) for bucket in filled[turns == turn]]
            packed = np.frombuffer(b"".join(path.read_bytes() for path in paths), self._fields)
            yield {name: packed[name].copy() for name, *_ in self._fields}
            for path in paths:
                path.unlink()

    def _taken(self) -> Records:
        held, self._held = self._held, []
        return stacked(held)

    def _spill(self) -> None:
        records = self._taken()
        buckets = (records["hash"] >> np.uint64(56)).astype(np.uint8)
        ends = np.bincount(buckets, minlength=_BUCKETS).cumsum()
        self._fields = [(name, one.dtype, one.shape[1:]) for name, one in records.items()]
        order, packed = np.argsort(buckets, kind="stable"), np.empty(len(buckets), self._fields)
        for name, values in records.items():
            packed[name] = values.take(order, axis=0)
        for bucket, some in enumerate(np.split(packed, ends[:-1])):
            if len(some):
                with self._path(bucket).open("ab") as file:
                    self._sizes[bucket] += file.write(some.view(np.uint8).data)

    def _path(self, bucket: int) -> Path:
        return self._folder() / f"{self._name}-{bucket}"
