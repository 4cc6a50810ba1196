"""How many of a window's visits hold each page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mining.compiled import Ints, Longs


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
        self.pages: list[Any] = []
        self.count: Longs = np.zeros(0, np.int64)
        self._label_of: dict[Any, int] = {}
        self._free: list[int] = []
        self._before: Longs = self.count  # at the last `close`
        self._update = (self.count, self.count, 1, 1)

    def labels(self, pages: Sequence[Any]) -> Ints:
        labels = list(map(self._label_of.get, pages))
        if None in labels:
            labels = [
                self._enter(p) if x is None else x for p, x in zip(pages, labels, strict=True)
            ]
            grown = np.zeros(len(self.pages) - len(self.count), np.int64)
            self.count = np.concatenate([self.count, grown])
        return np.array(labels, np.int32)

    def add(self, labels: Ints, count: Longs) -> None:
        self.count[labels] += count
        for label in labels[self.count[labels] == 0].tolist():
            del self._label_of[self.pages[label]]
            self.pages[label] = None
            self._free.append(label)
            self._before[label : label + 1] = 0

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
        return Categories(
            *([self.pages[x] for x in np.flatnonzero(old & new)] for old in was for new in now)
        )

    def _enter(self, page: Any) -> int:
        if not self._free:
            self._free.append(len(self.pages))
            self.pages.append(None)
        label = self._label_of[page] = self._free.pop()
        self.pages[label] = page
        return label
