"""What every kernel shares: how it is compiled, and the names of its array types."""

from collections.abc import Callable, Hashable
from functools import cached_property, update_wrapper
from importlib import import_module
from threading import Lock
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mining.jit.notices import compiling

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Reals = NDArray[np.float64]

# One type for every integer argument: numba compiles again for each other type or constant.
long = cast(Callable[[Any], int], np.int64)


type _Callable = Callable[..., Any]

_LAYOUT = 0x403  # of an array's flags: contiguous in C's order, in Fortran's, and writeable
_linker = Lock()


class _Declared:
    """Something that kernels can call. numba is imported only if one of them must be compiled."""

    def __init__(self, function: _Callable, build: Callable[[Any], Any]) -> None:
        self.function, self._build = function, build
        self.versions: dict[Any, _Callable] = {}

    @cached_property
    def _built(self) -> Any:
        return self._build(_compiler())

    @property
    def _numba_type_(self) -> Any:
        """numba asks for this when it meets the name in a kernel."""
        return _compiler().type_of(self._built)


def _compiler() -> Any:
    return import_module("mining.jit.compiler")


class _Kernel(_Declared):
    def __init__(self, function: _Callable) -> None:
        super().__init__(function, lambda compiler: compiler.kernel(function))
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        types = _types_of(arguments)
        return (self.versions.get(types) or self._version(types, arguments))(*arguments)

    def _version(self, types: Hashable, arguments: tuple[Any, ...]) -> _Callable:
        from mining.jit.on_disk import OnDisk

        with _linker:
            if types not in self.versions:
                file = OnDisk(self.function, types)
                if not (code := file.load()):
                    with compiling():
                        file.save(code := _compiler().machine_code(self._built, arguments))
                self.versions[types] = code.link(self.function.__name__)
        return self.versions[types]


def _types_of(values: tuple[Any, ...]) -> Hashable:
    """Arguments that agree in this can be given to the same machine code."""
    types: list[object] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            types += value.dtype, value.ndim, value.flags.num & _LAYOUT
        else:
            types.append(_types_of(value) if isinstance(value, tuple) else type(value))
    return tuple(types)


def kernel[Function: _Callable](function: Function) -> Function:
    """Compile once, keep the result on disk, and let other threads run meanwhile.

    Its arguments are given by position, and are arrays, numbers, or tuples of them.
    """
    return cast(Function, _Kernel(function))


def subroutine[Function: _Callable](function: Function, **options: Any) -> Function:
    """A part of a kernel, which only kernels can call. It neither makes nor returns an array.

    So it needs no reference counts, which cost more than the work of a small function.
    """
    return cast(Function, _Declared(function, lambda c: c.subroutine(function, **options)))


def inlined[Function: _Callable](function: Function) -> Function:
    """A subroutine for each pattern, where passing its arrays would take as long as its work."""
    return subroutine(function, forceinline=True)


def intrinsic(define: _Callable) -> _Callable:
    """An instruction. Given numba's `types` and its arguments', it gives a signature and code."""
    return cast(_Callable, _Declared(define, lambda compiler: compiler.intrinsic(define)))


def generic[Function: _Callable](by: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """A subroutine with a version for each named tuple that `by` may find in its first argument.

    The choice is made as a kernel is compiled, so it costs nothing as that runs.
    """

    def decorate(function: Function) -> Function:
        declared: Any = _Declared(function, lambda c: c.generic(function, by, declared.versions))
        return cast(Function, declared)

    return decorate


def implements[Function: _Callable](
    declared: Any, for_type: type
) -> Callable[[Function], Function]:
    """Make a function the version of a `generic` for one type."""

    def decorate(version: Function) -> Function:
        declared.versions[for_type] = version
        return version

    return decorate
