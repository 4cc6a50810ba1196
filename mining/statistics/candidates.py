"""The paths that leads-to and trends put to the test, and sums over the visits that hold them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mining.exact import mine
from mining.jit.kernels import Flags, Ints, Longs, Reals, kernel
from mining.labels import labels_of
from mining.limits import TooManyPatterns
from mining.matching import holds
from mining.plwap.walk import Progress
from mining.rows import Rows, count_labels, take
from mining.statistics.evidence import FALSE_ALARMS
from mining.visits import Visits

SAME = 0.8  # two paths that share this much of their visits tell one story
MAX_CANDIDATES = 30_000
ROWS_PER_TURN = 20_000


class Trie(NamedTuple):
    """Paths in pre-order. Those that extend path i are i + 1 to `end[i] - 1`."""

    label: Ints  # the last page
    length: Ints
    end: Ints
    root: Ints  # by label: the path of that page alone, or -1


class _Addends(NamedTuple):
    by_row: Reals
    by_place: Reals
    place: Ints  # by click
    first_column: Ints  # by row: where in a path's sums its line goes


@dataclass(frozen=True)
class Candidates:
    """Paths as rows of labels, padded with -1 and sorted. A path's parts are all there too."""

    pages: Sequence[Any]
    table: Ints

    @staticmethod
    def frequent_in(
        groups: Sequence[tuple[Visits, int]],
        pages: Sequence[Any],
        max_length: int,
        progress: Progress | None,
    ) -> Candidates:
        """The paths that reach the given count in any group of visits.

        If they are too many, the longest are left out.
        """
        tables = []
        for visits, least in groups:
            try:
                found = mine(
                    visits,
                    min_count=least,
                    max_length=max_length,
                    max_patterns=MAX_CANDIDATES if max_length > 1 else None,
                    threads=1,
                    progress=progress,
                )
            except TooManyPatterns:
                return Candidates.frequent_in(groups, pages, max_length - 1, progress)
            table = np.full((len(found), max_length), -1, np.int32)
            filled = np.arange(max_length) < np.diff(found.rows.start)[:, None]
            table[filled] = labels_of(found.pages, pages)[found.rows.label]
            tables.append(table)
        return Candidates(pages, np.unique(np.concatenate(tables), axis=0))

    @property
    def max_length(self) -> int:
        return int(self.table.shape[1])

    def labels(self, number: int) -> tuple[int, ...]:
        return tuple(label for label in self.table[number].tolist() if label >= 0)

    def path(self, number: int) -> tuple[Any, ...]:
        return tuple(self.pages[label] for label in self.labels(number))

    def doubt(self, rows: Rows) -> Reals:
        """The evidence that each path needs, for chance to pass any in `FALSE_ALARMS` of runs.

        This is Bonferroni's correction over every possible path, so it holds however these were
        picked. A path's part of the risk is the product of its pages' parts of the traffic.
        """
        count = count_labels(rows, len(self.pages))
        rarity = np.append(np.log(max(count.sum(), 1) / np.maximum(count, 1)), 0)
        needed: Reals = rarity[self.table].sum(axis=1) + np.log(2 * self.max_length / FALSE_ALARMS)
        return needed

    def sums(
        self, rows: Rows, by_row: Reals, by_place: Reals, place: Ints, progress: Progress | None
    ) -> Reals:
        """For each path, over the visits that hold it, the sum of the visit's line of `by_row` and
        of `by_place[place[click]]`, for the click that first completes the path.
        """
        first = np.zeros(len(rows.weight), np.int32)
        return self._add(rows, _Addends(by_row, by_place, place, first), by_row.shape[1], progress)

    def counts(self, rows: Rows, column: Ints, columns: int, progress: Progress | None) -> Reals:
        """For each path and column, the visits that hold it. Each row lies in one column."""
        anywhere = np.zeros(len(rows.label), np.int32)
        ones = _Addends(np.ones((len(column), 1)), np.zeros((1, 1)), anywhere, column)
        return self._add(rows, ones, columns, progress)

    def beginnings(self) -> Longs:
        """For each path, the number of that path without its last page, or -1."""
        length, number = (self.table >= 0).sum(axis=1), np.arange(len(self.table))
        found = np.full(len(length), -1)
        for size in range(2, self.max_length + 1):
            shorter, own = number[length == size - 1], number[length == size]
            found[own] = shorter[np.searchsorted(shorter, own) - 1]
        return found

    def only(self, numbers: Longs) -> tuple[Candidates, Longs]:
        """These paths with their beginnings, and the number that each of those has here."""
        before, is_kept = self.beginnings(), np.zeros(len(self.table), np.bool_)
        while len(numbers):
            is_kept[numbers] = True
            numbers = before[numbers][before[numbers] >= 0]
        return Candidates(self.pages, self.table[is_kept]), np.flatnonzero(is_kept)

    def under(self, pages: Sequence[Any]) -> Candidates:
        """The same paths in the same order, for visits with other labels."""
        if pages is self.pages or pages == self.pages:
            return self
        label = labels_of(self.pages, pages)
        label = np.append(np.where(label < 0, len(pages), label), -1).astype(np.int32)
        return Candidates([*pages, None], label[self.table])

    def _add(self, rows: Rows, addends: _Addends, columns: int, progress: Progress | None) -> Reals:
        trie, sums = self._trie(), np.zeros((len(self.table), columns))
        following = np.empty(np.diff(rows.start).max(initial=0), np.int64)
        for first in range(0, len(rows.weight), ROWS_PER_TURN):
            last = min(first + ROWS_PER_TURN, len(rows.weight))
            _add_sums(trie, rows, first, last, addends, following, sums)
            if progress:
                progress(last / len(rows.weight))
        return sums

    def unlike(self, ranked: Iterable[int], rows: Rows, count: Reals, limit: int) -> list[int]:
        """The first paths of a ranking, but none with nearly the same visits as an earlier one."""

        def held(among: Rows, number: int) -> Flags:
            return holds(among, np.array(self.labels(number), np.int32))

        @cache
        def holders(number: int) -> Rows:
            return take(rows, np.flatnonzero(held(rows, number)))

        def is_like(number: int, earlier: int) -> bool:
            fewer, more = sorted(count[[number, earlier]])
            if fewer < SAME * more:
                return False
            among = holders(earlier)
            return bool(among.weight @ held(among, number) >= SAME * more)

        chosen: list[int] = []
        for number in ranked:
            if not any(is_like(number, earlier) for earlier in chosen):
                chosen.append(number)
                if len(chosen) == limit:
                    break
        return chosen

    def _trie(self) -> Trie:
        length = (self.table >= 0).sum(axis=1, dtype=np.int32)
        number, end = np.arange(len(length)), np.empty(len(length), np.int32)
        for size in range(1, self.max_length + 1):
            no_longer = np.append(number[length <= size], len(length))
            own = number[length == size]
            end[own] = no_longer[np.searchsorted(no_longer, own, "right")]
        root = np.full(len(self.pages), -1, np.int32)
        root[self.table[length == 1, 0]] = number[length == 1]
        return Trie(self.table[number, length - 1], length, end, root)


