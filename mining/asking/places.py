"""Where in a visit a path lies, and what lies around it."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np

from mining.asking.definition import Parameter, pages
from mining.asking.page_names import Pages, as_path
from mining.jit.kernels import Flags, Ints, Longs, kernel
from mining.labels import labels_of
from mining.matching import follow, runs
from mining.rows import Rows, take
from mining.visits import Visits


def read_places(at: str | Iterable[str]) -> list[tuple[int, str]]:
    """Each step, with its page.

    >>> read_places(["2=/cart?a=1", "-1="])
    [(2, '/cart?a=1'), (-1, '')]
    """
    places = []
    for place in as_path(at):
        if not (found := re.fullmatch(r"(-?[1-9]\d{0,3})=(.*)", place, re.DOTALL)):
            raise ValueError(f"{place!r} is no place; write a step and its page, like 2=/cart")
        places.append((int(found[1]), found[2]))
    return places


type At = Annotated[
    str | tuple[str, ...],
    Parameter(
        "Keep the visits that have this page so many steps after, or before, the unbroken path.",
        form="STEP=PAGE",
        many=True,
        check=read_places,
    ),
]
type Start = Annotated[
    Pages, pages("Look only at what follows this page; repeat it for a path.", "from")
]


def first_times(visits: Visits, path: Sequence[Any], at: At = ()) -> tuple[Longs, Longs]:
    """The rows that take a path unbroken and fit `at`, and where each first takes it.

    No page in `at` stands for leaving, or arriving. With no path, steps count from the visit's
    start, and those below 0 from its end.
    """
    if path:
        row, first = runs(visits, path)
        is_first = np.diff(row, prepend=-1) > 0
        row, first = row[is_first], first[is_first]
    else:
        (row,) = visits.rows.weight.nonzero()
        first = visits.rows.start[row]
    label_of = {str(page): label for label, page in enumerate(visits.pages)} if at else {}
    for step, page in read_places(at):
        start, end = visits.rows.start[row], visits.rows.start[row + 1]
        position = step + (first + len(path) - 1 if step > 0 else first if path else end)
        if page:
            fits = label_at(visits, row, position) == label_of.get(page, -1)
        else:
            fits = position == (end if step > 0 else start - 1)
        row, first = row[fits], first[fits]
    return row, first


def label_at(visits: Visits, row: Longs, position: Longs) -> Ints:
    """The label at a position of each row, or one past the last label if it is outside the row."""
    inside = (visits.rows.start[row] <= position) & (position < visits.rows.start[row + 1])
    label = np.full(len(row), len(visits.pages), np.int32)
    label[inside] = visits.rows.label[position[inside]]
    return label


def after_path(visits: Visits, path: Sequence[Any]) -> Rows:
    """What each row does once it holds a path. A row that never does has no weight."""
    rows = visits.rows
    steps, after = follow(rows, labels_of(path, visits.pages))
    return between(rows._replace(weight=rows.weight * (steps == len(path))), after, rows.start[1:])


def between(rows: Rows, first: Longs, end: Longs) -> Rows:
    """The part of each row between two positions."""
    bounds = np.append(np.column_stack([first, end]), len(rows.label))
    pieces = Rows(rows.label, bounds, np.repeat(rows.weight, 2))
    return take(pieces, np.arange(0, 2 * len(first), 2))


def holds_closely(visits: Visits, path: Sequence[Any], max_gap: int) -> Flags:
    """For each row, whether it holds a path with at most so many pages between two steps."""
    return _holds_closely(visits.rows, labels_of(path, visits.pages), max_gap)


@kernel
def _holds_closely(rows: Rows, path: Ints, max_gap: int) -> Flags:
    held = np.empty(len(rows.weight), np.bool_)
    latest = np.empty(len(path), np.int64)  # where the path up to each step last ended
    for row in range(len(held)):
        latest[:] = -1
        for at in range(rows.start[row], rows.start[row + 1]):
            for step in range(len(path) - 1, -1, -1):
                if rows.label[at] == path[step] and (
                    step == 0 or latest[step - 1] >= max(at - max_gap - 1, 0)
                ):
                    latest[step] = at
        held[row] = latest[-1] >= 0
    return held
