"""Inputs, outputs and models in S3, against SeaweedFS."""

import gzip
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import servers
from support import payments

import oddrow
from oddrow import s3

pytestmark = pytest.mark.usefixtures("spool")
ROWS = payments(300, 0)
CSV = ROWS.write_csv().encode()
QUICK = {"method": "ecod"}


class Lake:
    """A folder in the bucket, for one test."""

    def __init__(self, port, client, name):
        self.port, self.client, self.prefix = port, client, f"{name}/"

    def __truediv__(self, name):
        return f"s3://lake/{self.prefix}{name}"

    def put(self, name, content):
        self.client.put_object(Bucket="lake", Key=self.prefix + name, Body=content)
        return self / name

    def get(self, name):
        return self.client.get_object(Bucket="lake", Key=self.prefix + name)["Body"].read()

    def names(self):
        found = self.client.list_objects_v2(Bucket="lake", Prefix=self.prefix).get("Contents", [])
        return sorted(entry["Key"].removeprefix(self.prefix) for entry in found)


@pytest.fixture(scope="module")
def server():
    with servers.seaweedfs() as started:
        yield started


@pytest.fixture
def lake(server, monkeypatch, tmp_path):
    servers.set_aws_environment(monkeypatch, server[0])
    return Lake(*server, tmp_path.name)


def test_outputs_and_models_equal_those_in_files(lake, run):
    Path("a b.csv").write_bytes(CSV)
    names = {"--out": "out.csv", "--findings": "cells.csv", "--save": "m", "--report": "page.html"}
    for rows, place in ("a b.csv", str), (lake.put("a b.csv", CSV), lake.__truediv__):
        outputs = [f"{option}={place(name)}" for option, name in list(names.items())[:3]]
        assert run("scan", rows, "--method", "ecod", *outputs)[0] == 0
        assert run("score", place("m"), rows, "--out", place("new.csv"))[0] == 0
    for name in "out.csv", "cells.csv", "new.csv":
        assert lake.get(name) == Path(name).read_bytes()
    oddrow.load("m").save(lake / "again")
    oddrow.score(oddrow.load(lake / "again"), ROWS).report(lake / "page.html")
    assert b"<html" in lake.get("page.html")
    assert lake.names() == sorted(["a b.csv", "again", "new.csv", *names.values()])


def test_a_hive_folder_is_read_as_one_here_is(lake, tmp_path):
    for (shop,), rows in ROWS.group_by("shop"):
        (file := tmp_path / f"shop={shop}" / "part.parquet").parent.mkdir()
        rows.drop("shop").write_parquet(file)
        lake.put(f"sales/{file.relative_to(tmp_path)}", file.read_bytes())
    for other in "sales/_SUCCESS", "sales/_temporary/a.csv", "sales-old/a.csv":
        lake.put(other, CSV)
    expected = oddrow.scan(tmp_path, **QUICK).table
    for name in "sales", "sales/", "sales/*/*.parquet":
        assert oddrow.scan(lake / name, **QUICK).table.equals(expected)
    lake.put("sales/notes.md", b"hello")
    with pytest.warns(oddrow.OddrowWarning, match=f"^{lake / 'sales'}: passed over 1 file"):
        oddrow.scan(lake / "sales", **QUICK)


def test_a_folder_of_parts_is_written_once(lake, refusal):
    rows = lake.put("in/rows.csv", CSV)
    result = oddrow.scan(rows, out=lake / "scored/", **QUICK)
    assert lake.names() == ["in/rows.csv", "scored/_SUCCESS", "scored/part-000000.parquet"]
    part = pl.read_parquet(io.BytesIO(lake.get("scored/part-000000.parquet")))
    np.testing.assert_array_equal(part["oddrow_score"], result.scores)
    assert "name an empty folder" in refusal("scan", rows, "--out", lake / "scored/")
    assert "mixed with the input" in refusal("scan", lake / "in", "--out", lake / "in/scored/")


