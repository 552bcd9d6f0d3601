"""Threads over blocks of rows: a pool, as Numba's prange aborts after a fork."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from oddrow.messages import without_progress

Result = TypeVar("Result")

_OWN_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_CORES = int(os.environ.get("NUMBA_NUM_THREADS") or _OWN_CORES or 1)
_SHARES_EACH = 4
_LARGEST_SHARE = 32  # so that an interrupt is soon obeyed
_NO_LIMIT = nullcontext()
_allowed = ContextVar("oddrow_threads", default=_CORES)


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "oddrow")


@cache
def _blas(scipy_loaded: bool) -> Any:
    """SciPy brings a BLAS of its own, so the libraries are looked for again once it is loaded."""
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """One process-wide limit, shared by all callers: the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limits: dict[bool, Any] = {}

    def __enter__(self) -> None:
        with self.lock:
            if (loaded := "scipy.linalg" in sys.modules) not in self.limits:
                self.limits[loaded] = _blas(loaded).limit(limits=1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            while self.limits and not self.users:
                self.limits.popitem()[1].restore_original_limits()


@cache
def one_blas_thread() -> _BlasLimit:
    """Keep BLAS on the calling thread: its idle workers spin, and starve the pool."""
    return _BlasLimit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=one_blas_thread.cache_clear)


def using_threads(n_jobs: int | None) -> AbstractContextManager[None]:
    """Limit the threads of the calls inside. None and -1 mean all, -2 all but one."""
    return _limited_to(n_jobs) if n_jobs else _NO_LIMIT


@contextmanager
def _limited_to(n_jobs: int) -> Iterator[None]:
    allowed = _allowed.get()
    token = _allowed.set(max(1, min(allowed, n_jobs if n_jobs > 0 else allowed + 1 + n_jobs)))
    try:
        yield
    finally:
        _allowed.reset(token)


def alongside(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start `work` on another thread. Gives the function that waits for its result.

    Stages that are partly Python each leave a core idle, which two of them together fill.
    """
    if _allowed.get() == 1:
        return work
    thread = ThreadPoolExecutor(1, "oddrow-stage")
    started = thread.submit(copy_context().run, without_progress, work)
    thread.shutdown(wait=False)
    return started.result


def share_rows(work: Callable[[slice], None], n_rows: int, least: int) -> None:
    """For work whose results do not depend on its blocks: as few as keep all threads busy.

    A block is a multiple of `least` rows.
    """
    if 0 < n_rows <= least:
        return work(slice(0, n_rows))
    threads = _allowed.get()
    multiple = _LARGEST_SHARE if threads == 1 else n_rows // (least * threads * _SHARES_EACH)
    map_blocks(work, n_rows, least * max(1, min(multiple, _LARGEST_SHARE)))
    return None


def map_blocks(work: Callable[[slice], Result], n_rows: int, block: int) -> list[Result]:
    """Run `work` on consecutive blocks, whose bounds do not depend on the number of threads."""
    if 0 < n_rows <= block:
        return [work(slice(0, n_rows))]
    blocks = [slice(start, min(start + block, n_rows)) for start in range(0, n_rows, block)]
    threads = _allowed.get()
    if threads == 1:
        return [work(rows) for rows in blocks]
    # Work inside a worker stays there, so nested calls cannot wait on each other.
    context = copy_context()
    context.run(_allowed.set, 1)
    return list(_pool(threads).map(lambda rows: context.copy().run(work, rows), blocks))
