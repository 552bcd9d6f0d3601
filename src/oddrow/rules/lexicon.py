"""Common spellings, and the one of which a rare spelling may be a slip."""

import re
from collections import Counter
from itertools import compress

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.modelfile.tags import stored
from oddrow.rules.neighbours import LETTER, LONGEST, Neighbours
from oddrow.rules.tally import Tally

_FEWEST_USES, _MOST_COMMON = 5, 500
_TIMES_COMMONER = 4
_MOST_TRUST, _SPARSE = 100.0, 0.02
_CODE = re.compile(r"[^\W\d_]{1,2}[-_ ]?\d+")


@stored("rule-lexicon")
class Lexicon:
    common: list[str]  # commonest first
    counts: list[int]
    slips: Tally  # the spellings that are near a common one
    trust: float  # low where real values lie close together, as first names do

    def __post_init__(self) -> None:
        require(len(self.common) == len(self.counts) > 0, "lexicon")

    @classmethod
    def fit(cls, uses: dict[str, int]) -> "Lexicon | None":
        repeated = sorted((text for text in uses if uses[text] > 1), key=lambda t: (-uses[t], t))
        common = [
            text
            for text in repeated[:_MOST_COMMON]
            if uses[text] >= _FEWEST_USES and 1 < len(text) <= LONGEST and LETTER.search(text)
        ]
        # Numbered codes, such as p17, are all next to each other; their shape is what tells.
        if all(map(_CODE.fullmatch, common)):
            return None
        neighbours = Neighbours(common)
        counts, (near, likelihood) = np.array([uses[t] for t in common]), neighbours.of(common)
        if (is_slip := (likelihood > 0) & (counts[near] >= _TIMES_COMMONER * counts)).any():
            neighbours = Neighbours(common := list(compress(common, ~is_slip)))
        slips = Counter({t: uses[t] for t in compress(repeated, neighbours.of(repeated)[1])})
        # By rows, so that a few frequent slips do not pass for a crowd of real values.
        rows = [uses[text] for text in common]
        crowding = np.average(np.sqrt(neighbours.of(common)[1]), weights=rows)
        trust = float(_MOST_TRUST / (1 + crowding / _SPARSE) ** 2)
        lexicon = cls(common, rows, Tally.of(slips), trust)
        vars(lexicon)["_neighbours"] = neighbours  # with all that it has found
        return lexicon

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.common)

    @cached_property
    def _counts(self) -> Floats:
        return np.array(self.counts, np.float64)

    def judge(self, texts: list[str], training: bool) -> tuple[Ints, Floats]:
        """The place of the spelling that each was meant to be, and the odds; 0 if there is none."""
        near, likelihood = self._neighbours.of(texts)
        counts, alike = self._counts[near], self.slips.alike(texts, training)
        odds = self.trust * likelihood * counts / alike**1.5
        return near, odds * (counts >= _TIMES_COMMONER * alike)
