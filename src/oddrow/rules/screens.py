"""Quick tests that one record surely keeps a rule. They weigh nothing: where one fails, or a kind
of rule has none, the rule's own check decides."""

import math
import re
from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from oddrow.columns.cells import BLANK_WORDS, fold
from oddrow.columns.record import Record
from oddrow.columns.record_reader import Values
from oddrow.rules.batch import Layout, half_unit
from oddrow.rules.characters import Characters
from oddrow.rules.dependency import Dependency
from oddrow.rules.equation import Equation
from oddrow.rules.far_dates import FarDate
from oddrow.rules.groups import GroupRange
from oddrow.rules.marks import Mark
from oddrow.rules.order import Order
from oddrow.rules.presence import Empty, Filled
from oddrow.rules.readable import Readable
from oddrow.rules.rule import Rule
from oddrow.rules.shape import Shape
from oddrow.rules.spelling import _WORD, Spelling, Words
from oddrow.rules.texts import TextRule
from oddrow.rules.unit import Unit
from oddrow.rules.vocabulary import Vocabulary

Screen = Callable[[Values, Record], Any]  # true if the rule is kept; a gap, as NaN, keeps most

_LARGEST = 1e100  # from which rules clip a number
_INSIDE = 0.999  # of a limit, so that rounding cannot matter
_BLANKS = frozenset(BLANK_WORDS)


class Screens:
    def __init__(self, rules: Sequence[Rule], layout: Layout) -> None:
        self._screens = [(place, _screen(rule, layout)) for place, rule in enumerate(rules)]
        self._n_numbers = len(layout.plan.numbers)

    def doubtful(self, values: Values, record: Record) -> list[int]:
        """The places of the rules that the record may break."""
        if any(abs(number) > _LARGEST for number in values[: self._n_numbers]):
            return [place for place, _ in self._screens]
        return [place for place, keeps in self._screens if not keeps(values, record)]


def _never(values: Values, record: Record) -> bool:
    return False


def _within(place: int, low: float, high: float) -> Screen:
    return lambda values, _: not (values[place] < low or values[place] > high)


def _code_place(layout: Layout, name: str) -> int:
    place = layout.categories[name] if name in layout.categories else layout.dates[name]
    return len(layout.plan.numbers) + place


def _category_is(
    layout: Layout, name: str, doubtful: Sequence[int], is_kept: Callable[[str], Any]
) -> Screen:
    """A known value is told by its code, and a new one by its text."""
    field, place, unsure = layout.category(name), _code_place(layout, name), set(doubtful)
    new, blanks = len(field.keys), _BLANKS.union(map(str.lower, field.gap_words))

    def keeps(values: Values, record: Record) -> Any:
        if values[place] != new:
            return values[place] not in unsure
        text = _plain_text(record.cells[name])
        return text is not None and text.lower() not in blanks and is_kept(text)

    return keeps


def _is_a_date(layout: Layout, name: str, or_blank: bool) -> Screen:
    place, end = _code_place(layout, name), layout.date(name).gap + or_blank
    return lambda values, _: values[place] < end


def _text_is(name: str, is_kept: Callable[[str], Any], if_blank: bool) -> Screen:
    """For a column that the model does not read, and so a record may lack."""

    def keeps(_: Values, record: Record) -> Any:
        if (cell := record.cells.get(name)) is None or (type(cell) is float and math.isnan(cell)):
            return if_blank or name not in record.cells
        if (text := _plain_text(cell)) is None:
            return False
        return if_blank if text.lower() in _BLANKS else is_kept(text)

    return keeps


def _plain_text(cell: Any) -> str | None:
    """As rules see the cell, if that is sure."""
    if type(cell) is not str:
        return str(cell) if type(cell) is int and abs(cell) < 2**63 else None
    return cell.strip(" ") if cell.isprintable() else None


def _value(layout: Layout, name: str) -> Screen:
    """Gives a number, a code or a date's seconds."""
    if name in layout.dates:
        column = layout.date(name).column
        return lambda _, record: record.moment(column)[0]
    place = layout.numbers[name] if name in layout.numbers else _code_place(layout, name)
    return lambda values, _: values[place]


@singledispatch
def _screen(rule: Rule, layout: Layout) -> Screen:
    if rule.column in layout.numbers and rule.safe_range is not None:
        return _within(layout.numbers[rule.column], *rule.safe_range)
    return _never


@_screen.register
def _filled(rule: Filled, layout: Layout) -> Screen:
    if (place := layout.numbers.get(name := rule.column)) is not None:
        return lambda values, _: values[place] == values[place]
    if name in layout.dates:
        return _is_a_date(layout, name, or_blank=False)
    if name in layout.categories:
        return _category_is(layout, name, [layout.gap_codes.get(name, -1)], bool)
    return _text_is(name, bool, if_blank=False)


