"""Partitions as tasks on a Dask cluster. Workers read and write the files; only summaries travel.

Nothing here imports Polars, whose threads must be counted before a worker loads it.
"""

import ctypes
import os
import pickle
import platform
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, reduce
from importlib import metadata
from typing import Any

from oddrow.frozen import frozen
from oddrow.io.quiet import silenced
from oddrow.messages import InputError, gathering_notes, note, progress
from oddrow.streaming.runner import Item, Summary

_CONNECT_SECONDS = 8
_SECONDS_WITHOUT_WORKERS = 30
_JOINED_AT_ONCE = 8
_ALLOCATOR = {-1: 128 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD

Noted = tuple[Any, list[str]]


@frozen()
class Cluster:
    client: Any
    address: str

    def __call__(
        self, work: Callable[[Item], Summary], partitions: Sequence[Item], doing: str
    ) -> Summary:
        def submit(function: Callable[..., Any], *arguments: Any) -> Any:
            return self.client.submit(function, *arguments, pure=False)

        # A future rather than scattered data, so that it can be made again if its worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = submit(bytes, pickle.dumps(work))
        level = [submit(_run, shared, pickle.dumps(partition)) for partition in partitions]
        unfinished = set(level)
        while len(level) > 1:
            starts = range(0, len(level), _JOINED_AT_ONCE)
            level = [submit(_join, *level[start : start + _JOINED_AT_ONCE]) for start in starts]
        last_worker = time.monotonic()
        while True:
            with suppress(TimeoutError):
                level[0].exception(timeout=1)
                break
            unfinished -= {future for future in unfinished if future.done()}
            progress(f"{doing}: {1 - len(unfinished) / len(partitions):.0%}")
            if self.client.nthreads():
                last_worker = time.monotonic()
            elif time.monotonic() - last_worker > _SECONDS_WITHOUT_WORKERS:
                raise _no_workers(self.address)
        summary: Summary
        summary, notes = level[0].result()
        for text in notes:
            note(text)
        return summary


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        import distributed  # noqa: F401 (which sets its logger's level)
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask; in oddrow's folder, here and on each worker, run "
            'pip install ".[dask]".'
        ) from error
    with silenced("distributed"), _connected(address) as cluster:
        yield cluster


@contextmanager
def _connected(address: str) -> Iterator[Cluster]:
    """With Dask's failures put in words."""
    import distributed
    from distributed.comm.core import CommClosedError

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}; check the address, such as "
            "tcp://127.0.0.1:8786, and that `dask scheduler` is running."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise _no_workers(address) from error
        try:
            _check_versions(client, address)
            yield Cluster(client, address)
        except distributed.KilledWorker as error:
            raise InputError(
                f"Workers of {address} keep dying on one task; give each 1 GB of memory for each "
                "thread, and run the same command again."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise InputError(
                f"The scheduler at {address} went away; start it and run the same command again."
            ) from error


def _no_workers(address: str) -> InputError:
    return InputError(
        f"The scheduler at {address} has no workers; start some with `dask worker {address}`."
    )


def _check_versions(client: Any, address: str) -> None:
    version = metadata.version("oddrow")
    try:
        versions = {client.run_on_scheduler(metadata.version, "oddrow")}
        versions |= set(client.run(metadata.version, "oddrow").values())
    except metadata.PackageNotFoundError:
        versions = set()
    if versions != {version}:
        raise InputError(
            f"The scheduler at {address} and each of its workers need oddrow {version}, "
            "as here; install it there."
        )


def _run(work: bytes, partition: bytes) -> Noted:
    from distributed import get_worker

    from oddrow.kernels.threads import using_threads

    # Dask gives each of a worker's threads a task, so nothing may start threads of its own.
    os.environ.setdefault("POLARS_MAX_THREADS", str(get_worker().state.nthreads))
    _keep_freed_memory()
    with gathering_notes() as notes, using_threads(1):
        return _unpacked(work)(pickle.loads(partition)), list(dict.fromkeys(notes))


@cache
def _keep_freed_memory() -> None:
    """Dask has glibc return each freed array to the system, which would slow scoring by half."""
    # Polars' own allocator does that after half a second, and so between any two tasks.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:10000,muzzy_decay_ms:10000")
    if platform.libc_ver()[0] == "glibc":
        for setting, size in _ALLOCATOR.items():
            ctypes.CDLL(None).mallopt(setting, size)


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _join(*outputs: Noted) -> Noted:
    summary = reduce(lambda one, later: one.joined(later), (output for output, _ in outputs))
    return summary, list(dict.fromkeys(text for _, notes in outputs for text in notes))