def test_history_and_verdicts_are_read(lake):
    verdicts = ROWS[:3].with_columns(verdict=pl.lit("normal"))
    file = lake.put("verdicts.csv", verdicts.write_csv().encode())
    np.testing.assert_array_equal(
        oddrow.scan(ROWS, verdicts=file).scores,
        oddrow.scan(ROWS, verdicts=verdicts).scores,
    )
    model = oddrow.scan(ROWS, time="payment_id", entity="shop", rows_are="events", **QUICK).model
    earlier = lake.put("earlier.csv", ROWS[:200].write_csv().encode())
    np.testing.assert_array_equal(
        oddrow.score(model, ROWS[200:], history=earlier).scores,
        oddrow.score(model, ROWS[200:], history=ROWS[:200]).scores,
    )


def test_inputs_and_verdicts_are_never_replaced(lake, refusal):
    rows, verdicts = lake.put("in/rows.csv", CSV), b"oddrow_verdict,price\nanomaly,3\n"
    assert "it is an input" in refusal("scan", lake / "in/", "--out", rows)
    for name, content in ("v.csv", verdicts), ("v.csv.gz", gzip.compress(verdicts)):
        assert "it holds verdicts" in refusal("scan", rows, "--out", lake.put(name, content))
    assert lake.get("in/rows.csv") == CSV


def test_faults_name_the_object(lake, refusal, monkeypatch):
    empty = lake.put("empty.csv", b"")
    assert refusal("scan", empty) == f"oddrow: {empty} is empty."
    assert f"{empty} is damaged" in refusal("score", empty, empty)
    assert "no such file" in refusal("scan", lake / "absent.csv")
    assert "no such file" in refusal("score", lake / "absent", empty)
    assert "no such bucket" in refusal("scan", "s3://absent/rows.csv")
    lake.put("delta/_delta_log/0.json", b"{}")
    lake.put("delta/a.parquet", b"")
    assert f"{lake / 'delta'} is a table of Delta" in refusal("scan", lake / "delta")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "Zq7-wrong")
    Path("rows.csv").write_bytes(CSV)
    assert "access is denied" in refusal("scan", empty)
    assert "access is denied" in refusal("scan", "rows.csv", "--save", lake / "model")


def test_a_profile_gives_the_credentials(lake, monkeypatch, tmp_path):
    names = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
    lines = [f"{name.lower()} = {servers.aws_environment(0)[name]}" for name in names]
    (tmp_path / "credentials").write_text("\n".join(["[night]", *lines]))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "night")
    for name in names:
        monkeypatch.delenv(name)
    assert len(oddrow.scan(lake.put("rows.csv", CSV), **QUICK).scores) == len(ROWS)


def test_a_server_that_is_dead_or_breaks_off_leaves_no_output(lake, refusal, monkeypatch):
    def line(port, rows):
        servers.set_aws_environment(monkeypatch, port)
        return refusal("scan", rows, "--method", "ecod", "--save", "m", "--out", lake / "out.csv")

    monkeypatch.setattr(s3, "_ASKING", (2, 1))
    monkeypatch.setattr(s3, "_TRANSFERRING", (5, 1))
    rows = lake.put("rows.csv", payments(5000, 0).write_csv().encode())
    Path("rows.csv").write_bytes(lake.get("rows.csv"))
    lake.put("out.csv", b"earlier")
    assert "does not answer" in line(*servers.free_ports(1), rows)
    with servers.silent() as port:
        assert "does not answer" in line(port, rows)
    with servers.breaking_off(lake.port, 50_000) as port:
        assert f"Cannot read {rows}: the server does not" in line(port, rows)
        assert f"Cannot write {lake / 'out.csv'}: the server does not" in line(port, "rows.csv")
    assert (lake.names(), lake.get("out.csv")) == (["out.csv", "rows.csv"], b"earlier")
