"""Time and peak memory, of a call or of a whole process, and their Markdown tables."""

import ctypes
import gc
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import event

_MOST_RUNS, _ENOUGH_SECONDS = 7, 1.0
# A process inherits its parent's peak memory, so a small parent stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    result: Any = None

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def cost_of_call(call, most_runs=_MOST_RUNS):
    """The best time, and the most memory beyond what the process held. Only quick calls repeat."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or memory that others freed would be reused unseen
    time.sleep(0.15)  # the last contender's idle threads stop spinning
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = _peak_megabytes(), []
    while len(times) < most_runs and sum(times) < _ENOUGH_SECONDS:
        with event.install_recorder("numba:compile") as compiled:
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
        if compiled.buffer:
            return cost_of_call(call, most_runs)
        if len(times) == 1:
            megabytes = _peak_megabytes() - before
    return Cost(min(times), megabytes, result)


def _peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost_of_process(arguments, runs, **options):
    """Of Python with these arguments: the quickest of some runs."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    costs = []
    for _ in range(runs):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        if done.returncode:
            raise RuntimeError(done.stderr)
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs)


def print_head(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(met):
    return "yes" if met else "**no**"
