"""From a kernel to machine code, by Numba. Nothing else imports it."""

from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_jitable, register_model, typeof_impl

from oddrow.kernels.jit import INLINED, Instruction, Kernel
from oddrow.kernels.machine_code import MachineCode

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled(kernel: Kernel, arguments: tuple[Any, ...]) -> MachineCode:
    signature = tuple(map(numba.typeof, arguments))
    with global_compiler_lock:
        while INLINED:
            register_jitable(forceinline=True, **_OPTIONS)(INLINED.pop())
        (dispatcher := _dispatcher(kernel)).compile(signature)
        result = dispatcher.overloads[signature]
        if result.library.has_dynamic_globals:
            raise TypeError(f"{kernel.function.__name__} holds an address of this process.")
        _, _, (code, bitcode) = result.library.serialize_using_object_code()
        module = binding.parse_bitcode(bitcode)
        needed = [x.name for x in (*module.functions, *module.global_variables) if x.is_declaration]
    needs = [name for name in needed if name.encode() in code]
    return MachineCode(code, result.fndesc.llvm_cpython_wrapper_name, result.fndesc.env_name, needs)


@cache
def _dispatcher(kernel: Kernel) -> Any:
    return numba.njit(kernel.function, nogil=True, **_OPTIONS, **kernel.options)


typeof_impl.register(Kernel)(lambda kernel, _: types.Dispatcher(_dispatcher(kernel)))


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, layout: ir.VectorType) -> None:
        super().__init__(name=f"{layout.element}x{layout.count}")
        self.layout = layout


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))


def _type(declared: Any, given: Any = None) -> Any:
    if isinstance(declared, ir.VectorType):
        return _Vector(declared)
    return given if declared == "array" else getattr(types, declared)


@cache
def _intrinsic(instruction: Instruction) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (
            context.make_array(kind)(context, builder, x) if isinstance(kind, types.Array) else x
            for kind, x in zip(signature.args, values, strict=True)
        )
        return instruction.emit(builder, *operands)

    def typed(*given: Any) -> Any:
        return _type(instruction.result)(*map(_type, instruction.parameters, given)), lower

    by_arity = (
        lambda _: typed(),
        lambda _, a: typed(a),
        lambda _, a, b: typed(a, b),
        lambda _, a, b, c: typed(a, b, c),
        lambda _, a, b, c, d: typed(a, b, c, d),
    )
    return intrinsic(by_arity[len(instruction.parameters)])


@typeof_impl.register(Instruction)  # type: ignore[untyped-decorator]
def _type_of_instruction(instruction: Instruction, _: Any) -> Any:
    function, context = _intrinsic(instruction), cpu_target.typing_context
    context.refresh()
    return context.resolve_value_type(function)
