"""Has numba compile what `kernels` declares."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import numba
from llvmlite import binding as llvm
from numba import extending, types
from numba.core.registry import cpu_target

from mining.jit.indexing import Compiler
from mining.jit.machine_code import UNPICKLE, MachineCode, linker_machine

Function = Callable[..., Any]

_OPTIONS = {"error_model": "numpy", "pipeline_class": Compiler}
_ONLY_INSIDE = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Any:
    return numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def subroutine(function: Function, **options: Any) -> Any:
    return numba.njit(**options, **_ONLY_INSIDE)(function)


def intrinsic(define: Function) -> Any:
    @wraps(define)
    def with_types(_context: Any, *arguments: Any) -> Any:
        return define(types, *arguments)

    return extending.intrinsic(with_types)


def generic(declared: Function, by: Function, versions: Mapping[type, Function]) -> Any:
    @wraps(declared)
    def choose(first: Any, *_: Any) -> Any:
        return versions[by(first).instance_class]

    extending.overload(declared, jit_options=_ONLY_INSIDE | {"forceinline": True})(choose)
    return declared


def type_of(built: Function) -> Any:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(built)


def machine_code(built: Any, arguments: tuple[Any, ...]) -> MachineCode:
    signature = tuple(map(numba.typeof, arguments))
    built.compile(signature)
    compiled = built.overloads[signature]
    others = (other for other in compiled._find_referenced_environments() if other.consts)
    return MachineCode(
        [
            linker_machine().emit_object(llvm.parse_assembly(UNPICKLE)),
            compiled.library._get_compiled_object(),
        ],
        compiled.fndesc.llvm_cpython_wrapper_name,
        {own.env_name: own.consts for own in (compiled.environment, *others)},
    )
