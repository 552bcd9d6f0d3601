"""PostgreSQL and MariaDB, against real servers."""

import socket
import subprocess
import sys
import traceback
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
import servers
from servers import HOST, PASSWORD
from support import payments

import oddrow
from oddrow.columns.options import ReadOptions
from oddrow.io.dataset import Dataset

pytestmark = pytest.mark.usefixtures("spool")
ROWS = payments(400, 0).select(
    pl.exclude("price"),
    price=pl.col("price").cast(pl.Decimal(9, 2)).cast(pl.String),
    paid=(pl.datetime(2024, 1, 1) + pl.duration(minutes=pl.col("payment_id") * 97)).dt.strftime(
        "%F %T"
    ),
)
ESCAPED_LOGIN = f"ann:{quote(PASSWORD, safe='')}"
EVERY_ROW = "SELECT * FROM payments ORDER BY payment_id"


class Database(NamedTuple):
    scheme: str
    name: str
    port: int
    admin: Any

    def url(self, login=ESCAPED_LOGIN, port=None):
        return f"{self.scheme}://{login}@{HOST}:{port or self.port}/{self.name}"


def filled(scheme, name, server):
    with server as (port, admin):
        admin.execute(
            "CREATE TABLE payments "
            "(payment_id INT, count INT, shop TEXT, price NUMERIC(9, 2), paid TIMESTAMP)"
        )
        admin.execute(f"INSERT INTO payments VALUES {str(ROWS.rows())[1:-1]}")
        yield Database(scheme, name, port, admin)


@pytest.fixture(scope="module")
def postgres():
    yield from filled("postgresql", "postgres", servers.postgres())


@pytest.fixture(scope="module")
def mariadb():
    yield from filled("mysql", "shop", servers.mariadb())


@pytest.fixture(params=["postgres", pytest.param("mariadb", marks=pytest.mark.slow)])
def database(request):
    return request.getfixturevalue(request.param)


def read(url, query=None):
    return Dataset.open(url, ReadOptions(query=query)).first


def test_scores_equal_those_of_the_same_rows_in_a_file(database, tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    expected = oddrow.scan(tmp_path / "rows.csv")
    np.testing.assert_array_equal(
        oddrow.scan(database.url(), query=EVERY_ROW + "; -- all").scores, expected.scores
    )
    np.testing.assert_array_equal(
        oddrow.score(expected.model, database.url()).scores,
        oddrow.score(expected.model, tmp_path / "rows.csv").scores,
    )


def test_postgres_types_keep_their_values(postgres, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Kolkata")
    monkeypatch.setenv("PGDATESTYLE", "German")
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    cells = {
        "12345678901234567890.125": Decimal("12345678901234567890.125"),
        "1e40": "1" + "0" * 40,
        "'NaN'::numeric": "NaN",
        "0.1::real": 0.1,
        "9007199254740993": 9007199254740993,
        "true": True,
        "date '2024-02-01'": date(2024, 2, 1),
        "date 'infinity'": "infinity",
        "date '0044-03-15 BC'": "0044-03-15 BC",
        "time '01:02:03.5'": time(1, 2, 3, 500_000),
        "timestamp '2024-02-01 03:04:05.000006'": datetime(2024, 2, 1, 3, 4, 5, 6),
        "timestamptz '2024-02-01 00:00Z'": datetime(
            2024, 2, 1, 5, 30, tzinfo=ZoneInfo("Asia/Kolkata")
        ),
        "interval '1 day 2 hours'": timedelta(hours=26),
        f"'{uuid}'::uuid": uuid,
        """'{"a": [1]}'::jsonb""": '{"a": [1]}',
        "ARRAY[1, 2]": "{1,2}",
        "int4range(1, 3)": "[1,3)",
        "ROW(1, 'é')": "(1,é)",
        "inet '10.0.0.1'": "10.0.0.1",
        "'\\xff00'::bytea": b"\xff\0",
        "NULL::int": None,
    }
    late = ", ".join(f"CASE WHEN n > 150 THEN {cell} END AS x" for cell in cells)
    frame = read(postgres.url(), f"SELECT {late} FROM generate_series(1, 200) n")
    assert frame.row(0) == (None,) * len(cells)
    assert dict(zip(cells, frame.row(-1), strict=True)) == cells
    assert frame.schema["x_12"].time_zone == "Asia/Kolkata"


@pytest.mark.slow
def test_mysql_types_keep_their_values(mariadb):
    cells = {
        "1.50": Decimal("1.50"),
        "~0": 2**64 - 1,
        "DATE '2024-02-01'": date(2024, 2, 1),
        "DATE '0000-00-00'": "0000-00-00",
        "TIMESTAMP '2024-02-01 03:04:05.5'": datetime(2024, 2, 1, 3, 4, 5, 500_000),
        "TIME '26:00:00'": timedelta(hours=26),
        "x'ff00'": b"\xff\0",
    }
    query = f"SELECT {', '.join(cells)} UNION ALL SELECT 2, 1{', NULL' * (len(cells) - 2)}"
    assert read(mariadb.url(), query).row(0) == tuple(cells.values())


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM payments",
        "DROP TABLE payments",
        "SELECT 1; COMMIT; DELETE FROM payments",
        "WITH gone AS (DELETE FROM payments RETURNING *) SELECT * FROM gone",
        "SELECT * FROM payments FOR UPDATE",
        "SELECT nothing FROM payments",
        "SELECT * FROM payments WHERE price < 0",
        "SELECT (SELECT 1 FROM payments b WHERE a.payment_id > 300) FROM payments a",
    ],
)
def test_a_query_that_writes_or_fails_changes_nothing(database, refusal, query):
    assert database.name in refusal("scan", database.url(), "--query", query, "--out", "out.csv")
    assert len(read(database.url())) == len(ROWS)


