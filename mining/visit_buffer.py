"""One visit table that batches join and leave, at a cost that does not grow with the table."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.labels import Labels
from mining.rows import NO_ROWS, Rows, look_up, starts_of
from mining.tags import TagDictionary
from mining.visits import Visits

MAX_GONE = 0.2  # the share of the rows that may have left before the table is compacted


class VisitBuffer:
    """Holds batches by key. A table that it has given out never changes, and is no copy.

    New rows go past the end of every such table. The rows of a batch that leaves get the weight 0,
    in a new column of weights, until there are enough of them to be worth a compaction.

    >>> buffer = VisitBuffer()
    >>> buffer.add("monday", Visits.of(["ab"]))
    >>> buffer.add("tuesday", Visits.of(["bc"]))
    >>> both = buffer.table()
    >>> buffer.remove("monday")
    >>> list(both), list(buffer.table())
    ([('a', 'b'), ('b', 'c')], [('b', 'c')])
    """

    def __init__(self, rows: int = 0, steps: int = 0) -> None:
        """Room for so many rows and steps is made at once."""
        self._room = rows + 1, steps
        self._rows_of: dict[Hashable, NDArray[np.int32]] = {}
        self._clear()

    def _clear(self) -> None:
        self._labels, self._dictionary = Labels(), TagDictionary()
        self._pages: list[Any] = []
        self._columns: dict[str, Any] = NO_ROWS._asdict()  # each has room past its end
        self._codes: dict[str, Any] = {}
        self._rows = self._steps = self._gone = 0
        self._leaving: list[NDArray[np.int32]] = []
        self._table: Visits | None = None

    def add(self, key: Hashable, batch: Visits) -> None:
        first = self._rows
        self.append(batch)
        self._rows_of[key] = np.arange(first, self._rows, dtype=np.int32)

    def merge(self, keys: Sequence[Hashable], key: Hashable) -> None:
        """Let one key stand for the batches of several."""
        self._rows_of[key] = np.concatenate([self._rows_of.pop(old) for old in keys])

    def remove(self, key: Hashable) -> None:
        self._leaving.append(self._rows_of.pop(key))
        self._gone += len(self._leaving[-1])

    def reader(self, *keys: Hashable) -> Callable[[], Visits]:
        """Gives a copy of these batches when called, whatever has come or left since."""
        view, rows = self._view(), [self._rows_of[key] for key in keys]
        return lambda: view.take(np.concatenate(rows))

    def table(self) -> Visits:
        """The batches that have not left."""
        if self._gone > MAX_GONE * self._rows:
            self._compact()
        elif self._leaving:
            weight = np.empty_like(self._columns["weight"])
            weight[: self._rows] = self._columns["weight"][: self._rows]
            weight[np.concatenate(self._leaving)] = 0
            self._columns["weight"], self._leaving, self._table = weight, [], None
        return self._view()

    def _view(self) -> Visits:
        if self._table is None:
            if len(self._pages) < len(self._labels):
                self._pages = list(self._labels)
            sizes = {"label": self._steps, "elapsed": self._steps, "start": self._rows + 1}
            used = {name: c[: sizes.get(name, self._rows)] for name, c in self._columns.items()}
            rows = Rows(*map(used.pop, Rows._fields))
            tags = self._dictionary.tags({n: code[: self._rows] for n, code in self._codes.items()})
            self._table = Visits(self._pages, rows, tags=tags, **used)
        return self._table

    def append(self, batch: Visits) -> None:
        """Add a batch under no key, for a table that none will leave."""
        label, start, weight = batch.rows
        by_row = _Span(self._rows, len(weight), self._room[0])
        by_step = _Span(self._steps, len(label), self._room[1])
        columns = self._columns
        _write(columns, "label", look_up(self._labels.of(batch.pages), label), by_step)
        _write(columns, "start", start[1:] + self._steps, by_row._replace(at=self._rows + 1))
        _write(columns, "weight", weight, by_row)
        _write(columns, "time", batch.time, by_row, blank=np.nan)
        _write(columns, "elapsed", batch.elapsed, by_step, blank=np.nan)
        _write(columns, "ids", batch.ids, by_row, blank="")
        for name, code in (
            dict.fromkeys(self._codes) | self._dictionary.recode(batch.tags)
        ).items():
            _write(self._codes, name, code, by_row)
        self._rows, self._steps, self._table = by_row.stop, by_step.stop, None

    def _compact(self) -> None:
        batches = list(self._rows_of.values())
        kept = self._view().take(np.concatenate([np.empty(0, np.int32), *batches]))
        self._clear()
        self.append(kept)
        start = starts_of(np.array([len(rows) for rows in batches], np.int64))
        for key, first, end in zip(self._rows_of, start, start[1:], strict=False):
            self._rows_of[key] = np.arange(first, end, dtype=np.int32)


class _Span(NamedTuple):
    """Where a batch goes in a column, and the least room to make if it does not fit."""

    at: int
    size: int
    room: int

    @property
    def stop(self) -> int:
        return self.at + self.size


def _write(
    columns: dict[str, Any], name: str, values: Any, span: _Span, blank: float | str = 0
) -> None:
    """Put values at the end of a column. Where there were or are none, it is blank."""
    if name not in columns:
        if values is None:
            return
        columns[name] = np.full(span.at, blank, values.dtype)
    if len(old := columns[name]) < span.stop:
        columns[name] = np.empty(max(span.stop * 3 // 2, span.room), old.dtype)
        columns[name][: span.at] = old[: span.at]
    columns[name][span.at : span.stop] = blank if values is None else values
