"""Many sequences of labels in three flat arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mining.jit.intrinsics import in_huge_pages
from mining.jit.kernels import Flags, Ints, Longs, inlined, kernel, subroutine

ROWS_AT_ONCE = 2_048  # whose steps stay in the nearest cache
# A loop for each row mispredicts its end, which costs about as much as passing over so many steps.
_STEPS_FOR_A_LOOP = 10


class Rows(NamedTuple):
    """Row i is `label[start[i]:start[i + 1]]`, and stands for `weight[i]` visits.

    A row of weight 0 is as good as absent, so rows can be left out without copying the others.
    """

    label: Ints
    start: Longs
    weight: Longs


class Spans(NamedTuple):
    """Parts of rows, not copied: span i is `label[start[i]:stop[i]]`, under `new_label`.

    A label whose new one is -1 is left out.
    """

    label: Ints
    start: Longs
    stop: Longs
    weight: Longs
    new_label: Ints

    @classmethod
    def of(cls, rows: Rows, new_label: Ints | int) -> Self:
        """Whole rows."""
        return cls(rows.label, rows.start[:-1], rows.start[1:], rows.weight, _as_labels(new_label))


def _as_labels(new_label: Ints | int) -> Ints:
    """A number in place of new labels keeps so many labels as they are."""
    return np.arange(new_label, dtype=np.int32) if isinstance(new_label, int) else new_label


NO_ROWS = Rows(np.empty(0, np.int32), np.zeros(1, np.int64), np.empty(0, np.int64))


def starts_of(lengths: NDArray[np.integer]) -> Longs:
    start = np.empty(len(lengths) + 1, np.int64)
    start[0], start[1:] = 0, lengths
    _add_up(start)
    return start


@kernel
def _add_up(values: Longs) -> None:
    """In place, and several times as fast as NumPy's `cumsum`."""
    total = 0
    for at in range(len(values)):
        values[at] = total = total + values[at]


def concatenate(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    parts = [NO_ROWS, *parts]
    return Rows(
        np.concatenate([part.label for part in parts]),
        starts_of(np.concatenate([part.start[1:] - part.start[:-1] for part in parts])),
        np.concatenate([part.weight for part in parts]),
    )


def used_labels(rows: Rows, labels: int) -> Longs:
    """Those of so many labels that any row has, in order."""
    is_used = np.zeros(labels, np.bool_)
    is_used[rows.label] = True
    return np.flatnonzero(is_used)


def row_numbers(rows: Rows, chosen: ArrayLike) -> Longs:
    """A mask or row numbers as `take` needs them; it checks no bounds itself."""
    chosen = np.asarray(chosen)
    numbers = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.int64)
    if len(numbers) and not 0 <= numbers.min() <= numbers.max() < len(rows.weight):
        raise IndexError(f"there are only {len(rows.weight)} rows")
    return numbers


@kernel
def take(rows: Rows, chosen: Longs) -> Rows:
    start = np.zeros(len(chosen) + 1, np.int64)
    weight = np.empty(len(chosen), np.int64)
    for i, row in enumerate(chosen):
        start[i + 1] = start[i] + rows.start[row + 1] - rows.start[row]
        weight[i] = rows.weight[row]
    return Rows(take_steps(rows.label, rows.start, chosen, start), start, weight)


@kernel
def take_steps(by_step: NDArray[Any], start: Longs, chosen: Longs, new_start: Longs) -> Any:
    """The chosen rows' part of a column that has a value for each step."""
    taken = np.empty(new_start[-1], by_step.dtype)
    for i, row in enumerate(chosen):
        for at in range(new_start[i], new_start[i + 1]):
            taken[at] = by_step[start[row] - new_start[i] + at]
    return taken


@subroutine
def longest_block(rows: Rows) -> int:
    """The most steps that any `ROWS_AT_ONCE` have."""
    steps = 0
    for first in range(0, len(rows.weight), ROWS_AT_ONCE):
        last = min(first + ROWS_AT_ONCE, len(rows.weight))
        steps = max(steps, rows.start[last] - rows.start[first])
    return steps


def count_labels(rows: Rows, new_label: Ints | int) -> Longs:
    """The weight of the rows that hold each new label."""
    return _count_labels(rows, _as_labels(new_label))


class _Tally(NamedTuple):
    new_label: Ints
    weight: Longs  # by new label
    last_row: Longs  # the last that added to it


