"""Row groups: the stored form of history, from which a question reads only the columns it needs.

4 bytes     the length of the header
header      where each column lies
columns     steps, time, elapsed, ids, and one for each tag
"""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining import packing
from mining.ids import ids_of
from mining.jit.kernels import Flags
from mining.projection import projected
from mining.rows import Rows, starts_of
from mining.tags import Tag
from mining.visit_buffer import VisitBuffer
from mining.visits import Visits

# A tag's column is called `tags.NAME`, and `tags` stands for all of them.
EVERY_COLUMN = ("time", "elapsed", "tags", "ids")

_HEADER = packing.Kind("row group", 1, ("places",))
_COLUMN = packing.Kind("column", 1, ("names", "values", "length", "origin", "ticks"))
_HEADER_BYTES = 16_000  # enough for the longest names of all tags
READERS = 2  # threads. More would only wait for Python's lock, which reading RocksDB holds.
_TICKS = (1, 1000)  # in a second


type PageTest = Callable[[Sequence[str]], Flags] | None


class Outdated(Exception):
    """The row group has been merged or deleted since. Ask the site's next snapshot."""


class RowGroup(NamedTuple):
    """Visits that ended from `since` up to, but not at, `until`.

    >>> visits = Visits.of([{"pages": ["/"], "time": 9, "tags": {"os": "iOS", "plan": "a"}}])
    >>> data = encode(visits)
    >>> group = RowGroup(9, 10, visits=1, steps=1, read=lambda start, stop: data[start:stop])
    >>> list(group.table(["tags.os"]).records())
    [Visit(pages=('/',), time=None, elapsed=None, tags={'os': 'iOS'}, id=None)]
    """

    since: int
    until: int
    visits: int
    steps: int
    read: Callable[[int, int], bytes]  # a range of its bytes; raises `Outdated`

    def table(self, columns: Collection[str] = EVERY_COLUMN, test: PageTest = None) -> Visits:
        """With a `test`, it is `projected` on the pages that pass it."""
        head = self.read(0, _HEADER_BYTES)
        body = 4 + int.from_bytes(head[:4])
        head = head if body <= len(head) else self.read(0, body)
        stored = {
            name: _COLUMN.unpack(self.read(body + start, body + stop))
            for name, (start, stop) in _HEADER.unpack(head[4:body])["places"].items()
            if name == "steps" or _is_among(name, columns)
        }
        steps = stored.pop("steps")
        weight = np.ones(self.visits, np.int64)
        time, elapsed, ids = (stored.pop(name, None) for name in ("time", "elapsed", "ids"))
        rows = Rows(steps["values"].astype(np.int32), starts_of(steps["length"]), weight)
        visits = Visits(
            steps["names"],
            rows,
            time=_seconds(time, np.float64) if time else None,
            elapsed=elapsed["values"] if elapsed else None,  # in ticks, until few are left
            tags={
                name.removeprefix("tags."): Tag(tag["names"], tag["values"].astype(np.uint16))
                for name, tag in stored.items()
            },
            ids=ids_of(ids["names"]) if ids else None,
        )
        visits = projected(visits, test(visits.pages)) if test else visits
        seconds = _seconds(elapsed | {"values": visits.elapsed}, np.float32) if elapsed else None
        return replace(visits, elapsed=seconds)


def encode(visits: Visits) -> bytes:
    """Each row must be one visit, and each page text."""
    label, start, _ = visits.rows
    columns = {"steps": _COLUMN.pack(names=list(visits.pages), values=label, length=np.diff(start))}
    for name, seconds in (("time", visits.time), ("elapsed", visits.elapsed)):
        if seconds is not None:
            columns[name] = _COLUMN.pack(**_in_ticks(seconds))
    for name, tag in visits.tags.items():
        columns[f"tags.{name}"] = _COLUMN.pack(names=list(tag.values), values=tag.code)
    if visits.ids is not None:
        columns["ids"] = _COLUMN.pack(names=visits.ids.tolist())
    ends = np.cumsum([0, *map(len, columns.values())]).tolist()
    header = _HEADER.pack(places=dict(zip(columns, pairwise(ends), strict=True)))
    return b"".join([len(header).to_bytes(4), header, *columns.values()])


def gather(
    groups: Sequence[RowGroup],
    window: Visits,
    since: float,
    until: float,
    columns: Collection[str],
    test: PageTest = None,
) -> Visits:
    """One table of the visits that ended in a span, from row groups and then from the window.

    With a `test`, it is `projected` on the pages that pass it.
    """

    def in_span(visits: Visits) -> Visits:
        assert visits.time is not None
        return visits.where((since <= visits.time) & (visits.time < until))

    def read(group: RowGroup) -> Visits:
        if since <= group.since and group.until <= until:
            return group.table(columns, test)
        return _only(in_span(group.table([*columns, "time"], test)), columns)

    buffer = VisitBuffer(
        rows=sum(group.visits for group in groups) + len(window.rows.weight),
        steps=sum(group.steps for group in groups) + len(window.rows.label),
    )
    with ThreadPoolExecutor(READERS) as pool:
        parts = pool.map(read, groups)
        last = [_only(in_span(window), columns)] if window.total else []
        last = [projected(own, test(own.pages)) if test else own for own in last]
        for part in chain(parts, last):
            buffer.append(part)
    return buffer.table()


def _is_among(name: str, columns: Collection[str]) -> bool:
    return name in columns or name.partition(".")[0] in columns


def _only(visits: Visits, columns: Collection[str]) -> Visits:
    tags = {name: tag for name, tag in visits.tags.items() if _is_among(f"tags.{name}", columns)}
    others = {name: getattr(visits, name) for name in ("time", "elapsed", "ids") if name in columns}
    return Visits(visits.pages, visits.rows, tags=tags, **others)


def _in_ticks(seconds: NDArray[Any]) -> dict[str, Any]:
    """As whole seconds or milliseconds, which take less room, if that loses nothing."""
    if len(seconds) and not np.isnan(seconds).any():
        origin = int(seconds.min())
        for ticks in _TICKS:
            values = np.rint((seconds.astype(np.float64) - origin) * ticks).astype(np.int64)
            column = {"values": values, "origin": origin, "ticks": ticks}
            if np.array_equal(_seconds(column, seconds.dtype), seconds):
                return column
    return {"values": seconds, "origin": 0, "ticks": 1}


def _seconds(column: dict[str, Any], dtype: Any) -> Any:
    values, origin, ticks = column["values"], column["origin"], column["ticks"]
    if ticks > 1 or origin:
        values = (values.astype(np.int64) + origin * ticks) / ticks
    return values.astype(dtype)
