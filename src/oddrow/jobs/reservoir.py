"""A sample of a stream of rows that depends on which rows there are, and not on their order.

A row's lot is a hash of its cells, and the lowest lots are kept, each with a count of its copies.
Copies share a lot, so a very common row would be all there or all missing. Such rows are therefore
found apart (Misra and Gries, 1982), and counted whatever their lot.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats
from oddrow.streaming.top_k import TopK

_ROOM = 1.5


def lots_of(frame: pl.DataFrame) -> Floats:
    """From 0 to 1."""
    return np.asarray((frame[:, sorted(frame.columns)].hash_rows().to_numpy() >> 11) / 2.0**53)


@frozen()
class Reservoir:
    picks: TopK  # keys are lots, and values the number of rows that each stands for
    size: int  # of the sample to be drawn
    total: int
    exempt: Floats  # lots that are kept however high
    tally: tuple[Floats, Floats]  # lots and their counts, each short by under `_slack`
    limit: float = 1.0  # every lot up to this has been kept

    @classmethod
    def of(cls, picks: TopK, size: int, exempt: Floats, most: int) -> Self:
        lots, counts = np.unique(picks.keys, return_counts=True)
        tally = _commonest(lots, counts.astype(np.float64), size)
        return cls(picks, size, len(picks.keys), exempt, tally).pruned(most)

    def joined(self, later: Self, offset: int) -> Self:
        lots, counts = map(np.append, self.tally, later.tally)
        both = replace(
            self,
            picks=self.picks.joined(later.picks, offset),
            total=self.total + later.total,
            tally=_commonest(lots, counts, self.size),
            limit=min(self.limit, later.limit),
        )
        # Pruning copies every row that stays, and so waits until many will go.
        return both.pruned(self.size) if len(both.picks.keys) > _ROOM * self.size else both

    def pruned(self, most: int) -> Self:
        if self.total <= most:  # while all rows fit, each copy keeps its own place
            return self
        lots, is_exempt = self.picks.keys, np.isin(self.picks.keys, self.exempt)
        low = np.unique(lots[~is_exempt & (lots <= self.limit)])
        limit = float(low[most - 1]) if len(low) > most else self.limit
        places = np.flatnonzero(is_exempt | (lots <= limit))
        values = self.picks.values.copy()
        if len(places) > min(len(low), most):  # some are copies, which join the first
            _, first, inverse = np.unique(lots[places], return_index=True, return_inverse=True)
            values[places[first]] = np.bincount(inverse, values[places])
            places = np.sort(places[first])
        picks = self.picks._replace(values=values).take(places)
        return replace(self, picks=picks, limit=limit)

    @property
    def _slack(self) -> float:
        return self.total / (self.size + 1)

    @property
    def common(self) -> Floats:
        """Among these lots are those of all rows with more than twice `_slack` copies."""
        lots, counts = self.tally
        return lots[counts > self._slack] if self.total > self.size else lots[:0]

    @property
    def is_complete(self) -> bool:
        """Whether it holds all that `drawn` needs. If not, go round again with `common` exempt."""
        if self.total <= self.size:
            return len(self.picks.keys) == self.total
        is_full = self.limit == 1 or len(self.picks.keys) >= self.size
        return is_full and bool(np.isin(self.common, self.picks.keys).all())

    def drawn(self) -> TopK:
        """Each row about as often as its share of the input asks, with its weight as its value."""
        if self.total <= self.size:
            return self.picks
        order = np.argsort(self.picks.keys)
        copies = self.picks.values[order]
        is_rare = copies <= 2 * self._slack
        in_lottery = is_rare & (is_rare.cumsum() <= self.size - (~is_rare).sum())
        scale = (self.total - copies[~is_rare].sum()) / max(copies[in_lottery].sum(), 1)
        shares = copies * np.where(is_rare, in_lottery * scale, 1) / self.total
        repeats = np.diff(np.round(self.size * shares.cumsum()).astype(np.int64), prepend=0)
        picks = self.picks.take(np.sort(np.repeat(order, repeats)))
        return picks._replace(values=np.full(self.size, self.total / self.size))


def _commonest(lots: Floats, counts: Floats, most: int) -> tuple[Floats, Floats]:
    order = np.argsort(lots, kind="stable")  # quick, as they come in sorted runs
    starts = np.flatnonzero(np.diff(lots[order], prepend=-1))
    lots, sums = lots[order[starts]], np.add.reduceat(counts[order], starts)
    if len(lots) > most:
        sums = sums - np.partition(sums, -most - 1)[-most - 1]
    return lots[sums > 0], sums[sums > 0]
