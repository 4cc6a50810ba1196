"""Many sequences of labels in three flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mining.compiled import Ints, Longs, kernel


class Rows(NamedTuple):
    """Row i is `label[start[i]:start[i + 1]]`, and stands for `weight[i]` visits."""

    label: Ints
    start: Longs
    weight: Longs


def starts_of(lengths: Longs) -> Longs:
    start = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=start[1:])
    return start


def concatenate(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    no_longs = np.empty(0, np.int64)
    return Rows(
        np.concatenate([np.empty(0, np.int32), *(part.label for part in parts)]),
        starts_of(
            np.concatenate([no_longs, *(part.start[1:] - part.start[:-1] for part in parts)])
        ),
        np.concatenate([no_longs, *(part.weight for part in parts)]),
    )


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
    label = np.empty(start[-1], np.int32)
    for i, row in enumerate(chosen):
        for step in range(start[i + 1] - start[i]):
            label[start[i] + step] = rows.label[rows.start[row] + step]
    return Rows(label, start, weight)


@kernel
def count_labels(rows: Rows, labels: int) -> Longs:
    """The weight of the rows that hold each label."""
    count = np.zeros(labels, np.int64)
    last_row = np.full(labels, -1, np.int64)
    for row, weight in enumerate(rows.weight):
        for at in range(rows.start[row], rows.start[row + 1]):
            label = np.uint32(rows.label[at])
            count[label] += weight * (last_row[label] != row)
            last_row[label] = row
    return count


@kernel
def relabel(rows: Rows, new_label: Ints) -> Rows:
    """The rows under new labels, without those that map to -1 and the rows that this empties."""
    label = np.empty(len(rows.label) + 1, np.int32)
    start = np.zeros(len(rows.start), np.int64)
    weight = np.empty(len(rows.weight), np.int64)
    size = kept = 0
    for row in range(len(rows.weight)):
        for at in range(rows.start[row], rows.start[row + 1]):
            label[size] = new_label[np.uint32(rows.label[at])]
            size += label[size] >= 0
        start[kept + 1], weight[kept] = size, rows.weight[row]
        kept += size > start[kept]
    return Rows(label[:size], start[: kept + 1], weight[:kept])
