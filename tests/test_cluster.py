"""A real scheduler and two worker processes, on loopback."""

import json
import logging
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from support import payments, quietly

import oddrow
from oddrow import InputError
from oddrow.io import dataset
from oddrow.streaming import cluster

N_FILES = 60
DASK = [sys.executable, "-m", "dask"]


@contextmanager
def process(*command):
    running = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield running
    finally:
        running.kill()
        running.wait()


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def started(folder, n_workers):
    from distributed import Client

    contact, local = folder / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(
            process(*DASK, "scheduler", *local, "--port", "0", "--scheduler-file", contact)
        )
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        worker = [*DASK, "worker", address, *local, "--nthreads", "1", "--no-nanny"]
        workers = [stack.enter_context(process(*worker)) for _ in range(n_workers)]
        if workers:
            with Client(address) as client:
                client.wait_for_workers(n_workers, timeout=180)
        yield SimpleNamespace(address=address, workers=workers)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("job"), payments(N_FILES * 2000, 1)
    (folder / "in").mkdir()
    for place, part in enumerate(frame.iter_slices(2000)):
        part.write_parquet(folder / "in" / f"{place}.parquet")
    oddrow.Auto().fit(payments(3000, 0)).save(folder / "m.oddrow")
    local = oddrow.score(folder / "m.oddrow", folder / "in", out=f"{folder}/local/")
    return SimpleNamespace(
        model=folder / "m.oddrow",
        files=folder / "in",
        summary=local.summary(),
        table=pl.read_parquet(folder / "local"),
    )


def command(job, address, out):
    arguments = ["score", job.model, job.files, "--out", f"{out}/", "--scheduler", address]
    return [sys.executable, "-m", "oddrow", *arguments]


def n_parts(out):
    return len(list(out.glob("part-*")))


def test_a_cluster_gives_the_local_results(job, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "MOST_CELLS_HELD", 0)
    payments(5, 2).write_csv(tmp_path / "late.csv")
    (tmp_path / "late.csv").write_text((tmp_path / "late.csv").read_text() + ",,,\n1,2,3,west\n")
    with started(tmp_path, 2) as dask:
        result = oddrow.score(job.model, job.files, out=f"{tmp_path}/out/", scheduler=dask.address)
        scanned = quietly(oddrow.scan, job.files, top=5, scheduler=dask.address)
        with pytest.warns(oddrow.OddrowWarning, match="1 empty row"):
            oddrow.score(job.model, tmp_path / "late.csv", scheduler=dask.address)
    assert pl.read_parquet(tmp_path / "out").equals(job.table)
    assert result.summary() == job.summary
    assert scanned.summary() == quietly(oddrow.scan, job.files, top=5).summary()


def test_every_row_appears_once_when_the_client_and_then_a_worker_is_killed(job, tmp_path):
    out = tmp_path / "out"
    with started(tmp_path, 2) as dask:
        with process(*command(job, dask.address, out)):
            wait_until(lambda: n_parts(out) >= 3)
        assert not (out / "_SUCCESS").exists()
        with process(*command(job, dask.address, out)) as client:
            time.sleep(1)  # the first client's last tasks end
            before = n_parts(out)
            wait_until(lambda: n_parts(out) >= before + 3)
            dask.workers[0].kill()
            assert n_parts(out) < N_FILES
            assert client.wait(180) == 0
    assert (out / "_SUCCESS").exists()
    assert pl.read_parquet(out).equals(job.table)
    assert np.array_equal(job.table["payment_id"], np.arange(N_FILES * 2000))


def test_a_missing_cluster_is_named(job, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as reserved:  # bound, so that nobody else can be listening there
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            oddrow.score(job.model, job.files, scheduler=address)
    with started(tmp_path, 0) as dask, pytest.raises(InputError, match="has no workers"):
        oddrow.score(job.model, job.files, scheduler=dask.address)
    assert logging.getLogger("distributed").isEnabledFor(logging.WARNING)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\.\[dask\]"):
        oddrow.score(job.model, job.files, scheduler=address)
