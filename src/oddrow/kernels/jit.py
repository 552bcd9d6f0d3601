"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from oddrow.kernels.cache import KernelCache
from oddrow.messages import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Not fastmath=True, which would remove tests for NaN and infinity.
_SUMS_IN_ANY_ORDER = {"reassoc", "contract"}
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("oddrow."):
            progress("Compiling a step that has not run on this machine before")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, release the GIL, and cache on disk where that is possible.

    Callers allocate every array. That lets kernels do without reference counts, whose atomic
    updates slow inner loops.
    """
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return kernel(function, fastmath=_SUMS_IN_ANY_ORDER)


def inlined_kernel(function: Function) -> Function:
    """A piece of other kernels. It costs no call, and compiles sooner than a kernel of its own."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
