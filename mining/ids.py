"""Visit ids, and the rule that a site counts each once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Flags, Longs

type Ids = NDArray[Any]  # of NumPy's StringDType, with "" where a visit has none


def ids_of(ids: Sequence[str | int | None]) -> Ids:
    """An integer stands for its digits."""
    return np.array(["" if id is None else id for id in ids], np.dtypes.StringDType())


class SeenIds:
    """A set of ids, as their sorted 64-bit hashes.

    Python salts its hash of text, so nobody can prepare two ids that collide.

    >>> seen = SeenIds()
    >>> seen.add(ids_of(["a", None, "a", None])), seen.add(ids_of(["b", "a"]))
    (array([ True,  True, False,  True]), array([ True, False]))
    """

    def __init__(self) -> None:
        self._hashes: Longs = np.empty(0, np.int64)

    def add(self, ids: Ids) -> Flags:
        """For each visit, whether it counts: it has no id, or is the first with its own."""
        hashes, first = np.unique(_hashed(ids), return_index=True)
        place, is_there = self._find(hashes)
        is_new = ~is_there & (hashes != _NO_ID)
        self._hashes = np.insert(self._hashes, place[is_new], hashes[is_new])
        counts: Flags = ids == ""
        counts[first[is_new]] = True
        return counts

    def discard(self, ids: Ids) -> None:
        place, is_there = self._find(np.sort(_hashed(ids)))
        self._hashes = np.delete(self._hashes, place[is_there])

    def _find(self, hashes: Longs) -> tuple[Longs, Flags]:
        place = np.searchsorted(self._hashes, hashes)
        is_there = place < len(self._hashes)
        is_there[is_there] = self._hashes[place[is_there]] == hashes[is_there]
        return place, is_there


_NO_ID = hash("")


def _hashed(ids: Ids) -> Longs:
    return np.fromiter(map(hash, ids.tolist()), np.int64, len(ids))
