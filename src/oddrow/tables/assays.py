"""Deciding which columns are assays, and learning the background of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Bools, Floats, sample_rows
from oddrow.messages import InputError, counted, listed, note
from oddrow.tables import names
from oddrow.tables.chemistry import Assay, Chemistry, nearest_suites
from oddrow.tables.fields import Number
from oddrow.tables.plan import Column, Plan

_SAMPLE = 50_000
_READABLE_SHARE = 0.6
_FEWEST_TO_LEVEL = 20  # samples
_MOST_SUITES = 50
_MUCH_COMMONER = 5
_SPARSE_SHARE = 1 / 3  # of the samples have a detected value
_SPARSE_SPREADS = 2.5
_LEAST_THRESHOLD = np.log(3)  # laboratories are imprecise up to a few times their limit
_FEWEST_PARTS = 3


def as_assays(plan: Plan, frame: pl.DataFrame, log_ratios: bool = False) -> Plan:
    """The plan of a model that sees a table's chemistry alone, apart from any peer groups."""
    frame = frame[sample_rows(frame.height, _SAMPLE)]
    changed: dict[str, Column] = {}
    kept: dict[str, tuple[Assay, Floats]] = {}
    read = [(assay, assay.read(frame)) for assay in _candidates(plan)]
    for assay, values in sorted(read, key=lambda pair: np.isnan(pair[1]).sum()):
        if why := _why_unused(assay.name, values, {name: v for name, (_, v) in kept.items()}):
            changed[assay.name] = why
        else:
            kept[assay.name] = assay, values
    if not kept:
        raise InputError(
            f"There are no assays among {listed(frame.columns)}; --geochem needs columns of "
            "concentrations, named such as Au or Cu_ppm."
        )
    assays, columns = zip(*(kept[a.name] for a, _ in read if a.name in kept), strict=True)
    reported = np.column_stack(columns)
    suites = _find_suites(~np.isnan(reported))
    suite_of = nearest_suites(~np.isnan(reported), suites)
    members = suite_of == np.arange(len(suites))[:, None]
    fitted = [_fit(assay, values, members) for assay, values in zip(assays, columns, strict=True)]
    in_mean = np.array([log_ratios and not one.assay.threshold for one in fitted])
    if log_ratios and in_mean.sum() < _FEWEST_PARTS:
        raise InputError(
            f"The table has {counted(int(in_mean.sum()), 'assay')} that most samples detect, and "
            f"log-ratios need {_FEWEST_PARTS}; leave --log-ratios out."
        )
    if len(suites) > 1:
        note(
            f"The samples were assayed for {len(suites)} different suites of elements, as by "
            "different surveys; each is judged against the background of its own suite."
        )
    for one, values in zip(fitted, columns, strict=True):
        changed[one.assay.name] = _described(one.assay, values, log_ratios)
    return replace(
        plan,
        columns=[changed.get(column.name) or _set_aside(column, plan) for column in plan.columns],
        numbers=[one.assay for one in fitted],
        categories=[field for field in plan.categories if field.name in plan.within],
        chemistry=Chemistry(suites, np.column_stack([one.shifts for one in fitted]), in_mean),
    )


def _candidates(plan: Plan) -> list[Assay]:
    numbers = {field.name: field for field in plan.numbers if isinstance(field, Number)}
    taken = [*plan.within, *names.coordinate_names([column.name for column in plan.columns])]
    free = [
        column.name
        for column in plan.columns
        if column.name not in taken and not column.is_asked_for and column.kind != "unused"
    ]
    chosen = [name for name in free if names.names_an_assay(name)]
    if not chosen:
        chosen = [name for name in free if name in numbers and not names.describes_a_sample(name)]
    # A column that is mostly "bdl" was not seen to hold numbers; it is written like the others.
    like = next((numbers[name] for name in chosen if name in numbers), Number(""))
    return [Assay(**vars(numbers.get(name) or replace(like, name=name))) for name in chosen]


def _why_unused(name: str, values: Floats, others: dict[str, Floats]) -> Column | None:
    n_filled, known = np.count_nonzero(~np.isnan(values)), np.isfinite(values)
    if not n_filled:
        return Column(name, "empty")
    if known.sum() < _READABLE_SHARE * n_filled:
        return Column(name, "unused", "not an assay")
    if not values[known].any():
        return Column(name, "unused", "never detected")
    if any(_repeats(values, other) for other in others.values()):
        return Column(name, "unused", "repeats another assay")
    return None


