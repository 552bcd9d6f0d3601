"""What Numba compiled, made callable by its two small C modules and LLVM's linker.

Those modules are private, which is why the dependency on Numba has an upper bound.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple, cast

from llvmlite import binding

NUMBA_FOLDER = Path(cast(Any, find_spec("numba")).origin).parent


class MachineCode(NamedTuple):
    code: bytes  # an object file
    entry: str  # the symbol that Python calls
    environment: str  # the symbol that must point to one
    needs: list[str]  # the symbols that are defined elsewhere

    def linked(self, name: str) -> Callable[..., Any]:
        functions, target = _runtime(), binding.Target.from_triple(binding.get_process_triple())
        nothing = binding.parse_assembly("")
        engine = binding.create_mcjit_compiler(nothing, target.create_target_machine(jit=True))
        engine.remove_module(nothing)  # which takes longer to compile than all the rest
        if not all(map(binding.address_of_symbol, self.needs)):  # as with Intel's vector maths
            import_module("numba.core.registry").cpu_target.target_context.refresh()
        engine.add_object_file(binding.ObjectFileRef.from_data(self.code))
        engine.finalize_object()
        environment = functions.Environment({})
        pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(self.environment))
        pointer.value, address = id(environment), engine.get_function_address(self.entry)
        made = functions.make_function(
            sys.modules[__name__], name, "", address, environment, engine
        )
        return cast(Callable[..., Any], made)


@cache
def _runtime() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    helpers, functions = map(_extension, ("_helperlib", "_dynfunc"))
    for name, address in (helpers.c_helpers | functions.c_helpers).items():
        binding.add_symbol(f"numba_{name}", address)
    return functions


def _extension(name: str) -> Any:
    """Under a name of ours, so that Numba's package is neither run nor left half imported."""
    return module_from_spec(
        cast(Any, PathFinder.find_spec(f"{__name__}.{name}", [str(NUMBA_FOLDER)]))
    )
