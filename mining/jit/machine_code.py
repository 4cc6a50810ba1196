"""Runs a compiled kernel without importing numba, which would be a third of a short command."""

import builtins
import ctypes
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import binding as llvm

NUMBA = Path(find_spec("numba").origin).parent  # type: ignore[union-attr, arg-type]

# A kernel keeps the classes of its results pickled, and numba's own way to read them imports numba.
# This one runs no Python code, which could raise a Ctrl-C where the kernel cannot pass it on.
UNPICKLE = """
@wornpath_loads = external global i8
declare i8* @PyBytes_FromStringAndSize(i8*, i64)
declare i8* @PyObject_CallOneArg(i8*, i8*)
declare void @Py_DecRef(i8*)

define i8* @numba_unpickle(i8* %data, i32 %size, i8* %hash) {
  %wide = sext i32 %size to i64
  %bytes = call i8* @PyBytes_FromStringAndSize(i8* %data, i64 %wide)
  %value = call i8* @PyObject_CallOneArg(i8* @wornpath_loads, i8* %bytes)
  call void @Py_DecRef(i8* %bytes)
  ret i8* %value
}
"""
_loads = cache(pickle.loads)


class MachineCode(NamedTuple):
    """A kernel for one combination of types. It does not check that its arguments have them."""

    objects: list[bytes]  # as a linker takes them
    entry: str  # the function that Python calls
    constants: dict[str, list[Any]]  # by numba's "environments", of which the first is the entry's

    def link(self, name: str) -> Callable[..., Any]:
        functions = _runtime()
        engine = llvm.create_mcjit_compiler(empty := llvm.parse_assembly(""), linker_machine())
        engine.remove_module(empty)  # or it would be compiled
        for code in self.objects:
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        environments = []
        for symbol, constants in self.constants.items():
            environments.append(environment := functions.Environment({}))
            environment.consts[:] = constants
            pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(symbol))
            pointer.value = id(environment)
        entry, kept_alive = engine.get_function_address(self.entry), (engine, environments)
        run: Callable[..., Any] = functions.make_function(
            sys.modules[__name__], name, "", entry, environments[0], kept_alive
        )
        return run


def linker_machine() -> Any:
    return llvm.Target.from_default_triple().create_target_machine(jit=True)


@cache
def _runtime() -> Any:
    """Tell the linker where all is that a kernel may call. Gives the maker of Python functions."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    helpers, functions, memory = map(
        _extension, ("_helperlib", "_dynfunc", "core.runtime._nrt_python")
    )
    memory.memsys_use_cpython_allocator()
    symbols = {"wornpath_loads": id(_loads)}
    symbols |= {f"numba_{name}": at for name, at in helpers.c_helpers.items()}
    symbols |= {"NRT_" * (name[0] != "_") + name: at for name, at in memory.c_helpers.items()}
    symbols |= {
        f"PyExc_{name}": id(kind)
        for name, kind in vars(builtins).items()
        if isinstance(kind, type) and issubclass(kind, BaseException)
    }
    for name, address in symbols.items():
        llvm.add_symbol(name, address)
    return functions


def _extension(name: str) -> Any:
    """One of numba's modules in C, without the package around it."""
    if module := sys.modules.get(f"numba.{name}"):
        return module
    spec = PathFinder.find_spec(f"numba.{name}", [str(NUMBA.joinpath(*name.split(".")[:-1]))])
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    sys.modules.pop(spec.name, None)  # so that numba itself can still be imported as usual
    return module
