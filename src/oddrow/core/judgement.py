"""What `judge` gives for a row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from oddrow.explain.reasons import Explanation, Reason


@dataclass(frozen=True)
class Judgement:
    """One row's score, whether that is above the cut, and the chance of one as high."""

    score: float
    flag: bool
    p_value: float
    _explain: Callable[[], Explanation] = field(repr=False, compare=False)

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """Strongest first. They take far longer than the score, and so wait for the first use."""
        return self._explain().reasons
