"""Each command as a whole process, beside a plain script where one can do a like job."""

import os
import runpy
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from timing.measure import cost_of_process, print_head, print_row, verdict

_HERE = Path(__file__).resolve().parent
_RUNS = 3  # the quickest counts, so that compiling does not
_LARGE = 90_000  # rows


def expense_claims(n_rows):
    example = runpy.run_path(_HERE.parents[1] / "examples" / "make_expenses.py")
    return example["make_expenses"](n_rows=n_rows)[0]


def shipments(n_rows):
    """An id, a time, a customer among many, three categories and four numbers."""
    rng = np.random.default_rng(0)
    customer, seconds = rng.integers(n_rows // 30, size=n_rows), rng.integers(3e7, size=n_rows)
    kilos, km = rng.lognormal(1, 0.8, n_rows).round(2), rng.gamma(2, 150, n_rows).round()
    return pl.DataFrame(
        {
            "shipment": "SH" + pl.Series(rng.permutation(n_rows) + 10**8).cast(pl.String),
            "sent_at": np.datetime64("2026-01-01", "ms") + np.sort(seconds) * 1000,
            "customer": "K-" + pl.Series(customer).cast(pl.String),
            "depot": np.array(["North", "South", "East", "West", "Harbour"])[customer % 5],
            "service": rng.choice(["standard", "express", "freight"], n_rows, p=[0.7, 0.2, 0.1]),
            "signed": rng.choice(["yes", "no"], n_rows),
            "parcels": rng.poisson(1, n_rows) + 1,
            "kilos": kilos,
            "km": km,
            "fee": ((4 + 0.6 * kilos + 0.01 * km) * rng.lognormal(0, 0.1, n_rows)).round(2),
        }
    )


def _tables(folder):
    def events(name):
        return pl.read_parquet(folder / "events" / f"{name}.parquet").drop("^truth_.*$")

    def headless(path, n_columns):
        return pl.read_csv(folder / path, has_header=False, infer_schema=False)[:, :n_columns]

    return {
        "expenses": expense_claims(1000),
        "cloudwalk": events("cloudwalk"),
        "inpatient": pl.read_csv(folder / "cells" / "inpatient.csv.gz", infer_schema=False),
        "sparkov": events("sparkov"),
        "nslkdd": headless("tables/nslkdd_train.txt", 41).head(20_000),
        "sales": pl.read_csv(folder / "tables" / "sales_fraud.csv", infer_schema=False),
        "kddcup": headless("papers/kddcup.data_10_percent.gz", 41),
        "handbook": events("handbook"),
        "shipments": shipments(1_000_000),
    }


def report(folder, scale):
    with TemporaryDirectory() as scratch:
        tables = {
            name: table.head(max(1000, int(scale * table.height)))
            for name, table in _tables(folder).items()
        }
        for name, table in tables.items():
            _write(table.drop("label", strict=False), f"{scratch}/{name}.csv")
        _write(tables["sparkov"], f"{scratch}/labelled.csv")
        tables["sparkov"].drop("label").write_excel(f"{scratch}/sparkov.xlsx")
        readings = pl.read_parquet(folder / "series" / "gecco2018_train.parquet").drop("label")
        _write(readings.head(int(scale * readings.height)), f"{scratch}/readings.csv")
        _scans(tables, scratch)
        _other_jobs(scratch, readings.columns[0])


def _write(table, path):
    table.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def _scans(tables, scratch):
    columns = "Table", "Rows x columns", "Job", "oddrow", "Plain script", "Ratio", "Target", "Met"
    print_head("CSV to scored Parquet", *columns)
    for name, table in tables.items():
        shape = f"{table.height:,} x {table.drop('label', strict=False).width}"
        _oddrow(f"scan {name}.csv --save model.oddrow", 1, cwd=scratch)
        _script(f"scan {name}.csv plain.parquet model.pickle", 1, cwd=scratch)
        jobs = [
            ("scan", "", "", 2 if table.height >= _LARGE else 1.5),
            ("score", "model.oddrow", "model.pickle", 2),
        ]
        for job, model, pickled, target in jobs:
            ours = _oddrow(f"{job} {model} {name}.csv --out scored.parquet", cwd=scratch)
            theirs = _script(f"{job} {name}.csv plain.parquet {pickled}", cwd=scratch)
            ratio = theirs.seconds / ours.seconds
            judged = f"{ratio:.1f}x", f"{target}x", verdict(ratio >= target)
            print_row(name, shape, f"`{job}`", ours, theirs, *judged)


def _other_jobs(scratch, clock):
    print_head("Other jobs", "Job", "oddrow", "Plain script", "Ratio")

    def row(title, ours, theirs=None):
        beside = ("", "") if theirs is None else (theirs, f"{theirs.seconds / ours.seconds:.1f}x")
        print_row(title, ours, *beside)

    imports = "import oddrow; oddrow.Auto", "from sklearn.ensemble import IsolationForest"
    row(f"`{imports[0]}`", *(cost_of_process(["-c", line], 5, cwd=scratch) for line in imports))
    empty = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/empty-cache"}
    row("expenses, first run", _oddrow("scan expenses.csv", 1, cwd=scratch, env=empty))
    for title, command, script in [
        ("`--help`", "--help", None),
        ("sparkov, xlsx to xlsx", "scan sparkov.xlsx --out o.xlsx", "scan sparkov.xlsx p.xlsx"),
        ("sparkov, with a report", "scan sparkov.csv --report report.html", None),
        ("sparkov, with labels", "scan labelled.csv --label label", None),
        (
            "sparkov, `compare` of two methods",
            "compare labelled.csv --label label --method auto --method iforest",
            "compare labelled.csv label",
        ),
        (
            "handbook, with history",
            "scan handbook.csv --time TX_DATETIME --entity CUSTOMER_ID",
            None,
        ),
        ("gecco2018, as readings", f"scan readings.csv --time {clock}", None),
    ]:
        row(title, _oddrow(command, 2, cwd=scratch), script and _script(script, 2, cwd=scratch))


def _oddrow(command, runs=_RUNS, **options):
    return cost_of_process(["-m", "oddrow", *shlex.split(command)], runs, **options)


def _script(command, runs=_RUNS, **options):
    # -P keeps this folder's modules from shadowing those that pandas looks for.
    return cost_of_process(["-P", _HERE / "plain_script.py", *command.split()], runs, **options)
