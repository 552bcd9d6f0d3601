"""Rare values, and rare words within text, that are a slip away from common ones."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from oddrow.columns.cells import FEW, fold
from oddrow.columns.fields import quoted
from oddrow.frozen import frozen
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Ints
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.lexicon import Lexicon
from oddrow.rules.rule import FINDING_ODDS, Breaches, Rule, Wording
from oddrow.rules.texts import (
    LETTERS,
    ONE_OFF,
    TextRule,
    Texts,
    counted_texts,
    distinct,
    matches,
    some_of,
)

_WORD = f"[{LETTERS}]{{4,}}"
_TEXTS_SAMPLED, _LONGEST_TEXT = 20_000, 200
_MOST_WORDS = 20_000
_MOST_NEW_WORDS = 0.5  # share of words that occur once: beyond it, there is no vocabulary
_WORD_WEIGHT, _TELLING_LENGTH = 0.1, 6


@frozen(kw_only=True)
class _SpellingRule(TextRule):
    lexicon: Lexicon

    kind = "spelling"

    @property
    def is_unbroken(self) -> bool:
        return False  # breaches are counted by checking

    def recounted(self, found: Breaches) -> Self:
        breaches = int(np.count_nonzero(found.odds >= FINDING_ODDS))
        return replace(self, support=self.support - breaches, breaches=breaches)


@stored("rule-spelling", kw_only=True)
class Spelling(_SpellingRule):
    spellings: list[str]  # how the table writes each of the common values

    @property
    def sentence(self) -> str:
        return f"{self.column} spells each value in one way"

    @property
    def is_conclusive(self) -> bool:
        return True

    def odds(self, text: pl.Series, training: bool) -> Floats:
        texts, places = distinct(text)
        return self.lexicon.judge([*map(fold, texts)], training)[1][places]

    def describe(self, batch: Batch) -> list[Wording]:
        texts = [*map(fold, self.read(batch, np.arange(len(batch))).to_list())]
        near = self.lexicon.judge(texts, batch.training)[0].tolist()
        meant = [(self.spellings[place], self.lexicon.counts[place]) for place in near]
        return [
            Wording(f"{cell} is nearly {quoted(value)} ({rows:,} rows)", value)
            for cell, (value, rows) in zip(batch.named(self.column), meant, strict=True)
        ]


@stored("rule-words", kw_only=True)
class Words(_SpellingRule):
    sound: list[str]  # words that are known to be no slip

    @property
    def name(self) -> str:
        return f"{super().name}:words"

    @property
    def sentence(self) -> str:
        return f"{self.column} spells each word in one way"

    def odds(self, text: pl.Series, training: bool) -> Floats:
        odds = np.zeros(len(text))
        if len(text) <= FEW and self._sound.issuperset(re.findall(_WORD, " ".join(text).lower())):
            return odds
        rows, slips, _, _ = self._slips(text, training)
        odds[rows] = slips
        return odds

    def describe(self, batch: Batch) -> list[Wording]:
        *_, words, places = self._slips(self.read(batch, np.arange(len(batch))), batch.training)
        common, counts = self.lexicon.common, self.lexicon.counts
        return [
            Wording(
                f"{self.column} has {quoted(word)}, which is nearly {quoted(common[near])} "
                f"({counts[near]:,} times)",
                common[near],
            )
            for word, near in zip(words, places.tolist(), strict=True)
        ]

    @cached_property
    def _sound(self) -> frozenset[str]:
        return frozenset(self.sound)

    @cached_property
    def _is_sound(self) -> pl.Expr:
        return pl.col("word").is_in(pl.Series(self.sound, dtype=pl.String).implode())

    def _slips(self, text: pl.Series, training: bool) -> tuple[Ints, Floats, list[str], Ints]:
        """The rows that have a slip; and the likeliest's odds, its word and what was meant."""
        rows, found = _words(text).filter(~self._is_sound).collect()
        words, places = distinct(found)
        near, odds = _judge_words(self.lexicon, words, training)
        slips = np.flatnonzero(odds[places] > 0)
        ranked = sorted(set(places[slips].tolist()), key=lambda at: (odds[at], words[at]))
        ranks, best = np.zeros(len(words), np.int64), np.full(len(text), -1)
        ranks[ranked] = np.arange(len(ranked))
        np.maximum.at(best, rows.to_numpy()[slips], ranks[places[slips]])
        places = np.array(ranked, np.int64)[best[best >= 0]]
        return np.flatnonzero(best >= 0), odds[places], [words[at] for at in places], near[places]


def _words(text: pl.Series) -> pl.LazyFrame:
    # A word that the limit cuts short would look like a slip.
    if (is_long := text.str.len_chars().to_numpy() > _LONGEST_TEXT).any():
        cut = text.str.head(_LONGEST_TEXT).str.replace(r"\S*$", "")
        text = cut.zip_with(pl.Series(is_long), text)
    found = text.to_frame().lazy().select(word=pl.first().str.to_lowercase().str.extract_all(_WORD))
    return found.with_row_index("row").explode("word").drop_nulls()


def _judge_words(lexicon: Lexicon, words: list[str], training: bool) -> tuple[Ints, Floats]:
    """The longer a word, the fewer real words lie next to it, other than by their endings."""
    near, odds = lexicon.judge(words, training)
    meant = [lexicon.common[place] for place in near.tolist()]
    odds *= [word[:-1] != other[:-1] for word, other in zip(words, meant, strict=True)]
    lengths = np.array([len(word) for word in words])
    return near, odds * _WORD_WEIGHT * 2.0 ** np.minimum(lengths - _TELLING_LENGTH, 4)


def learn(batch: Batch) -> Iterator[Rule]:
    layout = batch.layout
    free = [column.name for column in layout.plan.columns if column.kind == "text"]
    for name in [*layout.categories, *sorted(free)]:
        texts = counted_texts(batch, name)
        if name in layout.categories and (values := _spelling(name, texts)):
            yield values.settled(batch)
        if words := _word_spelling(name, texts):
            yield words.settled(batch, ONE_OFF)


def _spelling(name: str, texts: Texts) -> Spelling | None:
    keys = [*map(fold, texts.text.to_list())]
    if not (lexicon := Lexicon.fit(dict(zip(keys, texts.rows.tolist(), strict=True)))):
        return None
    written = dict(zip(keys, texts.text.to_list(), strict=True))
    spellings = [written[key] for key in lexicon.common]
    n_rows = int(texts.rows.sum())
    return Spelling(column=name, support=n_rows, breaches=0, lexicon=lexicon, spellings=spellings)


def _word_spelling(name: str, texts: Texts) -> Words | None:
    text = some_of(texts, _TEXTS_SAMPLED)
    if 2 * matches(text, " ").sum() <= len(text):
        return None
    counted = _words(text).group_by("word").len().sort("len", "word", descending=True).collect()
    words, uses = (column[:_MOST_WORDS].to_list() for column in counted)
    if uses.count(1) > _MOST_NEW_WORDS * counted["len"].to_numpy().sum():
        return None
    if not (lexicon := Lexicon.fit(dict(zip(words, uses, strict=True)))):
        return None
    sound = list(compress(words, _judge_words(lexicon, words, True)[1] <= 1))
    n_rows = int(texts.rows.sum())
    return Words(column=name, support=n_rows, breaches=0, lexicon=lexicon, sound=sound)