def parts(labels: tuple[int, ...]) -> set[tuple[int, ...]]:
    """The shorter paths that lie in one."""
    return {part for size in range(1, len(labels)) for part in combinations(labels, size)}


@kernel
def _add_sums(
    trie: Trie,
    rows: Rows,
    first_row: int,
    last_row: int,
    addends: _Addends,
    following: Longs,
    sums: Reals,
) -> None:
    """A row's clicks on one page are a chain, from `earliest` through `following` to `latest`."""
    by_row, by_place, place, first_column = addends
    earliest, latest = np.full((2, len(trie.root)), -1, np.int64)
    reached = np.empty(trie.length.max() + 1 if len(trie.length) else 0, np.int64)
    for row in range(first_row, last_row):
        start, end = rows.start[row], rows.start[row + (rows.weight[row] > 0)]
        for at in range(start, end):
            label = rows.label[at]
            if latest[label] < start:
                earliest[label] = at
            else:
                following[latest[label] - start] = at
            latest[label] = at
        for origin in range(start, end):
            path = trie.root[rows.label[origin]]
            if path < 0 or earliest[rows.label[origin]] != origin:
                continue
            reached[0], stop = start - 1, trie.end[path]
            while path < stop:
                label, length = trie.label[path], trie.length[path]
                before = reached[length - 1]
                if latest[label] <= before:
                    path = trie.end[path]
                    continue
                at = earliest[label]
                while at <= before:
                    at = following[at - start]
                reached[length], here = at, place[at]
                for column in range(by_row.shape[1]):
                    value = by_row[row, column] + by_place[here, column]
                    sums[path, first_column[row] + column] += rows.weight[row] * value
                path += 1
