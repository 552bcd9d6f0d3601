"""Each command as a whole process, beside a plain script where one can do a like job."""

import gzip
import os
import runpy
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from timing.measure import cost_of_process, print_head, print_row, verdict

_HERE = Path(__file__).resolve().parent
_KDD_LABEL = "column_42"


class Job(NamedTuple):
    title: str
    command: str
    script: str | None = None
    most_seconds: float | None = None
    most_megabytes: float | None = None
    runs: int = 2  # the quickest counts, so that compiling does not
    first_run: bool = False


_SMALL = "scan claims.csv --out scored.csv"
_LARGE = f"scan kdd.gz --ignore {_KDD_LABEL} --out scored.parquet"
_JOBS = [
    Job("Help", "--help", most_seconds=0.3, runs=5),
    Job("List the methods", "methods"),
    Job("Scan 1,000 rows", _SMALL, "scan claims.csv plain.csv", most_seconds=2, runs=3),
    Job("The same, first run", _SMALL, most_seconds=15, runs=1, first_run=True),
    Job("The same, with a report", f"{_SMALL} --report report.html"),
    Job("Scan kddcup to Parquet", _LARGE, "scan kdd.gz plain.parquet", 6, 1500),
    Job(
        "Score kddcup to Parquet",
        "score kdd.oddrow kdd.gz --out scored.parquet",
        "score kdd.gz plain.parquet kdd.pickle",
    ),
    Job(
        "Compare two methods on 1% of kddcup",
        f"compare kdd-part.csv --label {_KDD_LABEL} --normal normal. --method auto "
        "--method iforest",
        "compare kdd-part.csv",
    ),
]


def expense_claims(n_rows):
    example = runpy.run_path(_HERE.parents[1] / "examples" / "make_expenses.py")
    return example["make_expenses"](n_rows=n_rows)[0]


def report(folder, scale):
    print_head("Whole processes", "Job", "oddrow", "Plain script", "Ratio", "Target", "Met")
    with TemporaryDirectory() as scratch:
        _prepare(Path(scratch), folder / "papers" / "kddcup.data_10_percent.gz", scale)
        for job in _JOBS:
            cache = {"NUMBA_CACHE_DIR": f"{scratch}/empty-cache"} if job.first_run else {}
            try:
                ours = _oddrow(job.command, job.runs, cwd=scratch, env=os.environ | cache)
            except RuntimeError as error:
                print_row(job.title, f"failed: {str(error).splitlines()[0]}", "", "", "", "**no**")
                continue
            plain = ["", ""]
            if job.script:
                theirs = _script(job.script, 1 if "kdd.gz" in job.script else job.runs, cwd=scratch)
                plain = [theirs, f"{theirs.seconds / ours.seconds:.1f}x"]
            print_row(job.title, ours, *plain, *_judged(job, ours))


def _oddrow(command, runs, **options):
    return cost_of_process(["-m", "oddrow", *shlex.split(command)], runs, **options)


def _script(command, runs, **options):
    # -P keeps this folder's modules from shadowing those that pandas looks for.
    return cost_of_process(["-P", _HERE / "plain_script.py", *command.split()], runs, **options)


def _prepare(scratch, kddcup, scale):
    expense_claims(1000).write_csv(scratch / "claims.csv")
    packed = kddcup.read_bytes()
    lines = gzip.decompress(packed).splitlines(keepends=True)
    if scale < 1:
        packed = gzip.compress(b"".join(lines[:: round(1 / scale)]))
    (scratch / "kdd.gz").write_bytes(packed)
    (scratch / "kdd-part.csv").write_bytes(b"".join(lines[:: round(100 / max(scale, 0.1))]))
    (scratch / "kdd-fit.csv").write_bytes(b"".join(lines[:: round(10 / max(scale, 0.1))]))
    _oddrow(f"scan kdd-fit.csv --ignore {_KDD_LABEL} --save kdd.oddrow", 1, cwd=scratch)
    _script("scan kdd-fit.csv plain.parquet kdd.pickle", 1, cwd=scratch)


def _judged(job, cost):
    if job.most_seconds is None:
        return "", ""
    target, met = f"{job.most_seconds:g} s", cost.seconds < job.most_seconds
    if job.most_megabytes:
        target += f", {job.most_megabytes:,} MB"
        met &= cost.megabytes < job.most_megabytes
    return target, verdict(met)
