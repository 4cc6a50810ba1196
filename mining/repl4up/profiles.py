"""RePL4UP's form of a pane: a PLWAP tree of its big pages, and a profile of its small ones.

The paper's profile holds position codes, which cannot tell apart the visits that share a node.
This one names the branch, so that tree and profile rebuild the visits exactly.

    visits     tree               branch  tip  weight     profile: page  branch  depth
    a b        a ─ b ─ a          0       b    1                   x     1       1
    a x b a                       1       a    2
    a x b a
"""

from typing import NamedTuple

import numpy as np

from mining.jit.intrinsics import lowest_bit
from mining.jit.kernels import Flags, Ints, Longs, kernel, subroutine
from mining.plwap.tree import ROOT, plant
from mining.rows import Rows


class Split(NamedTuple):
    """What is stored. Labels under `big` are in the tree; a branch is a distinct visit."""

    big: int
    label: Ints  # by node, in pre-order
    parent: Ints
    tip: Ints  # by branch: the node of its last big page
    length: Ints  # its pages, big and small
    weight: Longs
    small_branch: Ints  # by small click, in order of branch and depth
    small_depth: Ints
    small_label: Ints


class Index(NamedTuple):
    """What finds the branches that may hold a pattern."""

    signature: Longs  # by branch: bit `label % 64` is set for each of its big labels
    first_small: Ints  # by branch: where its small clicks begin
    branch: Ints  # label x is small in branch[start[x]:start[x + 1]]
    start: Ints


@kernel
def split(rows: Rows, is_big: Flags) -> tuple[Split, Ints]:
    """A pane of distinct rows, and the old label for each of its own."""
    own_label, old_label = np.empty(len(is_big), np.int32), np.empty(len(is_big), np.int32)
    big = _put_big_first(is_big, own_label, old_label)
    # Each click is written to both sides, and kept by one.
    branches, room = len(rows.weight), len(rows.label) + 1
    kept = Rows(np.empty(room, np.int32), np.zeros(branches + 1, np.int64), rows.weight)
    profile, length = np.empty((3, room), np.int32), np.empty(branches, np.int32)
    in_branch, at_depth, small_label = profile[0], profile[1], profile[2]
    size = small = 0
    for branch in range(branches):
        start = rows.start[branch]
        length[branch] = rows.start[branch + 1] - start
        for depth in range(length[branch]):
            label = kept.label[size] = own_label[rows.label[start + depth]]
            in_branch[small], at_depth[small], small_label[small] = branch, depth, label
            small += label >= big
            size += label < big
        kept.start[branch + 1] = size

    tree, tip = plant(kept, big), np.empty(branches, np.int32)
    for node in range(len(tree.label)):
        for place in range(tree.first_row[node], tree.first_row[node + 1]):
            tip[tree.order[place]] = node
    label, parent, weight = tree.label.copy(), tree.parent.copy(), rows.weight.copy()
    small_clicks = in_branch[:small].copy(), at_depth[:small].copy(), small_label[:small].copy()
    return Split(big, label, parent, tip, length, weight, *small_clicks), old_label


@subroutine
def _put_big_first(is_big: Flags, own_label: Ints, old_label: Ints) -> int:
    big = bigs_so_far = 0
    for flag in is_big:
        big += flag
    for old, flag in enumerate(is_big):
        own_label[old] = bigs_so_far if flag else big + old - bigs_so_far
        old_label[own_label[old]] = old
        bigs_so_far += flag
    return big


@kernel
def index(pane: Split, labels: int) -> Index:
    on_path = np.zeros(len(pane.label), np.int64)
    for node in range(1, len(pane.label)):
        on_path[node] = on_path[pane.parent[node]] | 1 << (pane.label[node] & 63)
    signature = np.empty(len(pane.tip), np.int64)
    first_small, start = np.zeros(len(pane.tip) + 1, np.int32), np.zeros(labels + 2, np.int32)
    for click, label in enumerate(pane.small_label):
        first_small[pane.small_branch[click] + 1] = click + 1
        start[label + 2] += 1
    for row, tip in enumerate(pane.tip):
        signature[row] = on_path[tip]
        first_small[row + 1] = max(first_small[row + 1], first_small[row])
    for label in range(labels):
        start[label + 2] += start[label + 1]
    branch = np.empty(len(pane.small_label), np.int32)
    for click, label in enumerate(pane.small_label):
        branch[start[label + 1]] = pane.small_branch[click]
        start[label + 1] += 1
    return Index(signature, first_small, branch, start[:-1])


