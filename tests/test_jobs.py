"""The Python face of the three jobs: keywords, snapshots, warnings, and the caller's process."""

import inspect
import re
import warnings
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from support import gaussian, in_new_process, payments

import oddrow
from oddrow.cli import commands
from oddrow.columns.options import ReadOptions

JOBS = pytest.mark.parametrize("job", ["scan", "score", "compare"])
TABLE = payments(200, 0)
LABELLED = TABLE.with_columns(odd=np.arange(200) % 10 == 0)


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p for p in parameters if p.kind == p.KEYWORD_ONLY}


@JOBS
def test_a_function_has_the_commands_options_each_typed_and_documented(job):
    function, arguments = getattr(oddrow, job), commands.app[job].assemble_argument_collection()
    options = {a.field_info.name for a in arguments if re.match(r"--\w", a.name)}
    assert set(keywords(function)) == options - {
        "json",
        "config",
        "files",
        "model",
        "meaning",
        "reading",
    }
    assert {field.name for field in fields(ReadOptions)} <= options
    documented = re.findall(r"\w+", " ".join(re.findall(r"(?m)^ *([\w, ]+): ", function.__doc__)))
    assert sorted(documented) == sorted(inspect.signature(function).parameters)
    assert all(p.annotation is not p.empty for p in keywords(function).values())


@JOBS
def test_a_mistyped_keyword_names_the_function(job):
    with pytest.raises(TypeError, match=rf"^{job}\(\) got an unexpected keyword argument 'shet'"):
        getattr(oddrow, job)(TABLE, shet="a")


def test_results_show_only_documented_names():
    shared = {"table", "summary", "report", "plot"}
    own = {
        "model",
        "threshold",
        "to_pandas",
        "scores",
        "flags",
        "top",
        "write",
        "rules",
        "findings",
        "targets",
        "events",
    }
    comparison = oddrow.compare(LABELLED, label="odd", method="ecod")
    for result, names in ((oddrow.scan(TABLE), own), (comparison, {"folds"})):
        assert {name for name in dir(result) if name[0] != "_"} == shared | names
        assert all(getattr(type(result), name).__doc__ for name in shared | names)


def state(result):
    return result.summary(), result.table.rows(), result.flags.tolist(), repr(result)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
@pytest.mark.parametrize("job", ["scan", "score"])
def test_a_result_is_a_snapshot(job, kind, tmp_path):
    def made():
        data, model = kind(gaussian(200, 3, 0)), oddrow.KNN().fit(kind(gaussian(200, 3, 1)))
        return data, model, oddrow.scan(data) if job == "scan" else oddrow.score(model, data)

    data, model, result = made()
    data[:] = 7.0
    for changed in (model, result.model):
        changed.set_params(contamination=0.5).fit(gaussian(50, 2, 2))
    result.top.drop_in_place("oddrow_score")
    result.summary()["top"].clear()
    assert state(result) == state(made()[2])
    result.model.save(tmp_path / "m")
    assert oddrow.load(tmp_path / "m").contamination == 0.5


def test_warnings_point_at_the_callers_line():
    rerun, model = LABELLED.with_columns(oddrow_flag=0), oddrow.Auto().fit(TABLE)
    for call in (
        lambda: oddrow.scan(rerun),
        lambda: oddrow.score(model, rerun),
        lambda: oddrow.compare(rerun, label="odd", method="ecod"),
        lambda: list(oddrow.score_batches(model, rerun.to_arrow())),
        lambda: oddrow.KNN().fit_predict(gaussian(30, 2, 0), np.zeros(30)),
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            call()
        assert {(w.filename, w.lineno) for w in caught} == {
            (__file__, call.__code__.co_firstlineno)
        }


def test_the_callers_process_is_left_as_it_was(tmp_path):
    LABELLED.write_csv(tmp_path / "t.csv")
    code = """
        import gc, logging, os, random, signal, warnings
        import matplotlib.figure, numba, numpy as np, polars as pl, scipy.linalg, sklearn.base
        import threadpoolctl

        def state():
            loggers = {"": logging.root, **logging.root.manager.loggerDict}
            return {
                "levels": {n: x.level for n, x in loggers.items() if getattr(x, "level", 0)},
                "handlers": list(logging.root.handlers),
                "filters": list(warnings.filters),
                "environment": dict(os.environ),
                "matplotlib": dict(dict.items(matplotlib.rcParams)),
                "polars": pl.Config.state(),
                "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
                "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()),
                "random": random.getstate(),
                "signals": [signal.getsignal(s) for s in (signal.SIGINT, signal.SIGTERM)],
                "threads": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
            }

        before = state()
        import oddrow
        result = oddrow.scan("t.csv", label="odd", out="o.xlsx", report="r.html", save="m")
        result.plot("scores")
        oddrow.score("m", "o.xlsx", out="o.parquet")
        assert not [(name, now) for name, now in state().items() if now != before[name]], state()
    """
    in_new_process(code, cwd=tmp_path)
