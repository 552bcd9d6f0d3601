"""Learning every kind of rule from a table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddrow.columns.frames import Table
from oddrow.columns.plan import Cells, Plan
from oddrow.context.repeats.learning import learn_repeats
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.rules import (
    dependency_search,
    equation_search,
    far_dates,
    gross,
    groups,
    limits,
    marks,
    order,
    parts,
    presence,
    readable,
    shape,
    spans,
    spelling,
    unit,
    vocabulary,
)
from oddrow.rules.batch import Batch, Layout
from oddrow.rules.checker import Checker
from oddrow.rules.findings import Findings
from oddrow.rules.levels import kinds_of_rows, known_in_order
from oddrow.rules.pairs import Pairs
from oddrow.rules.rule import FEWEST_ROWS, FLAG_ODDS, Breaches, Rule
from oddrow.rules.ruleset import RuleSet

_SAMPLE = 10_000  # rows in which rules are sought; all rows are counted
_MOST_COPIES = 3
_MOST_RARITIES, _FEW = 0.005, 5  # where more of the rows have something rare, that is ordinary


class Learnt(NamedTuple):
    rules: RuleSet
    findings: Findings  # among the training rows, by the rules that are not skipped


def learn_rules(
    table: Table,
    plan: Plan,
    cells: Cells,
    labels: Floats,
    skipped: Iterable[str] = (),
    given: Iterable[Rule] = (),
) -> Learnt:
    """Known anomalies (1) teach nothing, and known normal rows (0) weaken the rules they break.

    `given` are rules that were learnt elsewhere, to be weighed with these.
    """
    whole, teaches = Batch(table, Layout.of(plan), cells, training=True), labels != 1
    batch = whole if teaches.all() else whole.take(np.flatnonzero(teaches))
    # The search would slow the fit of a bare matrix by over half, and finds little in features.
    has_records = plan.named and len(batch) >= FEWEST_ROWS
    rules = [*(_all_kinds(batch) if has_records else ()), *given]
    repeats = learn_repeats(whole.frame, plan, clean=not labels.any()) if has_records else []
    rules += far_dates.learn(batch)
    n_weighed = len(rules)  # far values heed normal rows by themselves
    rules += _far_values(batch, labels[teaches] == 0, taught=not teaches.all())
    found, rarest = _breaches(rules, whole, are_counted=batch is whole), np.zeros(len(whole))
    for place in (place for place in found if place < n_weighed):
        rows, odds = taught = Breaches(*(part[teaches[found[place].rows]] for part in found[place]))
        rule = rules[place] = _weakened(rules[place].recounted(taught), taught, labels == 0)
        if not rule.is_conclusive:
            rarest[rows] = np.maximum(rarest[rows], np.minimum(odds, rule.ceiling))
    allowed = max(_FEW, int(_MOST_RARITIES * len(batch)))
    too_common = np.sort(rarest[rarest >= FLAG_ODDS])[:-allowed].max(initial=0)
    ruleset = RuleSet(rules, max(FLAG_ODDS, 1.001 * float(too_common)), repeats)
    in_force = set(map(id, ruleset.without(skipped).rules))
    found = {place: one for place, one in found.items() if id(rules[place]) in in_force}
    return Learnt(ruleset, Checker(ruleset, plan).weigh(whole, found))


def _breaches(rules: list[Rule], batch: Batch, are_counted: bool) -> dict[int, Breaches]:
    """Rows that a rule has counted, and found to keep it, are not checked again."""
    places = [at for at, rule in enumerate(rules) if not (are_counted and rule.is_unbroken)]
    checker = Checker(RuleSet([rules[at] for at in places]), batch.layout.plan)
    return {places[at]: one for at, one in checker.breaches(batch).items()}


def _far_values(batch: Batch, is_normal: Bools, taught: bool) -> Iterator[Rule]:
    """Not where numbers are judged within groups, or on a scale of their own."""
    plan = batch.layout.plan
    for name in () if plan.within else batch.without_transformed().layout.numbers:
        ordered = known_in_order(batch.values(name))
        if len(ordered) >= gross.FEWEST_VALUES:
            has_unit = name not in batch.layout.durations
            slips = list(unit.learn(batch, name, ordered, is_normal)) if has_unit else []
            yield from (replace(one, ceiling=1.001 * FLAG_ODDS) if taught else one for one in slips)
            for rule in gross.learn(batch, name, ordered, is_normal):
                if taught:  # a far value need not be wrong, so the likes of known anomalies lead
                    yield replace(rule, ceiling=1.001 * FLAG_ODDS)
                else:  # a slip says more
                    yield replace(rule, ceiling=5 * FLAG_ODDS) if slips else rule


def _all_kinds(batch: Batch) -> Iterator[Rule]:
    whole, batch = batch, batch.without_transformed()
    pairs = Pairs.of(*_shuffled_sample(batch))
    sample = pairs.sample
    plain = [name for name in batch.layout.numbers if name not in batch.layout.durations]
    ordered = {name: known_in_order(sample.values(name)) for name in plain}
    ordered = {name: values for name, values in ordered.items() if len(values) >= FEWEST_ROWS}
    spellings = list(spelling.learn(batch))
    misspelt = {one.column: one.doubtful for one in spellings if isinstance(one, spelling.Spelling)}
    yield from equation_search.learn(batch, sample)
    yield from dependency_search.learn(batch, pairs, misspelt)
    yield from parts.learn(batch, sample)
    yield from order.learn(batch, sample)
    yield from limits.learn(batch, ordered)
    yield from groups.learn(batch, pairs)
    yield from spans.learn(batch, ordered)
    yield from shape.learn(batch)
    yield from spellings
    yield from vocabulary.learn(batch, misspelt)
    yield from marks.learn(batch, sample)
    yield from readable.learn(whole)
    yield from presence.learn(batch)


def _shuffled_sample(batch: Batch) -> tuple[Batch, Ints]:
    """Drawn by content, whatever the order of rows and columns, with a number that copies share."""
    layout = batch.layout
    names = [*layout.numbers, *layout.categories, *layout.dates]
    order, starts = kinds_of_rows(batch, names)
    draw = np.random.default_rng(0).choice(len(batch), min(len(batch), _SAMPLE), replace=False)
    kinds = starts.searchsorted(draw, "right") - 1
    # In a narrow table many rows are the same, and then each is a case of its own.
    is_copy = np.diff(starts, append=len(batch))[kinds] <= _MOST_COPIES
    return batch.take(order[draw]), np.where(is_copy, kinds, -1 - draw)


def _weakened(rule: Rule, found: Breaches, is_normal: Bools) -> Rule:
    """No breach is rarer than the normal rows that the rule would flag."""
    flagged = is_normal[found.rows[found.odds >= FLAG_ODDS]]
    if not (known := int(flagged.sum())):
        return rule
    return replace(rule, ceiling=len(is_normal) * (known + 1) / (known * len(flagged)))
