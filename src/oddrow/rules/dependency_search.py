"""Finding which columns determine which, and telling that from a mere tendency."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Bools, Floats, Ints, Singles
from oddrow.rules.batch import Batch
from oddrow.rules.dependency import PRIOR_DISSENTERS, PRIOR_ROWS, Dependency, odds_of_dissent
from oddrow.rules.levels import levels, places
from oddrow.rules.pairs import Pairs
from oddrow.rules.rule import FEWEST_ROWS

_LEAST_KAPPA = 0.35
_LEAST_Z = 5.0  # which chance does not reach among thousands of pairs of columns
_MOST_ERROR, _MOST_ERROR_OF_RECORDS = 0.4, 0.6
_KEYS_PER_COLUMN, _MOST_RULES, _MOST_GROUPS = 3, 60, 20_000
_PRIOR_MIXING, _LEAST_ODDS = 0.3, 10
_RECORD_COLUMNS, _RECORD_SHARE, _RECORD_CHANCE = 3, 0.7, 0.05


def learn(batch: Batch, pairs: Pairs, misspelt: dict[str, list[int]]) -> Iterator[Dependency]:
    """`misspelt` has, by column, the codes of values that are slips of others."""
    names, keys = pairs.repeating, list(pairs.by_key)
    if len(names) < 2 or not keys:
        return
    table = np.array([places(pairs.sample, name) for name in names], np.float32)
    counts = [levels(pairs.sample, name).counts for name in names]
    table[table == [[len(one)] for one in counts]] = np.nan
    table = np.ascontiguousarray(table.T)
    chance = np.array([one @ one / max(one.sum(), 1) ** 2 for one in counts])
    kappas = np.array([_kappas(table, chance, *pairs.by_key[key]) for key in keys])
    kappas[range(len(keys)), [names.index(key) for key in keys]] = 0
    record_key = _record_key(batch, keys, kappas)
    merits = kappas * np.array([pairs.coverage[key] for key in keys])[:, None]
    best_keys = np.argsort(-merits, axis=0, kind="stable")[:_KEYS_PER_COLUMN]
    candidates = [
        (rank, -merits[at, place], place, keys[at])
        for rank, row in enumerate(best_keys.tolist())
        for place, at in enumerate(row)
        if merits[at, place]
    ]
    for *_, place, key in sorted(candidates)[:_MOST_RULES]:
        of_records = bool(key == record_key and chance[place] < _RECORD_CHANCE)
        name = names[place]
        if rule := _dependency(batch, key, name, of_records, misspelt.get(name, [])):
            yield rule


def _kappas(table: Singles, chance: Floats, left: Ints, right: Ints) -> Floats:
    """Cohen's kappa for each column, within these pairs of rows; 0 unless it is clear."""
    differences = table.take(left, axis=0) - table.take(right, axis=0)
    ones = np.ones(len(left), np.float32)  # a product sums short rows soonest
    n_pairs, agreeing = (
        (ones @ some).astype(np.float64) for some in (~np.isnan(differences), differences == 0)
    )
    gain = agreeing / np.maximum(n_pairs, 1) - chance
    kappas = gain / np.maximum(1 - chance, 1e-9)
    is_sure = (gain**2 * n_pairs > _LEAST_Z**2 * chance * (1 - chance)) & (n_pairs >= FEWEST_ROWS)
    return np.where(is_sure & (kappas > _LEAST_KAPPA), kappas, 0)


def _record_key(batch: Batch, keys: list[str], kappas: Floats) -> str | None:
    """The key that settles the rest of the row best, if it settles most of it."""
    layout = batch.layout
    best = int(np.argmax(kappas.sum(axis=1) * [key not in layout.dates for key in keys]))
    n_others = len(layout.numbers) + len(layout.dates) + len(layout.categories) - 1
    enough = max(_RECORD_COLUMNS, _RECORD_SHARE * n_others)
    return keys[best] if np.count_nonzero(kappas[best]) >= enough else None


def _counted(cells: Ints, size: int) -> tuple[Ints, Ints]:
    """Which of so many cells of a table occur, and how often."""
    if size > len(cells):
        found, counts = np.unique(cells.astype(np.min_scalar_type(size)), return_counts=True)
        return found.astype(np.int64), counts
    counts = np.bincount(cells)
    return np.flatnonzero(counts), counts[counts > 0]


