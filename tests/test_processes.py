"""Promises about start-up, installation and other libraries, each in a fresh process."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import gaussian, in_new_process

import oddrow

FIT = """
    import numpy as np, oddrow
    X = np.random.default_rng(0).standard_normal((3000, 3))
"""


def test_help_loads_nothing_heavy():
    loaded = in_new_process("""
        import sys
        from oddrow.cli import main
        main(["scan", "--help"])
        print(*sys.modules)
    """)
    assert "--ignore" in loaded
    assert not {"numpy", "numba", "polars", "sklearn", "torch"} & set(loaded.split())


def test_a_second_process_needs_no_compiler_and_opens_the_model(tmp_path):
    model = oddrow.Auto().fit(gaussian(3000, 3, 0))
    model.save(tmp_path / "model.oddrow")
    scores = model.decision_function(gaussian(3000, 3, 0))
    code = (
        FIT
        + """
    import json, sys
    oddrow.Auto().fit(X)
    scores = oddrow.load(sys.argv[1]).decision_function(X)
    print(json.dumps(["numba" in sys.modules, scores.tolist()]))
    """
    )
    in_new_process(code, tmp_path / "model.oddrow")
    assert json.loads(in_new_process(code, tmp_path / "model.oddrow")) == [False, scores.tolist()]


def test_it_works_where_no_cache_can_be_written(tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    package = tmp_path / "oddrow"
    shutil.copytree(
        Path(oddrow.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    caches = [init.with_name("__pycache__") for init in package.rglob("__init__.py")]
    for blocked in (*caches, tmp_path / "home"):
        blocked.touch()
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    env |= {"PYTHONPATH": str(tmp_path), "HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    code = (
        FIT
        + """
    import logging, sys
    logging.basicConfig(level="INFO", stream=sys.stdout)
    print(oddrow.__file__, oddrow.IForest().fit(X).predict([[9, 9, 9]]))
    """
    )
    printed = in_new_process(code, env=env)
    assert f"{package / '__init__.py'} [1]" in printed
    assert "Compiling" in printed
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_can_score():
    in_new_process(
        FIT
        + """
    import os, signal
    from oddrow.registry import all_methods
    y = X.sum(axis=1) > 2
    models = [m(n_jobs=2).fit(X, y if m.needs_labels else None) for m in all_methods().values()]
    scores = [model.decision_function(X) for model in models]
    if not os.fork():
        signal.alarm(30)
        os._exit(not np.array_equal(scores, [model.decision_function(X) for model in models]))
    assert os.wait()[1] == 0
    """
    )


def test_it_runs_before_and_after_openmp():
    ours = "print(oddrow.Auto().fit(X).decision_scores_.sum())\n"
    theirs = "import sklearn.cluster; sklearn.cluster.KMeans(3).fit(X)\n"
    env = os.environ | {"OMP_NUM_THREADS": "2"}
    orders = [(ours, theirs, ours), (theirs, ours)]
    printed = "".join(
        in_new_process(FIT + "    " + "    ".join(steps), env=env) for steps in orders
    )
    assert len(printed.split()) == 3
    assert len(set(printed.split())) == 1
