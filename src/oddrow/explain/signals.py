"""Reasons that come from other rows in time, among those from a row's own cells."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from oddrow.columns.frames import Table
from oddrow.columns.plan import Cells
from oddrow.context.recipe import Recipe, Row, Signal
from oddrow.context.timeline import TIME, number
from oddrow.explain.explainer import Explainer
from oddrow.explain.reasons import MOST_REASONS, ORDINARY_KINDS, Explanation, Reason, in_a_line
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats
from oddrow.rules.findings import NO_FINDINGS

_WEAKEST = 0.5  # of the strongest lead


@frozen()
class SignalExplainer:
    own: Explainer
    recipe: Recipe
    # From rows and their strongest breaches: the lead of their own cells, and of each signal.
    # None if the signals are columns, whose reasons only need other words.
    leads: Callable[[pl.DataFrame, Floats], Floats] | None

    def explanations(
        self, table: Table, findings: pl.DataFrame = NO_FINDINGS, cells: Cells | None = None
    ) -> list[Explanation]:
        frame, signals = self.own.preprocessor.plan.matched(table), self.recipe.signals
        timeline = self.recipe.timeline
        numbers = timeline.facts(frame, (number(one.name) for one in timeline.numbers)).drop(TIME)
        own = self.own.explanations(frame, findings, cells)
        rows = frame.with_columns(numbers.fill_nan(None)).iter_rows(named=True)
        if self.leads is None:
            by_name = {signal.name: signal for signal in signals}
            return [_reworded(why, row, by_name) for why, row in zip(own, rows, strict=True)]
        strengths = np.zeros(frame.height)
        np.maximum.at(strengths, findings["row"].to_numpy(), findings["strength"].to_numpy())
        each = zip(own, rows, self.leads(frame, strengths), strict=True)
        return [_joined(why, row, signals, leads) for why, row, leads in each]

    def texts(
        self, table: Table, findings: pl.DataFrame = NO_FINDINGS, cells: Cells | None = None
    ) -> pl.Series:
        lines = [in_a_line(why.reasons) for why in self.explanations(table, findings, cells)]
        return pl.Series(lines, dtype=pl.String)


def _reworded(why: Explanation, row: Row, signals: dict[str, Signal]) -> Explanation:
    reasons = [
        told
        for one in why.reasons
        for told in (
            _reasons(signals[one.column], row, one.share) if one.column in signals else [one]
        )
    ]
    return replace(why, reasons=_distinct(reasons))


def _joined(own: Explanation, row: Row, signals: list[Signal], leads: Floats) -> Explanation:
    leads = np.where(leads >= _WEAKEST * leads.max(), np.maximum(leads, 0), 0)
    if not leads[1:].any():
        return own
    shares, reasons = (leads / leads.sum()).tolist(), list[Reason]()
    by_column = {name: share * shares[0] for name, share in own.shares.items()}
    for place in np.argsort(-leads, kind="stable")[: np.count_nonzero(leads)].tolist():
        if place:
            for told in _reasons(signals[place - 1], row, shares[place]):
                reasons.append(told)
                by_column[told.column] = by_column.get(told.column, 0) + told.share
        else:
            said = {one.column for one in reasons}
            odd = [one for one in own.reasons if one.column not in said]
            odd = [one for one in odd if not said or one.kind not in ORDINARY_KINDS]
            reasons += [
                replace(one, share=one.share * shares[0]) for one in odd[: MOST_REASONS - 1]
            ]
    return Explanation(_distinct(reasons)[:MOST_REASONS], by_column) if reasons else own


def _reasons(signal: Signal, row: Row, share: float) -> Iterator[Reason]:
    told = signal.told(row)
    for column, kind, text, weight in told:
        value = row.get(number(column), row.get(column))
        value = value if isinstance(value, float | None) else str(value)
        part = weight / sum(one.weight for one in told)
        yield Reason(column, value, "", share * part, text, kind)


def _distinct(reasons: list[Reason]) -> tuple[Reason, ...]:
    """Signals of one kind on one column tell the same story."""
    first: dict[tuple[str, str], Reason] = {}
    for reason in reasons:
        first.setdefault((reason.column, reason.kind), reason)
    return tuple(first.values())
