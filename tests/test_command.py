import gzip
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from make_expenses import make_expenses
from support import quietly

import oddrow
from oddrow.cli.commands import app, main
from oddrow.registry import all_methods

TABLE, FAULTS = make_expenses(n_rows=400)
CSV = TABLE.write_csv().encode()
ADDED = ["oddrow_score", "oddrow_flag", "oddrow_reason"]


@pytest.fixture(autouse=True)
def claims(run):
    Path("claims.csv").write_bytes(CSV)


def test_scan_shows_the_plan_and_the_odd_rows(run):
    status, out, _ = run("scan", "claims.csv")
    assert status == 0
    assert "left out: id" in out
    assert "total 'see receipt' is not a number" in out


@pytest.mark.parametrize("name", all_methods())
def test_scan_then_score_with_any_method(run, name):
    assert name in run("methods")[1]
    if all_methods()[name].needs_labels:
        assert_refused(run, ["scan", "claims.csv", "--method", name], "needs labels")
        return
    status, out, err = run(
        "scan", "claims.csv", "--method", name, "--top", 5, "--save", "m", "--json"
    )
    assert (status, json.loads(out)["flagged"]) == (0, 5)
    assert "share it as you would the data" in err
    TABLE.drop("claim").select(pl.all().name.to_uppercase(), extra=1).write_csv("next.csv")
    assert run("score", "m", "next.csv", "--out", "scored.csv")[0] == 0
    scores = pl.read_csv("scored.csv", infer_schema_length=None)["oddrow_score"]
    np.testing.assert_allclose(scores, oddrow.load("m").decision_function(TABLE))


def test_options_reach_the_model(run):
    options = "--method knn --set n_neighbors=9 --set method=mean --clean --false-alarms 0.05"
    run("scan", "claims.csv", *options.split(), "--ignore", "TEAM", "--id", "kind", "--save", "m")
    model = oddrow.load("m")
    assert (model.n_neighbors, model.method, model.labels_.sum()) == (9, "mean", 19)
    assert [column.kind for column in model.plan_.columns[:3]] == ["id", "ignored", "id"]


def test_csv_output_keeps_every_cell_and_can_be_scanned_again(run):
    run("scan", "claims.csv", "--out", "out.csv.gz")
    written = pl.read_csv(gzip.decompress(Path("out.csv.gz").read_bytes()), infer_schema=False)
    assert written.drop(ADDED).equals(TABLE)
    assert not written.filter(oddrow_flag="1")["oddrow_reason"].has_nulls()
    run("scan", "out.csv.gz", "--out", "again.csv")
    assert pl.read_csv("again.csv", infer_schema=False).equals(written)


@pytest.mark.parametrize(
    ("name", "read"), [("o.parquet", pl.read_parquet), ("o.jsonl", pl.read_ndjson)]
)
def test_typed_outputs_lose_nothing(run, name, read):
    TABLE.with_columns(zip=pl.lit("00501")).write_csv("claims.csv")
    run("scan", "claims.csv", "--out", name)
    written = read(name) if read is pl.read_parquet else read(name, infer_schema_length=None)
    assert written.columns == [*TABLE.columns, "zip", *ADDED]
    assert written["unit_price"].equals(TABLE["unit_price"].cast(float))
    assert written["total"].equals(TABLE["total"])
    assert written["zip"][0] == "00501"


def test_a_workbook_has_a_ranked_sheet_and_all_rows(run):
    run("scan", "claims.csv", "--out", "out.xlsx")
    ranked, everything = pl.read_excel("out.xlsx", sheet_id=0, infer_schema_length=None).values()
    assert ranked["oddrow_score"].is_sorted(descending=True)
    assert everything["claim"].equals(TABLE["claim"])
    assert everything["claim"].gather(ranked["oddrow_row"] - 1).equals(ranked["claim"])


