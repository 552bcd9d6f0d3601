"""The members' measures of the training rows, each left out of its own neighbours."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrow.auto.ensemble import MemberGroup, measure
from oddrow.auto.members.peers import PeerDistance
from oddrow.core.scoring import in_blocks
from oddrow.features.matrix import Features
from oddrow.features.scaling import Scaler
from oddrow.kernels.arrays import Floats, Ints, sample_of, take_rows
from oddrow.kernels.statistics.distinct import find_copies

_SCALE_SAMPLE = 20_000
_MOST_LINES_KEPT = 150_000  # past it, fresh memory costs more than measuring the sample twice
_FEW_COPIES = 0.8  # the share of rows that are distinct


class Measures(NamedTuple):
    """A line for each row, or one that copies share."""

    lines: Callable[[slice | Ints], Floats]
    first: Ints  # the row that each line is of
    inverse: Ints | slice  # the line of each row
    width: int  # of the rows

    @classmethod
    def known(cls, by_row: Floats) -> "Measures":
        lines = partial(take_rows, by_row)
        return cls(lines, np.arange(len(by_row)), slice(None), by_row.shape[1])

    def by_row(self) -> Floats:
        return take_rows(self.by_line(lambda lines, _: lines), self.inverse)

    def by_line(self, work: Callable[[Floats, Ints], Floats]) -> Floats:
        """`work` gets some lines, and their rows."""
        return in_blocks(lambda s: work(self.lines(s), self.first[s]), len(self.first), self.width)

    def scaler(self) -> Scaler:
        drawn = sample_of(np.arange(len(self.first))[self.inverse], _SCALE_SAMPLE)
        return Scaler.robust(in_blocks(lambda s: self.lines(drawn[s]), len(drawn), self.width))


def own_measures(groups: list[MemberGroup], rows: Features) -> Measures:
    first, inverse = find_copies(rows.X)
    for key in _unencoded(groups, rows) if len(first) <= _FEW_COPIES * len(inverse) else ():
        if (key.take(first).take(inverse) != key).any():
            first, inverse = find_copies(inverse[:, None], key[:, None])
    own, width = rows._replace(own=rows.X), rows.X.shape[1]
    if len(first) > _FEW_COPIES * len(inverse):  # sooner measured again than put back
        every = np.arange(len(inverse))
        found = Measures(lambda some: measure(groups, own.take(some)), every, slice(None), width)
    else:
        found = Measures(lambda some: measure(groups, own.take(first[some])), first, inverse, width)
    if len(found.first) > _MOST_LINES_KEPT:
        return found
    return found._replace(lines=partial(take_rows, found.by_line(lambda lines, _: lines)))


def _unencoded(groups: list[MemberGroup], rows: Features) -> Iterator[Ints]:
    """What members can tell apart in rows that are encoded alike: their gaps, and their peers."""
    if rows.gaps is not None:
        has_gap, patterns = np.zeros(len(rows.X), np.bool_), np.zeros(len(rows.X), np.int64)
        has_gap[np.flatnonzero(rows.gaps) // rows.gaps.shape[1]] = True  # quicker than `any`
        patterns[has_gap] = 1 + find_copies(np.packbits(rows.gaps[has_gap], axis=1))[1]
        yield patterns
    for member in (member for group in groups for member in group.members):
        if isinstance(member, PeerDistance) and rows.codes is not None:
            yield rows.codes[:, member.place]
