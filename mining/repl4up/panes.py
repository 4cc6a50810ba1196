"""Panes: the immutable pieces of a window, from which any of its visits can be read back."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mining import packing
from mining.jit.kernels import Flags, Ints
from mining.labels import Labels
from mining.repl4up import profiles
from mining.rows import NO_ROWS, Rows
from mining.visits import Visits

_STORED = packing.Kind("pane", 1, ("pages", *profiles.Split._fields))


class TreeNode(NamedTuple):
    page: Any
    count: int  # type: ignore[assignment]  # hides tuple.count
    code: str


class SmallClick(NamedTuple):
    """So many visits had a small page at this depth, on the branch that ends at this code."""

    branch: str
    depth: int
    visits: int


class Pane:
    """Some visits, as a PLWAP tree of the big pages and a small-code profile of the others.

    The two together rebuild the visits exactly, though not their order.

    >>> from mining import WindowMiner
    >>> pane = WindowMiner(support=1).add(["ab", "axb"])
    >>> pane.tree()
    [TreeNode(page='a', count=2, code='1'), TreeNode(page='b', count=2, code='11')]
    >>> pane.profile()
    {'x': [SmallClick(branch='11', depth=1, visits=1)]}
    >>> list(pane.visits())
    [('a', 'b'), ('a', 'x', 'b')]
    """

    def __init__(self, pages: Sequence[Any], split: profiles.Split) -> None:
        self.pages = pages
        self.total = int(split.weight.sum())
        self.branches = len(split.weight)  # its distinct visits
        self.clicks = int(split.length.sum())  # in those
        self.split = split
        self.index = profiles.index(split, len(pages))

    def visits(self) -> Visits:
        return Visits(self.pages, restore([(self, np.arange(len(self.pages), dtype=np.int32))]))

    def tree(self) -> list[TreeNode]:
        """The nodes in pre-order, with the paper's position codes."""
        split = self.split
        count = np.zeros(len(split.label), np.int64)
        np.add.at(count, split.tip, split.weight)
        for node in range(len(count) - 1, 0, -1):
            count[split.parent[node]] += count[node]
        pages = [self.pages[label] for label in split.label[1:]]
        return list(
            map(
                TreeNode, pages, count[1:].tolist(), profiles.position_codes(split)[1:], strict=True
            )
        )

    def profile(self) -> dict[Any, list[SmallClick]]:
        split, codes = self.split, profiles.position_codes(self.split)
        profile: dict[Any, list[SmallClick]] = {}
        clicks = zip(split.small_label, split.small_branch, split.small_depth, strict=True)
        for label, branch, depth in clicks:
            click = SmallClick(codes[split.tip[branch]], int(depth), int(split.weight[branch]))
            profile.setdefault(self.pages[label], []).append(click)
        return profile

    def to_bytes(self) -> bytes:
        return _STORED.pack(pages=packing.storable(self.pages), **self.split._asdict())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = _STORED.unpack(data)
        pages, big, weight = list(stored.pop("pages")), stored.pop("big"), stored.pop("weight")
        ints = {name: array.astype(np.int32) for name, array in stored.items()}
        return cls(pages, profiles.Split(big=big, weight=weight.astype(np.int64), **ints))


Labelled = Collection[tuple[Pane, Ints]]  # panes, each with new labels for its own


def gather(panes: Iterable[Pane], holding: Sequence[Hashable] = ()) -> Visits:
    """The visits of these panes, or only those that hold a pattern."""
    labels = Labels()
    labelled = [(pane, labels.of(pane.pages)) for pane in panes]
    pattern = Rows(labels.of(holding), np.array([0, len(holding)]), np.ones(1, np.int64))
    return Visits(list(labels), restore(labelled, pattern if holding else NO_ROWS))


def restore(panes: Labelled, patterns: Rows = NO_ROWS) -> Rows:
    """The visits that hold any of the patterns, or all if there are none."""
    rows, size = _room_for(panes), 0
    for pane, new_label in panes:
        size = profiles.restore(pane.split, pane.index, new_label, patterns, rows, size)
    return _first(rows, size)


def project(wanted: Flags, added: Labelled, subtracted: Labelled = ()) -> Rows:
    """Rows that count any pattern of two or more wanted labels, and are fewer than the visits."""
    rows, size = _room_for([*added, *subtracted]), 0
    for pane, new_label in subtracted:
        size = profiles.project(pane.split, pane.index, new_label, wanted, rows, size)
    rows.weight[:size] *= -1
    for pane, new_label in added:
        size = profiles.project(pane.split, pane.index, new_label, wanted, rows, size)
    return _first(rows, size)


def _room_for(panes: Labelled) -> Rows:
    most = sum([pane.branches for pane, _ in panes])
    label = np.empty(sum([pane.clicks for pane, _ in panes]), np.int32)
    rows = Rows(label, np.empty(most + 1, np.int64), np.empty(most, np.int64))
    rows.start[0] = 0
    return rows


def _first(rows: Rows, size: int) -> Rows:
    return Rows(rows.label[: rows.start[size]], rows.start[: size + 1], rows.weight[:size])