@kernel
def restore(pane: Split, found: Index, new_label: Ints, patterns: Rows, to: Rows, size: int) -> int:
    """Append to `size` rows the branches that hold any of the patterns, or all if there are none.

    Both the patterns and the rows are under new labels. Returns the new number of rows.
    """
    sought = len(patterns.weight)
    may_hold = np.zeros(len(pane.tip), np.int64)  # by branch: bit `row % 64` for each pattern
    for row in range(sought):
        pattern = patterns.label[patterns.start[row] : patterns.start[row + 1]]
        _mark(pane, found, new_label, pattern, may_hold, 1 << (row & 63))
    for branch, bits in enumerate(may_hold):
        if bits or not sought:
            _write(pane, found, branch, new_label, to, size)
            size += not sought or _holds_any(to, size, patterns, int(bits))
    return size


@kernel
def project(pane: Split, found: Index, new_label: Ints, wanted: Flags, to: Rows, size: int) -> int:
    """Append to `size` rows enough to count every pattern of two or more wanted labels.

    Only the branches with a wanted small page are restored. The tree stands for all the others.
    """
    is_modified = np.zeros(len(pane.tip), np.bool_)
    for label in range(pane.big, len(new_label)):
        if wanted[new_label[label]]:
            for branch in found.branch[found.start[label] : found.start[label + 1]]:
                is_modified[branch] = True
    ending = np.zeros(len(pane.label), np.int64)  # by node: the visits whose tip it is
    for branch, tip in enumerate(pane.tip):
        if is_modified[branch]:
            _write(pane, found, branch, new_label, to, size)
            size += 1
        else:
            ending[tip] += pane.weight[branch]

    depth, path = np.zeros(len(pane.label), np.int32), np.empty(len(pane.label), np.int32)
    for node in range(ROOT + 1, len(pane.label)):
        length = depth[node] = depth[pane.parent[node]] + 1
        path[length - 1] = new_label[pane.label[node]]
        if ending[node] and length > 1:
            start = to.start[size]
            for at in range(length):
                to.label[start + at] = path[at]
            to.start[size + 1], to.weight[size] = start + length, ending[node]
            size += 1
    return size


@subroutine
def _mark(
    pane: Split, found: Index, new_label: Ints, pattern: Ints, may_hold: Longs, bit: int
) -> None:
    """Mark the branches that have the pattern's big pages, and one of its small ones if any."""
    signature = last = 0
    for wanted in pattern:
        label = 0
        while label < len(new_label) and new_label[label] != wanted:
            label += 1
        if label == len(new_label):
            return
        signature |= (label < pane.big) << (label & 63)
        last = max(last, label)

    if last < pane.big:
        for branch in range(len(may_hold)):
            may_hold[branch] |= bit * (found.signature[branch] & signature == signature)
    else:
        for branch in found.branch[found.start[last] : found.start[last + 1]]:
            may_hold[branch] |= bit * (found.signature[branch] & signature == signature)


@subroutine
def _write(pane: Split, found: Index, branch: int, new_label: Ints, to: Rows, row: int) -> None:
    """Climb from the branch's tip, and put each small page back at its depth."""
    start, node = to.start[row], pane.tip[branch]
    to.start[row + 1], to.weight[row] = start + pane.length[branch], pane.weight[branch]
    depth = pane.length[branch]
    for small in range(found.first_small[branch + 1] - 1, found.first_small[branch] - 2, -1):
        gap = pane.small_depth[small] if small >= found.first_small[branch] else -1
        for at in range(start + depth - 1, start + gap, -1):
            to.label[at] = new_label[pane.label[node]]
            node = pane.parent[node]
        if gap >= 0:
            to.label[start + gap], depth = new_label[pane.small_label[small]], gap


@subroutine
def _holds_any(rows: Rows, row: int, patterns: Rows, bits: int) -> bool:
    while bits:
        for pattern in range(lowest_bit(bits), len(patterns.weight), 64):
            if _holds(rows, row, patterns, pattern):
                return True
        bits &= bits - 1
    return False


@subroutine
def _holds(rows: Rows, row: int, patterns: Rows, pattern: int) -> bool:
    wanted = patterns.start[pattern]
    for at in range(rows.start[row], rows.start[row + 1]):
        wanted += rows.label[at] == patterns.label[wanted]
        if wanted == patterns.start[pattern + 1]:
            return True
    return False


def position_codes(pane: Split) -> list[str]:
    """PLWAP's code for each node: its parent's and a 1, or its elder sibling's and a 0."""
    codes = [""]
    youngest_child: dict[int, int] = {}
    for node, parent in enumerate(pane.parent.tolist()[ROOT + 1 :], ROOT + 1):
        elder = youngest_child.get(parent)
        codes.append(codes[parent] + "1" if elder is None else codes[elder] + "0")
        youngest_child[parent] = node
    return codes