@kernel
def _count_labels(rows: Rows, new_label: Ints) -> Longs:
    tally = _Tally(new_label, np.zeros(len(new_label), np.int64), np.full(len(new_label), -1))
    scratch = np.empty((3, longest_block(rows) + 1), np.int32)
    for first in range(0, len(rows.weight), ROWS_AT_ONCE):
        stop = min(first + ROWS_AT_ONCE, len(rows.weight))
        weighted = np.count_nonzero(rows.weight[first:stop])
        if rows.start[stop] - rows.start[first] < _STEPS_FOR_A_LOOP * weighted:
            _count_block(rows, first, stop, tally, scratch[0], scratch[1], scratch[2])
            continue
        for row in range(first, stop):
            weight = rows.weight[row]
            for at in range(rows.start[row], rows.start[row + 1] if weight else 0):
                label = new_label[rows.label[at]]
                if label >= 0:
                    _count_once(tally, label, row, weight)
    return tally.weight


@subroutine
def _count_block(
    rows: Rows, first: int, stop: int, tally: _Tally, starting: Ints, label: Ints, owner: Ints
) -> None:
    """Repeats are left out first, since adding to one count again and again is slow."""
    start = rows.start[first : stop + 1]
    starting[: start[-1] - start[0] + 1] = 0
    for at in start[1:]:
        starting[at - start[0]] += 1
    row, size, last = first, 0, np.int32(-1)
    for at, stored in enumerate(rows.label[start[0] : start[-1]]):
        row += starting[at]
        label[size], owner[size] = (own := tally.new_label[stored]), row
        size += (own >= 0) & ((own != last) | (starting[at] > 0))
        last = own
    for at in range(size):
        _count_once(tally, label[at], owner[at], rows.weight[owner[at]])


@inlined
def _count_once(tally: _Tally, label: int, row: int, weight: int) -> None:
    tally.weight[label] += weight * (tally.last_row[label] != row)
    tally.last_row[label] = row


def distinct(rows: Rows, new_label: Ints | int) -> Rows:
    """The rows under new labels, without those that map to -1, and with equal rows merged."""
    return copy_distinct(Spans.of(rows, new_label))


@kernel
def copy_distinct(spans: Spans) -> Rows:
    merged = Rows(
        in_huge_pages(np.empty(len(spans.label) + 1, np.int32)),
        in_huge_pages(np.empty(len(spans.weight) + 1, np.int64)),
        in_huge_pages(np.empty(len(spans.weight), np.int64)),
    )
    slots = 2
    while slots < 2 * len(spans.weight):
        slots *= 2
    table = in_huge_pages(np.empty(slots, np.int32))
    table[:] = merged.start[0] = 0
    kept = _merge(spans, merged, table)
    return Rows(merged.label[: merged.start[kept]], merged.start[: kept + 1], merged.weight[:kept])


@subroutine
def _merge(spans: Spans, merged: Rows, table: Ints) -> int:
    """`table` is a hash table of merged rows, numbered from 1."""
    kept = 0
    for row, weight in enumerate(spans.weight):
        if not weight:
            continue
        start = stop = merged.start[kept]
        for at in range(spans.start[row], spans.stop[row]):
            label = merged.label[stop] = spans.new_label[spans.label[at]]
            stop += label >= 0
        slot = _hash(merged.label, start, stop) & (len(table) - 1)
        while table[slot] and not _equal(merged, table[slot] - 1, start, stop):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot]:
            merged.weight[table[slot] - 1] += weight
        else:
            merged.weight[kept] = weight
            kept += 1
            merged.start[kept], table[slot] = stop, kept
    return kept


@subroutine
def _hash(label: Ints, start: int, stop: int) -> int:
    mixed = 0
    for at in range(start, stop):
        mixed = ((mixed ^ (mixed >> 32)) + label[at] + 1) * 0x2545F4914F6CDD1D
    return mixed >> 32


@subroutine
def _equal(rows: Rows, row: int, start: int, stop: int) -> bool:
    if rows.start[row + 1] - rows.start[row] != stop - start:
        return False
    for at in range(start, stop):
        if rows.label[at] != rows.label[rows.start[row] - start + at]:
            return False
    return True


@kernel
def kept_weight(weight: Longs, is_kept: Flags) -> Longs:
    kept = in_huge_pages(np.empty(len(weight), np.int64))
    for row in range(len(weight)):
        kept[row] = weight[row] * is_kept[row]
    return kept  # type: ignore[no-any-return]


@kernel
def weigh_by(index: NDArray[Any], weight: Longs, size: int) -> Longs:
    """The weight of the rows that have each index."""
    total = np.zeros(size, np.int64)
    for first in range(0, len(weight), ROWS_AT_ONCE):
        own, some = index[first:][:ROWS_AT_ONCE], weight[first:][:ROWS_AT_ONCE]
        for row in range(len(some) if some.any() else 0):
            total[own[row]] += some[row]
    return total


@kernel
def look_up(table: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """`table[codes]`, for which NumPy would first widen every code."""
    found = np.empty(len(codes), table.dtype)
    for at in range(len(codes)):
        found[at] = table[codes[at]]
    return found
