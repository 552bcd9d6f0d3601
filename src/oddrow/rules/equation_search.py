"""Finding exact sums and products, with each column's rounding and the meaning of its blanks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddrow.kernels.arrays import Floats
from oddrow.kernels.transforms.rounding import MOST_DECIMALS, decimals
from oddrow.rules.batch import Batch
from oddrow.rules.equation import Equation, Term
from oddrow.rules.levels import kinds_of_rows
from oddrow.rules.rule import LEAST_KEPT, MOST_COLUMNS
from oddrow.rules.signed_sums import FEWEST_VALUES, signed_sums

_ROWS_SEARCHED, _ROWS_TRIED = 200, 2000
_MOST_TRIED = 30
_PROMISING = 0.6  # share of the rows that keep a sum which may still lack a term
_MOST_BY_CHANCE = 0.3
_OFTEN = 0.15
_FEW, _OTHER_COLUMNS = 0.01, 5


def learn(batch: Batch, sample: Batch) -> Iterator[Equation]:
    names = list(batch.layout.numbers)[:MOST_COLUMNS]
    sample = sample.take(np.arange(min(len(sample), _ROWS_TRIED)))
    found: set[frozenset[str]] = set()
    for _, (signs, is_product) in zip(range(_MOST_TRIED), _candidates(sample, names), strict=False):
        if frozenset(signs) in found or (is_product and len(signs) == 2):
            continue
        rule = _equation(sample, signs, is_product)
        if _counted(rule, sample, _PROMISING):
            rule = rule if is_product else _completed(rule, sample, names)
            counted = _counted(rule, batch, LEAST_KEPT)
            if counted and not _rests_on_copies(counted, batch):
                found.add(frozenset(signs))
                yield counted


def _rests_on_copies(rule: Equation, batch: Batch) -> bool:
    """A row that comes many times is one witness, unless the table is too narrow to tell."""
    names = list(batch.layout.numbers)[:MOST_COLUMNS]
    if rule.breaches < _FEW * rule.support or len(names) < len(rule.terms) + _OTHER_COLUMNS:
        return False
    order, starts = kinds_of_rows(batch, names)
    first = np.sort(order[starts])
    return bool(rule.broken(rule.read(batch)[:, first]).mean() > 1 - LEAST_KEPT)


def _candidates(sample: Batch, names: list[str]) -> Iterator[tuple[dict[str, int], bool]]:
    """Signed terms that come to nothing, the largest first. A product is a sum of logarithms."""
    if len(names) < 2:
        return
    table = np.nan_to_num(np.column_stack([sample.values(name) for name in names]))
    sizes, varied = np.abs(table), np.flatnonzero(table.max(axis=0) > table.min(axis=0))
    factors = varied[(sizes[:, varied] > 0).mean(axis=0) > 0.5]
    fullest = np.argsort((sizes[:, factors] == 0).sum(axis=1), kind="stable")[:_ROWS_SEARCHED]
    logs = np.log(np.where(sizes > 0, sizes, 1)[fullest])
    for is_product, places, values in (False, varied, table), (True, factors, logs):
        for target, signs in signed_sums(values[:_ROWS_SEARCHED, places]) if len(places) else ():
            terms = {names[places[at]]: int(signs[at]) for at in np.flatnonzero(signs)}
            yield {names[places[target]]: -1} | terms, is_product


def _equation(sample: Batch, signs: dict[str, int], is_product: bool) -> Equation:
    """A term that is alone on its side is taken as the result."""
    result, added = next(iter(signs)), [name for name, sign in signs.items() if sign > 0]
    if len(added) == 1 and len(signs) > 2:
        result, signs = added[0], {name: -sign for name, sign in signs.items()}
    names = [result, *sorted(signs.keys() - {result}, key=lambda name: (-signs[name], name))]
    terms = [_term(name, signs[name], sample.values(name), is_product) for name in names]
    rule = Equation(column=result, support=0, breaches=0, terms=terms, is_product=is_product)
    return _with_rounding(_with_blanks(rule, sample), sample)


def _term(name: str, sign: int, values: Floats, is_product: bool) -> Term:
    values = values[np.abs(values) > 0]
    places = decimals(values)
    usual = int(np.quantile(places, 0.95, method="higher"))
    # A price of 49 among others of 9.99 is not rounded, if such prices are common.
    may_be_coarser = bool(usual and (not is_product or np.mean(places == 0) < _OFTEN))
    # Single precision has 24 bits, so it cannot hold the last decimal of a large value.
    is_single = (np.frexp(values)[0] * 2**24 % 1 == 0).all() and (usual or values.max() > 2**24)
    is_approximate = bool(is_single or usual == MOST_DECIMALS)
    return Term(name, sign, usual, not usual, may_be_coarser, is_approximate)


def _with_blanks(rule: Equation, sample: Batch) -> Equation:
    """A blank means zero in the columns where most blanks keep the rule if it does."""
    blanks = np.array([sample.blank(term.name) for term in rule.terms])
    if not blanks.any():
        return rule
    table = np.where(blanks, 0, rule.read(sample))
    blanks &= table.any(axis=0)
    zeros = 2 * (blanks & ~rule.broken(table)).sum(axis=1) > blanks.sum(axis=1)
    terms = zip(rule.terms, zeros.tolist(), strict=True)
    return replace(rule, terms=[replace(term, blank_is_zero=zero) for term, zero in terms])


def _with_rounding(rule: Equation, sample: Batch) -> Equation:
    """Whole numbers are exact, unless many rows hold only if the result, or all, are rounded."""
    table = rule.read(sample)
    for n_rounded in (1, len(table)):
        if np.mean(broken := rule.broken(table)) > _OFTEN:
            rounded = [replace(term, is_exact=False) for term in rule.terms[:n_rounded]]
            looser = replace(rule, terms=rounded + rule.terms[n_rounded:])
            rule = looser if np.mean(broken & ~looser.broken(table)) > _OFTEN else rule
    return rule


def _completed(rule: Equation, sample: Batch, names: list[str]) -> Equation:
    """With any term that is zero too often for the search to have seen it."""
    table, signs = rule.read(sample), {term.name: term.sign for term in rule.terms}
    broken = rule.broken(table)
    missing = (table[0] - rule.expected(table))[broken]
    mended = {
        (name, sign): np.isclose(sign * sample.values(name)[broken], missing, rtol=0.01).sum()
        for name in names
        if name not in signs and len(missing)
        for sign in (1, -1)
    }
    if mended and max(mended.values()) > 1:
        longer = _equation(sample, signs | dict([max(mended, key=mended.__getitem__)]), False)
        if longer.broken(longer.read(sample)).sum() < broken.sum():
            return _completed(longer, sample, names)
    return rule


def _counted(rule: Equation, batch: Batch, least_kept: float) -> Equation | None:
    table = rule.read(batch)
    known, broken = ~np.isnan(table[0] + rule.expected(table)), rule.broken(table)
    # Only rows where two terms count can tell a sum from a copy of one of them.
    telling = known & (np.count_nonzero(table[1:], axis=0) >= min(2, len(rule.sources)))
    kept, support = table[:, telling & ~broken], int(np.count_nonzero(known & ~broken))
    if kept.shape[1] < max(FEWEST_VALUES, least_kept * telling.sum()):
        return None
    # Against another row's result it must fail, or it holds only by loose rounding.
    kept = kept[:, np.argsort(kept[0])[:: kept.shape[1] // _ROWS_TRIED + 1]]
    kept[0] = np.roll(kept[0], kept.shape[1] // 3)
    if support < least_kept * known.sum() or np.mean(~rule.broken(kept)) > _MOST_BY_CHANCE:
        return None
    return replace(rule, support=support, breaches=int(np.count_nonzero(broken)))
