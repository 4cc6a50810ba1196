"""Grows a subtree that has at most 64 labels left, where a set of them is one machine word.

A suffix is then the set of labels still to come. Counting a label reads one bit of each suffix,
however long it is, and following a label is one vector comparison.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.compiled import Longs, kernel, span, step
from mining.fsp import OPEN, Desk, Walk, branch, goes_deeper, number_children, width
from mining.instructions import LANES, bytes_before
from mining.rows import Rows

MAX_LABELS = 64


class Text(NamedTuple):
    """Rows as bytes, each closed by a blank, with the labels in the rest of the row.

    label  a     b     a    -
    rest   {a,b} {a,b} {a}  {}
    """

    label: NDArray[np.uint8]
    rest: Longs
    start: Longs  # by row
    weight: Longs  # by row


class Suffixes(NamedTuple):
    """A stack of the suffixes of the current pattern and of each of its prefixes."""

    at: Longs  # where it begins in the text
    rest: Longs
    weight: Longs
    top: Longs  # those of the prefix that is d levels down are top[d] .. top[d+1]-1


@kernel
def lay_out(rows: Rows) -> Text:
    size = len(rows.label) + len(rows.weight)
    start = np.empty(len(rows.weight), np.int64)
    text = Text(np.empty(size + LANES, np.uint8), np.empty(size, np.int64), start, rows.weight)
    for row in range(len(start)):
        start[row] = rows.start[row] + row
        rest = text.rest[rows.start[row + 1] + row] = 0
        for at in range(rows.start[row + 1] - 1, rows.start[row] - 1, -1):
            label = rows.label[np.uint64(at)]
            rest |= 1 << label
            text.label[np.uint64(at + row)], text.rest[np.uint64(at + row)] = label, rest
    return text


@kernel
def grow_narrow(walk: Walk, desk: Desk, node: int, text: Text, part: int, parts: int) -> None:
    """Grow every `parts`-th child of a node, from its suffixes. Label i is child i's."""
    room = len(text.rest) + 1  # a row is on the stack once for each label followed
    stack = Suffixes(
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(room + len(walk.old) + 1, np.int64),
    )
    for row, at in enumerate(text.start):
        stack.at[row], stack.rest[row], stack.weight[row] = at, text.rest[at], text.weight[row]
    stack.top[0], stack.top[1] = 0, len(text.start)
    number_children(walk, desk, node)
    for child in range(walk.new[node]["first"] + part, walk.new[node]["border"], parts):
        _grow(walk, desk, text, stack, child)


@step
def _grow(walk: Walk, desk: Desk, text: Text, stack: Suffixes, top: int) -> None:
    """Depth first from `top`. The tree is its own stack of nodes."""
    node, depth = top, 1
    while walk.spare[0] >= 0:
        if walk.new[node]["state"] == OPEN:
            _extend(walk, desk, text, stack, node, depth)
        if goes_deeper(walk, node):
            node, depth = walk.new[node]["first"], depth + 1
            continue
        while node != top and node + 1 == walk.new[walk.new[node]["parent"]]["border"]:
            node, depth = walk.new[node]["parent"], depth - 1
        if node == top:
            return
        node += 1


@step
def _extend(walk: Walk, desk: Desk, text: Text, stack: Suffixes, node: int, depth: int) -> None:
    parent = walk.new[walk.new[node]["parent"]]
    wanted = 0
    for i in range(width(parent)):
        desk.label[i] = walk.new[parent["first"] + i]["label"]
        wanted |= 1 << desk.place_of[desk.label[i]]
    start = stop = stack.top[depth]
    if not parent["settled"]:
        bit = desk.place_of[walk.new[node]["label"]]
        stop = _follow(text, stack, stack.top[depth - 1], start, bit, wanted)
    stack.top[depth + 1] = stop
    for i in range(width(parent)):
        desk.weight[i] = _count(stack, start, stop, desk.place_of[desk.label[i]])
    branch(walk, desk, node, width(parent))


@step
def _follow(text: Text, stack: Suffixes, start: int, stop: int, bit: int, wanted: int) -> int:
    """Push what follows the first `bit` in each suffix, if it holds a wanted label."""
    holding = stop
    for i in span(start, stop):
        stack.at[np.uint64(holding)] = i
        holding += (stack.rest[i] >> bit) & 1
    top = stop
    for i in span(stop, holding):
        source = np.uint64(stack.at[i])
        at = stack.at[source]
        skipped = LANES
        while skipped == LANES:
            skipped = bytes_before(text.label, at, bit)
            at += skipped
        at += 1
        rest, to = text.rest[np.uint64(at)], np.uint64(top)
        stack.at[to], stack.rest[to], stack.weight[to] = at, rest, stack.weight[source]
        top += rest & wanted != 0
    return top


@step
def _count(stack: Suffixes, start: int, stop: int, bit: int) -> int:
    count, mask = 0, 1 << bit
    for i in span(start, stop):
        weight = stack.weight[i]
        count += weight if stack.rest[i] & mask else 0
    return count
