"""The clicks of visits that have not ended, and how they are stored.

They lie in chunks. A chunk is written once, and beside it a bit for each click that has ended. It
is written anew when most of its clicks have ended, or when it is merged with others of its size. So
what a checkpoint writes is in proportion to what changed, however many visits are open.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mining.jit.kernels import Flags, Ints
from streams.ingest.clicks.click_table import ClickTable
from streams.ingest.jit.memo import Dictionary, Names
from streams.stages import keyed_clicks, migrations
from streams.stages.parts import Parts, changes, last_to_merge, under

MERGED_CLICKS = 16_000  # at most, in a chunk
SPARE_VISITORS = 10_000
_PREFIXES = ("clicks/", "ended/", "open/", "journal/")  # the last two are those of format 1
_VISITOR = np.dtype(
    [
        ("clicks", np.int64),
        ("earliest", np.float64),  # none of its visits has its last click before this
        ("arrived_at", np.float64),  # when the latest of its clicks came in
        ("site", np.int32),
        ("is_late", np.bool_),
    ],
    align=True,
)


@dataclass
class _Chunk:
    clicks: ClickTable  # with the `number` of each click's visitor
    is_open: Flags
    name: str = field(default_factory=partial(secrets.token_hex, 8))

    @staticmethod
    def of(clicks: ClickTable) -> _Chunk:
        return _Chunk(clicks, np.ones(clicks.rows, np.bool_))

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.is_open))

    def parts(self) -> Iterator[tuple[str, Callable[[], bytes]]]:
        yield f"clicks/{self.name}", lambda: keyed_clicks.pack(self.clicks)
        if self.size < self.clicks.rows:
            yield f"ended/{self.name}/{self.size}", lambda: np.packbits(~self.is_open).tobytes()


class OpenVisits:
    """`visitors` has a row for each visitor, whose `clicks` are 0 once all have ended."""

    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self._stored: Parts = {name: bytes for name in stored if name.startswith(_PREFIXES)}
        self._chunks: list[_Chunk] = []
        ended = {name.split("/")[0]: bits for name, bits in under("ended/", stored).items()}
        for name, value in under("clicks/", stored).items():
            clicks = keyed_clicks.unpack(value)
            bits = np.frombuffer(ended.get(name, b"\0"), np.uint8)
            self._chunks.append(_Chunk(clicks, np.unpackbits(bits, count=clicks.rows) == 0, name))
        self._number_afresh()
        self.add(keyed_clicks.unpack(migrations.stored_clicks(stored)))

    def __len__(self) -> int:
        return self._size

    @property
    def visitors(self) -> np.ndarray:
        return self._visitors[: self._numbers.size]

    def add(self, clicks: ClickTable) -> None:
        if clicks.rows:
            self._chunks.append(_Chunk.of(clicks))
            self._number(self._chunks[-1])

    def clicks_of(self, is_chosen: Flags) -> ClickTable:
        """All the clicks of some visitors. Each has its visitor's `number`, and its own place."""
        parts = []
        for index, chunk in enumerate(self._chunks):
            if len(rows := np.flatnonzero(is_chosen.take(chunk.clicks["number"]) & chunk.is_open)):
                place = {"chunk": np.full(len(rows), index), "row": rows}
                parts.append(ClickTable(chunk.clicks.take(rows) | place))
        return keyed_clicks.joined(parts) if parts else ClickTable()

    def end(self, clicks: ClickTable, has_ended: Flags) -> None:
        """Take out some of the clicks that `clicks_of` has just given."""
        if not has_ended.any():
            return
        number, chunk, row = (clicks[name][has_ended] for name in ("number", "chunk", "row"))
        firsts = np.flatnonzero(np.diff(chunk, prepend=-1))
        for index, rows in zip(chunk[firsts].tolist(), np.split(row, firsts[1:]), strict=True):
            self._chunks[index].is_open[rows] = False
        np.subtract.at(self._visitors["clicks"], number, 1)
        gone = _distinct(number[self._visitors["clicks"][number] == 0])
        self._visitors[gone] = 0, np.inf, 0, 0, False
        self._size -= len(gone)
        self.clicks -= len(number)

    def writes(self, afresh: bool = False) -> dict[str, bytes | None]:
        """With `afresh`, nothing that has ended stays behind."""
        chunks = [self._thinned(chunk, afresh) for chunk in self._chunks if chunk.size]
        chunks.sort(key=lambda chunk: -chunk.size)
        if (merged := last_to_merge([chunk.size for chunk in chunks], MERGED_CLICKS)) > 1:
            parts = [chunk.clicks.where(chunk.is_open) for chunk in chunks[-merged:]]
            chunks[-merged:] = [_Chunk.of(keyed_clicks.joined(parts))]
        self._chunks = chunks
        if afresh or self._numbers.size > 2 * self._size + SPARE_VISITORS:
            self._number_afresh()
        before, self._stored = self._stored, dict(part for own in chunks for part in own.parts())
        return changes(before, self._stored)

    def _thinned(self, chunk: _Chunk, afresh: bool) -> _Chunk:
        is_costless = afresh or f"clicks/{chunk.name}" not in self._stored
        is_wasteful = chunk.size < chunk.clicks.rows * (1 if is_costless else 0.5)
        return _Chunk.of(chunk.clicks.where(chunk.is_open)) if is_wasteful else chunk

    def _number_afresh(self) -> None:
        self.sites, self._numbers, self._visitors = Names(), Dictionary(), np.zeros(0, _VISITOR)
        self._size = self.clicks = 0
        for chunk in self._chunks:
            self._number(chunk)

    def _number(self, chunk: _Chunk) -> None:
        """Count a chunk's open clicks to their visitors."""
        clicks = chunk.clicks.where(chunk.is_open)
        number, _ = self._numbers.add(clicks["visitor"])
        if (lacking := self._numbers.size - len(self._visitors)) > 0:
            blank = np.array((0, np.inf, 0, 0, False), _VISITOR)
            self._visitors = np.append(self._visitors, blank.repeat(lacking + self._size // 2))
        chunk.clicks["number"] = np.zeros(chunk.clicks.rows, np.int32)
        chunk.clicks["number"][chunk.is_open] = number

        visitors, (sites, which) = self._visitors, keyed_clicks.distinct(clicks["site"])
        self._size += len(_distinct(number[visitors["clicks"][number] == 0]))
        self.clicks += clicks.rows
        np.add.at(visitors["clicks"], number, 1)
        np.minimum.at(visitors["earliest"], number, clicks["time"])
        np.maximum.at(visitors["arrived_at"], number, clicks["arrived_at"])
        visitors["site"][number] = self.sites.codes(sites)[which]
        visitors["is_late"][number[clicks["is_late"]]] = True


def _distinct(numbers: Ints) -> Ints:
    """Several times as fast as `np.unique`, which hashes."""
    numbers = np.sort(numbers)
    return numbers.compress(np.diff(numbers, prepend=-1))
