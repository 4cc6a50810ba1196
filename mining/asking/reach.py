"""How far along a path each visit gets, with any pages between its steps."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from mining.asking.definition import duration
from mining.asking.regrouping import HIDDEN
from mining.asking.scope import Selection
from mining.jit.intrinsics import prefetch
from mining.jit.kernels import Flags, Floats, Ints, Longs, inlined, kernel
from mining.matching import rows_with
from mining.rows import Rows

_AHEAD = 12  # rows by which fetching from memory runs ahead of reading

type Within = Annotated[
    float | None, duration("The most time from the first step to the last. Any start may do.")
]


class Reach(NamedTuple):
    """The times of a step are those of the earliest start from which it is reached in time."""

    rows: Longs  # those that take the first step
    steps: Ints  # how many each of them takes
    timed: Longs  # by step: the rows that reach it at a known time
    row: Ints  # by step, so many of them
    milliseconds: Longs  # and how long each took from the step before


class _Path(NamedTuple):
    passes: Flags  # by step and stored label
    new_label: Ints  # as in `Regrouping`
    elapsed: Floats  # by click; empty if unknown
    within_ms: float
    at: Longs  # by step: where the row at hand takes it


def reach(
    selection: Selection, path: Sequence[Any], within: float | None = None, timed: bool = False
) -> Reach:
    """Each step is a test of a page. So no step changes the count of an earlier one."""
    visits, regrouping = selection.chosen, selection.regrouping
    tests = _Path(
        np.array([*map(regrouping.matches, path)], np.bool_),
        regrouping.new_label,
        np.empty(0, np.float32) if visits.elapsed is None else visits.elapsed,
        np.inf if within is None else float(round(within * 1000)),
        np.empty(len(path), np.int64),
    )
    rows = rows_with(visits.rows, tests.passes[0])
    room = len(path), len(rows) if timed and visits.elapsed is not None else 0
    found = Reach(
        rows,
        np.empty(len(rows), np.int32),
        np.zeros(len(path), np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
    )
    selection.note_untimed("within", _follow(visits.rows, tests, found))
    return found


def holders(selection: Selection, path: Sequence[Any], within: float | None = None) -> Longs:
    """The rows that have weight and hold the whole path."""
    if not path:
        return np.flatnonzero(selection.chosen.rows.weight > 0)
    found = reach(selection, path, within)
    return found.rows.compress(found.steps == len(path))


@kernel
def _follow(rows: Rows, path: _Path, found: Reach) -> int:
    """Gives the visits that `within` stopped because they have no times."""
    untimed = 0
    for i, row in enumerate(found.rows):
        ahead = rows.start[found.rows[min(i + _AHEAD, len(found.rows) - 1)]]
        prefetch(rows.label, ahead)
        prefetch(path.elapsed, ahead)
        found.steps[i] = _steps_taken(rows, row, path, found)
        if path.within_ms < np.inf and np.isnan(_apart_ms(path, rows.start[row], rows.start[row])):
            untimed += rows.weight[row]
    return untimed


@inlined
def _steps_taken(rows: Rows, row: int, path: _Path, found: Reach) -> int:
    """Try each start in turn. A later start takes no step earlier, so no click is read twice."""
    start, end = rows.start[row], rows.start[row + 1]
    first, taken, placed = _seek(rows, path, 0, start, start, end), 0, 1
    while first < end:
        path.at[0], taken = first, max(taken, 1)
        for step in range(1, len(path.at)):
            before = path.at[step - 1]
            after = before + 1 if step >= placed else max(before + 1, path.at[step])
            at = path.at[step] = _seek(rows, path, step, after, start, end)
            placed = max(placed, step + 1)
            if at == end:
                return taken
            if path.within_ms < np.inf and not _apart_ms(path, first, at) <= path.within_ms:
                break
            if step == taken:
                taken += 1
                _note_time(found, step, row, _apart_ms(path, before, at))
        if taken == len(path.at):
            break
        first = _seek(rows, path, 0, first + 1, start, end)
    return taken


@inlined
def _seek(rows: Rows, path: _Path, step: int, at: int, start: int, end: int) -> int:
    """The next click that passes the step's test and is a step of its own, or the row's end."""
    while at < end and not (path.passes[step, rows.label[at]] and _is_own(rows, path, at, start)):
        at += 1
    return at


@inlined
def _is_own(rows: Rows, path: _Path, at: int, start: int) -> bool:
    """Not if its page follows itself, once pages are grouped and hidden."""
    if len(path.new_label):
        for earlier in range(at - 1, start - 1, -1):
            if path.new_label[rows.label[earlier]] != HIDDEN:
                return bool(path.new_label[rows.label[earlier]] != path.new_label[rows.label[at]])
    return True


@inlined
def _apart_ms(path: _Path, earlier: int, later: int) -> Any:
    if not len(path.elapsed):
        return np.nan
    return np.rint(path.elapsed[later] * 1000.0) - np.rint(path.elapsed[earlier] * 1000.0)


@inlined
def _note_time(found: Reach, step: int, row: int, milliseconds: float) -> None:
    if found.row.size and milliseconds >= 0:
        found.row[step, found.timed[step]] = row
        found.milliseconds[step, found.timed[step]] = milliseconds
        found.timed[step] += 1
