"""The visit table: what a file is read into, what travels and is stored, and what is asked."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mining import frames, packing
from mining.ids import Ids, SeenIds, ids_of
from mining.jit.kernels import Floats, Reals
from mining.labels import Labels
from mining.rows import (
    Rows,
    concatenate,
    distinct,
    kept_weight,
    row_numbers,
    starts_of,
    take,
    take_steps,
    used_labels,
)
from mining.tags import NONE, Tag, Tags, Value, join_tags, tags_of
from mining.times import seconds

type AnyVisits = Visits | Iterable[Iterable[Hashable]] | frames.Frame

_VISITS_AT_ONCE = 65_536  # so that their pages need not all be held in a list
_DETAILS = ("time", "elapsed", "tags", "ids")
_STORED = packing.Kind("visits", 2, ("pages", "label", "length", "weight", *_DETAILS))


class Visit(NamedTuple):
    """One row of the table. A field that the visit lacks is None."""

    pages: Sequence[Any]
    time: float | None = None
    elapsed: Sequence[float] | None = None
    tags: Mapping[str, Value] | None = None
    id: str | int | None = None


@dataclass(frozen=True, eq=False)
class Visits:
    """Visits in columns: a row for each, with pages and tags as dictionary codes.

    Nothing changes a table once it is made. A column that no visit has is None, and an unknown time
    is NaN. Only a table of nothing but pages lets one row stand for several visits.

    >>> visits = Visits.of([{"pages": ["/", "/cart"], "tags": {"os": "iOS"}}, {"pages": ["/"]}])
    >>> visits.total, visits.pages, visits.rows.label.tolist()
    (2, ['/', '/cart'], [0, 1, 0])
    >>> [visit.tags for visit in visits.records()]
    [{'os': 'iOS'}, None]
    """

    pages: Sequence[Any]  # by label
    rows: Rows
    time: Reals | None = None  # by row: when the visit ended, in Unix seconds
    elapsed: Floats | None = None  # by step: the seconds since the visit began
    tags: Tags = field(default_factory=dict)
    ids: Ids | None = None  # by row

    @staticmethod
    def of(visits: AnyVisits) -> Visits:
        """From iterables of pages, from visit records, or from a data frame of either or clicks."""
        if isinstance(visits, Visits):
            return visits
        if frames.is_frame(visits):
            if "pages" in frames.columns(visits):
                return Visits.of(frames.records(visits))
            return from_frame(visits, time="time" if "time" in frames.columns(visits) else None)
        rest = iter(visits)
        head = list(islice(rest, 1))
        if head and isinstance(head[0], Mapping) and "pages" in head[0]:
            return Visits.of_records(list(map(_read_record, chain(head, rest)))).once_by_id()
        _refuse_mistakes(visits, head)
        rest, labels, parts = chain(head, rest), Labels(), []
        while len((part := _encode(islice(rest, _VISITS_AT_ONCE), labels)).weight):
            parts.append(part)
        return Visits(list(labels), concatenate(parts))

    @staticmethod
    def of_records(records: Sequence[Any]) -> Visits:
        """From objects that have the fields of a `Visit`."""
        labels = Labels()
        rows = _encode([record.pages for record in records], labels)
        time = np.array([record.time for record in records], np.float64)
        ids = [record.id for record in records]
        return Visits(
            list(labels),
            rows,
            time=None if np.isnan(time).all() else time,
            elapsed=_elapsed([record.elapsed for record in records], rows),
            tags=tags_of([record.tags for record in records]),
            ids=ids_of(ids) if ids.count(None) < len(ids) else None,
        )

    @staticmethod
    def join(parts: Sequence[Visits]) -> Visits:
        """All the parts' rows in order, under one set of labels."""
        if len(parts) == 1:
            return parts[0]
        labels = Labels()
        rows = [part.rows._replace(label=labels.of(part.pages)[part.rows.label]) for part in parts]
        sizes, steps = [len(own.weight) for own in rows], [len(own.label) for own in rows]
        return Visits(
            list(labels),
            concatenate(rows),
            time=_join([part.time for part in parts], sizes, np.nan),
            elapsed=_join([part.elapsed for part in parts], steps, np.nan),
            tags=join_tags([part.tags for part in parts], sizes),
            ids=_join([part.ids for part in parts], sizes, ""),
        )

    @cached_property
    def total(self) -> int:
        """The number of visits, which is the sum of the rows' weights."""
        return int(self.rows.weight.sum())

    @property
    def untimed(self) -> int:
        """The number of visits whose steps have no times."""
        if self.elapsed is None:
            return self.total
        first = self.elapsed.take(self.rows.start[:-1], mode="clip")
        return int(self.rows.weight @ np.isnan(first))

    def tag(self, name: str) -> Tag:
        return self.tags.get(name) or Tag.absent(len(self.rows.weight))

    def pages_only(self) -> Visits:
        return Visits(self.pages, self.rows)

    def merged(self) -> Visits:
        """Only the pages, with one row for equal visits. Whatever reads them often gains."""
        return Visits(self.pages, distinct(self.rows, len(self.pages)))

    def where(self, is_kept: NDArray[np.bool_]) -> Visits:
        """The same table, in which the other rows weigh nothing. This copies no steps."""
        return replace(self, rows=self.rows._replace(weight=kept_weight(self.rows.weight, is_kept)))

    def take(self, chosen: ArrayLike) -> Visits:
        """A copy of the rows that a mask or indices choose, with only the names that they use."""
        chosen = row_numbers(self.rows, chosen)
        rows, elapsed = take(self.rows, chosen), self.elapsed
        if elapsed is not None:
            elapsed = take_steps(elapsed, self.rows.start, chosen, rows.start)
        tags = {name: Tag(tag.values, tag.code[chosen]) for name, tag in self.tags.items()}
        return Visits(
            *_with_used_pages(self.pages, rows),
            time=None if self.time is None else self.time[chosen],
            elapsed=elapsed,
            tags={name: tag.compacted() for name, tag in tags.items() if tag.code.any()},
            ids=None if self.ids is None else self.ids[chosen],
        )

    def once_by_id(self, seen: SeenIds | None = None) -> Visits:
        """Without each visit whose id an earlier one has, here or in `seen`, which learns them."""
        if self.ids is None or (counts := (seen or SeenIds()).add(self.ids)).all():
            return self
        return self.take(counts)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Each visit's pages."""
        clicks = [self.pages[label] for label in self.rows.label.tolist()]
        start = self.rows.start.tolist()
        for row, weight in enumerate(self.rows.weight.tolist()):
            yield from repeat(tuple(clicks[start[row] : start[row + 1]]), weight)

    def records(self) -> Iterator[Visit]:
        """Each visit whole."""
        for first in range(0, len(self.rows.weight), _VISITS_AT_ONCE):
            weight = self.rows.weight[first : first + _VISITS_AT_ONCE]
            yield from _records(self.take(first + np.repeat(np.arange(len(weight)), weight)))

    def to_bytes(self) -> bytes:
        details = {
            "time": self.time,
            "elapsed": self.elapsed,
            "tags": dict(self.tags) or None,
            "ids": None if self.ids is None else self.ids.tolist(),
        }
        return _STORED.pack(
            pages=packing.storable(self.pages),
            label=self.rows.label,
            length=np.diff(self.rows.start),
            weight=self.rows.weight,
            **{name: column for name, column in details.items() if column is not None},
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = _STORED.unpack(data)
        label, weight = stored["label"].astype(np.int32), stored["weight"].astype(np.int64)
        tags = stored.get("tags", {})
        return cls(
            list(stored["pages"]),
            Rows(label, starts_of(stored["length"]), weight),
            time=stored["time"].astype(np.float64) if "time" in stored else None,
            elapsed=stored["elapsed"].astype(np.float32) if "elapsed" in stored else None,
            tags={name: Tag(tag[0], tag[1].astype(np.uint16)) for name, tag in tags.items()},
            ids=ids_of(stored["ids"]) if "ids" in stored else None,
        )


def from_frame(
    frame: frames.Frame,
    visit: str = "visit",
    page: str = "page",
    time: str | None = None,
    tags: Sequence[str] | None = None,
) -> Visits:
    """Visits from a frame with a row a click, in order of `time` if given, else of the rows.

    `tags` names columns, by default those that are called like one of the usual tags.

    >>> import pandas as pd
    >>> clicks = pd.DataFrame({"session": [1, 2, 1], "url": ["/b", "/", "/a"], "at": [9, 5, 3]})
    >>> next(from_frame(clicks, visit="session", page="url", time="at").records())
    Visit(pages=('/a', '/b'), time=9.0, elapsed=[0.0, 6.0], tags=None, id='1')
    """
    return Visits(**frames.read_clicks(frame, visit, page, time, tags))


def check_elapsed(elapsed: Sequence[float], steps: int) -> None:
    if len(elapsed) != steps or not 0 <= elapsed[0] <= elapsed[-1] < 1e10:
        raise ValueError("elapsed needs the seconds from the first step to each of the pages")
    if sorted(elapsed) != list(elapsed):
        raise ValueError("elapsed counts from the first step, so it cannot fall")


def _read_record(record: Any) -> Visit:
    visit = Visit(*map(record.get, Visit._fields))
    elapsed = None if visit.elapsed is None else list(visit.elapsed)  # it may be an array
    if elapsed:
        check_elapsed(elapsed, len(visit.pages))
    time: str | float | datetime | None = visit.time
    tags = visit.tags and dict(visit.tags)  # Arrow gives a map as pairs
    return visit._replace(time=None if time is None else seconds(time), elapsed=elapsed, tags=tags)


def _encode(visits: Iterable[Iterable[Hashable]], labels: Labels) -> Rows:
    clicks: list[Hashable] = []
    ends = [0]
    for visit in visits:
        clicks.extend(visit)
        ends.append(len(clicks))
    start = np.fromiter(ends, np.int64, len(ends))
    return Rows(labels.of(clicks), start, np.ones(len(start) - 1, np.int64))


def _elapsed(by_visit: list[Sequence[float] | None], rows: Rows) -> Floats | None:
    if not any(by_visit):
        return None
    elapsed = np.full(len(rows.label), np.nan, np.float32)
    is_known = np.fromiter(map(bool, by_visit), np.bool_).repeat(np.diff(rows.start))
    elapsed[is_known] = np.fromiter(chain.from_iterable(filter(None, by_visit)), np.float32)
    return elapsed


def _join(columns: list[Any], sizes: list[int], blank: float | str) -> Any:
    dtypes = [column.dtype for column in columns if column is not None]
    if not dtypes:
        return None
    parts = zip(columns, sizes, strict=True)
    return np.concatenate([np.full(n, blank, dtypes[0]) if c is None else c for c, n in parts])


def _with_used_pages(pages: Sequence[Any], rows: Rows) -> tuple[Sequence[Any], Rows]:
    used = used_labels(rows, len(pages))
    if len(used) == len(pages):
        return pages, rows
    new_label = np.zeros(len(pages), np.int32)
    new_label[used] = np.arange(len(used))
    return [pages[old] for old in used.tolist()], rows._replace(label=new_label[rows.label])


def _records(visits: Visits) -> Iterator[Visit]:
    """Of a table whose rows are a visit each, whatever their weights."""
    rows, start = len(visits.rows.weight), visits.rows.start
    pages = Visits(visits.pages, visits.rows._replace(weight=np.ones(rows, np.int64)))
    time: Iterable[Any] = repeat(None)
    elapsed, tags, ids = time, time, time
    if visits.time is not None:
        time = [None if end != end else end for end in visits.time.tolist()]
    if visits.elapsed is not None:
        steps = visits.elapsed.astype(np.float64).round(3).tolist()
        each = map(
            steps.__getitem__, map(slice, start[:-1].tolist(), start[1:].tolist(), strict=True)
        )
        elapsed = [own if own and own[0] == own[0] else None for own in each]
    if visits.tags:
        values = [np.array(tag.values, object)[tag.code] for tag in visits.tags.values()]
        tags = [
            {name: value for name, value in zip(visits.tags, row, strict=True) if value != NONE}
            or None
            for row in zip(*values, strict=True)
        ]
    if visits.ids is not None:
        ids = [id or None for id in visits.ids.tolist()]
    return map(Visit, pages, time, elapsed, tags, ids, strict=False)


def _refuse_mistakes(visits: object, head: list[Any]) -> None:
    """Refuse what iterates without complaint, but into letters or keys that are not pages."""
    for first in head:
        if isinstance(first, str) and isinstance(visits, str | Mapping):
            raise TypeError(f"expected an iterable of visits, not a {type(visits).__name__}")
        if isinstance(first, Mapping | Set):
            raise TypeError(f"a visit is its pages in order, not a {type(first).__name__}")
        if isinstance(first, str) and re.search(r"[/\s]", first):
            raise TypeError(f"a visit is a list of pages; {first[:40]!r} would be read as letters")
