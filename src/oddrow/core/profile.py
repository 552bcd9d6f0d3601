"""What the training rows were like in ways that no score reads, for drift to be measured from."""

from dataclasses import field
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.frames import Table
from oddrow.columns.plan import Plan
from oddrow.context.repeats.entries import Entries
from oddrow.context.repeats.hashes import Hashes, group_sizes
from oddrow.kernels.arrays import Ints, require, sample_rows
from oddrow.modelfile.tags import stored

_SAMPLE, _LONGEST = 1000, 200
_MOST_HASHES = 4096
_MARKS = "-@./"


class RowCounts(NamedTuple):
    """How often each different row comes, in the columns that a model uses.

    Only the lowest hashes are kept: a sample of bounded size that has all copies of a row or none.
    """

    hashes: Hashes
    counts: Ints
    n_rows: int

    @classmethod
    def of(cls, table: Table, plan: Plan) -> "RowCounts":
        hashes, counts = np.unique(_row_hashes(table, plan), return_counts=True)
        return cls(hashes[:_MOST_HASHES].copy(), counts[:_MOST_HASHES].copy(), len(table))

    def joined(self, later: "RowCounts") -> "RowCounts":
        hashes, places = np.unique(np.append(self.hashes, later.hashes), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, later.counts)).astype(np.int64)
        return RowCounts(hashes[:_MOST_HASHES], counts[:_MOST_HASHES], self.n_rows + later.n_rows)


@stored("text-profile")
class TextProfile:
    """A column of ids or free text."""

    name: str
    n_filled: int
    n_shared: int  # cells whose value is in another row too
    forms: list[int]  # of a sample, each once
    form_counts: list[int]
    shortest: int  # hardly any cell has fewer characters

    def __post_init__(self) -> None:
        require(len(self.forms) == len(self.form_counts), "forms")
        require(min(self.n_filled, self.n_shared, self.shortest, *self.form_counts) >= 0, "counts")

    @classmethod
    def of(cls, name: str, filled: pl.Series) -> "TextProfile":
        some = sample_of(filled)
        forms, counts = np.unique(forms_of(some), return_counts=True)
        shortest = int(some.str.len_chars().quantile(0.02, "lower") or 0)
        n_shared = count_shared(filled)
        return cls(name, len(filled), n_shared, forms.tolist(), counts.tolist(), shortest)


@stored("profile")
class Profile:
    n_rows: int = 0  # 0 after a fit on an array, and in files from before format 4
    n_copied: int = 0  # rows that another equals
    times: int = 1  # every row comes a multiple of so many times
    texts: list[TextProfile] = field(default_factory=list)

    def __post_init__(self) -> None:
        counts = [self.n_copied, *(text.n_filled for text in self.texts)]
        require(0 <= min(counts) <= max(counts) <= self.n_rows, "counts")

    @classmethod
    def of(cls, table: Table, plan: Plan) -> "Profile":
        counts = group_sizes(_row_hashes(table, plan))
        texts = [TextProfile.of(*column) for column in filled_texts(table, plan).items()]
        return cls(len(table), int(counts[counts > 1].sum()), int(np.gcd.reduce(counts)), texts)


def filled_texts(table: Table, plan: Plan) -> dict[str, pl.Series]:
    """The cells that are no gaps, of each column of ids or text that the table has."""
    entries = Entries(table, plan)
    names = filter(entries.has, entries.of_kind("id", "text"))
    return {name: entries.filled_text(name) for name in names}


def count_shared(filled: pl.Series) -> int:
    """The cells whose value is in another too."""
    sizes = group_sizes(filled.hash().to_numpy())
    return int(sizes[sizes > 1].sum())


def sample_of(filled: pl.Series) -> pl.Series:
    return filled[sample_rows(len(filled), _SAMPLE)].cast(pl.String).str.head(_LONGEST)


def forms_of(text: pl.Series) -> Ints:
    """Which kinds of character each cell holds. A running number keeps its form as it grows."""
    if text.is_empty():
        return np.empty(0, np.int64)
    points = np.array(text.to_list(), str)[:, None].view(np.uint32)
    bits = np.zeros(points.max() + 1, np.int64)
    present = np.flatnonzero(np.bincount(points.ravel()))
    bits[present] = [_bit(chr(point)) if point else 0 for point in present.tolist()]
    return np.asarray(np.bitwise_or.reduce(bits[points], axis=1))


def _bit(one: str) -> int:
    """Model files keep forms, so the order is fixed."""
    tests = [one.isdigit(), one.isupper(), one.isalpha(), one.isspace(), *map(one.__eq__, _MARKS)]
    return int(2 ** [*tests, True].index(True))


def _row_hashes(table: Table, plan: Plan) -> Hashes:
    """They may differ between versions of Polars, so none is stored."""
    used = [column.name for column in plan.columns if column.used]
    if isinstance(table, np.ndarray) or not used:
        return np.empty(0, np.uint64)
    return plan.matched(table)[:, used].hash_rows().to_numpy()
