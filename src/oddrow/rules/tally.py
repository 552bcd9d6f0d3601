"""How many rows break a rule in each way."""

from collections import Counter

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, require
from oddrow.modelfile.tags import stored

_MOST_TALLIED = 500
_ABOUT_AS_RARE = 3  # times a text's own count


@stored("rule-tally")
class Tally:
    """How often the commonest of some texts occur. The others count as occurring once."""

    texts: list[str]
    counts: list[int]
    total: int

    def __post_init__(self) -> None:
        require(len(self.texts) == len(self.counts), "tally")

    @classmethod
    def of(cls, counts: Counter[str]) -> "Tally":
        repeated = sorted((-count, text) for text, count in counts.items() if count > 1)
        kept = repeated[:_MOST_TALLIED]
        return cls([text for _, text in kept], [-count for count, _ in kept], counts.total())

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return dict(zip(self.texts, self.counts, strict=True))

    def alike(self, texts: list[str], training: bool) -> Floats:
        """The rows with each text, counting the one in hand once."""
        counts = np.array([self._by_text.get(text, 0) for text in texts], np.float64)
        return np.maximum(counts + (not training), 1)

    def rivals(self, texts: list[str], training: bool) -> Floats:
        """Between the rows with each text and those with any as rare: scattered ones are slips."""
        alike, counts = self.alike(texts, training), np.array(self.counts[::-1], np.int64)
        rarer = np.searchsorted(counts, _ABOUT_AS_RARE * alike, side="right")
        as_rare = self.total - np.append(np.cumsum(counts[::-1])[::-1], 0)[rarer]
        return np.asarray(np.sqrt(alike * np.maximum(as_rare + (not training), 1)))