def test_credentials_come_the_usual_ways(postgres, monkeypatch, tmp_path):
    assert len(read(postgres.url(f"ann:{PASSWORD}").replace("://", "+psycopg2://"))) == len(ROWS)
    assert len(read(f"{postgres.url('ann')}?password={PASSWORD}&sslmode=disable")) == len(ROWS)
    escaped = PASSWORD.replace(":", "\\:")
    (file := tmp_path / "pgpass").write_text(f"{HOST}:*:*:ann:{escaped}", "utf-8")
    file.chmod(0o600)
    for name, value in ("PGPASSWORD", PASSWORD), ("PGPASSFILE", str(file)):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert len(read(postgres.url("ann"))) == len(ROWS)


def test_a_wrong_password_is_told_but_not_shown(database, refusal):
    url = database.url("ann:Zq7@Zq7/Zq7")
    assert "give the right" in refusal("scan", url, "--out", "out.csv")
    with pytest.raises(oddrow.InputError) as failure:
        oddrow.scan(url)
    assert "Zq7" not in "".join(traceback.format_exception(failure.value))


def test_a_server_that_is_dead_or_breaks_off_leaves_no_output(database, refusal):
    def line(port, *more):
        url = f"{database.url(port=port)}?connect_timeout=2"
        return refusal("scan", url, "--out", "out.csv", "--save", "model", *more)

    assert "refused" in line(*servers.free_ports(1))
    with servers.silent() as port:
        assert "that the server is running" in line(port)
    with servers.breaking_off(database.port, 200_000) as port:
        query = "SELECT * FROM payments a, payments b"
        assert "that the server is running" in line(port, "--query", query)


def test_no_output_holds_the_password(postgres, run):
    outputs = "--out", "out.xlsx", "--save", "model.zip", "--report", "page.html", "--json"
    status, *printed = run("scan", postgres.url(f"ann:{PASSWORD}"), "--method", "ecod", *outputs)
    page = Path("page.html").read_text("utf-8")
    assert status == 0
    assert f"ann:***@{HOST}" in page
    assert "Zq7" not in page + str(printed)
    for name in "out.xlsx", "model.zip":
        with zipfile.ZipFile(name) as archive:
            assert not any(b"Zq7" in archive.read(member) for member in archive.namelist())


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_process_title_loses_the_password():
    pytest.importorskip("psycopg")
    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(60)
        url = f"postgresql://ann:{PASSWORD}@{HOST}:{listener.getsockname()[1]}/shop"
        command = [sys.executable, "-m", "oddrow", "scan", url]
        with subprocess.Popen(command) as process, listener.accept()[0]:
            title = Path(f"/proc/{process.pid}/cmdline").read_bytes()
    assert title.startswith(b"oddrow scan 'postgresql://ann:***@")
    assert b"Zq7" not in title
