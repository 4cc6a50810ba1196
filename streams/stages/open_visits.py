"""The clicks of visits that have not ended, and how they are stored.

Each step appends its changes to a journal, and rewrites about as many bytes of the shards, in
turn. A journal entry is deleted once every shard is newer. So a step writes twice what changed,
however many visits are open, and recovery reads a small multiple of them.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import msgspec
from msgspec.msgpack import decode, encode

from streams.ingest.stitching import CLICK_SIZE, Trail, in_order

SHARDS = 64
WRITE_OVERHEAD_BYTES = 2_000  # what a write is reckoned to cost beyond its size
SHARED_VALUES = 200_000


class Open(msgspec.Struct, array_like=True, gc=False, tag=0):
    """One visitor's clicks, which in a backlog may be those of several visits."""

    site: str
    visitor: int
    trail: Trail
    earliest: float  # none of these visits has its last click before this
    arrived_at: float  # when the latest of the clicks came in
    is_late: bool


class Ended(msgspec.Struct, array_like=True, gc=False, tag=1):
    visitor: int
    clicks: int  # from the start of the visitor's clicks in order


class OpenVisits:
    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self.shards: list[dict[int, Open]] = [{} for _ in range(SHARDS)]
        self.clicks = 0
        self._shared: dict[Any, Any] = {}
        self._changes: list[Open | Ended] = []
        self._credit_bytes = 0
        self._written_at: dict[int, int] = {}  # by shard, the last journal entry that it includes
        self._journal = sorted(int(n.partition("/")[2]) for n in stored if n.startswith("journal/"))

        for shard in range(SHARDS):
            if value := stored.get(_shard_name(shard)):
                self._written_at[shard], visitors = decode(value, type=tuple[int, list[Open]])
                for visitor in visitors:
                    self._add(visitor)
        for entry in self._journal:
            for change in decode(stored[_entry_name(entry)], type=list[Open | Ended]):
                if entry > self._written_at.get(_shard_of(change.visitor), 0):
                    self._add(change) if isinstance(change, Open) else self._end(change)
        self._entry = max([0, *self._journal, *self._written_at.values()])

    def __len__(self) -> int:
        return sum(map(len, self.shards))

    def __iter__(self) -> Iterator[Open]:
        return chain.from_iterable(shard.values() for shard in self.shards)

    def add(self, clicks: Open) -> None:
        self._changes.append(clicks)
        self._add(clicks)

    def end(self, visitor: int, clicks: int) -> None:
        self._changes.append(ended := Ended(visitor, clicks))
        self._end(ended)

    def _add(self, new: Open) -> None:
        if len(self._shared) > SHARED_VALUES:
            self._shared.clear()
        share = self._shared.setdefault  # equal pages are one object, which halves the memory
        trail = new.trail.copy()
        pages = trail[2::CLICK_SIZE]
        trail[2::CLICK_SIZE] = map(share, pages, pages)
        self.clicks += len(pages)
        shard = self.shards[_shard_of(new.visitor)]
        if old := shard.get(new.visitor):
            old.trail += trail
            old.earliest = min(old.earliest, new.earliest)
            old.arrived_at = new.arrived_at
            old.is_late |= new.is_late
        else:
            site = share(new.site, new.site)
            shard[new.visitor] = msgspec.structs.replace(new, site=site, trail=trail)

    def _end(self, ended: Ended) -> None:
        shard = self.shards[_shard_of(ended.visitor)]
        visitor = shard[ended.visitor]
        self.clicks -= ended.clicks
        if ended.clicks * CLICK_SIZE == len(visitor.trail):
            del shard[ended.visitor]
        else:
            visitor.trail = list(chain.from_iterable(in_order(visitor.trail)[ended.clicks :]))

    def writes(self) -> dict[str, bytes | None]:
        changes, self._changes = self._changes, []
        if not changes:
            return {}
        if not self.clicks:
            names = [*map(_entry_name, self._journal), *map(_shard_name, self._written_at)]
            self._journal, self._written_at, self._credit_bytes = [], {}, 0
            return dict.fromkeys(names)

        self._entry += 1
        value = encode(changes)
        writes: dict[str, bytes | None] = {_entry_name(self._entry): value}
        self._credit_bytes += len(value) + WRITE_OVERHEAD_BYTES
        for shard in sorted(range(SHARDS), key=lambda shard: self._written_at.get(shard, 0)):
            if self._credit_bytes <= 0:
                break
            value = encode((self._entry, list(self.shards[shard].values())))
            writes[_shard_name(shard)], self._written_at[shard] = value, self._entry
            self._credit_bytes -= len(value) + WRITE_OVERHEAD_BYTES
        self._credit_bytes = min(self._credit_bytes, 0)

        oldest = min(self._written_at.get(shard, 0) for shard in range(SHARDS))
        self._journal.append(self._entry)
        while self._journal and self._journal[0] <= oldest:
            writes[_entry_name(self._journal.pop(0))] = None
        return writes


def _shard_of(visitor: int) -> int:
    return (visitor >> 32) % SHARDS  # the low bits chose the partition


def _shard_name(shard: int) -> str:
    return f"open/{shard}"


def _entry_name(entry: int) -> str:
    return f"journal/{entry}"
