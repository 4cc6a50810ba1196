"""Keeps each kernel's machine code in a file, for as long as its sources stay the same."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2s
from pathlib import Path
from typing import Any
from zlib import crc32

from llvmlite import binding as llvm
from platformdirs import user_cache_path

from mining.jit.machine_code import NUMBA, MachineCode

_LIBRARY = Path(__file__).parent.parent
_SHARED_FOLDERS = ("", "jit", "plwap", "ssm", "repl4up")


class OnDisk:
    """The file of one kernel, for one combination of types and one kind of machine."""

    def __init__(self, function: Callable[..., Any], types: object) -> None:
        folder = Path(function.__code__.co_filename).parent
        version = blake2s(repr((types, _machine())).encode(), digest_size=8).hexdigest()
        name = f"{function.__module__}.{function.__name__}-{version}.kernel"
        self._files = [own / name for own in _caches(folder)]
        # A kernel holds copies of subroutines from other files.
        self._sources = [_digest(own) for own in (*map(_LIBRARY.joinpath, _SHARED_FOLDERS), folder)]

    def load(self) -> MachineCode | None:
        for file in self._files:
            with suppress(OSError, EOFError, pickle.UnpicklingError), file.open("rb") as stored:
                if pickle.load(stored) == self._sources:
                    return MachineCode(*pickle.load(stored))
        return None

    def save(self, code: MachineCode) -> None:
        """If no folder can be written, the next process compiles it again."""
        for file in self._files:
            draft = file.with_suffix(f".{os.urandom(8).hex()}")
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(pickle.dumps(self._sources) + pickle.dumps(tuple(code)))
                draft.replace(file)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()


def _caches(source_folder: Path) -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    return [source_folder / "__pycache__", user_cache_path("wornpath")]


@cache
def _machine() -> tuple[object, ...]:
    """All but the source that decides what the compiler makes."""
    names = ("CPU_NAME", "CPU_FEATURES", "BOUNDSCHECK", "OPT")
    processor, *options = (os.environ.get(f"NUMBA_{name}") for name in names)
    host = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    versions = sys.implementation.cache_tag, crc32((NUMBA / "_version.py").read_bytes())
    return llvm.get_process_triple(), processor, processor == "generic" or host, options, versions


@cache
def _digest(folder: Path) -> int:
    return crc32(b"".join(source.read_bytes() for source in sorted(folder.glob("*.py"))))