@_screen.register
def _empty(rule: Empty, layout: Layout) -> Screen:
    if (name := rule.column) in layout.categories:
        place, gap = _code_place(layout, name), layout.gap_codes.get(name)
        return lambda values, _: values[place] == gap
    if name in layout.dates:
        place, gap = _code_place(layout, name), layout.date(name).gap
        return lambda values, _: values[place] == gap
    if name in layout.numbers:
        return lambda values, _: math.isnan(values[layout.numbers[name]])
    return _text_is(name, lambda _: False, if_blank=True)


@_screen.register
def _readable(rule: Readable, layout: Layout) -> Screen:
    if rule.column in layout.dates:
        return _is_a_date(layout, rule.column, or_blank=True)
    return _within(layout.numbers[rule.column], *rule.safe_range)


@_screen.register
def _far_date(rule: FarDate, layout: Layout) -> Screen:
    return _within(layout.spans[rule.column], 0, 0)


@_screen.register
def _unit(rule: Unit, layout: Layout) -> Screen:
    place, limit = layout.numbers[rule.column], rule.limit
    if rule.factor > 1:
        return _within(place, -limit, limit)
    return lambda values, _: not 0 < abs(values[place]) < limit


@_screen.register
def _mark(rule: Mark, layout: Layout) -> Screen:
    is_bare = re.compile(rf"[0-9 .,+\-{re.escape(rule.usual)}]*").fullmatch
    return lambda _, row: not isinstance(cell := row.cells[rule.column], str) or is_bare(cell)


@_screen.register
def _vocabulary(rule: Vocabulary, layout: Layout) -> Screen:
    place, gap = _code_place(layout, rule.column), layout.gap_codes.get(rule.column)
    is_listed, last = (rule.odds[1] <= 1).tolist(), rule.odds.shape[1] - 1
    return lambda values, _: is_listed[min(values[place], last)] or values[place] == gap


@_screen.register
def _text(rule: TextRule, layout: Layout) -> Screen:
    if rule.column in layout.categories:
        return _category_is(layout, rule.column, rule.doubtful, _text_test(rule))
    return _text_is(rule.column, _text_test(rule), if_blank=True)


def _text_test(rule: TextRule) -> Callable[[str], Any]:
    if isinstance(rule, Shape | Characters):
        search, wanted = re.compile(rule.pattern).search, getattr(rule, "required", True)
        return lambda text: bool(search(text)) == wanted
    if isinstance(rule, Spelling):
        return lambda text: rule.lexicon.judge([fold(text)], False)[1][0] <= 1
    if not isinstance(rule, Words):
        return lambda _: False
    words_of, sound = re.compile(_WORD).findall, set(rule.sound)

    def has_no_slip(text: str) -> bool:
        new = [word for word in words_of(text.lower()) if word not in sound]
        return not (new and rule.lexicon.judge(new, False)[1].any())

    return has_no_slip


@_screen.register
def _dependency(rule: Dependency, layout: Layout) -> Screen:
    key, value = _value(layout, rule.key), _value(layout, rule.column)
    usual = dict(rule.groups[:, :2].tolist())
    return lambda *row: (expected := usual.get(key(*row))) is None or expected == value(*row)


@_screen.register
def _order(rule: Order, layout: Layout) -> Screen:
    if (place := layout.periods.get((rule.lower, rule.column))) is not None:
        return _within(place, -rule.slack, math.inf)
    if layout.advancing & {rule.column, rule.lower}:
        return _never
    upper, lower = _value(layout, rule.column), _value(layout, rule.lower)
    return lambda *row: not upper(*row) < lower(*row)


@_screen.register
def _group_range(rule: GroupRange, layout: Layout) -> Screen:
    place, key = layout.numbers[rule.column], _code_place(layout, rule.key)
    reach = _INSIDE * math.sqrt(max(rule.edge, 0)) * rule.spreads
    ends = np.column_stack([rule.centres - reach, rule.centres + reach])
    ends = np.sinh(ends.clip(-300, 300)) * rule.unit if rule.unit else ends
    ranges = dict(zip(rule.codes.tolist(), ends.tolist(), strict=True))

    def keeps(values: Values, _: Record) -> bool:
        low, high = ranges.get(values[key], (-math.inf, math.inf))
        return not (values[place] <= low or values[place] >= high)

    return keeps


@_screen.register
def _equation(rule: Equation, layout: Layout) -> Screen:
    if any(term.name in layout.advancing or term.name not in layout.numbers for term in rule.terms):
        return _never
    result, *terms = [(layout.numbers[term.name], term.sign) for term in rule.terms]
    rounded = rule.terms[:1] if rule.is_product else rule.terms
    allowed = sum(float(half_unit(term.decimals)) for term in rounded if not term.is_exact)

    def keeps(values: Values, _: Record) -> Any:
        if rule.is_product:
            factors = [
                values[at] if sign > 0 else 1 / (values[at] or math.nan) for at, sign in terms
            ]
            expected = math.prod(factors)
        else:
            expected = sum([sign * values[at] for at, sign in terms])
        return abs(values[result[0]] - expected) <= allowed + 1e-14 * abs(values[result[0]])

    return keeps
