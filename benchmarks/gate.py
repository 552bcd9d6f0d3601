"""How often `fail_on` fails one half of a table, given a model of the other half.

python benchmarks/gate.py FILE...
"""

import sys
import warnings
from collections import Counter

import numpy as np
import polars as pl

import oddrow
from oddrow.columns.options import ReadOptions
from oddrow.io.dataset import Dataset
from oddrow.jobs.gate import CHECKS

MOST_ROWS, SMALL = 20_000, (50, 50, 150, 150)


def failures(model, table):
    try:
        oddrow.score(model, table, fail_on=CHECKS)
    except oddrow.GateError as error:
        return error.result.summary()["gate"]["failures"]
    return []


def trials(table):
    rng, is_first = np.random.default_rng(0), np.arange(len(table)) < len(table) // 2
    drawn = rng.permutation(is_first)
    for clean in (False, True):
        model, other = oddrow.scan(table.filter(drawn), clean=clean).model, table.filter(~drawn)
        yield "a random half", failures(model, other)
        for size in SMALL:
            rows = np.sort(rng.choice(len(other), size, replace=False))
            yield "a few rows of it", failures(model, other[rows])
    yield "that half twice", failures(model, pl.concat([other, other]))
    model = oddrow.scan(table.filter(is_first), clean=True).model
    yield "the file's second half", failures(model, table.filter(~is_first))


if __name__ == "__main__":
    warnings.simplefilter("ignore", oddrow.OddrowWarning)
    counts = {}
    for path in sys.argv[1:]:
        table = Dataset.open(path, ReadOptions(), hold=True).first.head(MOST_ROWS)
        for name, failed in trials(table):
            checks = {failure["check"] for failure in failed}
            counts.setdefault(name, Counter()).update(["trials", *checks, *["any"] * bool(checks)])
            if failed and "twice" not in name:
                print(path, name, *(failure["text"] for failure in failed[:4]), sep="\n  ")
    for name, count in counts.items():
        print(name, dict(count))
