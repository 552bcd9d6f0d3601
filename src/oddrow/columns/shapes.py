"""How whole numbers are spread, which tells codes from measurements."""

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, sample_rows

_SAMPLE = 20_000
_BINS = 7


class Shape:
    def __init__(self, numbers: Floats) -> None:
        self._all = numbers
        self.sample = np.sort(numbers[sample_rows(len(numbers), _SAMPLE)])
        self.values, self.counts = np.unique(self.sample, return_counts=True)

    def quantile(self, share: float) -> float:
        return float(self.sample[round(share * (len(self.sample) - 1))])

    @cached_property
    def unique_share(self) -> float:
        share = len(self.values) / len(self.sample)
        if share < 0.5 or len(self.sample) == len(self._all):
            return share
        return len(np.unique(self._all)) / len(self._all)

    @property
    def is_packed(self) -> bool:
        """Whether the values lie so close that measurements would have repeated far more often."""
        n_rows = len(self._all)
        if n_rows < 20 or self.unique_share < 0.98:
            return False
        chance_repeats = n_rows**2 / (4 * max(self.quantile(0.75) - self.quantile(0.25), 1))
        return bool(chance_repeats > 10 + 10 * (1 - self.unique_share) * n_rows)

    @property
    def width(self) -> int:
        """The number of digits, if nearly all values have the same; otherwise 0."""
        low, high = (len(f"{self.quantile(share):.0f}") for share in (0.01, 0.99))
        return low if low == high and self.values[0] >= 0 else 0

    @property
    def is_even(self) -> bool:
        """Whether the values are spread as flatly as lots are drawn, with no tails."""
        return self.quantile(0.75) - self.quantile(0.25) > 0.4 * self._inner_range

    @property
    def is_round(self) -> bool:
        """As prices and limits are: 250, 1,200, 499, 4,096."""
        is_round = (self.values % 5 == 0) | (self.values % 10 == 9) | (self.values % 64 == 0)
        return bool(is_round.mean() > 0.7)

    @cached_property
    def is_lumpy(self) -> bool:
        """Whether values repeat while their neighbours never occur, which no smooth law gives."""
        repeated = self.counts > 1
        rest = np.sort(self.counts)[:-1]  # the commonest may be a point mass among measurements
        if len(self.values) < 4 or rest[rest > 1].sum() < max(0.7 * rest.sum(), 15):
            return False
        steps = np.diff(self.values)
        if np.mean(np.abs(steps - np.median(steps)) <= 1) > 0.6:  # consecutive, or a gauge's steps
            return False
        has_neighbour = np.append(steps == 1, False) | np.append(False, steps == 1)
        return bool(has_neighbour[repeated].mean() < 0.6)

    @cached_property
    def peak(self) -> float | None:
        """Where the one smooth peak of the values lies, from 0 to 1; None if they have none."""
        if self.is_lumpy or len(self.values) < 3 or 2 * self.counts.max() > len(self.sample) > 0:
            return None if self.is_lumpy or self.quantile(0.9) > _BINS else 0.0
        low, size = self.quantile(0.01), self._inner_range + 1
        step = np.ceil(size / _BINS)
        places = (self.sample - low) // step
        n_bins = int(size // step)
        bins = np.bincount(places[(places >= 0) & (places < n_bins)].astype(int), minlength=n_bins)
        roots, top = np.sqrt(bins), int(bins.argmax())  # roots of counts err by about a half
        rises = np.diff(roots) * np.where(np.arange(n_bins - 1) < top, 1, -1)
        if (rises < -1.5).any() or bins.max() < 3 * bins.min() or np.ptp(roots) < 2.5:
            return None
        return top / (n_bins - 1)

    @property
    def is_bell(self) -> bool:
        """Whether the counts rise and fall from each value to the next, as codes' never do."""
        if len(self.values) < 10 or not 0 < (self.peak or 0) < 1:
            return False
        outer, inner = self._inner_range, self.quantile(0.75) - self.quantile(0.25)
        return bool(inner < 0.36 * outer and np.mean(np.diff(np.sqrt(self.counts), 2) ** 2) < 4)

    @property
    def has_extremes(self) -> bool:
        """Whether some value would lead a ranking, if these were measurements."""
        low, high = self.quantile(0.1), self.quantile(0.9)
        return bool(max(self._all.max() - high, low - self._all.min()) > 2 * (high - low))

    @property
    def _inner_range(self) -> float:
        return self.quantile(0.99) - self.quantile(0.01)
