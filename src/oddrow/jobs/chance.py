"""Whether a share of some rows is higher than training, and chance, can explain."""

from typing import NamedTuple

import numpy as np

from oddrow.kernels.statistics.counts import fisher_tail

_SURE = 4.0  # standard errors: a wide table makes many comparisons


class Change(NamedTuple):
    """A share of the new rows, against the same share of the training rows."""

    new: float
    n_new: int
    old: float
    n_old: int

    @classmethod
    def of_counts(cls, new: int, n_new: int, old: int, n_old: int) -> "Change":
        return cls(min(new / max(n_new, 1), 1), n_new, min(old / max(n_old, 1), 1), n_old)

    def rose(self, least: float) -> bool:
        if self.new - self.old < least or not (self.n_new and self.n_old):
            return False
        angles = np.arcsin(np.sqrt([self.old, self.new]))
        pooled = (self.new * self.n_new + self.old * self.n_old) / (self.n_new + self.n_old)
        # Each test is too bold somewhere: by angles at a share of 0, pooled among few new rows.
        gap = min(2 * np.ptp(angles), (self.new - self.old) / np.sqrt(pooled * (1 - pooled)))
        return bool(gap > _SURE * np.sqrt(1 / self.n_new + 1 / self.n_old))

    @property
    def p_value(self) -> float:
        """The chance of so many or more, if new and training rows are alike.

        This is the beta-binomial tail, and Fisher's exact test: training is only a sample too.
        """
        new, old = round(self.new * self.n_new), round(self.old * self.n_old)
        return fisher_tail(new, self.n_new, old, self.n_old)

    def __str__(self) -> str:
        return f"{percent(self.new)} of rows, against {percent(self.old)} in training"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 or not share else f"{100 * share:.2g}%"
