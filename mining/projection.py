"""Visits as a question sees them that names only a few pages, so that a year of them is small."""

from dataclasses import replace
from math import prod

import numpy as np

from mining.jit.kernels import Flags, Longs, kernel
from mining.rows import ROWS_AT_ONCE, Rows, concatenate, longest_block, starts_of
from mining.tags import Codes, Tag
from mining.visits import Visits

MAX_POOLS = 4_096


def projected(visits: Visits, is_sought: Flags) -> Visits:
    """Without the steps at other pages.

    Most visits then have one step or none. Unless they have times or ids, those share a row, a
    pool, for each page and combination of tags.

    >>> rows = projected(Visits.of(["abc", "b", "ac", "a"]), np.array([True, False, True])).rows
    >>> np.diff(rows.start).tolist(), rows.weight.tolist()
    ([2, 2, 0, 1], [1, 1, 1, 1])
    """
    rows, elapsed, (pages,) = visits.rows, visits.elapsed, is_sought.nonzero()
    shape = [1 + len(pages), *(len(tag.values) for tag in visits.tags.values())]
    is_unknown = elapsed is not None and elapsed.dtype.kind == "f" and np.isnan(elapsed).any()
    if visits.time is not None or visits.ids is not None or is_unknown or prod(shape) > MAX_POOLS:
        at, start = _sought_steps(rows, np.arange(len(rows.weight)), is_sought)
        rows = Rows(rows.label[at], start, rows.weight)
        return replace(visits, rows=rows, elapsed=None if elapsed is None else elapsed[at])

    pool = np.zeros(len(rows.weight), np.uint16)
    for values, code in visits.tags.values():
        pool = pool * len(values) + code
    worth, weight = np.zeros(len(is_sought), np.int64), np.zeros(prod(shape), np.int64)
    worth[pages] = MAX_POOLS + np.arange(1, shape[0]) * prod(shape[1:])
    others = _weigh_pools(rows, pool, worth, weight)
    at, start = _sought_steps(rows, others, is_sought)

    page, *codes = np.unravel_index(np.flatnonzero(weight), shape)
    label = pages[page[page > 0] - 1].astype(np.int32)
    pools = Rows(label, starts_of(page.clip(max=1)), weight[weight > 0])
    return Visits(
        visits.pages,
        concatenate([Rows(rows.label[at], start, rows.weight[others]), pools]),
        elapsed=None if elapsed is None else np.pad(elapsed[at], (0, len(label))),
        tags={
            name: Tag(tag.values, np.concatenate([tag.code[others], code.astype(np.uint16)]))
            for (name, tag), code in zip(visits.tags.items(), codes, strict=True)
        },
    )


@kernel
def _weigh_pools(rows: Rows, pool: Codes, worth: Longs, weight: Longs) -> Longs:
    """Gives the rows that join no pool. A page is worth `MAX_POOLS` more than its first pool.

    So a row's worth tells both if it has two steps, and the pool if not. It is the difference of
    two running sums, since a loop over each row would mispredict its end.
    """
    others, size = np.empty(len(pool) + 1, np.int64), 0
    before = np.zeros(longest_block(rows) + 1, np.int64)  # by step of the block
    for first in range(0, len(pool), ROWS_AT_ONCE):
        start, total = rows.start[first:][: ROWS_AT_ONCE + 1], 0
        for at, label in enumerate(rows.label[start[0] : start[-1]]):
            before[at + 1] = total = total + worth[label]
        for row in range(first, first + len(start) - 1):
            own = before[rows.start[row + 1] - start[0]] - before[rows.start[row] - start[0]]
            is_pooled = own < 2 * MAX_POOLS
            weight[own % MAX_POOLS * is_pooled + pool[row]] += rows.weight[row] * is_pooled
            others[size] = row
            size += not is_pooled
    return others[:size]


@kernel
def _sought_steps(rows: Rows, among: Longs, is_sought: Flags) -> tuple[Longs, Longs]:
    """Where they stand in `rows`, and where each of these rows starts among them."""
    found, start = np.empty(len(rows.label) + 1, np.int64), np.zeros(len(among) + 1, np.int64)
    size = 0
    for i, row in enumerate(among):
        for at in range(rows.start[row], rows.start[row + 1]):
            found[size] = at
            size += is_sought[rows.label[at]]
        start[i + 1] = size
    return found[:size], start
