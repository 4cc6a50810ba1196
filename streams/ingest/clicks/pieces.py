"""Work on many rows, a piece at a time, so that it stays in the cache and uses several cores."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

THREADS = min(os.process_cpu_count() or 1, 4)  # past this, they only wait for the interpreter
PIECE = 1 << 16

Arrays = dict[str, NDArray[Any]]


def in_threads[Piece, Result](
    work: Callable[[Piece], Result], pieces: Iterable[Piece]
) -> Iterator[Result]:
    """As `map`, with a few pieces under way."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(work, pieces, buffersize=THREADS + 1)


def in_pieces(work: Callable[[int, int], Arrays], rows: int, **rooms: int) -> Arrays:
    """What `work(first, stop)` gives for each piece, end to end.

    A whole is no longer than `rows`, or than the room that is given under its name.
    """
    if rows <= PIECE:
        return work(0, rows)
    wholes: Arrays = {}
    firsts = range(0, rows, PIECE)
    ends = [Future[Counter[str]]() for _ in range(len(firsts) + 1)]  # of the pieces so far
    ends[0].set_result(Counter())

    def add(number: int) -> None:
        """Each thread copies its own piece, once it knows where the one before ends."""
        try:
            piece = work(firsts[number], min(firsts[number] + PIECE, rows))
            start = ends[number].result()
            for name in () if number else piece:  # only what is written takes memory
                wholes[name] = np.empty(rooms.get(name, rows), piece[name].dtype)
        except BaseException as error:
            ends[number + 1].set_exception(error)
            raise
        ends[number + 1].set_result(stop := start + Counter({n: len(p) for n, p in piece.items()}))
        for name, part in piece.items():
            wholes[name][start[name] : stop[name]] = part

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(add, range(len(firsts))))
    for name, whole in wholes.items():
        whole.resize(ends[-1].result()[name], refcheck=False)  # so that the rest can be reused
    return wholes


def both[Result](one: Callable[[], object], other: Callable[[], Result], rows: int) -> Result:
    """What the other gives. They run side by side if there are many rows."""
    if rows <= PIECE:
        one()
        return other()
    with ThreadPoolExecutor(1) as pool:
        done, result = pool.submit(one), other()
    done.result()
    return result
