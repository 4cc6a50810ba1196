"""The clicks that were kept, in columns."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining.tags import MAX_CHARACTERS, OTHER
from streams.ingest.jit.memo import Names

_LARGE = 100_000
MAX_TAG_VALUES = 65_000  # while reading. The visits then keep as many as `mining.tags` allows.


class ClickTable(dict[str, NDArray[Any]]):
    """Columns by name. One that would hold only zeros may be left out.

    time, kind, detail, referrer   as in `jit.visits.Columns`
    page, site, tag:NAME           codes in a `Vocabulary`
    person, session, client        hashes of a visitor's id, a session's, and an address and agent
    person name, and so on         the texts behind those, where they are needed
    key, bare key                  as the click intake's `KeyingFilter` has them
    visitor                        numbers the visitors of all sites, from 0
    rank                           orders the clicks of one time, before the rows' own order does
    line                           where the click stands in its batch or file
    """

    @property
    def rows(self) -> int:
        return len(self["time"]) if self else 0

    def column(self, name: str, dtype: type[np.generic] = np.int64) -> NDArray[Any]:
        return self[name] if name in self else np.zeros(self.rows, dtype)

    def take(self, rows: NDArray[np.integer]) -> ClickTable:
        return ClickTable({name: column.take(rows) for name, column in self.items()})

    def where(self, is_kept: NDArray[np.bool_]) -> ClickTable:
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    @staticmethod
    def join(parts: Iterable[ClickTable]) -> ClickTable:
        parts = list(parts)
        whole = GrowingTable(sum(part.rows for part in parts))
        for part in parts:
            whole.append(part)
        return whole.table()


class GrowingTable:
    """Lets each part go once it is copied, so that there is never a second copy of them all."""

    def __init__(self, room: int = 0) -> None:
        self._columns: dict[str, NDArray[Any]] = {}
        self._rows, self._room = 0, room

    def append(self, part: ClickTable) -> None:
        start, stop = self._rows, self._rows + part.rows
        if stop > self._room:
            # Only what is written takes memory, so a large table can have ample room at once.
            self._room = 2 * stop if stop < _LARGE else max(4 * stop, 256 * _LARGE)
            for name, old in self._columns.items():
                self._columns[name] = np.zeros(self._room, old.dtype)
                self._columns[name][:start] = old[:start]
        for name, column in part.items():
            if name not in self._columns:
                self._columns[name] = np.zeros(self._room, column.dtype)
            self._columns[name][start:stop] = column
        self._rows = stop

    def table(self) -> ClickTable:
        return ClickTable({name: column[: self._rows] for name, column in self._columns.items()})


class Vocabulary:
    """The texts behind a `ClickTable`'s codes. The code 0 is no page, no tag, the default site."""

    def __init__(self) -> None:
        self.pages, self.sites = Names(), Names()
        self.tags: dict[str, Names] = defaultdict(Names)

    @property
    def size(self) -> int:
        """In characters, with a hundred for each entry. Endless once a tag runs short of room."""
        tables = [self.pages, self.sites, *self.tags.values()]
        if any(len(values.names) >= MAX_TAG_VALUES / 2 for values in tables[2:]):
            return sys.maxsize
        return sum(names.characters + 100 * len(names.names) for names in tables)

    def tag_code(self, tag: str, value: str) -> int:
        values = self.tags[tag]
        is_full = len(values.names) >= MAX_TAG_VALUES and value not in values
        return values.code(OTHER if is_full or len(value) > MAX_CHARACTERS else value)
