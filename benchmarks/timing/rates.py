"""What has no peer: one row's latency, the search's use of the processor, and growth with rows."""

import timeit
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import oddrow
from oddrow.kernels.neighbours.index import NeighbourIndex
from oddrow.kernels.threads import one_blas_thread
from timing.commands import expense_claims, shipments
from timing.measure import cost_of_call, print_head, print_row, verdict
from timing.tables import make_task, scaled_rows

_LEAST_SHARE = 0.4
_MOST_GROWTH = 12


def report_latency(folder, scale):
    n_rows = scaled_rows(10_000, scale)
    task, claims = make_task("clusters", n_rows, 30), expense_claims(n_rows)
    title = f"One new row, after a fit on {n_rows:,}"
    print_head(title, "Method", "Row", "Median", "Target", "Met")
    for method, kind, train, new, most in (
        (oddrow.IForest, "array of 30 numbers", task.train, task.new, 50),
        (oddrow.Auto, "array of 30 numbers", task.train, task.new, 1000),
        (oddrow.Auto, "Polars frame with categories and dates", claims, claims, 3000),
        (oddrow.Auto, "pandas frame of the same", claims.to_pandas(), claims.to_pandas(), 3000),
    ):
        score = method().fit(train).decision_function
        _report_calls(
            method, kind, [partial(score, new[row : row + 1]) for row in range(300)], most
        )
    plain = claims.drop("claim", "spent_on", "filed_at")
    truth = np.arange(n_rows) % 50 == 0
    for kind, train, labels, most in (
        ("`judge`, dict with categories", plain, None, 300),
        ("`judge`, dict with categories, an id and dates", claims, None, 300),
        ("`judge`, the same after a fit with labels", claims, truth, 1000),
    ):
        judge = oddrow.Auto().fit(train, labels).judge
        calls = [partial(judge, row) for row in train.head(300).to_dicts()]
        _report_calls(oddrow.Auto, kind, calls, most)


def _report_calls(method, kind, calls, most):
    taken = 1e6 * median(timeit.timeit(call, number=1) for call in calls)
    print_row(method.__name__, kind, f"{taken:,.0f} µs", f"{most:,} µs", verdict(taken < most))


def report_search_rate(folder, scale):
    """A search counts as the 2 x rows x points x columns operations of all its distances."""
    square = np.ones((scaled_rows(3000, scale),) * 2, np.float32)
    peak = 2 * len(square) ** 3 / cost_of_call(lambda: square @ square).seconds
    title = f"Search for 20 neighbours, against float32 matrix products at {peak / 1e9:.0f} GFLOP/s"
    print_head(title, "Data", "Rows x columns", "GFLOP/s", "Share", "Target", "Met")
    for name, n_rows, n_columns in (
        ("noise", 20_000, 60),
        ("noise", 20_000, 100),
        ("noise", 10_000, 400),
        ("campaign", 20_000, None),
    ):
        task = make_task(name, scaled_rows(n_rows, scale), n_columns, folder)
        with one_blas_thread():
            index = NeighbourIndex.of(task.train)[0]
            seconds = cost_of_call(partial(index.query, task.new, 20)).seconds
        rate = 2 * len(task.new) * index.points.size / seconds
        print_row(
            *(name, "{:,} x {}".format(*task.train.shape), f"{rate / 1e9:.0f}"),
            *(f"{rate / peak:.0%}", f"{_LEAST_SHARE:.0%}", verdict(rate >= _LEAST_SHARE * peak)),
        )


def report_growth(folder, scale):
    columns = "Work", "Rows", "Cost", "Time grew", "Memory grew", "Target", "Met"
    print_head("Ten times the rows; scans go from CSV to Parquet", *columns)
    sizes = [scaled_rows(10_000, scale) * factor for factor in (1, 10, 100)]
    X = make_task("clusters", sizes[-1], 10).train
    with TemporaryDirectory() as scratch:

        def scan_of(table_of, n_rows, **options):
            table_of(n_rows).write_csv(table := Path(scratch, "rows.csv"), float_precision=5)
            return lambda: oddrow.scan(table, out=Path(scratch, "scored.parquet"), **options)

        def numbers(n_rows):
            return pl.DataFrame(X[:n_rows])

        def readings(n_rows):
            minutes = np.datetime64("2026-01-01", "ms") + 60_000 * np.arange(n_rows)
            return numbers(n_rows)[:, :5].with_columns(at=minutes)

        for title, call_of in {
            "Auto, 10 numbers": lambda n_rows: lambda: oddrow.Auto().fit(X[:n_rows]),
            "scan, 10 numbers": partial(scan_of, numbers),
            "scan, 10 mixed columns with rules": partial(scan_of, shipments),
            "The same with history": partial(scan_of, shipments, time="sent_at", entity="customer"),
            "scan, readings of 5 sensors": partial(scan_of, readings, time="at"),
        }.items():
            call_of(sizes[0])()
            before = None
            for n_rows in sizes:
                # Every size runs alike: a repeat in warm memory would favour the small ones.
                call, judged = call_of(n_rows), [""] * 4
                costs = [cost_of_call(call, most_runs=1)._replace(result=None) for _ in range(3)]
                cost = min(costs)
                if before:
                    grew = cost.seconds / before.seconds, cost.megabytes / max(before.megabytes, 1)
                    judged = [f"{factor:.1f}x" for factor in grew]
                    judged += [f"{_MOST_GROWTH}x", verdict(max(grew) <= _MOST_GROWTH)]
                print_row(title, f"{n_rows:,}", cost, *judged)
                before = cost
