"""Rules that judge a cell by its text alone, in a category, an id or free text."""

import re
from dataclasses import field, replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from oddrow.columns.cells import FEW
from oddrow.columns.spellings import Spellings
from oddrow.frozen import frozen
from oddrow.keeping import cached_property, once
from oddrow.kernels.arrays import Bools, Floats, Ints, require
from oddrow.rules.batch import Batch, stripped
from oddrow.rules.levels import levels
from oddrow.rules.rule import NO_BREACHES, Breaches, Rule

# Patterns must mean the same to Python and to Polars, so letters are given by their blocks.
LETTERS = r"A-Za-z\u00c0-\u1fff\u3040-\ud7ff"
ONE_OFF = 2  # the most rows of a value that is not yet established


@frozen(kw_only=True)
class TextRule(Rule):
    """A category's known values are judged once, at fit, so that most rows need no reading."""

    doubtful: list[int] = field(default_factory=list)  # the codes of the values that break it

    def __post_init__(self) -> None:
        require(all(0 <= code < 2**24 for code in self.doubtful), "codes")  # they size a table

    def odds(self, text: pl.Series, training: bool) -> Floats:
        """For each cell; 0 if it keeps the rule."""
        raise NotImplementedError

    def settled(self, batch: Batch, most_rows: float = np.inf) -> Self:
        """With the doubtful values of the category that it was learnt from, up to `most_rows`."""
        if self.column not in batch.layout.categories:
            return self
        codes = np.flatnonzero(levels(batch, self.column).counts[:-1] <= most_rows)
        return replace(self, doubtful=codes[self._odds_of_known(batch, codes) > 1].tolist())

    def _odds_of_known(self, batch: Batch, codes: Ints) -> Floats:
        usual = batch.layout.category(self.column).spellings
        text = pl.Series([usual[code] for code in codes.tolist()], dtype=pl.String)
        return self.odds(text, batch.training) if len(text) else np.empty(0)

    @cached_property
    def _doubtful(self) -> Bools:
        """By code, and False at the end for any higher one."""
        marks = np.zeros(max(self.doubtful, default=0) + 2, np.bool_)
        marks[self.doubtful] = True
        return marks

    def check(self, batch: Batch) -> Breaches:
        if self.column in batch.layout.categories:
            rows, odds = self._check_category(batch)
        else:
            rows = np.flatnonzero(~batch.blank(self.column))
            odds = self.odds(self.read(batch, rows), batch.training) if len(rows) else np.empty(0)
        return Breaches(rows[odds > 0], odds[odds > 0])

    def _check_category(self, batch: Batch) -> Breaches:
        codes, n_known = batch.codes(self.column), len(batch.layout.category(self.column).keys)
        is_unsettled = self._doubtful.take(codes, mode="clip") | (codes == n_known)
        if not len(rows := np.flatnonzero(is_unsettled & ~batch.blank(self.column))):
            return NO_BREACHES
        codes, by_code = codes[rows], np.zeros(n_known + 1)
        known = np.flatnonzero(np.bincount(codes)[:n_known])
        by_code[known] = self._odds_of_known(batch, known)
        odds = by_code[codes]
        if (is_new := codes == n_known).any():
            new = Spellings(batch.text(self.column, rows[is_new]))
            odds[is_new] = new.each(lambda text: self.odds(stripped(text), batch.training))
        return Breaches(rows, odds)

    def read(self, batch: Batch, rows: Ints) -> pl.Series:
        """A known category is taken in its usual spelling, as the rest of the model takes it."""
        if self.column not in batch.layout.categories:
            text = batch.stripped(self.column)
            return text if len(rows) == len(batch) else text[rows]
        usual, codes = batch.layout.category(self.column).spellings, batch.codes(self.column)[rows]
        new = iter(batch.written(self.column, rows[codes == len(usual)]))
        return pl.Series([usual[at] if at < len(usual) else next(new) for at in codes.tolist()])


def matches(text: pl.Series, pattern: str) -> Bools:
    if len(text) <= FEW:
        return np.array([bool(re.search(pattern, cell)) for cell in text.to_list()], np.bool_)
    return text.str.contains(pattern).to_numpy()


class Texts(NamedTuple):
    text: pl.Series
    rows: Ints  # that have each


@once
def counted_texts(batch: Batch, name: str) -> Texts:
    """The filled cells. Of a category, each value once."""
    if name in batch.layout.categories:
        spellings, rows = batch.layout.category(name).spellings, levels(batch, name).counts[:-1]
        return Texts(pl.Series([*compress(spellings, rows)], dtype=pl.String), rows[rows > 0])
    text = batch.stripped(name).filter(~batch.blank(name))
    return Texts(text, np.ones(len(text), np.int64))


def some_of(texts: Texts, most: int) -> pl.Series:
    """The commonest, and among equals a draw that depends on the text alone."""
    if len(texts.text) <= most:
        return texts.text
    return pl.DataFrame(texts._asdict()).top_k(most, by=["rows", pl.col("text").hash()])["text"]


def distinct(text: pl.Series) -> tuple[list[str], Ints]:
    """Each different cell, and the place of every cell among them."""
    places: dict[str, int] = {}
    inverse = [places.setdefault(cell or "", len(places)) for cell in text.to_list()]
    return list(places), np.array(inverse, np.int64)
