import subprocess
import sys
import textwrap
import warnings

import numpy as np
import polars as pl
from scipy.stats import rankdata

from oddrow import OddrowWarning


def gaussian(n_rows, n_columns, seed):
    return np.random.default_rng(seed).standard_normal((n_rows, n_columns))


def payments(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "payment_id": np.arange(n_rows),
            "price": rng.lognormal(3, 0.5, n_rows),
            "count": rng.poisson(4, n_rows),
            "shop": rng.choice(["north", "south", "west"], n_rows),
        }
    )


def labels_for(method, rows):
    """For a method that needs labels, the tenth of the rows that is highest in all columns."""
    if not method.needs_labels:
        return None
    height = rankdata(np.asarray(rows, float), axis=0, nan_policy="omit")
    return rankdata(np.nansum(height, axis=1), "ordinal") > 0.9 * len(height)


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OddrowWarning)
        return function(*arguments, **options)


def in_new_process(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
