"""A miner's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from mining.jit.kernels import Longs
from mining.rows import Rows, row_numbers, take, used_labels

if TYPE_CHECKING:
    import pandas as pd

_READ_AT_ONCE = 10_000


class Pattern(NamedTuple):
    """Between `count` and `max_count` visits hold these pages in this order."""

    pages: tuple[Any, ...]
    count: int  # type: ignore[assignment]  # hides tuple.count
    max_count: int


@dataclass(frozen=True, eq=False, repr=False)
class Patterns:
    """Patterns among so many `visits`, kept in arrays until they are read.

    They are read most frequent first, then shortest first, then by their pages.
    """

    pages: Sequence[Any]  # the page for each label
    rows: Rows  # a row a pattern, in no order, weighted by its count
    max_count: Longs
    visits: int
    cut_at: Patterns | None = None

    @property
    def count(self) -> Longs:
        return self.rows.weight

    @property
    def cut(self) -> Patterns:
        """The patterns whose extensions were cut to stay within `max_patterns`."""
        return self.cut_at or self.select([])

    @property
    def complete(self) -> bool:
        return not self.cut_at

    @cached_property
    def order(self) -> Longs:
        """Row numbers in the order of reading."""
        label, start, count = self.rows
        rank, length = self._rank_pages()[label], np.diff(start)
        by_length = [np.flatnonzero(length == 0)]
        for size in np.flatnonzero(np.bincount(length)[1:]) + 1:
            rows = np.flatnonzero(length == size)
            by_length.append(rows[_sort_columns(rank[start[rows] + np.arange(size)[:, None]])])
        rows = np.concatenate(by_length)
        return rows[np.argsort(_narrowest(count.max(initial=0) - count)[rows], kind="stable")]

    @cached_property
    def used_labels(self) -> Longs:
        return used_labels(self.rows, len(self.pages))

    def select(self, chosen: ArrayLike) -> Patterns:
        """The rows that a mask or row numbers choose."""
        rows = row_numbers(self.rows, chosen)
        return replace(self, max_count=self.max_count[rows], rows=take(self.rows, rows))

    def among_more(self, uncounted: int, visits: int) -> Patterns:
        """The same among so many visits, of which some were not counted and may hold anything."""
        cut_at = self.cut_at and self.cut_at.among_more(uncounted, visits)
        return replace(self, max_count=self.max_count + uncounted, visits=visits, cut_at=cut_at)

    def cut_everywhere(self) -> Patterns:
        """The same, but cut at the empty pattern, which says that anything may be missing."""
        everyone = np.array([self.visits])
        empty = Rows(np.empty(0, np.int32), np.zeros(2, np.int64), everyone)
        return replace(self, cut_at=Patterns(self.pages, empty, everyone, self.visits))

    def to_frame(self) -> pd.DataFrame:
        """Columns `pages`, `count`, `max_count` and `support`. Needs pandas."""
        import pandas as pd

        frame = pd.DataFrame(self[:], columns=list(Pattern._fields))
        return frame.assign(support=frame["count"] / self.visits)

    def __len__(self) -> int:
        return len(self.max_count)

    def __iter__(self) -> Iterator[Pattern]:
        for first in range(0, len(self), _READ_AT_ONCE):
            yield from self[first : first + _READ_AT_ONCE]

    @overload
    def __getitem__(self, index: int) -> Pattern: ...
    @overload
    def __getitem__(self, index: slice) -> list[Pattern]: ...
    def __getitem__(self, index: int | slice) -> Pattern | list[Pattern]:
        chosen = self.select(np.atleast_1d(self.order[index]))
        steps = [self.pages[label] for label in chosen.rows.label.tolist()]
        start = chosen.rows.start.tolist()
        pages = map(tuple, map(steps.__getitem__, starmap(slice, pairwise(start))))
        read = list(
            map(Pattern, pages, chosen.count.tolist(), chosen.max_count.tolist(), strict=True)
        )
        return read if isinstance(index, slice) else read[0]

    def __repr__(self) -> str:
        cut = "" if self.complete else f", cut at {len(self.cut):,}"
        return f"<{len(self):,} patterns in {self.visits:,} visits{cut}>"

    def _rank_pages(self) -> Longs:
        """Numbers by value, then all else by its text, since pages need not be comparable."""

        def key(label: int) -> tuple[bool, float | str]:
            page = self.pages[label]
            return (False, page) if isinstance(page, int | float) else (True, str(page))

        used = self.used_labels.tolist()
        rank = np.zeros(len(self.pages), np.int64)
        rank[sorted(used, key=key)] = np.arange(len(used))
        return _narrowest(rank)


def _sort_columns(table: Longs) -> Longs:
    if len(table) > table.shape[1]:  # lexsort has a cost for each row of the table
        return np.array(sorted(range(table.shape[1]), key=table.T.tolist().__getitem__))
    return np.lexsort(table[::-1])


def _narrowest(numbers: Longs) -> Longs:
    """NumPy sorts numbers of up to 16 bits by their digits, which is several times as fast."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
