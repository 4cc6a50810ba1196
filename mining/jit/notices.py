"""Tells of the compiling of kernels, which takes so long at their first use that it looks hung."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

_listeners: list[Callable[[], None]] = []
_compiler = Lock()


@contextmanager
def when_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Calls `tell` once, as soon as any thread begins to compile."""
    _listeners.append(once := cache(tell))
    try:
        yield
    finally:
        _listeners.remove(once)


@contextmanager
def compiling() -> Iterator[None]:
    with _compiler:
        for tell in list(_listeners):
            tell()
        yield


def is_compiling() -> bool:
    return _compiler.locked()
