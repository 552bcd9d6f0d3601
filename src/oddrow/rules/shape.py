"""The formats of codes and ids, such as 999-999-9999."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from oddrow.context.hashing import in_hash_order
from oddrow.kernels.arrays import Floats
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.characters import character_rules
from oddrow.rules.rule import FEWEST_ROWS, LEAST_KEPT, Rule, Wording
from oddrow.rules.tally import Tally
from oddrow.rules.texts import LETTERS, ONE_OFF, TextRule, Texts, counted_texts, matches

_WEIGHT = 5.0
_SAMPLE, _LONGEST = 300, 80
_FEWEST_VALUES, _SEVERAL = 12, 8
_LONGEST_CODE, _ANY_LENGTH = 5, "\u2026"
_ESTABLISHED = 0.15  # share of the rows from which a second format is no breach
_SPARSEST_COUNTER, _SPARSEST_EXTRACT = 20, 5000  # numbers in its span for each one used
_SPANS_AHEAD = 10

# Letters and digits apart, or, for hashes, together.
_RUNS = {"A": f"[{LETTERS}]+", "D": "[0-9]+"}, {"X": f"[{LETTERS}0-9]+"}
_CLASSES = {"A": (f"[{LETTERS}]", "A"), "D": ("[0-9]", "9"), "X": (f"[{LETTERS}0-9]", "X")}


@stored("rule-shape", kw_only=True)
class Shape(TextRule):
    pattern: str
    like: str  # the pattern as people write it
    others: Tally  # the outlines of the cells that break it
    accepted: list[str]  # and of several values that are each well used, which are no slips

    kind = "shape"

    @property
    def sentence(self) -> str:
        return f"{self.column} is like {self.like}"

    def odds(self, text: pl.Series, training: bool) -> Floats:
        broken, odds = ~matches(text, self.pattern), np.zeros(len(text))
        if broken.any():
            outlines = _outlines(text.filter(broken))
            odds[broken] = _WEIGHT * self.support / self.others.rivals(outlines, training)
            odds[broken] *= [outline not in self.accepted for outline in outlines]
        return odds

    def describe(self, batch: Batch) -> list[Wording]:
        cells = batch.named(self.column)
        return [Wording(f"{cell} is not like {self.like}", self.like) for cell in cells]


def learn(batch: Batch) -> Iterator[Rule]:
    for name in [*batch.layout.categories, *batch.layout.texts]:
        if batch.frame.get_column(name).dtype.is_float():
            continue
        texts = counted_texts(batch, name)
        if len(texts.rows) < _FEWEST_VALUES or texts.rows.sum() < FEWEST_ROWS:
            continue
        shape = _shape(name, texts)
        for rule in [shape] if shape else character_rules(name, texts):
            yield rule.settled(batch, np.inf if shape else ONE_OFF) if rule.breaches else rule


def _shape(name: str, texts: Texts) -> Shape | None:
    cells = _drawn(texts)
    if np.median([len(cell) for cell in cells]) > _LONGEST:
        return None
    cells = [cell[: 2 * _LONGEST] for cell in cells]
    for runs in _RUNS if len(set(cells)) >= _SEVERAL else ():
        if not (formats := _formats(cells, runs, len(texts.rows))):
            continue
        pattern = f"^(?:{'|'.join(pattern for pattern, _ in formats)})$"
        broken = ~matches(texts.text, pattern)
        total, breaches = int(texts.rows.sum()), int(texts.rows[broken].sum())
        if total - breaches >= LEAST_KEPT * total:
            others: Counter[str] = Counter()
            well_used: Counter[str] = Counter()
            outlines = _outlines(texts.text.filter(broken)) if breaches else []
            for outline, rows in zip(outlines, texts.rows[broken].tolist(), strict=True):
                others[outline] += rows
                well_used[outline] += rows >= _SEVERAL
            return Shape(
                column=name,
                support=total - breaches,
                breaches=breaches,
                pattern=pattern,
                like=" or ".join(like for _, like in formats),
                others=Tally.of(others),
                accepted=sorted(one for one, values in well_used.items() if values >= _SEVERAL),
            )
    return None


def _drawn(texts: Texts) -> list[str]:
    """A sample of the rows that depends on their text alone."""
    order = in_hash_order(texts.text.hash().to_numpy())
    ends = texts.rows.take(order).cumsum()
    rows = np.linspace(0, ends[-1], min(ends[-1], _SAMPLE), endpoint=False).astype(np.int64)
    return texts.text[order[ends.searchsorted(rows, "right")]].to_list()


def _formats(cells: list[str], runs: dict[str, str], n_values: int) -> list[tuple[str, str]]:
    """The established formats, each as a pattern and as people write it."""
    counts = Counter(cells)
    outlines = list(counts)
    for kind, run in runs.items():
        outlines = list(map(partial(re.compile(run).sub, kind), outlines))
    by_outline: dict[str, list[str]] = defaultdict(list)
    for outline, (cell, count) in zip(outlines, counts.items(), strict=True):
        by_outline[outline] += [cell] * count
    established = [one for one in by_outline.items() if len(one[1]) >= _ESTABLISHED * len(cells)]
    enough, split = 0.9 * LEAST_KEPT * len(cells), re.compile("|".join([*runs.values(), "(?s:.)"]))
    if sum(len(members) for _, members in established) < enough:
        return []
    formats, covered = [], 0
    for outline, members in sorted(established, key=lambda item: (-len(item[1]), item[0])):
        uses = Counter(members)
        if len(uses) < _SEVERAL or ("D" not in outline and 2 * max(uses.values()) > len(members)):
            continue  # one common word makes no format
        parts = []
        for kind, seen in zip(outline, zip(*map(split.findall, members), strict=True), strict=True):
            parts.append(part := _part(kind, list(seen), n_values))
            is_code = "D" in outline and " " not in outline and max(map(len, seen)) <= _LONGEST_CODE
            if kind != "D" and part[1].endswith(_ANY_LENGTH) and not is_code:
                return []  # words and names have no format
        pattern, like = ("".join(side) for side in zip(*parts, strict=True))
        formats.append((pattern, like))
        covered += len(members)
    return formats if covered >= enough else []


def _part(kind: str, seen: list[str], n_values: int) -> tuple[str, str]:
    if kind not in _CLASSES:
        return pl.escape_regex(kind), kind
    pattern, symbol = _CLASSES[kind]
    length, count = Counter(map(len, seen)).most_common(1)[0]  # a tie is too few to count
    if count < LEAST_KEPT * len(seen) or (kind == "D" and _may_grow(seen, length, n_values)):
        return f"{pattern}+", symbol + _ANY_LENGTH
    word, count = Counter(seen).most_common(1)[0]
    is_constant = kind == "A" and count >= LEAST_KEPT * len(seen)
    if kind == "D" and _nears_another_digit(seen, length, n_values):
        if any(len(digits) == length + 1 and digits[0] == "1" for digits in seen):
            return f"{pattern}+", symbol + _ANY_LENGTH
        return f"1?{pattern}{{{length}}}", symbol * length
    return f"{pattern}{{{length}}}", word if is_constant else symbol * length


def _may_grow(seen: list[str], length: int, n_values: int) -> bool:
    """Whether these digits are a plain number, whose length follows from its size."""
    usual = [digits for digits in seen if len(digits) == length]
    first = Counter(digits[0] for digits in usual)
    if first["0"] > len(usual) / 50 and length > 1:
        return False
    # The numbers one digit shorter span as much as those that begin with 1.
    has_shorter = 3 * sum(len(digits) < length for digits in seen) > first["1"] > 0
    span = int(max(usual)) - int(min(usual))
    return has_shorter or n_values / 2 < span < _SPARSEST_COUNTER * n_values


def _nears_another_digit(seen: list[str], length: int, n_values: int) -> bool:
    """Whether these may be some of a counter's numbers, whose next could start with a new 1.

    As none starts with 1 yet, a digit too many does not pass for that.
    """
    numbers = [int(digits) for digits in seen if len(digits) == length]
    low, span = min(numbers), max(numbers) - min(numbers)
    is_near = 2 * 10 ** (length - 1) <= low and low + _SPANS_AHEAD * span >= 10**length
    return is_near and n_values / 2 < span < _SPARSEST_EXTRACT * n_values


def _outlines(text: pl.Series) -> list[str]:
    letters = pl.first().str.head(_LONGEST).str.replace_all(f"[{LETTERS}]+", "A")
    return text.to_frame().select(letters.str.replace_all("[0-9]+", "9")).to_series().to_list()
