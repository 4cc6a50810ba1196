"""Visits on their way to a goal, and how often those that have come equally far get there."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mining.asking.places import after_path, between
from mining.jit.kernels import Flags, Ints, Reals, kernel
from mining.labels import labels_of
from mining.matching import follow
from mining.plwap.walk import Progress
from mining.rows import Rows, take
from mining.statistics.candidates import Candidates
from mining.visits import Visits

STAGES = 16  # visits that have passed this many required steps, or more, count as equally far
_MOST_MARKERS = 4
_CALLED_AN_END = re.compile(
    r"\W*((path|session|visit)[ _-]?)?(lost|end(ed)?|exit|drop.?off)\W*", re.I
)


class Outcomes(NamedTuple):
    """For each candidate path, over the visits that hold it."""

    visits: Reals
    converted: Reals
    expected: Reals  # conversions, at the rate of all visits that had come as far
    steps: Reals  # taken after the path, to a page or to the goal
    expected_by_step: Reals  # conversions, if each of those steps had the usual hazard


class Approaches(NamedTuple):
    """Each visit up to its first goal, and whether it has one."""

    rows: Rows
    converts: Flags

    @staticmethod
    def to(visits: Visits, goal: Any, start: Sequence[Any] = ()) -> Approaches:
        rows = visits.rows
        if start:
            rows = after_path(visits, start)
            rows = take(rows, np.flatnonzero(rows.weight))
        converts, after = follow(rows, labels_of([goal], visits.pages))
        return Approaches(between(rows, rows.start[:-1], after - converts), converts > 0)

    def converters(self) -> Rows:
        return take(self.rows, np.flatnonzero(self.converts))

    def ways_on(self, label: int, labels: int) -> tuple[Reals, Reals]:
        """By what follows a visit's first time on a page: the visits, and those that convert.

        After so many labels come the goal itself, and then the end of the visit.
        """
        passed, after = follow(self.rows, np.array([label], np.int32))
        way = np.where(self.converts, labels, labels + 1)
        goes_on = after < self.rows.start[1:]
        way[goes_on] = self.rows.label[after[goes_on]]
        weight = self.rows.weight * passed
        visits, converted = (
            np.bincount(way, own, labels + 2) for own in (weight, weight * self.converts)
        )
        return visits.astype(np.float64), converted.astype(np.float64)

    def last_pages(self, labels: int) -> Reals:
        """By label, the share of the conversions that come straight after it."""
        (rows,) = (self.converts & (np.diff(self.rows.start) > 0)).nonzero()
        last = self.rows.label[self.rows.start[rows + 1] - 1]
        weight = self.rows.weight
        return np.bincount(last, weight[rows], labels) / max(int(weight @ self.converts), 1)

    def hazard(self) -> tuple[Reals, Reals]:
        """By pages gone: the chance that a further step is the goal, and the visits whose was."""
        length, weight = np.diff(self.rows.start), self.rows.weight
        stopping = np.bincount(length, weight)
        converting: Reals = np.bincount(length, weight * self.converts).astype(np.float64)
        stepping_on = stopping.sum() - np.cumsum(stopping) + converting
        return converting / np.maximum(stepping_on, 1), converting

    def outcomes(
        self, candidates: Candidates, is_required: Flags, progress: Progress | None
    ) -> Outcomes:
        length = np.diff(self.rows.start)
        came, converted = np.zeros((2, STAGES * length.max(initial=0)))
        place = _places(self.rows, self.converts, is_required, came, converted)
        by_row, by_place = np.zeros((len(length), 5)), np.zeros((len(came), 5))
        row, at = Outcomes(*by_row.T), Outcomes(*by_place.T)
        row.visits[:], row.converted[:] = 1, self.converts
        at.expected[:] = converted / np.maximum(came, 1)
        steps, gone = length + self.converts, np.arange(len(came)) // STAGES + 1
        hazard_so_far = np.append(0, np.cumsum(self.hazard()[0]))
        row.steps[:], at.steps[:] = steps, -gone
        row.expected_by_step[:], at.expected_by_step[:] = hazard_so_far[steps], -hazard_so_far[gone]
        return Outcomes(*candidates.sums(self.rows, by_row, by_place, place, progress).T)


def end_markers(visits: Visits) -> Flags:
    """The pages that only say that a visit is over, such as `lost`.

    Nearly every visit to one ends there. Unlike an error page, it ends a good part of all visits,
    and after all sorts of pages. Or it is called so.

    >>> visits = Visits.of(["ax", "bx", "cx", "ce", "ce", "abc"])
    >>> [page for page, is_marker in zip(visits.pages, end_markers(visits)) if is_marker]
    ['x']
    """
    rows, size = visits.rows, len(visits.pages)
    (long,) = ((np.diff(rows.start) > 1) & (rows.weight > 0)).nonzero()
    last, weight = rows.start[long + 1] - 1, rows.weight[long]
    ending = np.bincount(rows.label[last], weight, size)
    is_marker = np.zeros(size, np.bool_)
    for label in np.argsort(-ending)[:_MOST_MARKERS].tolist():
        is_own = rows.label[last] == label
        passing = rows.weight[long] @ follow(rows, np.array([label], np.int32))[0][long]
        if not ending[label] or ending[label] < 0.9 * passing:
            continue
        after = np.bincount(rows.label[last[is_own] - 1], weight[is_own])
        is_general = ending[label] >= weight.sum() / 4 and after.max() < 0.8 * ending[label]
        is_marker[label] = is_general or bool(_CALLED_AN_END.fullmatch(str(visits.pages[label])))
    return is_marker


def by_first_place(rows: Rows, chosen: Flags) -> list[int]:
    """The chosen labels, by how early in the rows they come on average."""

    def mean_place(label: int) -> float:
        found, after = follow(rows, np.array([label], np.int32))
        return float(np.average(after - rows.start[:-1], weights=rows.weight * found))

    return sorted(np.flatnonzero(chosen).tolist(), key=mean_place)


@kernel
def _places(rows: Rows, converts: Flags, is_required: Flags, came: Reals, converted: Reals) -> Ints:
    """How far each click's visit had come: STAGES x the pages before, plus required steps passed.

    Adds up the visits that came to each place, and those of them that converted.
    """
    place = np.empty(len(rows.label), np.int32)
    last_row = np.full(len(is_required), -1, np.int64)
    for row, weight in enumerate(rows.weight):
        stage = 0
        for before, at in enumerate(range(rows.start[row], rows.start[row + 1])):
            label = rows.label[at]
            if is_required[label] and last_row[label] != row:
                last_row[label], stage = row, min(stage + 1, STAGES - 1)
            here = place[at] = STAGES * before + stage
            came[here] += weight
            converted[here] += weight * converts[row]
    return place
