"""Compiled kernels are used again exactly when they are sound and their source is the same."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

import oddrow
from oddrow.kernels import jit
from oddrow.kernels.jit import kernel

PACKAGE = Path(oddrow.__file__).parent


def double(x):
    return 2 * x


def compilations(argument=21):
    """How many a new process would need in order to call `double`."""
    with event.install_recorder("numba:compile") as events:
        assert kernel(double)(argument) == 2 * argument
    return sum(happening.is_start for _, happening in events.buffer)


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """The file that holds `double`."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert compilations() == 1
    [path] = tmp_path.rglob("*.nbc")
    return path


def test_each_signature_is_compiled_once(cached):
    assert [compilations(x) for x in (21, 0.25, np.float32(0.5), 0.75, 3)] == [0, 1, 1, 0, 0]


def last_cell(X):
    return X[-1, -1] - X[0, 1]


def first_of_second(pair):
    return pair[1][0]


@pytest.mark.parametrize("small_calls", [False, True])
def test_each_layout_and_type_gets_the_code_that_suits_it(small_calls, tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_look", jit._look_in_python)
    if small_calls:
        jit.expect_small_calls()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    X = np.arange(24.0).reshape(4, 6) ** 2
    fixed = X.copy()
    fixed.flags.writeable = False
    arrays = [X, X[1:], X.T, X[::2, ::3], X.astype(np.float32), X.astype(np.int64), fixed]
    for compiled in (kernel(last_cell), kernel(last_cell)):  # the second reads the first's files
        assert list(map(compiled, arrays)) == list(map(last_cell, arrays))
    assert len(list(tmp_path.rglob("*.nbc"))) == len(arrays) - 1
    pairs = [(1, np.array([2.5])), (1, np.array([7])), (1, (3, 4)), (1, (3.5, 4))]
    assert list(map(kernel(first_of_second), pairs)) == [2.5, 7, 3, 3.5]


def test_an_error_in_cached_code_is_raised_and_numba_still_works_after_it(tmp_path):
    (tmp_path / "steps.py").write_text(
        "from oddrow.kernels.jit import kernel\n"
        "@kernel\n"
        "def count(step): return len(range(0, 10, step))\n"
    )
    program = (
        "import sys, steps\n"
        "print(steps.count(2), 'numba' in sys.modules)\n"
        "try: steps.count(0)\n"
        "except ValueError: print('refused')\n"
        "import numba\n"
        "print(numba.njit(lambda n: len([0] * n))(3), steps.count(5))"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for compiles in ("True", "False"):
        command = [sys.executable, "-B", "-c", program]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert printed.split() == ["5", compiles, "refused", "3", "2"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:500] + bytes(500) + content[1000:],
    ],
    ids=["empty", "cut short", "a hole"],
)
def test_a_damaged_file_is_a_miss_that_heals(cached, damage):
    cached.write_bytes(damage(cached.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


def test_a_file_that_can_be_neither_read_nor_replaced_stops_nothing(cached):
    cached.unlink()
    cached.mkdir()
    assert compilations() == 1


def test_an_upgrade_of_another_file_compiles_again_and_a_new_date_does_not(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "oddrow", ignore=shutil.ignore_patterns("*.nb?"))
    constants = copy / "kernels" / "simd" / "constants.py"
    (copy / "kernels" / "trees" / "answer.py").write_text(
        "from oddrow.kernels.jit import kernel\n"
        "from oddrow.kernels.simd.constants import ANSWER\n"
        "@kernel\n"
        "def answer(): return ANSWER\n"
    )
    program = (
        "import sys\n"
        "from oddrow.kernels.trees.answer import answer\n"
        "print(answer(), int('numba' not in sys.modules))"
    )

    def answer_and_hits(answer, date):
        constants.write_text(f"ANSWER = {answer}")
        os.utime(constants, (date, date))
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert answer_and_hits(1, date=1e9) == ["1", "0"]
    assert answer_and_hits(1, date=2e9) == ["1", "1"]
    assert answer_and_hits(2, date=2e9) == ["2", "0"]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_every_kernel_is_in_the_folder_that_is_stamped():
    declaring = re.compile(rb"kernels\.jit import .*(kernel|instruction)")
    users = [path for path in PACKAGE.rglob("*.py") if declaring.search(path.read_bytes())]
    assert {path.relative_to(PACKAGE).parts[0] for path in users} == {"kernels"}
