"""Where visits hold a given path."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mining.jit.intrinsics import LANES, bytes_before
from mining.jit.kernels import Flags, Ints, Longs, kernel, subroutine
from mining.labels import labels_of
from mining.rows import ROWS_AT_ONCE, Rows, longest_block
from mining.visits import Visits


@kernel
def follow(rows: Rows, path: Ints) -> tuple[Ints, Longs]:
    """How many of the path's steps each row takes in order, and the position after the last."""
    steps = np.zeros(len(rows.weight), np.int32)
    after = rows.start[:-1].copy()
    for row in range(len(rows.weight)):
        step, at, end = 0, rows.start[row], rows.start[row + 1]
        while step < len(path) and at < end:
            wanted = path[step]
            while at < end and rows.label[at] != wanted:
                at += 1
            step, at = step + (at < end), min(at + 1, end)
        steps[row], after[row] = step, at
    return steps, after


def holds(rows: Rows, path: Ints) -> Flags:
    held: Flags = follow(rows, path)[0] == len(path)
    return held


@kernel
def rows_with(rows: Rows, is_sought: Flags) -> Longs:
    """The rows that have weight and one of some labels."""
    found, size = np.empty(len(rows.weight) + 1, np.int64), 0
    sought, has = _sought(rows, is_sought), np.empty(ROWS_AT_ONCE, np.bool_)
    for first in range(0, len(rows.weight), ROWS_AT_ONCE):
        weight = rows.weight[first:][:ROWS_AT_ONCE]
        if weight.any():
            _search_block(rows, first, sought, has)
            for row in range(len(weight)):
                found[size] = first + row
                size += has[row] & (weight[row] > 0)
    return found[:size]


@kernel
def keep_rows(rows: Rows, is_sought: Flags, is_wanted: bool, is_kept: Flags) -> None:
    """Of the rows that are kept so far, keep those that have one of some labels, or that do not."""
    sought, has = _sought(rows, is_sought), np.empty(ROWS_AT_ONCE, np.bool_)
    for first in range(0, len(is_kept), ROWS_AT_ONCE):
        kept = is_kept[first:][:ROWS_AT_ONCE]
        if kept.any():
            _search_block(rows, first, sought, has)
            for row in range(len(kept)):
                kept[row] &= has[row] == is_wanted


class _Sought(NamedTuple):
    flags: Flags  # by label
    labels: Ints
    marks: Any  # room for a byte for each step of a block


@kernel
def _sought(rows: Rows, is_sought: Flags) -> _Sought:
    marks = np.empty(longest_block(rows) + LANES, np.uint8)
    return _Sought(is_sought, np.flatnonzero(is_sought).astype(np.int32), marks)


@subroutine
def _search_block(rows: Rows, first: int, sought: _Sought, has: Flags) -> None:
    """The block's steps are marked first, and one vector comparison then reads each row's marks.

    A loop over each row would mispredict its end.
    """
    start, marks = rows.start[first:][: ROWS_AT_ONCE + 1], sought.marks
    origin = start[0]
    _mark(rows.label[origin : start[-1]], sought.flags, sought.labels, marks)
    for row in range(len(start) - 1):
        at, end = start[row] - origin, start[row + 1] - origin
        skipped = bytes_before(marks, at, 1)
        while end - at > LANES and skipped == LANES:
            at += LANES
            skipped = bytes_before(marks, at, 1)
        has[row] = at + skipped < end


@subroutine
def _mark(labels: Ints, is_sought: Flags, sought: Ints, marks: Any) -> None:
    if len(sought) == 1:  # a comparison is vectorised, and a look-up is not
        only = sought[0]
        for at in range(len(labels)):
            marks[at] = labels[at] == only
    else:
        for at in range(len(labels)):
            marks[at] = is_sought[labels[at]]


def runs(visits: Visits, path: Sequence[Any]) -> tuple[Longs, Longs]:
    """The row and first position of each place where a path is taken with no page between."""
    labels = labels_of(path, visits.pages)
    return _runs(
        visits.rows, rows_with(visits.rows, np.arange(len(visits.pages)) == labels[0]), labels
    )


@kernel
def _runs(rows: Rows, among: Longs, path: Ints) -> tuple[Longs, Longs]:
    row_of, position = np.empty((2, len(rows.label) + 1), np.int64)
    size = 0
    for row in among:
        for at in range(rows.start[row], rows.start[row + 1] - len(path) + 1):
            is_taken = rows.label[at] == path[0]
            for step in range(1, len(path)):
                if not is_taken:
                    break
                is_taken = rows.label[at + step] == path[step]
            row_of[size], position[size] = row, at
            size += is_taken
    return row_of[:size], position[:size]
