"""What has no peer: one row's latency, the search's use of the processor, and growth with rows."""

import timeit
from concurrent.futures import ProcessPoolExecutor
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
_MOST_GROWTH, _WARMING_ROWS = 12, 1000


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


def _numbers(n_rows):
    return pl.DataFrame(make_task("clusters", n_rows, 10).train)


def _readings(n_rows):
    minutes = np.datetime64("2026-01-01", "ms") + 60_000 * np.arange(n_rows)
    return _numbers(n_rows)[:, :5].with_columns(at=minutes)


# Each with its table, and the options of its scan.
_GROWING = {
    "Auto, 10 numbers": (_numbers, None),
    "scan, 10 numbers": (_numbers, {}),
    "scan, 10 mixed columns with rules": (shipments, {}),
    "The same with history": (shipments, {"time": "sent_at", "entity": "customer"}),
    "scan, readings of 5 sensors": (_readings, {"time": "at"}),
}


def _cost_of_rows(path, options):
    """In a process of its own, since Polars keeps memory that it has freed and would reuse it."""
    if options is None:
        X = np.load(path.with_suffix(".npy"))
        warm, call = partial(oddrow.Auto().fit, X[:_WARMING_ROWS]), partial(oddrow.Auto().fit, X)
    else:
        scan = partial(oddrow.scan, out=path.with_suffix(".parquet"), **options)
        warm, call = partial(scan, path.with_stem("warm")), partial(scan, path)
    warm()
    costs = [cost_of_call(call, most_runs=1)._replace(result=None) for _ in range(3)]
    return min(costs)._replace(megabytes=costs[0].megabytes)


def report_growth(folder, scale):
    columns = "Work", "Rows", "Cost", "Time grew", "Memory grew", "Target", "Met"
    print_head("Ten times the rows; scans go from CSV to Parquet", *columns)
    sizes = [scaled_rows(10_000, scale) * factor for factor in (1, 10, 100)]
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, max_tasks_per_child=1) as apart:
        for title, (table_of, options) in _GROWING.items():
            before, path = None, Path(scratch, "rows.csv")
            for n_rows in sizes:
                (table := table_of(n_rows)).write_csv(path, float_precision=5)
                table.head(_WARMING_ROWS).write_csv(path.with_stem("warm"), float_precision=5)
                if options is None:
                    np.save(path.with_suffix(".npy"), table.to_numpy(order="c"))
                cost, judged = apart.submit(_cost_of_rows, path, options).result(), [""] * 4
                if before:
                    grew = cost.seconds / before.seconds, cost.megabytes / max(before.megabytes, 1)
                    judged = [f"{factor:.1f}x" for factor in grew]
                    judged += [f"{_MOST_GROWTH}x", verdict(max(grew) <= _MOST_GROWTH)]
                print_row(title, f"{n_rows:,}", cost, *judged)
                before = cost
