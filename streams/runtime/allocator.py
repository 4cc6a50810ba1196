"""Makes glibc's allocator reuse what is freed, since each fresh page costs a fault."""

import ctypes
import platform
import time
from threading import Thread

TRIM_SECONDS = 5
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from malloc.h


def reuse_freed() -> ctypes.CDLL | None:
    """Call it before any other thread starts. Gives the C library, if it is glibc.

    Each thread would get an arena of its own, whose free end `malloc_trim` leaves alone.
    """
    if platform.libc_ver()[0] != "glibc":
        return None
    libc = ctypes.CDLL(None)
    for option, value in (M_ARENA_MAX, 1), (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**30):
        libc.mallopt(option, value)
    return libc


def keep_lean() -> None:
    """The same, but what is free goes back every few seconds. So a backlog leaves none behind."""
    if libc := reuse_freed():
        Thread(target=_trim, args=(libc,), name="trim", daemon=True).start()


def _trim(libc: ctypes.CDLL) -> None:
    while True:
        time.sleep(TRIM_SECONDS)
        libc.malloc_trim(0)