class _Contingency(NamedTuple):
    """The pairs of a key's value (a group) and the other column's value that occur."""

    keys: Floats  # by group
    sizes: Ints
    top: Ints  # the commonest pair of each
    group: Ints  # by pair
    value: Floats
    rows: Ints
    rows_of_value: Ints  # in all groups
    dissents: Bools

    @classmethod
    def of(cls, batch: Batch, key: str, name: str) -> "_Contingency":
        keys, values = levels(batch, key).values, levels(batch, name).values
        width = len(values) + 1
        cells = np.multiply(places(batch, key), width, dtype=np.int64)
        cells += places(batch, name)
        cells, rows = _counted(cells, (len(keys) + 1) * width)
        key_code, code = np.divmod(cells, width)
        known = (key_code < len(keys)) & (code < len(values))
        key_code, code, rows = key_code[known], code[known], rows[known]
        is_first = np.diff(key_code, prepend=-1) > 0
        starts, group = np.flatnonzero(is_first), is_first.cumsum() - 1
        # The commonest, and among equals the first.
        merits = rows * len(rows) - np.arange(len(rows))
        dissents = merits < np.maximum.reduceat(merits, starts)[group]
        sizes, totals = np.add.reduceat(rows, starts), np.bincount(code, rows).astype(np.int64)
        top = np.flatnonzero(~dissents)
        return cls(
            keys[key_code[starts]], sizes, top, group, values[code], rows, totals[code], dissents
        )

    @property
    def dissenters(self) -> Ints:
        return np.asarray(self.sizes - self.rows[self.top])

    def held_out_support(self) -> int:
        """The rows whose value would still lead their group without them."""
        runner_up, leading = np.zeros_like(self.sizes), self.rows[self.top]
        np.maximum.at(runner_up, self.group[self.dissents], self.rows[self.dissents])
        return int(leading[leading > runner_up + 1].sum())

    def mixing(self, misspelt: list[int]) -> float:
        """The strongest of three signs that dissenters are no slips, each from 0 to 1."""
        dissenters, tested = self.dissenters, self.sizes[self.sizes > 1].sum()
        # They agree with one another.
        paired = self.dissents & (dissenters[self.group] > 1)
        rows = self.rows[paired]
        agreements = rows @ ((rows - 1) / (dissenters[self.group[paired]] - 1))
        prior = PRIOR_DISSENTERS * _PRIOR_MIXING
        accord = (agreements + prior) / (rows.sum() + PRIOR_DISSENTERS)
        # Their values belong to that group, as a town has several streets.
        at_home = self.dissents & (self.rows_of_value > 2) & (2 * self.rows > self.rows_of_value)
        at_home[at_home] = ~np.isin(self.value[at_home], misspelt)
        belonging = self.rows[at_home].sum() / (dissenters.sum() + PRIOR_DISSENTERS)
        # They gather in some groups: the intraclass correlation of dissent.
        mean = (dissenters.sum() + 0.5) / (tested + 1)
        chi_squares = (dissenters - mean * self.sizes) ** 2 / (self.sizes * mean * (1 - mean))
        gathering = np.sqrt(np.clip((chi_squares - 1)[self.sizes > 1].sum() / tested, 0, 1))
        return float(max(accord, belonging, gathering))

    def lean(self) -> float:
        """A fourth sign, for numbers: they lie to one side, as prices do below a list price."""
        sides = np.sign(self.value - self.value[self.top][self.group])
        n_rows = max(self.dissenters.sum(), 1)
        return float(max(abs(sides @ self.rows) - _LEAST_Z * np.sqrt(n_rows), 0) / n_rows)


def _dependency(
    batch: Batch, key: str, name: str, of_records: bool, misspelt: list[int]
) -> Dependency | None:
    pairs = _Contingency.of(batch, key, name)
    sizes, leading = pairs.sizes, pairs.rows[pairs.top]
    support, tested = pairs.held_out_support(), int(sizes[sizes > 1].sum())
    shares = pairs.rows_of_value[pairs.top] / sizes.sum()
    # By group too, so that one large group cannot make a rule of many mixed ones.
    by_group = np.average(pairs.dissenters / sizes, weights=np.minimum(sizes - 1, PRIOR_ROWS))
    error = float(max((pairs.dissenters.sum() + 1) / (tested + 2), by_group))
    allowed = _MOST_ERROR_OF_RECORDS if of_records else min(_MOST_ERROR, (1 - shares.max()) / 2)
    if support < FEWEST_ROWS or max(error, 1 - support / tested) > allowed:
        return None
    mixing = max(pairs.mixing(misspelt), pairs.lean() if name in batch.layout.numbers else 0)
    if not of_records and odds_of_dissent(error, mixing) < _LEAST_ODDS:
        return None
    kept = _largest(np.flatnonzero(leading > 1), sizes)
    gaps = np.sort(batch.values(key)[batch.blank(name)])
    n_gaps = gaps.searchsorted(pairs.keys, "right") - gaps.searchsorted(pairs.keys)
    among_kept = np.full(len(sizes), -1)
    among_kept[kept] = np.arange(len(kept))
    recurs = pairs.dissents & (pairs.rows > 1) & (among_kept[pairs.group] >= 0)
    minorities = np.column_stack([among_kept[pairs.group], pairs.value, pairs.rows])
    return Dependency(
        column=name,
        support=support,
        breaches=tested - support,
        key=key,
        groups=np.column_stack([pairs.keys, pairs.value[pairs.top], shares])[kept],
        counts=np.column_stack([leading, sizes, n_gaps])[kept],
        minorities=minorities[_largest(np.flatnonzero(recurs), pairs.rows)],
        error=error,
        mixing=mixing,
        between_categories={key, name} <= batch.layout.categories.keys(),
        of_records=of_records,
    )


def _largest(some: Ints, sizes: Ints) -> Ints:
    return np.sort(some[np.argsort(-sizes[some], kind="stable")[:_MOST_GROUPS]])