def test_users_text_stays_text(run):
    tricks = ["=1+1", "{=1+1}", "@SUM(A1)", "-2+3", "http://example.com", "\x1b[31m[red]x[/y]"]
    table = pl.DataFrame(
        {"=name": ["a"] * 300 + tricks, "n": np.resize([-1.5, -2, 3, 4.5, 1], 306)}
    )
    table.write_csv("t.csv")
    status, out, _ = run("scan", "t.csv", "--top", 306, "--out", "o.csv")
    assert (status, "\x1b" in out, "[red]x[/y]" in out) == (0, False, True)
    written = pl.read_csv("o.csv")
    assert written["'=name"][300:].to_list() == [
        "'=1+1",
        tricks[1],
        "'@SUM(A1)",
        "'-2+3",
        *tricks[4:],
    ]
    assert written["n"].equals(table["n"])
    assert written["oddrow_reason"][300].startswith("'=name")
    run("scan", "t.csv", "--out", "o.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook("o.xlsx") for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert set(tricks[:5]) <= {cell.value for cell in cells}


def cut_in_half(write):
    def cut(path):
        write(path)
        Path(path).write_bytes(Path(path).read_bytes()[: Path(path).stat().st_size // 2])

    return cut


BAD_FILES = {
    "empty.csv": (b"", "is empty"),
    "header.csv": (b"a,b\n", "no rows"),
    "one.csv": (b"a,b\n1,2\n", "1 row"),
    "same.csv": (b"a,b\n1,2\n1,2\n", "rows are the same"),
    "ids.csv": (b"id,name\n1,a\n2,b\n3,c\n4,d\n", "no column can be used"),
    "cut.csv": (CSV[:-30], "line 401"),
    "long.csv": (b"a,b\n1,2\n3,4,5\n6,7\n", "line 3"),
    "quote.csv": (b'a,b\n1,2\n3,"4\n6,7\n', "line 3"),
    "binary.csv": (np.random.default_rng(0).bytes(5000), "not a table"),
    "cut.csv.gz": (gzip.compress(CSV)[:-50], "cut off"),
    "cut.jsonl": (b'{"a": 1}\n{"a": 2}\n{"a":', "line 3"),
    "cut.parquet": (cut_in_half(TABLE.write_parquet), "cut off"),
    "cut.xlsx": (cut_in_half(TABLE.write_excel), "cut off"),
}
BAD_COMMANDS = {
    "scan absent.csv": "absent.csv: no such file",
    "scan *.xlsx": "Cannot read",
    "scan claims.csv --ignore totl": "did you mean 'total'",
    "scan claims.csv --method forest": "did you mean 'iforest'",
    "scan claims.csv --method knn --set n_neighbours=3": "did you mean 'n_neighbors'",
    "scan claims.csv --method knn --set n_neighbors=0": "n_neighbors must be",
    "scan claims.csv --set oops": "PARAMETER=VALUE",
    "scan claims.csv --types total": "COLUMN=KIND",
    "scan claims.csv --types totl=id": "did you mean",
    "scan claims.csv --split-by team": "add --label",
    "scan claims.csv --top 0": "--top must be",
    "scan claims.csv --top many": "many",
    "scan claims.csv --top 3 --false-alarms 0.1": "give only one",
    "scan claims.csv --encoding klingon": "no encoding",
    "scan claims.csv --bogus": "--bogus",
    "scan claims.csv --out claims.csv": "it is an input",
    "scan claims.csv --save ./claims.csv": "it is an input",
    "scan claims.csv --out nowhere/o.csv --save m": "does not exist",
    "scan claims.csv --out o.doc": "end its name in",
    "scan claims.csv --out o.csv --save o.csv": "a file of their own",
    "score claims.csv claims.csv": "not an oddrow model",
    "score absent claims.csv": "no such file",
}


def assert_refused(run, arguments, *phrases):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert all(phrase in err.splitlines()[-1] for phrase in phrases), err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_sentence(run, name):
    content, cause = BAD_FILES[name]
    content(name) if callable(content) else Path(name).write_bytes(content)
    Path("out.csv").write_text("an earlier result")
    assert_refused(run, ["scan", name, "--out", "out.csv", "--save", "m"], name, cause)


@pytest.mark.parametrize("command", BAD_COMMANDS)
def test_a_bad_command_gets_one_sentence(run, command):
    assert_refused(run, command.split(), BAD_COMMANDS[command])


def test_a_missing_column_is_named(run):
    run("scan", "claims.csv", "--save", "m")
    TABLE.drop("units").write_csv("next.csv")
    assert_refused(run, ["score", "m", "next.csv"], "next.csv", "'units'")


def test_when_one_output_fails_neither_appears(run):
    TABLE.with_columns(essay=pl.lit("x" * 40_000)).write_parquet("long.parquet")
    assert_refused(run, ["scan", "long.parquet", "--out", "o.xlsx", "--save", "m"], "a sheet holds")


def test_types_and_kept_rows_reach_the_plan(run):
    Path("t.csv").write_text("a=b,n\n" + "".join(f"{k % 7},{k % 5}\n" for k in range(70)))
    with Path("t.csv").open("a") as file:
        file.write("Total,140\n")
    summary = json.loads(run("scan", "t.csv", "--types", "A=b=category", "--json")[1])
    assert (summary["rows"], summary["columns"][0]["kind"]) == (70, "category")
    assert json.loads(run("scan", "t.csv", "--keep-rows", "--json")[1])["rows"] == 71


def test_no_flag_is_no_all_clear(run):
    pl.DataFrame({"a": np.arange(200) % 10, "b": np.arange(200) // 10 % 10}).write_csv("t.csv")
    result = oddrow.scan("t.csv")
    assert (result.flags.sum(), len(result.summary()["top"])) == (0, 10)
    assert "nothing is clear" in repr(result)
    assert result.summary()["remark"] in run("scan", "t.csv")[1]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command", ["--help >/dev/full", "scan claims.csv >/dev/full", "methods >&-"]
)
def test_a_full_or_closed_output_gets_one_sentence(command):
    line = f"{shlex.quote(sys.executable)} -m oddrow {command}"
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert done.stderr.splitlines()[-1].startswith("oddrow: Cannot write to standard output")


def test_a_date_that_python_cannot_hold_is_listed():
    days = pl.Series("day", [*range(20_000, 20_099), 2**31 - 1], pl.Int32).cast(pl.Date)
    table = pl.DataFrame({"amount": np.random.default_rng(0).normal(size=100), "day": days})
    assert quietly(oddrow.scan, table).summary()["top"][0]["row"] == 100


@pytest.mark.parametrize("command", ["scan", "score", "compare"])
def test_help_names_every_argument(command, capsys):
    main([command, "--help"])
    shown = capsys.readouterr().out.partition("\n")[2]
    names = [one.name for one in app[command].assemble_argument_collection() if one.show]
    assert {"FILES", "--config"} <= set(names)
    assert not [name for name in names if name not in shown]
