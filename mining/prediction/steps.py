"""Visits as the model reads them: one run of steps."""

from typing import Any, NamedTuple

import numpy as np

from mining.jit.intrinsics import in_huge_pages
from mining.jit.kernels import Ints, Longs, kernel
from mining.rows import Rows, count_labels, look_up
from mining.visits import Visits

START = 0  # the step that stands before each visit


class Numbered(NamedTuple):
    """Visits whose pages are numbered by name, so that their order decides no tie."""

    pages: list[Any]  # by step
    rows: Rows

    @staticmethod
    def of(visits: Visits) -> Numbered:
        used = np.flatnonzero(count_labels(visits.rows, len(visits.pages))).tolist()
        used.sort(key=lambda label: str(visits.pages[label]))
        step = np.zeros(len(visits.pages), np.int32)
        step[used] = np.arange(len(used)) + START + 1
        rows = visits.rows._replace(label=look_up(step, visits.rows.label))
        return Numbered([None, *map(visits.pages.__getitem__, used)], rows)

    def steps(self, rows: Longs) -> Ints:
        """These rows in turn, each after a `START`. A page that follows itself is one step."""
        return _steps(self.rows, rows)

    def hashes(self, rows: Longs) -> Longs:
        """Equal for equal visits, and never negative."""
        return _hashes(self.rows, rows)


def each_row(visits: Visits) -> Longs:
    """The row of each visit."""
    return np.repeat(np.arange(len(visits.rows.weight)), visits.rows.weight)


def oldest_first(visits: Visits) -> Longs:
    """The row of each visit. Without times, the rows are taken to be in order."""
    rows = each_row(visits)
    if visits.time is None:
        return rows
    return rows[np.argsort(np.nan_to_num(visits.time[rows]), kind="stable")]


def moves_in(steps: Ints) -> Longs:
    """The positions of the steps that have a page before them."""
    return np.flatnonzero((steps[1:] != START) & (steps[:-1] != START)) + 1


@kernel
def _steps(rows: Rows, chosen: Longs) -> Ints:
    size = len(chosen)
    for row in chosen:
        size += rows.start[row + 1] - rows.start[row]
    steps: Ints = in_huge_pages(np.empty(size + 1, np.int32))
    size = 0
    for row in chosen:
        steps[size] = START
        size += 1
        for at in range(rows.start[row], rows.start[row + 1]):
            steps[size] = rows.label[at]
            size += steps[size] != steps[size - 1]
    return steps[:size]


@kernel
def _hashes(rows: Rows, chosen: Longs) -> Longs:
    hashes = np.empty(len(chosen), np.int64)
    for number, row in enumerate(chosen):
        mixed, last = 0, START
        for at in range(rows.start[row], rows.start[row + 1]):
            if rows.label[at] != last:
                last = rows.label[at]
                mixed = ((mixed ^ mixed >> 29) + last) * 0x3C79AC492BA7B653
        hashes[number] = mixed >> 16 & (1 << 48) - 1
    return hashes
