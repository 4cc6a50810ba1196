"""From a view's answer to the records of the `patterns` and `status` topics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.json import encode
from numpy.typing import NDArray

from mining import Pattern, Patterns, Visits
from mining.asking.answer import moment
from mining.asking.source import View
from mining.rows import Rows, concatenate, used_labels
from streams.config.settings import Topics
from streams.stages.parts import Parts, last_to_merge
from streams.stages.stage import MAX_RECORD_BYTES, Output

type Pages = tuple[str, ...]
type Layer = dict[Pages, tuple[int, int] | None]  # count and visits, or None once it left

PUBLISHED_BYTES = 600  # of memory, for each pattern

_decode = msgspec.msgpack.Decoder(Layer).decode


class News(NamedTuple):
    entered: list[Pattern]
    changed: list[Pattern]
    left: list[Pages]


class Published:
    """Compares in arrays, so a checkpoint pays in Python only for the patterns that it publishes.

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

    @property
    def nbytes(self) -> int:
        return PUBLISHED_BYTES * len(self._pages)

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


VERSION = 1
CUTS_SHOWN, CUT_BYTES = 20, 100_000


def status_of(view: View) -> dict[str, Any]:
    patterns = view.patterns
    cut = [] if patterns.complete else [list(p.pages) for p in patterns.cut[:CUTS_SHOWN]]
    while len(encode(cut)) > CUT_BYTES:  # a prefix of a cut pattern covers all that it does
        cut = cut[:-1] or [cut[0][:-1]]
    return {
        "visits": patterns.visits,
        "since": moment(view.since),
        "until": moment(view.until),
        "patterns": len(patterns),
        "complete": patterns.complete,
        "cut": cut,
    }


class Publisher:
    """Writes the records of one view of one site."""

    def __init__(self, topics: Topics, site: str, view: str, now: float) -> None:
        self._topics = topics
        self._key = {"site": site, "view": view}
        self._time = moment(now)

    def news(self, news: News, visits: int) -> list[Output]:
        outputs = self.tombstones(news.left)
        for change, patterns in (("entered", news.entered), ("changed", news.changed)):
            for pages, count, max_count in patterns:
                key = {**self._key, "pattern": pages}
                value = {
                    "v": VERSION,
                    **key,
                    "change": change,
                    "count": count,
                    "max_count": max_count,
                    "support": count / visits,
                    "visits": visits,
                    "time": self._time,
                }
                outputs.append(Output(self._topics.patterns, encode(key), encode(value)))
        return outputs

    def tombstones(self, patterns: Iterable[Pages]) -> list[Output]:
        keys = (encode({**self._key, "pattern": pages}) for pages in patterns)
        return [Output(self._topics.patterns, key, None) for key in keys]

    def status(self, status: dict[str, Any] | None) -> Output:
        value = status and encode({"v": VERSION, **self._key, **status, "time": self._time})
        return Output(self._topics.status, encode(self._key), value or None)


BYTES_PER_PATTERN = 500  # on average; very long page names lower the cap
MAX_PATTERN_BYTES = MAX_RECORD_BYTES // 2 - 5_000  # its record has it twice


def capped(patterns: Patterns, most: int) -> Patterns:
    """At most so many patterns. The longest go first, and of one length the least frequent.

    Equals stay or go together, so that the choice does not flicker from checkpoint to checkpoint.
    """
    if not patterns:
        return patterns
    rows = patterns.rows
    size = np.add.reduceat(of_pages(_bytes_in_json, patterns.pages, rows), rows.start[:-1])
    room = most * BYTES_PER_PATTERN
    if len(patterns) <= most and size.sum() <= room and size.max() <= MAX_PATTERN_BYTES:
        return patterns

    rank = np.diff(rows.start) * (patterns.visits + 1) - patterns.max_count
    order = np.argsort(rank)
    size = np.where(size > MAX_PATTERN_BYTES, room + 1, size)[order]
    first_out = order[min(most, int(np.searchsorted(size.cumsum(), room, "right")))]
    kept = patterns.select(rank < rank[first_out])
    near = np.diff(rows.start) <= rows.start[first_out + 1] - rows.start[first_out] + 1
    lost = patterns.select(near & (rank >= rank[first_out]))
    return replace(kept, cut_at=_cut(kept, lost.rows))


def _bytes_in_json(page: str) -> int:
    return len(encode(page)) + 1


def _cut(kept: Patterns, lost: Rows) -> Patterns:
    """The patterns that lost an extension, here or while they were mined."""
    pages, earlier = kept.pages, kept.cut
    if np.diff(lost.start).min() == 1 or not np.diff(earlier.rows.start).all():
        return kept.cut_everywhere().cut
    shorter = lost.start - np.arange(len(lost.start))
    prefixes = Rows(np.delete(lost.label, lost.start[1:] - 1), shorter, lost.weight)
    cut = fingerprints(pages, concatenate([prefixes, earlier.rows]))
    return replace(kept.select(np.isin(fingerprints(pages, kept.rows), cut)), cut_at=None)


def fingerprints(pages: Sequence[str], rows: Rows) -> NDArray[np.uint64]:
    """The sum of a hash of each page with its position.

    Python salts its hash of text, so nobody can prepare two patterns that collide. For the same
    reason a fingerprint means nothing to another process, and is never stored.
    """
    position = np.arange(len(rows.label)) - np.repeat(rows.start[:-1], np.diff(rows.start))
    mixed = (of_pages(hash, pages, rows) + position).view(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # the finaliser of SplitMix64
        mixed ^= mixed >> 30
        mixed *= factor
    return np.add.reduceat(mixed ^ (mixed >> 31), rows.start[:-1])


def of_pages(function: Callable[[str], int], pages: Sequence[str], rows: Rows) -> NDArray[np.int64]:
    """The function's value at every step of every row. It is called once for each page in use."""
    used = used_labels(rows, len(pages))
    value = np.zeros(len(pages), np.int64)
    value[used] = [function(pages[label]) for label in used.tolist()]
    return value[rows.label]
