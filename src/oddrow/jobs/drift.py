"""How new rows differ, as a whole, from those that the model was fitted on.

A change is reported only if it is both large enough to matter and too large for chance.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from oddrow.columns import cells
from oddrow.columns.fields import CategoryField, NumberField, show_number
from oddrow.columns.plan import Cells
from oddrow.core.detector import Detector
from oddrow.features.preprocessor import ColumnStats
from oddrow.jobs.chance import Change, percent
from oddrow.jobs.table_drift import Finding, table_changes
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import listed
from oddrow.streaming.summary import ScoreSummary

_CHANCE = 0.001  # of an exact test
_COMMON = 0.02  # the share of rows from which a value is missed
_WEEKDAYS = "mon", "tue", "wed", "thu", "fri", "sat", "sun"
_RANGE_ROWS = 1000  # the usual range comes from this many training rows at most


def find_drift(
    model: Detector, totals: ScoreSummary, new: Cells, label: str | None
) -> dict[str, Any]:
    """`new` are the cells of the sample. `label` is a column that only measures the model."""
    plan, usual, sample = model.plan_, model.preprocessor_.stats, totals.sample.table
    n_old, flagged = len(model.training_.scores), flagged_share(model, totals)
    findings = table_changes(model, totals, label)
    if flagged.rose(max(flagged.old, 0.002)):
        findings.append(Finding(None, "flagged share", f"The model flags {flagged}."))
    if totals.n_rows:
        frame = plan.matched(sample)
        for place, field in enumerate(plan.numbers):
            changes = _number_changes(new.numbers[:, place], usual, place, n_old, field)
            findings += [
                Finding(field.name, kind, f"{field.name} {text}.") for kind, text in changes
            ]
        for category, codes, counts in zip(plan.categories, new.codes.T, usual.counts, strict=True):
            name = category.columns[0]
            unknown = frame.get_column(name).filter(codes == len(counts) - 1)
            uses = Counter(cells.as_text(unknown).drop_nulls().to_list())
            commonest = sorted(sorted(uses), key=uses.__getitem__, reverse=True)[:4]
            changes = _category_changes(category, codes, counts, commonest)
            findings += [Finding(name, kind, f"{name} {text}.") for kind, text in changes]
    return {
        "flagged_share": flagged.new,
        "training_flagged_share": flagged.old,
        "findings": [finding._asdict() for finding in dict.fromkeys(findings)],
    }


def flagged_share(model: Detector, totals: ScoreSummary) -> Change:
    """Training scores leave out repeats, which are flagged too."""
    ordered, repeats = model.training_.ordered, model.rules_.without(model._skipped).repeats
    n_flagged = int((ordered > model.threshold_).sum()) + sum(r.breaches or 0 for r in repeats)
    return Change.of_counts(totals.n_flagged, totals.n_rows, n_flagged, len(ordered))


def _number_changes(
    values: Floats, usual: ColumnStats, place: int, n_old: int, field: NumberField
) -> Iterator[tuple[str, str]]:
    if usual.gaps is not None and usual.strays is not None:
        gaps = Change(float(np.isnan(values).mean()), len(values), usual.gaps[place], n_old)
        if gaps.rose(0.05):
            yield "gaps", f"is missing in {gaps}"
        words = Change(float(np.isinf(values).mean()), len(values), usual.strays[place], n_old)
        if words.rose(0.01):
            yield "words", f"is not {field.expects} in {words}"
    known, n_old = values[np.isfinite(values)], min(n_old, _RANGE_ROWS)
    if not len(known) or field.advances:
        return
    if usual.gaps is not None:
        n_old = max(1, int(n_old * (1 - usual.gaps[place])))
    low, middle, high = old = np.array([usual.low[place], usual.median[place], usual.high[place]])
    tails = min(0.5, max(0.05, 2 / n_old))
    outside = Change(float(np.mean((known < low) | (known > high))), len(known), tails, n_old)
    one_side = max(np.mean(known > middle), np.mean(known < middle))
    moved = Change(float(one_side), len(known), 0.5, n_old).rose(0.18)
    # Each end of the usual range had its tail, so new rows should at least get halfway there.
    ends = [(known - middle) / (end - middle) >= 0.5 for end in (low, high) if end != middle]
    shrunk = bool(ends) and all(Change(0.025, n_old, e.mean(), len(e)).rose(0.02) for e in ends)
    if not (moved or shrunk or outside.rose(0.1)):
        return
    old, new = field.in_units(old), field.in_units(np.quantile(known, (0.025, 0.5, 0.975)))
    if factor := _common_factor(old, new):
        size = f"{_rough(factor)} times" if factor > 1 else f"1/{_rough(1 / factor)} of"
        spans = f"{_span(new)}, against {_span(old)} in training"
        yield "unit", f"is about {size} its usual size ({spans}): its unit may have changed"
    elif moved:
        yield "shift", f"has shifted: its median is {_shown(new[1])}, against {_shown(old[1])}"
    elif shrunk:
        yield "shift", f"has narrowed: it runs from {_span(new)}, against {_span(old)}"
    else:
        yield "shift", f"lies outside its usual {_span(old)} in {outside}"


def _common_factor(old: Floats, new: Floats) -> float | None:
    """The factor by which the range and the middle have both changed, if there is one."""
    if not np.ptp(old) or not np.ptp(new):
        return float(new[1] / old[1]) if (old == old[1]).all() and old[1] * new[1] > 0 else None
    wider = np.ptp(new) / np.ptp(old)
    centred = abs(old[1]) < 0.05 * np.ptp(old) and abs(new[1]) < 0.05 * np.ptp(new)
    factor = new[1] / old[1] if old[1] * new[1] > 0 and not (centred and old[0] < 0) else wider
    agree = abs(np.log(factor / wider)) < 0.25 * min(abs(np.log(factor)), 3)
    if agree and (centred or old[1] * new[1] > 0) and abs(np.log(factor)) > np.log(1.5):
        return float(factor)
    return None


def _category_changes(
    field: CategoryField, codes: Ints, counts: Ints, new_names: list[str]
) -> Iterator[tuple[str, str]]:
    n_new, n_old, levels = len(codes), int(counts.sum()), field.levels
    new, old = np.bincount(codes, minlength=len(counts)) / n_new, counts / n_old

    def change(code: int) -> Change:
        return Change(new[code], n_new, old[code], n_old)

    gap = field.gap
    if gap is not None and change(gap).rose(0.05):
        yield "gaps", f"is missing in {change(gap)}"
    if field.expects:  # a later month is not a change
        if change(-1).rose(0.01):
            yield "words", f"is not {field.expects} in {change(-1)}"
        return
    blank = [name for name in new_names if not name.strip()]
    # New values should turn up about as often as training had values that it saw only once.
    unseen = change(-1)._replace(old=float((counts == 1).sum() / n_old))
    # Where they are usual, as among customers, a later period brings more of them.
    least = max(0.05, min(2 * unseen.old, 0.9 * (1 - unseen.old)))
    if unseen.rose(least) or (not unseen.old and unseen.p_value < _CHANCE):
        if len(blank) == len(new_names):
            yield "gaps", f"is missing in {change(-1)}"
        else:
            share = percent(unseen.new)
            yield "new categories", f"has new values in {share} of rows: {listed(new_names, 3)}"
    if field.advances or _names_weekdays(field):  # one night's rows have one weekday
        return
    code = int(np.argmax(np.where(np.arange(len(levels) - 1) == gap, 0, (new - old)[:-1])))
    if code != gap and change(code).rose(0.15):
        yield "mix", f"is {levels[code]!r} in {change(code)}"
    absent = np.flatnonzero((new == 0) & (old >= _COMMON))
    gone = [
        code
        for code in absent[np.argsort(-old[absent], kind="stable")].tolist()
        if code != gap and Change(old[code], n_old, 0, n_new).p_value < _CHANCE / len(levels)
    ]
    if gone:
        values, share = listed((levels[code] for code in gone), 3), percent(old[gone].sum())
        yield "vanished", f"is no longer {values}, as it was in {share} of rows in training"


def _names_weekdays(field: CategoryField) -> bool:
    names = [name for code, name in enumerate(field.levels[:-1]) if code != field.gap]
    return len(names) >= 5 and all(name[:3].lower() in _WEEKDAYS for name in names)


def _shown(number: float) -> str:
    return show_number(float(f"{number:.4g}"))


def _rough(factor: float) -> str:
    return f"{float(f'{factor:.2g}'):,g}"


def _span(quantiles: Floats) -> str:
    return f"{_shown(quantiles[0])} to {_shown(quantiles[2])}"
