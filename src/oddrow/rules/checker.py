"""Applying a table's rules to some rows, and weighing the breaches on one scale."""

from collections import defaultdict

import numpy as np

from oddrow.columns.frames import Table
from oddrow.columns.plan import Cells, Plan
from oddrow.kernels.arrays import Floats, Ints
from oddrow.rules.batch import Batch, Layout
from oddrow.rules.findings import FINDING, FLAG, Findings
from oddrow.rules.rule import FINDING_ODDS, FLAG_ODDS, Breaches, Rule
from oddrow.rules.ruleset import RuleSet


class Checker:
    """A row's findings depend on the rules and on that row alone."""

    def __init__(self, ruleset: RuleSet, plan: Plan) -> None:
        self._ruleset, self.rules, self.layout = ruleset, ruleset.rules, Layout.of(plan)
        # Most rules are about one number, and one pass over all numbers clears most of those.
        low, high = [-np.inf] * len(plan.numbers), [np.inf] * len(plan.numbers)
        self._by_number: dict[int, list[int]] = defaultdict(list)
        self._others = []
        for place, rule in enumerate(ruleset.rules):
            number = self.layout.numbers.get(rule.column)
            if number is None or (safe := rule.safe_range) is None:
                self._others.append(place)
                continue
            self._by_number[number].append(place)
            low[number], high[number] = max(low[number], safe[0]), min(high[number], safe[1])
        self._low, self._high = np.array(low), np.array(high)

    def check(
        self, table: Table, cells: Cells, training: bool = False, among: list[int] | None = None
    ) -> Findings:
        """`among` has the places of the only rules that the rows may break."""
        batch = Batch(table, self.layout, cells, training)
        return self.weigh(batch, self.breaches(batch, among))

    def weigh(self, batch: Batch, found: dict[int, Breaches]) -> Findings:
        rules = self.rules
        if not found:
            return Findings(batch, rules, np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        rows = np.concatenate([one.rows for one in found.values()])
        places = np.repeat(list(found), [len(one.rows) for one in found.values()])
        strengths = np.concatenate([self._strengths(rules[at], found[at].odds) for at in found])
        kept = _blame(rules, rows, places, strengths) if len(found) > 1 else slice(None)
        return Findings(batch, rules, rows[kept], places[kept], strengths[kept])

    def breaches(self, batch: Batch, among: list[int] | None = None) -> dict[int, Breaches]:
        """By each rule's place."""
        found = {}
        for place in self._worth_checking(batch.cells.numbers) if among is None else among:
            if batch.has((rule := self.rules[place]).column):
                rows, odds = rule.check(batch)
                if len(rows) and (counts := odds > 1).any():
                    found[place] = Breaches(rows[counts], odds[counts])
        return found

    def _worth_checking(self, numbers: Floats) -> list[int]:
        if not len(numbers):
            return []
        is_safe = (numbers.min(axis=0) >= self._low) & (numbers.max(axis=0) <= self._high)
        doubtful = (self._by_number.get(number, []) for number in np.flatnonzero(~is_safe).tolist())
        return sorted(self._others + [place for places in doubtful for place in places])

    def _strengths(self, rule: Rule, odds: Floats) -> Floats:
        flag = FLAG_ODDS if rule.is_conclusive else self._ruleset.rarity_odds
        steps = np.log([1, FINDING_ODDS, flag, flag * FLAG_ODDS**2])
        return np.interp(
            np.log(np.minimum(odds, rule.ceiling)), steps, [0, FINDING, FLAG, FLAG + 2]
        )


def _blame(rules: list[Rule], rows: Ints, places: Ints, strengths: Floats) -> Ints:
    """The strongest breach of each cell, unless a cell that it rests on is more likely at fault."""
    used = np.unique(places).tolist()
    names = {name: at for at, name in enumerate(sorted({rules[place].column for place in used}))}
    columns = np.zeros(len(rules), np.int64)
    columns[used] = [names[rules[place].column] for place in used]
    cells, cell = np.unique(rows * len(names) + columns[places], return_inverse=True)
    blame, strongest = np.bincount(cell, strengths), np.zeros(len(cells))
    np.maximum.at(strongest, cell, strengths)
    stands = np.ones(len(rows), np.bool_)
    for place in used:
        own = np.flatnonzero(places == place)
        # A flag or a finding gives way only to another.
        needed = np.minimum(strengths[own] // FINDING * FINDING, FLAG)
        for source in names.keys() & rules[place].sources:
            wanted = rows[own] * len(names) + names[source]
            at = np.minimum(cells.searchsorted(wanted), len(cells) - 1)
            is_likelier = (blame[at] > blame[cell[own]]) & (strongest[at] >= needed)
            stands[own] &= ~(is_likelier & (cells[at] == wanted))
    order = np.lexsort((-strengths, rows))
    order = order[stands[order]]
    return np.asarray(order[np.sort(np.unique(cell[order], return_index=True)[1])])
