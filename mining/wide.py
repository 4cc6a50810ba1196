"""Grows one level of patterns by PLWAP: a scan of a suffix forest counts all its extensions."""

from typing import NamedTuple

import numpy as np

from mining.compiled import Ints, Longs, kernel, long, step
from mining.fsp import (
    NONE,
    OPEN,
    Desk,
    Walk,
    branch,
    goes_deeper,
    number_children,
    place_among_children,
    width,
)
from mining.instructions import in_huge_pages
from mining.narrow import MAX_LABELS, grow_narrow, lay_out
from mining.plwap import Header, PlwapTree
from mining.rows import Rows, Spans


class Forest(NamedTuple):
    """The suffixes of the pattern at `node`, where label i is that of its child i."""

    node: int
    rows: Rows
    tree: PlwapTree
    header: Header


class _Tally(NamedTuple):
    weight: Longs  # by label
    seen_by: Ints  # by label: the last pattern that had it as a candidate
    seen: Ints  # this pattern's candidates


@kernel
def grow_wide(walk: Walk, desk: Desk, forest: Forest, part: int, parts: int) -> Ints:
    """Extend every `parts`-th child. Finish the narrow ones, and return those that are wide."""
    parent = walk.new[forest.node]
    labels = width(parent)
    tally = _Tally(
        np.zeros(labels, np.int64), np.zeros(labels, np.int32), np.empty(labels + 1, np.int32)
    )
    number_children(walk, desk, forest.node)
    for child in range(parent["first"] + part, parent["border"], parts):
        if walk.new[child]["state"] == OPEN and walk.spare[0] >= 0:
            _extend(walk, desk, forest, tally, child)

    wide, found = np.empty(labels, np.int32), 0
    for child in range(parent["first"] + part, parent["border"], parts):
        if not goes_deeper(walk, child) or walk.spare[0] < 0:
            continue
        if width(walk.new[child]) > MAX_LABELS:
            wide[found] = child
            found += 1
        else:
            text = lay_out(suffixes(walk, desk, forest, child))
            grow_narrow(walk, desk, child, text, long(0), long(1))
    return wide[:found]


@step
def _extend(walk: Walk, desk: Desk, forest: Forest, tally: _Tally, node: int) -> None:
    parent, tree, header = walk.new[forest.node], forest.tree, forest.header
    own, found = node - parent["first"], 0
    for root in header.node[header.start[own] : header.start[own + 1]]:
        for below in range(root + 1, tree.end[root]):
            label = tree.label[below]
            tally.weight[label] += tree.weight[below] * (tree.above[below] <= root)
            found = _note(tally, label, node, found)

    twin = walk.new[node]["twin"]
    if twin != NONE:  # tracked children are candidates even if the batch lacks them
        for child in range(walk.old[twin]["first"], walk.old[twin]["stop"]):
            place = place_among_children(walk, desk, forest.node, walk.old[child]["label"])
            if place != NONE:
                found = _note(tally, place, node, found)

    for i in range(found):
        place = tally.seen[i]
        desk.label[i] = walk.new[parent["first"] + place]["label"]
        desk.weight[i], tally.weight[place] = tally.weight[place], 0
    branch(walk, desk, node, found)


@step
def _note(tally: _Tally, label: int, node: int, found: int) -> int:
    tally.seen[found] = label
    is_new: bool = tally.seen_by[label] != node
    tally.seen_by[label] = node
    return found + is_new


@kernel
def suffixes(walk: Walk, desk: Desk, forest: Forest, node: int) -> Spans:
    """A child's suffix forest, with only the labels of its own open children."""
    parent, child, tree = walk.new[forest.node], walk.new[node], forest.tree
    number_children(walk, desk, node)
    new_label = np.empty(width(parent), np.int32)
    for old in range(width(parent)):
        label = walk.new[parent["first"] + old]["label"]
        new_label[old] = place_among_children(walk, desk, node, label)

    own, source = node - parent["first"], forest.rows
    roots = forest.header.node[forest.header.start[own] : forest.header.start[own + 1]]
    longs, size = in_huge_pages(np.empty((3, len(source.weight)), np.int64)), 0
    start, stop, weight = longs[0], longs[1], longs[2]
    for root in roots[: 0 if child["settled"] else len(roots)]:
        for place in range(tree.first_row[root], tree.first_row[tree.end[root]]):
            row = tree.order[place]
            start[size], stop[size] = source.start[row] + tree.depth[root], source.start[row + 1]
            weight[size] = source.weight[row]
            size += (stop[size] - start[size] > 1) & (weight[size] != 0)  # as many came as left
    return Spans(source.label, start[:size], stop[:size], weight[:size], new_label)
