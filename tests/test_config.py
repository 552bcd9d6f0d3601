import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from oddrow import InputError
from oddrow.report.command import next_round

SHARED = """
json = true
missing = [-999]
id = "key"
false_alarms = 0.1

[scan]
method = "knn"
set = { n_neighbors = 3 }
types = { shop = "category" }
save = "m.oddrow"

[score]
top = 4
fail-on = ["drift"]
"""


@pytest.fixture
def run(run):
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=99), -999)
    pl.DataFrame({"key": rng.random(100), "x": x, "shop": rng.integers(4, size=100)}).write_csv(
        "t.csv"
    )

    def with_config(text, *arguments):
        Path("c.toml").write_text(text)
        return run(*arguments, "--config", "c.toml")

    with_config.plain = run
    return with_config


def test_one_file_serves_scan_and_score(run):
    typed = "--json --missing -999 --id key --false-alarms 0.1 --method knn --set n_neighbors=3"
    expected = run.plain("scan", "t.csv", *typed.split(), "--types", "shop=category")[1]
    assert run(SHARED, "scan", "t.csv")[:2] == (0, expected)
    summary = json.loads(run(SHARED, "score", "m.oddrow", "t.csv")[1])
    assert (summary["flagged"], summary["gate"]["fail_on"]) == (4, ["drift"])


def test_the_command_line_wins(run):
    summary = json.loads(run(SHARED, "scan", "t.csv", "--top", 2, "--id", "shop")[1])
    assert summary["flagged"] == 2
    assert [one["name"] for one in summary["columns"] if one["kind"] == "id"] == ["shop"]


def test_options_may_stand_in_a_projects_file(run):
    text = '[project]\nname = "a"\n[tool.oddrow]\njson = true\nmethod = "ecod"'
    assert json.loads(run(text, "scan", "t.csv")[1])["method"] == "ecod"


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("top = ", "Cannot read c.toml as TOML"),
        ("lable = 'y'", "unknown key 'lable'; did you mean 'label'?"),
        ("[score]\nclean = true", "[score] in c.toml has an unknown key 'clean'"),
        ("[scna]\ntop = 1", "unknown key 'scna'"),
        ("top = 'many'", "c.toml"),
        ("top = 'postgresql://me:secret@host/db'", "me:***@host"),
    ],
)
def test_a_bad_file_gives_one_sentence(run, text, phrase):
    status, out, err = run(text, "scan", "t.csv")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert phrase in err


def test_a_missing_file_is_no_empty_one(run):
    status, _, err = run.plain("scan", "t.csv", "--config", "absent.toml")
    assert (status, "absent.toml: no such file" in err) == (2, True)


def test_a_reports_command_keeps_the_files_options_and_verdicts(run, monkeypatch):
    commands = []

    def stop(**_):
        commands.append(next_round("new.csv", repeats_earlier=False))
        raise InputError("Enough.")

    monkeypatch.setattr("oddrow.api.scan", stop)
    run('verdicts = "old.csv"', "scan", "t.csv")
    assert commands == ["oddrow scan t.csv --config c.toml --verdicts=old.csv --verdicts new.csv"]
