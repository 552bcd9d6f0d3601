"""SQLite and DuckDB files, URLs, and the standard streams."""

import gc
import io
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import payments

import oddrow
from oddrow.columns.options import ReadOptions
from oddrow.credentials import without_password
from oddrow.io import dataset
from oddrow.locations import origin

pytestmark = pytest.mark.usefixtures("spool")
ROWS = payments(300, 0)
QUICK = {"method": "ecod"}


def connect(file):
    module = sqlite3 if file.suffix == ".sqlite" else pytest.importorskip("duckdb")
    return closing(module.connect(str(file)))


def read(file, query=None):
    return dataset.Dataset.open(file, ReadOptions(query=query)).first


@pytest.fixture(params=["sqlite", "duckdb"])
def shop(request, tmp_path):
    with connect(file := tmp_path / f"shop.{request.param}") as database:
        database.execute('CREATE TABLE "a b" (payment_id INT, price DOUBLE, count INT, shop TEXT)')
        database.execute(f'INSERT INTO "a b" VALUES {str(ROWS.rows())[1:-1]}')
        database.commit()
    return file


def test_a_file_or_its_url_gives_the_scores_of_its_only_table(shop):
    expected = oddrow.scan(ROWS, **QUICK)
    for place in shop, f"{shop.suffix[1:]}:///{shop}":
        np.testing.assert_allclose(oddrow.scan(place, **QUICK).scores, expected.scores)
    some = oddrow.score(expected.model, shop, query='SELECT * FROM "a b" LIMIT 9; -- a few')
    np.testing.assert_allclose(some.scores, oddrow.score(expected.model, ROWS[:9]).scores)


def test_compare_takes_a_query(shop):
    query = 'SELECT *, price > 30 AS odd FROM "a b"'
    counts = oddrow.compare(shop, query=query, label="odd", ignore="price", **QUICK).summary()[
        "labels"
    ]
    assert (ROWS["price"] > 30).sum() in counts.values()


@pytest.mark.parametrize(
    "query",
    [
        'DELETE FROM "a b"',
        'SELECT 1; DROP TABLE "a b"',
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "COPY (SELECT 1) TO 'other.csv'",
        "SELECT nothing FROM nowhere",
        'SELECT * FROM "a b" WHERE price < 0',
        "",
    ],
)
def test_a_query_that_selects_no_rows_is_refused_and_changes_nothing(shop, refusal, query):
    before = shop.read_bytes()
    assert shop.name in refusal("scan", shop, "--query", query, "--out", "out.csv")
    assert shop.read_bytes() == before


def test_a_database_is_never_made_or_replaced(shop, refusal):
    assert "no such file" in refusal("scan", "sqlite:///absent.db", "--query", "SELECT 1")
    assert "it is an input" in refusal("scan", f"sqlite:///{shop}", "--save", shop)
    assert "Cannot write to" in refusal("scan", shop, "--save", "sqlite:///other.db")


def test_outputs_are_checked_before_the_query_runs(shop, refusal):
    assert "Cannot write" in refusal("scan", shop, "--query", "nonsense", "--out", "out.doc")


def test_several_tables_are_named(shop, refusal):
    with connect(shop) as database:
        database.execute("CREATE VIEW other AS SELECT 1")
    assert "'a b', 'other'; choose one with --query" in refusal("scan", shop)


def test_a_query_needs_a_database(refusal):
    ROWS.write_csv("rows.csv")
    assert "is for a database" in refusal("scan", "rows.csv", "--query", "SELECT 1")
    with pytest.raises(oddrow.InputError, match="is for a database"):
        oddrow.scan(ROWS, query="SELECT 1")


