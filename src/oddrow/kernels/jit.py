"""The one way in which kernels are declared.

Importing Numba takes a quarter of a small scan, so only a kernel that must be compiled does it.
"""

import threading
from collections.abc import Callable, Hashable
from functools import partial, update_wrapper
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy as np

from oddrow.kernels import cache
from oddrow.messages import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Not fastmath=True, which would remove tests for NaN and infinity.
_SUMS_IN_ANY_ORDER = {"reassoc", "contract"}

INLINED: list[Callable[..., Any]] = []


class Kernel:
    """A function that runs as machine code, with a version for each signature of its calls."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options
        self._by_look: dict[Hashable, Callable[..., Any]] = {}
        self._by_signature: dict[str, Callable[..., Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        if (version := self._by_look.get(look := _look(arguments))) is None:
            version = self._by_look[look] = self._version(arguments)
        return version(*arguments)

    def _version(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        signature = _signature(arguments)
        with self._lock:
            if signature not in self._by_signature:
                if (code := cache.load(self.function, signature)) is None:
                    progress("Compiling a step that has not run on this machine before")
                    from oddrow.kernels.compiler import compiled

                    cache.save(self.function, signature, code := compiled(self, arguments))
                self._by_signature[signature] = code.linked(self.function.__name__)
        return self._by_signature[signature]


def _look_in_python(values: tuple[Any, ...]) -> Hashable:
    look: list[Any] = []
    for one in values:
        if isinstance(one, np.ndarray):
            look += one.dtype, one.ndim, one.flags.num
        else:
            look.append((type(one), _look_in_python(one)) if isinstance(one, tuple) else type(one))
    return tuple(look)


# Quicker than a signature, which it settles.
_look: Callable[[tuple[Any, ...]], Hashable] = _look_in_python


def expect_small_calls() -> None:
    """Import Numba after all, whose look at the arguments saves a microsecond a call."""
    global _look
    _look = import_module("numba._dispatcher").compute_fingerprint


def _signature(value: Any) -> str:
    """All that Numba tells apart in an argument."""
    if isinstance(value, tuple):
        return f"{type(value).__name__}({', '.join(map(_signature, value))})"
    if not isinstance(value, np.ndarray):
        return np.dtype(type(value)).str
    layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
    return f"{value.dtype.str}[{value.ndim} {layout} {value.flags.writeable}]"


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, release the GIL, and cache on disk where that is possible.

    Callers allocate every array. That lets kernels do without reference counts, whose atomic
    updates slow inner loops.
    """
    return cast(Function, Kernel(function, **options))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return kernel(function, fastmath=_SUMS_IN_ANY_ORDER)


def inlined_kernel(function: Function) -> Function:
    """A piece of other kernels. It costs no call, and compiles sooner than a kernel of its own."""
    INLINED.append(function)
    return function


class Instruction:
    """A piece of kernels that `emit(builder, *values)` writes in LLVM's own terms.

    A type is an LLVM vector, "array", or the name of one of Numba's.
    """

    def __init__(self, result: Any, parameters: tuple[Any, ...], emit: Callable[..., Any]) -> None:
        self.result, self.parameters, self.emit = result, parameters, emit


def instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    return partial(Instruction, result, parameters)
