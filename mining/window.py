"""RePL4UP and PL4UP: the exact patterns of a window that visits enter and leave."""

from collections.abc import Iterable
from fractions import Fraction
from functools import partial
from math import ceil
from typing import Self

import numpy as np

from mining import packing
from mining.answer import answer
from mining.budget import CUTTINGS, within_budget
from mining.census import Categories, Census
from mining.compiled import Ints
from mining.fsp import BORDER, CUT, NEVER, Nodes, Rule, bare_tree, spell, tracked_labels
from mining.limits import Limits
from mining.panes import Pane, gather, restore
from mining.patterns import Patterns
from mining.profiles import split
from mining.rows import Rows, concatenate, count_labels, distinct
from mining.thresholds import Share, share
from mining.visits import AnyVisits, Visits
from mining.walk import walk

_MAX_SOUGHT = 100  # with more promoted patterns than this, reading every branch is quicker


class WindowMiner:
    """Mines the panes that were added and not yet removed.

    After any inserts and deletes the result equals mining the window from scratch, but an update
    reads only the panes that changed, and elsewhere only the visits that hold a pattern which has
    just become frequent. Such a pattern stays tracked down to `tolerance`. If this would take more
    than `max_patterns`, the answer names the branches where it was cut, until the cause has left.

    >>> window = WindowMiner(support=0.6)
    >>> monday = window.add([["/", "/sale"], ["/", "/sale"]])
    >>> tuesday = window.add([["/", "/faq"]])
    >>> [(p.pages, p.count) for p in window.patterns()]
    [(('/',), 3), (('/sale',), 2), (('/', '/sale'), 2)]
    >>> window.remove(monday)
    >>> [(p.pages, p.count) for p in window.patterns()]
    [(('/',), 1), (('/faq',), 1), (('/', '/faq'), 1)]
    """

    def __init__(
        self,
        support: Share = 0.01,
        tolerance: Share | None = None,
        min_count: int = 1,
        max_length: int | None = None,
        max_patterns: int = 500_000,
    ) -> None:
        self.limits = Limits(share(support), min_count, max_length, max_patterns)
        usual = self.limits.support * Fraction(4, 5)
        self.tolerance = usual if tolerance is None else share(tolerance)
        if self.tolerance > self.limits.support:
            raise ValueError(f"tolerance must be at most support, and {tolerance} is more")
        self._band = self.tolerance / self.limits.support
        self.visits = 0
        self._threshold = self.limits.threshold(0)
        self._census = Census()
        self._labels: dict[Pane, Ints] = {}  # the census's label for each of the pane's
        self._tree: Nodes | None = None  # None when mining afresh is quicker than updating
        self._changes: list[Rows] = []  # not yet in the tree; what left has negative weights
        self._changed = 0
        self._patterns: Patterns | None = None
        self._severity = 0
        self._cut_count = self._changed_since_cut = 0

    @property
    def panes(self) -> tuple[Pane, ...]:
        return tuple(self._labels)

    def add(self, batch: AnyVisits) -> Pane:
        """Insert a batch, and return the pane by which to remove it."""
        batch = Visits.of(batch).compacted()
        labels = self._census.labels(batch.pages)
        self._count(batch.rows, labels, +1)
        return self._store(batch.rows, labels)

    def restore(self, pane: Pane) -> None:
        """Insert a pane as it was stored."""
        if pane in self._labels:
            raise ValueError("this pane is in the window already")
        labels = self._labels[pane] = self._census.labels(pane.pages)
        self._count(pane.visits().rows, labels, +1)

    def remove(self, pane: Pane) -> None:
        self._require([pane])
        self._count(pane.visits().rows, self._labels.pop(pane), -1)

    def merge(self, panes: Iterable[Pane]) -> Pane:
        """Replace panes by one that holds all their visits."""
        panes = list(panes)
        self._require(panes)
        visits = gather(panes)
        for pane in panes:
            del self._labels[pane]
        return self._store(visits.rows, self._census.labels(visits.pages))

    def patterns(self) -> Patterns:
        """The frequent patterns. All changes since the last call are counted together."""
        if self._patterns is None:
            self._tree = tree = self._update()
            self._changes, self._changed = [], 0
            self._census.close(self._threshold)
            # The answer outlives the census's labels, so it takes its own.
            tracked, new_label = tracked_labels(tree, len(self._census.pages))
            pages = self._census.pages[tracked].tolist()
            self._patterns = answer(tree, pages, self.visits, self._threshold, new_label)
        return self._patterns

    def categories(self) -> Categories:
        """What the last update made of each page."""
        self.patterns()
        return self._census.categories()

    def to_bytes(self) -> bytes:
        return packing.pack(
            "WindowMiner",
            settings={**self.limits.as_settings(), "tolerance": str(self.tolerance)},
            panes=[pane.to_bytes() for pane in self._labels],
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The saved window, whose `panes` stand in the same order."""
        stored = packing.unpack("WindowMiner", data)
        window = cls(**stored["settings"])
        for pane in stored["panes"]:
            window.restore(Pane.from_bytes(pane))
        return window

    def _require(self, panes: list[Pane]) -> None:
        if len(self._labels.keys() & panes) < len(panes):
            raise ValueError("a pane is not in the window, or is named twice")

    def _count(self, rows: Rows, labels: Ints, sign: int) -> None:
        visits = int(rows.weight.sum())
        self.visits += sign * visits
        self._threshold = self.limits.threshold(self.visits)
        self._changed += visits
        self._census.add(labels, sign * count_labels(rows, len(labels)))
        self._patterns = None
        if self._tree is None or 2 * self._changed > self.visits:
            self._tree, self._changes = None, []
        else:
            self._changes.append(Rows(labels[rows.label], rows.start, sign * rows.weight))

    def _store(self, rows: Rows, labels: Ints) -> Pane:
        """Make a pane, with its big pages first, from the window's commonest on."""
        count = self._census.count[labels]
        is_big = count >= self._rule().keep_at
        big = np.flatnonzero(is_big)
        order = np.concatenate([big[np.argsort(-count[big])], np.flatnonzero(~is_big)])
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        pages = self._census.pages[labels[order]].tolist()
        pane = Pane(pages, split(distinct(rows, rank), len(big)))
        self._labels[pane] = labels[order]
        return pane

    def _rule(self) -> Rule:
        """Patterns are opened halfway down the tolerance band, so that promotions are rare."""
        keep_at = ceil(self._threshold * self._band)
        open_at = (self._threshold + keep_at + 1) // 2
        return Rule(open_at, keep_at, self.limits.longest, keeps_border=True, is_recount=True)

    def _update(self) -> Nodes:
        rule = self._rule()
        labels, budget = len(self._census.pages), self.limits.max_patterns
        tree = self._tree
        if tree is not None:
            counting = rule._replace(open_at=NEVER, is_recount=False)
            tree = walk(tree, concatenate(self._changes), labels, counting, budget)
        if tree is not None and self._may_have_recovered(tree):
            tree = None
        if tree is not None and len(self._promoted(tree, self._threshold).weight):
            promoted = self._promoted(tree, rule.open_at)
            few = len(promoted.weight) <= _MAX_SOUGHT and promoted.weight.sum() < self.visits
            branches = restore(self._labels, promoted) if few else restore(self._labels)
            tree = walk(tree, branches, labels, rule, budget, CUTTINGS[self._severity])
        if tree is None:
            afresh = partial(walk, bare_tree(), restore(self._labels), labels, rule)
            tree, self._severity = within_budget(afresh, budget)
            self._cut_count = self._changed_since_cut = 0
        if self._severity:
            self._cut_count = max(self._cut_count, _cut_count(tree, self._threshold))
        return tree

    def _promoted(self, tree: Nodes, least: int) -> Rows:
        """The pages and border patterns that have reached this count.

        Every new candidate contains one of them, so the visits that hold them count it exactly.
        """
        reached = np.flatnonzero(tree["count"] >= least)
        on_border = reached[tree["state"][reached] == BORDER]
        extensible = on_border[tree["length"][on_border] < self.limits.longest]
        is_new = self._census.count >= least
        is_new[tracked_labels(tree, len(is_new))[0]] = False
        pages = np.flatnonzero(is_new)
        singles = Rows(pages.astype(np.int32), np.arange(len(pages) + 1), self._census.count[pages])
        return concatenate([singles, spell(tree, extensible)])

    def _may_have_recovered(self, tree: Nodes) -> bool:
        """Whether a cut is worth trying to undo: it has shrunk, or the window has turned over."""
        if not self._severity:
            return False
        self._changed_since_cut += self._changed
        shrunk = 4 * _cut_count(tree, self._threshold) <= 3 * self._cut_count
        return shrunk or 2 * self._changed_since_cut > self.visits


def _cut_count(tree: Nodes, threshold: int) -> int:
    count = tree["count"][tree["state"] == CUT]
    return int(count[count >= threshold].sum())
