"""Rows of at most 64 labels, in the form in which the narrow walk reads them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.compiled import Longs, kernel, long, step
from mining.instructions import LANES, RUN, bytes_before, copy_run, in_huge_pages, prefetch
from mining.rows import Spans

MAX_LABELS = 64
AHEAD = 24  # rows by which fetching from memory runs ahead of reading
_BLANK = 255


class Text(NamedTuple):
    """Rows as bytes, each closed by a blank, with the labels in the rest of the row.

    label  a     b     a    -
    rest   {a,b} {a,b} {a}  {}
    """

    label: NDArray[np.uint8]
    rest: Longs
    start: Longs  # by row
    weight: Longs  # by row


@kernel
def lay_out(spans: Spans) -> Text:
    """From the back, and without the rows of one label, which extends nothing."""
    first = len(spans.weight)
    end = first + 1
    for row in range(first):
        end += spans.stop[row] - spans.start[row]
    text = blank_text(end + LANES, np.empty(first, np.int64), np.empty(first, np.int64))
    for row in range(first - 1, -1, -1):
        prefetch(spans.label, spans.stop[max(row - AHEAD, 0)] - 1)
        at, rest = end - 1, 0
        text.label[at], text.rest[at] = _BLANK, rest
        for source in range(spans.stop[row] - 1, spans.start[row] - 1, -1):
            label = spans.new_label[spans.label[source]]
            rest |= long(label >= 0) << (label & 63)
            text.label[at - 1], text.rest[at - 1] = label, rest
            at -= label >= 0
        text.start[first - 1], text.weight[first - 1] = at, spans.weight[row]
        is_kept = end - at > 2
        first, end = first - is_kept, at if is_kept else end
    start = text.start[first:]
    for row in range(len(start)):
        start[row] -= end
    return Text(text.label[end:], text.rest[end:], start, text.weight[first:])


@kernel
def blank_text(size: int, start: Longs, weight: Longs) -> Text:
    label, rest = np.empty(size, np.uint8), np.empty(size, np.int64)
    return Text(in_huge_pages(label), in_huge_pages(rest), start, weight)


@step
def expect(text: Text, at: int) -> None:
    prefetch(text.label, at)
    prefetch(text.rest, at)
    prefetch(text.rest, at + 8)


@step
def find(text: Text, at: int, label: int) -> int:
    """Where the label comes next. It must come."""
    skipped = LANES
    while skipped == LANES:
        skipped = bytes_before(text.label, at, label)
        at += skipped
    return at


@step
def copy_suffix(text: Text, start: int, to: Text, at: int) -> int:
    """Copy the rest of a row with its blank, and return how long that is."""
    length = find(text, start, long(_BLANK)) + 1 - start
    for first in range(0, length, RUN):
        copy_run(text.label, start + first, to.label, at + first)
        copy_run(text.rest, start + first, to.rest, at + first)
    return length
