"""`group` and `hide`: the pages that a question sees in place of those that are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mining.asking.page_names import is_wildcard, matches, matches_any
from mining.jit.intrinsics import in_huge_pages
from mining.jit.kernels import Flags, Floats, Ints, kernel
from mining.rows import ROWS_AT_ONCE, Rows, longest_block
from mining.visits import Visits

HIDDEN = -1


@dataclass(frozen=True)
class Regrouping:
    """A group takes the label of its first page, so `pages` is as long as the stored list.

    A page that follows itself afterwards is one step, at the time of the first.
    """

    pages: Sequence[Any]
    new_label: Ints  # by stored label; empty if the pages are seen as they are stored
    _matched: dict[Any, Flags] = field(default_factory=dict)

    @staticmethod
    def of(
        pages: Sequence[Any], groups: Sequence[Any], hidden: Sequence[Any], named: Sequence[Any]
    ) -> Regrouping:
        """Hiding comes first, then each group in turn, and last each `*` among the named pages.

        That leaves alone the pages that are named in full, and the longest name wins.
        """
        wildcards = sorted(filter(is_wildcard, named), key=len, reverse=True)
        if not (groups or hidden or wildcards):
            return Regrouping(pages, np.empty(0, np.int32))
        seen, is_free = list(pages), ~matches_any(hidden, pages)
        new_label = np.where(is_free, np.arange(len(pages)), HIDDEN).astype(np.int32)

        def gather(name: Any) -> None:
            (members,) = (matches(name, pages) & is_free).nonzero()
            if len(members):
                seen[members[0]], new_label[members], is_free[members] = name, members[0], False

        for name in groups:
            gather(name)
        is_free &= ~matches_any([name for name in named if not is_wildcard(name)], pages)
        for name in wildcards:
            gather(name)
        is_same = not (groups or hidden) and seen == pages and (np.diff(new_label) == 1).all()
        return Regrouping(seen, np.empty(0, np.int32) if is_same else new_label)

    @property
    def changes(self) -> bool:
        return len(self.new_label) > 0

    def matches(self, name: Any) -> Flags:
        """For each stored label, whether the page that is seen for it is the one named."""
        if name not in self._matched:
            found = matches(name, self.pages)
            self._matched[name] = np.append(found, False)[self.new_label] if self.changes else found
        return self._matched[name]

    def apply(self, visits: Visits) -> Visits:
        if not self.changes:
            return visits
        elapsed = np.empty(0, np.float32) if visits.elapsed is None else visits.elapsed
        rows, elapsed = _regrouped(visits.rows, elapsed, self.new_label)
        timed = None if visits.elapsed is None else elapsed
        return replace(visits, pages=self.pages, rows=rows, elapsed=timed)


@kernel
def _regrouped(rows: Rows, elapsed: Floats, new_label: Ints) -> tuple[Rows, Floats]:
    """Runs over the steps with the rows' starts marked, as a loop for each would mispredict."""
    label = in_huge_pages(np.empty(len(rows.label) + 1, np.int32))
    kept_elapsed = in_huge_pages(np.empty(len(elapsed) + 1, np.float32))
    new_start = in_huge_pages(np.empty(len(rows.start), np.int64))
    # By step of a block: -1 at a start, and then the steps that were kept before it.
    mark = np.empty(longest_block(rows) + 1, np.int64)
    new_start[0] = size = 0
    for first in range(0, len(rows.weight), ROWS_AT_ONCE):
        start = rows.start[first : first + ROWS_AT_ONCE + 1]
        steps, last = start[-1] - start[0], HIDDEN
        mark[:steps] = 0
        for at in start:
            mark[at - start[0]] = HIDDEN
        for at in range(steps):
            own, last = new_label[rows.label[start[0] + at]], last | mark[at]
            label[size], mark[at] = own, size
            if len(elapsed):
                kept_elapsed[size] = elapsed[start[0] + at]
            size += (own != HIDDEN) & (own != last)
            last = last if own == HIDDEN else own
        mark[steps] = size
        for row, at in enumerate(start):
            new_start[first + row] = mark[at - start[0]]
    return Rows(label[:size], new_start, rows.weight), kept_elapsed[:size]