def _repeats(values: Floats, other: Floats) -> bool:
    """Whether a column is another in other units, as an oxide is its element."""
    rows = np.flatnonzero(np.isfinite(values) & (values > 0))
    ours, theirs = values[rows[:500]], other[rows[:500]]
    if not (theirs > 0).all() or len(np.unique(ours)) < 3:
        return False
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(values[rows]) - np.log(other[rows])
        return bool(np.mean(np.abs(ratios - np.median(ratios)) < 0.02) >= 0.9)


def _find_suites(measured: Bools) -> Bools:
    """The sets of assays that mark different surveys, commonest first."""
    patterns, counts = np.unique(np.packbits(measured, axis=1), axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MOST_SUITES]
    patterns = np.unpackbits(patterns[order], axis=1, count=measured.shape[1]).astype(bool)
    suites, sizes = [patterns[0]], [counts[order[0]]]
    for pattern, count in zip(patterns[1:], counts[order[1:]], strict=True):
        # A few samples with a gap, or with extra assays as ore gets, are not another survey.
        variant = any(
            size >= _MUCH_COMMONER * count and (suite & ~pattern).sum() <= max(1, suite.sum() / 10)
            for suite, size in zip(suites, sizes, strict=True)
        )
        if count >= _FEWEST_TO_LEVEL and pattern.any() and not variant:
            suites.append(pattern)
            sizes.append(count)
    return np.array(suites)


class _Fitted(NamedTuple):
    assay: Assay
    shifts: Floats  # for each suite


def _fit(assay: Assay, values: Floats, members: Bools) -> _Fitted:
    known = np.isfinite(values)
    groups = [values[known & rows] for rows in members]
    levelled = [len(group) >= _FEWEST_TO_LEVEL and group.any() for group in groups]
    main = max(groups, key=len) if levelled[np.argmax(list(map(len, groups)))] else values[known]
    background, upper = np.log(censored_quantiles(main, [0.5, 0.84]))
    shifts = [
        np.log(censored_quantiles(group, [0.5])[0]) - background if is_levelled else 0.0
        for group, is_levelled in zip(groups, levelled, strict=True)
    ]
    assay = replace(assay, background=float(np.exp(background)))
    if (values <= 0).any():
        assay = replace(assay, floor=min(0.0, float(np.log(_usual_limit(main) / 2) - background)))
    if np.mean(known & (values > 0)) < _SPARSE_SHARE:
        # A model scales each column by its spread, so here any value at all would stand out.
        threshold = max(_LEAST_THRESHOLD, _SPARSE_SPREADS * (upper - background))
        assay = replace(assay, threshold=float(threshold))
    return _Fitted(assay, np.array(shifts))


def _usual_limit(reported: Floats) -> float:
    """The median detection limit, or else the least value that was detected."""
    limits = -reported[reported < 0]
    return float(np.median(limits) if len(limits) else reported[reported > 0].min())


def censored_quantiles(reported: Floats, levels: list[float]) -> Floats:
    """Kaplan-Meier quantiles, in which a non-detect only says that it lies below its limit.

    A quantile below all that was detected is given as the least value or limit.
    """
    sizes = np.where(reported == 0, _usual_limit(reported), np.abs(reported))
    detected, repeats = np.unique(reported[reported > 0], return_counts=True)
    at_most = np.searchsorted(np.sort(sizes), detected, side="right")
    share_below = np.cumprod((1 - repeats / at_most)[::-1])[::-1]
    places = np.searchsorted(share_below, np.array(levels) - 1e-9)
    return np.asarray(np.concatenate([[sizes.min()], detected])[places])


def _described(assay: Assay, values: Floats, log_ratios: bool) -> Column:
    detail = "assay as log-ratio" if log_ratios else "assay as log"
    if assay.threshold:
        detail += ", seldom detected or measured: only high values count"
    elif (values <= 0).any():
        detail += ", with non-detects"
    return Column(assay.name, "number", detail)


def _set_aside(column: Column, plan: Plan) -> Column:
    if not column.used or column.name in plan.within:
        return column
    return Column(column.name, "unused", "not an assay")
