"""Drift that no score shows: in the list of columns, in ids and text, and rows loaded twice."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.frames import as_frame
from oddrow.columns.names import find_column
from oddrow.columns.plan import Plan
from oddrow.core.detector import Detector
from oddrow.core.profile import (
    RowCounts,
    TextProfile,
    count_shared,
    filled_texts,
    forms_of,
    sample_of,
)
from oddrow.io.write.added import without_derived
from oddrow.jobs.chance import Change, percent
from oddrow.messages import listed
from oddrow.streaming.summary import ScoreSummary

_LEAST_RISE = 0.05
_FEWEST_ROWS = 20
_MAY_BE_ABSENT = "label", "ignored", "empty"
_BY_RULE = {
    "presence": ("gaps", "is missing"),
    "shape": ("form", "has another form"),
    "unique": ("repeats", "repeats another row's value"),
}


class Finding(NamedTuple):
    column: str | None
    kind: str
    text: str


def table_changes(model: Detector, totals: ScoreSummary, label: str | None) -> list[Finding]:
    """Where two tests find one change, the first speaks."""
    if not totals.n_rows:
        return [Finding(None, "no rows", "The table has no rows.")]
    plan, sample = model.plan_, totals.sample.table
    if not plan.named or isinstance(sample, np.ndarray):
        return list(_copies(model, totals.row_counts))
    found = [*_columns(plan, as_frame(sample), label), *_copies(model, totals.row_counts)]
    profile = model._fitted.profile
    known = {text.name: text for text in profile.texts}
    texts = filled_texts(sample, plan)
    found += _broken_rules(model, totals, list(texts))
    for name, filled in texts.items():
        if name in known:
            found += _text(known[name], filled, len(sample), model)
        elif filled.is_empty() and len(sample) >= _FEWEST_ROWS:  # all that an older model can tell
            found.append(Finding(name, "gaps", f"{name} is missing in 100% of rows."))
    once: dict[tuple[str | None, str], Finding] = {}
    for finding in found:
        once.setdefault(finding[:2], finding)
    return list(once.values())


def loaded_again(rows: RowCounts | None, usual_times: int = 1) -> Iterator[Finding]:
    """This needs no training: by chance, some of so many rows would come an odd number of times."""
    if rows is None or len(rows.counts) < _FEWEST_ROWS:
        return
    if (times := int(np.gcd.reduce(rows.counts))) > usual_times:
        often = "twice" if times == 2 else f"{times:,} times"
        yield Finding(None, "copies", f"Every row comes {often}: was the table loaded {often}?")


def _copies(model: Detector, rows: RowCounts | None) -> Iterator[Finding]:
    profile = model._fitted.profile
    yield from (whole := list(loaded_again(rows, profile.times)))
    if rows is None or whole:
        return
    # Each different row counts once here, but with its copies in training: this errs on no change.
    usual = _shared_by_chance(profile.n_copied, rows.n_rows, model)
    copied = Change.of_counts(int((rows.counts > 1).sum()), len(rows.counts), usual, profile.n_rows)
    if copied.rose(_LEAST_RISE):
        text = f"{percent(copied.new)} of the different rows come more than once"
        yield Finding(None, "copies", f"{text}: was a part of the table loaded twice?")


def _shared_by_chance(n_shared: int, n_new: int, model: Detector) -> int:
    """At most: a row's chance to meet its like grows with the rows, and a sample thins it."""
    weights, n_old = model.training_.weights, len(model.training_.scores)
    growth = max(n_new / n_old, 1.0 if weights is None else float(weights.mean()))
    return round((n_shared + 3 * (growth > 1)) * growth)  # none may be three that were not drawn


def _columns(plan: Plan, frame: pl.DataFrame, label: str | None) -> Iterator[Finding]:
    """A column that holds nothing, or that is not for the model, may come and go."""
    present, trained = without_derived(frame).columns, [column.name for column in plan.columns]
    for column in plan.columns:
        is_asked = column.kind in _MAY_BE_ABSENT or column.name == label
        if not is_asked and find_column(column.name, present) is None:
            yield Finding(column.name, "lost column", f"The column {column.name} is gone.")
    for name in present:
        if name != label and find_column(name, trained) is None and frame[name].count():
            yield Finding(name, "new column", f"The column {name} is new.")


def _broken_rules(model: Detector, totals: ScoreSummary, names: list[str]) -> Iterator[Finding]:
    """Rules have seen every row, and are also in models that have no profile."""
    for rule in model.rules_.to_frame().filter(pl.col("column").is_in(names)).to_dicts():
        if rule["kind"] in _BY_RULE and not rule["text"].endswith(" is empty"):
            old, name = rule["breaches"] or 0, rule["column"]
            new = totals.findings_by_rule[rule["rule"]]
            change = Change.of_counts(new, totals.n_rows, old, old + rule["support"])
            if change.rose(_LEAST_RISE):
                kind, text = _BY_RULE[rule["kind"]]
                yield Finding(name, kind, f"{name} {text} in {change}.")


def _text(old: TextProfile, filled: pl.Series, n_rows: int, model: Detector) -> Iterator[Finding]:
    name, n_old = old.name, model._fitted.profile.n_rows
    gaps = Change.of_counts(n_rows - len(filled), n_rows, n_old - old.n_filled, n_old)
    if gaps.rose(_LEAST_RISE):
        yield Finding(name, "gaps", f"{name} is missing in {gaps}.")
    if filled.is_empty():
        return
    usual = _shared_by_chance(old.n_shared, n_rows, model)
    shared = Change.of_counts(count_shared(filled), len(filled), usual, old.n_filled)
    if shared.rose(2 * _LEAST_RISE):  # as both of a pair count
        shared = shared._replace(old=old.n_shared / old.n_filled)
        yield Finding(name, "repeats", f"{name} shares its value with another row in {shared}.")
    some, counts = sample_of(filled), np.array(old.form_counts, np.int64)
    n_sampled, lengths = int(counts.sum()), some.str.len_chars()
    # A form that training hardly had counts as new, so one stray there hides no change here.
    is_rare = counts <= max(1, n_sampled // 100)
    is_new = ~np.isin(forms_of(some), np.array(old.forms)[~is_rare])
    tests = (
        ("has another form", some.filter(is_new), int(counts[is_rare].sum())),
        ("is shorter than usual", some.filter(lengths < old.shortest), n_sampled // 50),
    )
    for text, cells, usual in tests:
        change = Change.of_counts(len(cells), len(some), usual, n_sampled)
        if change.rose(2 * _LEAST_RISE):
            example = listed([cells[0][:40]])
            yield Finding(name, "form", f"{name} {text} in {change}, as in {example}.")
