"""What was last published of one view, and how a new answer differs from it."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from mining import Pattern, Patterns, Visits
from streams.stages.miner.fingerprints import fingerprints
from streams.stages.miner.parts import Parts, last_to_merge

Pages: TypeAlias = tuple[str, ...]
Layer: TypeAlias = dict[Pages, tuple[int, int] | None]  # count and visits, or None once it left

_decode = msgspec.msgpack.Decoder(Layer).decode


class News(NamedTuple):
    entered: list[Pattern]
    changed: list[Pattern]
    left: list[Pages]


class Published:
    """Compares in arrays, so a step pays in Python only for the patterns that it publishes.

    It is stored as numbered layers, of which a later one overrides an earlier.
    """

    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self._layers = {number: _decode(stored[str(number)]) for number in sorted(map(int, stored))}
        entries = _flatten(self._layers.values(), bottom=True)
        encoded = Visits.of(entries)
        self._ids = fingerprints(encoded.pages, encoded.rows)
        self._pages = dict(zip(self._ids.tolist(), entries, strict=True))
        self._count, visits = np.array(list(entries.values()), np.int64).reshape(-1, 2).T
        self._support = self._count / visits

    def listed(self) -> list[Pages]:
        return list(self._pages.values())

    def update(self, patterns: Patterns, change: float) -> News:
        """Note and return what entered, what moved by more than `change`, and what left."""
        if not patterns and not self._pages:
            return News([], [], [])
        ids = fingerprints(patterns.pages, patterns.rows)
        _, old, new = np.intersect1d(self._ids, ids, assume_unique=True, return_indices=True)
        count, support = patterns.count.copy(), patterns.count / patterns.visits
        still = _near(self._count[old], count[new], change)
        still &= _near(self._support[old], support[new], change)
        count[new[still]], support[new[still]] = self._count[old[still]], self._support[old[still]]

        left = [self._pages.pop(gone) for gone in np.delete(self._ids, old).tolist()]
        self._ids, self._count, self._support = ids, count, support
        entered = self._read(patterns, np.delete(np.arange(len(ids)), new))
        changed = self._read(patterns, new[~still])
        layer: Layer = {p.pages: (p.count, patterns.visits) for p in entered + changed}
        self._append(layer | dict.fromkeys(left))
        return News(entered, changed, left)

    def parts(self) -> Parts:
        return {str(n): partial(msgspec.msgpack.encode, layer) for n, layer in self._layers.items()}

    def _read(self, patterns: Patterns, rows: NDArray[np.intp]) -> list[Pattern]:
        if not len(rows):
            return []
        chosen = patterns.select(rows)
        read = chosen[:]
        ids = self._ids[rows[chosen.order]].tolist()
        self._pages.update(zip(ids, (pattern.pages for pattern in read), strict=True))
        return read

    def _append(self, layer: Layer) -> None:
        if not layer:
            return
        number = max(self._layers, default=0) + 1
        self._layers[number] = layer
        merged = list(self._layers)[-last_to_merge([*map(len, self._layers.values())]) :]
        layers = [self._layers.pop(old) for old in merged]
        self._layers[number] = _flatten(layers, bottom=not self._layers)


def _near(old: NDArray[Any], new: NDArray[Any], change: float) -> NDArray[np.bool_]:
    near: NDArray[np.bool_] = np.abs(new - old) <= change * old
    return near


def _flatten(layers: Iterable[Layer], bottom: bool) -> Layer:
    """Layers as one. At the bottom there is nothing left for a None to override."""
    flat: Layer = {}
    for layer in layers:
        flat |= layer
    return {pages: entry for pages, entry in flat.items() if entry} if bottom else flat