@pytest.mark.parametrize("seed", range(3))
def test_sqlite_columns_take_a_type_that_suits_every_cell(tmp_path, seed):
    """The batches end after 100 and about 1,100 rows, and an odd cell may be in any."""
    pairs = [(None, 5), (3, 2.5), (2.5, 3), (3, "x"), (2.5, "x"), (3, b"\xff"), (None, None)]
    place = [50, 500, 1150][seed]
    rows = [[pair[row == place] for pair in pairs] for row in range(1200)]
    rows[seed * 400][4] = 7
    with connect(file := tmp_path / "mixed.sqlite") as database:
        database.execute("CREATE TABLE t (a, b, c, d, e, f, g)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        database.commit()
    frame = read(file, "SELECT *, a FROM t")
    assert frame.columns == [*"abcdefg", "a_2"]
    assert frame.row(place) == (5, 2.5, 3.0, "x", "x", "ff", None, 5)
    assert frame.row(-1) == (None, 3.0, 2.5, "3", "2.5", "3", None, None)
    assert frame[seed * 400, "e"] == "7"


def test_a_large_result_keeps_its_private_copy_until_it_is_dropped(shop, spool, monkeypatch):
    monkeypatch.setattr(dataset, "MOST_CELLS_HELD", 10)
    result = oddrow.scan(shop, query='SELECT * FROM "a b" ORDER BY random()', **QUICK)
    (folder,) = filter(Path.is_dir, spool.iterdir())
    assert folder.stat().st_mode & 0o077 == 0
    shop.unlink()
    scores = result.table.sort("payment_id")["oddrow_score"]
    np.testing.assert_allclose(scores, oddrow.scan(ROWS, **QUICK).scores)
    del result
    gc.collect()


@pytest.mark.parametrize(
    ("url", "module", "extra"),
    [
        ("postgresql+psycopg://ann:Zq7@127.0.0.1:1/shop", "psycopg", "postgres"),
        ("mysql://ann:Zq7@127.0.0.1:1/shop", "pymysql", "mysql"),
        ("s3://lake/rows.csv", "boto3", "s3"),
    ],
)
def test_a_missing_driver_is_named_with_its_extra(refusal, monkeypatch, url, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in refusal("scan", url)


@pytest.mark.parametrize("password", ["Zq7", "Zq7@Zq7", "Zq7/Zq7:Zq7", "Zq7%Zq7?#&Zq7 +", "1/Zq7"])
def test_a_password_need_not_be_escaped(password):
    for url in f"mysql://ann:{password}@db:1/shop", f"mysql://ann@db:1/shop?password={password}":
        server = origin(url)
        assert server.settings == {"user": "ann", "password": password}
        assert (server.hosts, server.database) == ("db:1", "shop")
        assert "Zq7" not in f"{server} {server!r} {without_password(url)}"


@pytest.mark.parametrize(
    "arguments",
    [
        ["scan", "oracle://ann:Zq7@127.0.0.1/shop"],
        ["scan", "postgresql://ann:Zq7/shop"],
        ["scan", " postgresql://ann:Zq7@127.0.0.1/shop"],
        ["scan", "postgresql:/ann:Zq7@127.0.0.1/shop"],
        ["scan", "host=127.0.0.1 password=Zq7"],
        ["scan", "s3://ann:Zq7@lake/rows.csv"],
        ["scan", "a.csv", "--top", "postgresql://ann:Zq7'\\@127.0.0.1/shop"],
        ["scan", "a.csv", "--url=postgresql://ann:Zq7@127.0.0.1/shop"],
        ["postgresql://ann:Zq7@127.0.0.1/shop"],
        ["score", "postgresql://ann:Zq7@127.0.0.1/shop", "model.oddrow"],
    ],
)
def test_a_slip_does_not_show_the_password(refusal, arguments):
    assert refusal(*arguments).startswith("oddrow: ")


def test_the_standard_streams_carry_what_files_would(run, monkeypatch):
    ROWS.write_csv("rows.csv")
    _, summary, _ = run("scan", "rows.csv", "--method", "ecod", "--out", "out.csv")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("rows.csv").read_bytes())))
    status, out, error = run("scan", "-", "--method", "ecod", "--out", "-")
    assert (status, out) == (0, Path("out.csv").read_text("utf-8"))
    assert summary in error


def test_standard_output_takes_one_table(refusal, monkeypatch):
    ROWS.write_csv("rows.csv")
    assert "of their own" in refusal("scan", "rows.csv", "--out", "-", "--findings", "-")
    assert "Only a table" in refusal("scan", "rows.csv", "--save", "-")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    assert refusal("scan", "-") == "oddrow: standard input is empty."


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly(tmp_path):
    command = [sys.executable, "-m", "oddrow", "scan", "-", "--method", "ecod", "--out", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "--save", tmp_path / "model"], **pipes) as process:
        payments(20_000, 0).write_parquet(content := io.BytesIO())
        process.stdin.write(content.getvalue())
        process.stdin.close()
        assert pl.read_csv(process.stdout.readline()).columns[0] == "payment_id"
        process.stdout.close()
        assert b"pipe" not in process.stderr.read().lower().replace(bytes(tmp_path), b"")
    assert process.returncode == 0
    assert (tmp_path / "model").exists()
