"""Work on many rows, a piece at a time, so that it stays in the cache and uses several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

THREADS = min(os.cpu_count() or 1, 4)  # past this, they only wait for the interpreter
PIECE = 1 << 15

Arrays = dict[str, NDArray[Any]]
Piece = TypeVar("Piece")
Result = TypeVar("Result")


def in_threads(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """As `map`, with a few pieces under way. A pool's own `map` would take them all at once."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for piece in pieces:
            waiting.append(pool.submit(work, piece))
            if len(waiting) > THREADS + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def in_pieces(work: Callable[[int, int], Arrays], rows: int, room: int) -> Arrays:
    """What `work(first, stop)` gives for each piece, end to end. No whole is longer than `room`."""
    if rows <= PIECE:
        return work(0, rows)
    wholes: Arrays = {}
    filled: dict[str, int] = {}
    firsts = range(0, rows, PIECE)
    with ThreadPoolExecutor(THREADS) as pool:
        for piece in pool.map(work, firsts, [*firsts[1:], rows]):
            for name, part in piece.items():
                if name not in wholes:  # only what is written takes memory
                    wholes[name], filled[name] = np.empty(room, part.dtype), 0
                wholes[name][filled[name] : filled[name] + len(part)] = part
                filled[name] += len(part)
    return {name: whole[: filled[name]] for name, whole in wholes.items()}
