"""Spoil one cell in each of 200 rows of real tables: does the first reason name its column?

python benchmarks/reasons.py FOLDER OF THE PUBLIC TABLES [METHOD]
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from public_tables import read_files

from oddrow.columns.infer import infer_plan
from oddrow.columns.kinds.category import Category
from oddrow.columns.kinds.number import Number
from oddrow.registry import all_methods

TABLES = {  # and the columns to leave out
    "hcv.csv": ["Category"],
    "audit_risk.csv": ["Risk"],
    "airquality_semicolon.csv": [],
    "drill_assays.csv": ["Class"],
    "sales_fraud.csv": ["Insp"],
    "nslkdd_train.txt": ["column_42", "column_43"],
}
KINDS = ("x10", "x1000", "sign", "tail", "word", "category")


def spoil(table, plan, rows, rng):
    """Returns the table, and for each of the rows the column that was changed, and how."""
    columns = table.cast(pl.String).to_dict(as_series=False)
    numbers = {one.name: one.read(table) for one in plan.numbers if isinstance(one, Number)}
    categories = [one.name for one in plan.categories if isinstance(one, Category)]
    changes = []
    for row in rows:
        kind = rng.choice(KINDS if categories else KINDS[:-1])
        if kind == "category":
            name, cell = rng.choice(categories), f"new {row}"
        else:
            name = rng.choice([name for name, v in numbers.items() if 0 < abs(v[row]) < np.inf])
            values = numbers[name]
            known = values[np.isfinite(values)]
            far_tail = 0.995 if values[row] <= np.median(known) else 0.005
            cell = {
                "x10": 10 * values[row],
                "x1000": 1000 * values[row],
                "sign": -values[row],
                "tail": np.quantile(known, far_tail, method="nearest"),
                "word": "see note",
            }[kind]
        comma = any(
            one.name == name and one.decimal_comma for one in plan.numbers if name in numbers
        )
        text = cell if isinstance(cell, str) else np.format_float_positional(cell, 6, trim="-")
        columns[name][row] = text.replace(".", ",") if comma else text
        changes.append((str(name), str(kind)))
    return pl.DataFrame(columns), changes


def outcomes(table, method, training, n_spoilt=200, within=()):
    """For each spoilt row that is flagged: the column, the kind of change, the explanation, and
    whether the row is flagged even without the change."""
    rng = np.random.default_rng(0)
    table = table[rng.permutation(table.height)[:6000]]
    plan = replace(infer_plan(table), within=list(within))
    usable = np.flatnonzero(np.nan_to_num(plan.read(table).numbers).any(axis=1))[:n_spoilt]
    spoilt, changes = spoil(table, plan, usable, rng)
    # Training rows are spoilt in turns, so that at most 4% of a table is.
    n_turns = -(-n_spoilt * 25 // table.height) if training else 1
    for turn in range(n_turns):
        rows = usable[turn::n_turns]
        rest = np.setdiff1d(np.arange(table.height), rows)
        fitted = pl.concat([spoilt[rows], table[rest].cast(pl.String)]) if training else table[rest]
        model = method().fit_plan(fitted, None, replace(infer_plan(fitted), within=plan.within))
        flags = model.labels_[: len(rows)] if training else model.predict(spoilt[rows])
        found = changes[turn::n_turns], model.explain(spoilt[rows]), model.predict(table[rows])
        for flag, change, why, anyway in zip(flags, *found, strict=True):
            if flag:
                yield *change, why, bool(anyway)


def names(column, why):
    return bool(why.reasons) and why.reasons[0].column == column


def tables(folder):
    for name, left_out in TABLES.items():
        yield name, read_files([folder / name]).drop(left_out), ()
    yield (
        "sales_fraud.csv within Prod",
        read_files([folder / "sales_fraud.csv"]).drop("Insp").sort("Prod")[:6000],
        ["Prod"],
    )


if __name__ == "__main__":
    method, named, flagged = all_methods()[(*sys.argv, "auto")[2]], Counter(), Counter()
    for name, table, within in tables(Path(sys.argv[1])):
        for rows in ("new", "training"):
            for column, kind, why, anyway in outcomes(
                table, method, rows == "training", within=within
            ):
                for key in (
                    (name, rows),
                    (kind, ""),
                    ("all", ""),
                    ("flagged", "anyway" if anyway else "for the change"),
                ):
                    flagged[key] += 1
                    named[key] += names(column, why)
    for key in sorted(flagged, key=lambda key: (key[1] == "", key)):
        print(f"{' '.join(key):40} {named[key] / flagged[key]:6.1%} of {flagged[key]}")
