"""How many of a window's visits hold each page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.compiled import Ints, Longs
from mining.visits import Labels


class Categories(NamedTuple):
    """RePL4UP's six categories: what became of each page in an update."""

    still_frequent: list[Any]
    frequent_to_small: list[Any]
    small_to_frequent: list[Any]
    still_small: list[Any]
    new_frequent: list[Any]
    new_small: list[Any]


class Census:
    """A label and a count for each page. The label of a page that has left is used again."""

    def __init__(self) -> None:
        self.pages: NDArray[np.object_] = np.empty(0, object)
        self.count: Longs = np.zeros(0, np.int64)
        self._free: list[int] = []
        self._label_of = Labels(self._free.pop)
        self._before: Longs = self.count  # at the last `close`
        self._update = (self.count, self.count, 1, 1)

    def labels(self, pages: Sequence[Any]) -> Ints:
        """The pages' labels. New pages must then be added, or their labels are never freed."""
        if len(self._free) < len(pages):
            size, more = len(self.pages), len(pages) + len(self.pages) // 8
            self.pages = np.concatenate([self.pages, np.empty(more, object)])
            self.count = np.concatenate([self.count, np.zeros(more, np.int64)])
            self._free[:0] = range(size + more - 1, size - 1, -1)
        labels = self._label_of.of(pages)
        new = np.flatnonzero(self.count[labels] == 0)
        self.pages[labels[new]] = np.fromiter(map(pages.__getitem__, new.tolist()), object)
        return labels

    def add(self, labels: Ints, count: Longs) -> None:
        self.count[labels] = total = self.count[labels] + count
        left = labels[total == 0]
        self._free += map(self._label_of.pop, self.pages[left].tolist())
        self.pages[left] = None
        self._before[left[left < len(self._before)]] = 0

    def close(self, threshold: int) -> None:
        """End an update, after which a page is frequent at this threshold."""
        self._update = (self._before, self.count.copy(), self._update[3], threshold)
        self._before = self.count.copy()

    def categories(self) -> Categories:
        """For the pages that are in the window. Only true straight after `close`."""
        before, after, old_threshold, threshold = self._update
        before = np.pad(before, (0, len(after) - len(before)))
        was = (before >= old_threshold, (before > 0) & (before < old_threshold), before == 0)
        now = (after >= threshold, (after > 0) & (after < threshold))
        return Categories(*(self.pages[old & new].tolist() for old in was for new in now))
