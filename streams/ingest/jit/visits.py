"""Clicks to visitors, visitors to visits, and visits to steps."""

from typing import NamedTuple

import numpy as np

from mining.jit.intrinsics import prefetch
from mining.jit.kernels import Floats, Ints, Longs, Reals, inlined, kernel, long, subroutine
from mining.tags import Codes
from streams.ingest.jit.texts import Bytes

# What a click is, as bits.
EVENT = 1  # named, and so never a reload
PREFETCH = 2  # a step only once a later click refers to it
MARK = 4  # no step, but it has an error for the visit's tag, or refers to a prefetched page
REFERRED = 8
IN_SESSION = 16  # which idle time does not split
REPEATED = 32  # set here, on a click that was sent before

LOOK_BACK = 1_000  # clicks, for the first copy of a click or for a prefetch
_AHEAD = 32  # clicks, whose columns are sent for early


class Trails(NamedTuple):
    """Visitor v's clicks are the rows `row[start[v]:start[v + 1]]`, in order."""

    row: Ints
    start: Ints


class Columns(NamedTuple):
    """By click. `referrer` may be empty."""

    time: Reals
    page: Ints
    kind: Bytes
    detail: Ints  # tells clicks of one time apart; of a prefetch, the hash of its path
    referrer: Ints  # the hash of its path


class Rules(NamedTuple):
    idle_seconds: float
    max_clicks: int
    max_characters: int
    drop_unreferred: int  # from so many clicks
    report_unreferred: int
    keep_reloads: bool


class Cuts(NamedTuple):
    """Visit i is `Trails.row[start[i]:stop[i]]`."""

    start: Ints
    stop: Ints
    last: Ints  # where its last click stands that is no mark
    end: Reals  # and that click's time


class Steps(NamedTuple):
    """The steps of some visits, end to end. A visit that has none is left out."""

    page: Ints
    elapsed: Floats
    cut: Ints  # from here on by visit: its place in the `Cuts`
    length: Ints
    end: Reals  # the time of its last step


# What `find_steps` counts: the clicks that it drops, and then the long visits with no referrer.
DROPPED_AS = ("sent again", "prefetch", "reload", "no referrer")
_SENT_AGAIN, _PREFETCHES, _RELOADS, _NO_REFERRER, CRAWLS, CRAWLED_STEPS = range(6)


@kernel
def gather(visitor: Ints, visitors: int) -> Trails:
    """Each visitor's rows as they stand."""
    start, row = np.zeros(visitors + 2, np.int32), np.empty(len(visitor), np.int32)
    for who in visitor:
        start[who + 2] += 1
    for who in range(visitors):
        start[who + 2] += start[who + 1]
    for click in range(len(visitor)):
        row[start[visitor[click] + 1]] = click
        start[visitor[click] + 1] += 1
    return Trails(row, start[:-1])


@kernel
def sort(trails: Trails, time: Reals, rank: Reals) -> None:
    """Each trail by time, then by `rank` unless that is empty, then as the rows stand."""
    row, start = trails
    for who in range(len(start) - 1):
        for at in range(start[who] + 1, start[who + 1]):
            if _is_before(row[at], row[at - 1], time, rank):
                _shell_sort(row, start[who], start[who + 1], time, rank)
                break


@inlined
def _is_before(one: int, other: int, time: Reals, rank: Reals) -> bool:
    if time[one] != time[other]:
        return bool(time[one] < time[other])
    if len(rank) and rank[one] != rank[other]:
        return bool(rank[one] < rank[other])
    return one < other


@subroutine
def _shell_sort(row: Ints, start: int, stop: int, time: Reals, rank: Reals) -> None:
    gap = long(stop - start)
    while gap > 1:
        gap = 1 if gap < 12 else gap * 5 // 11 | 1
        for to in range(start + gap, stop):
            moved = row[to]
            while to - gap >= start and _is_before(moved, row[to - gap], time, rank):
                row[to] = row[to - gap]
                to -= gap
            row[to] = moved


@kernel
def cut(trails: Trails, clicks: Columns, page_length: Ints, rules: Rules) -> Cuts:
    """Split the trails at each idle gap and at the limits, and mark what is `REPEATED`."""
    most = trails.start[-1] - trails.start[0]
    start, final, end = np.empty(most + 1, np.int32), np.empty(most, np.int32), np.empty(most)
    visits = size = characters = 0
    for who in range(len(trails.start) - 1):
        first, last = trails.start[who], -np.inf
        for at in range(first, trails.start[who + 1]):
            _send_for(trails.row[min(at + _AHEAD, len(trails.row) - 1)], clicks)
            click = trails.row[at]
            time, kind = clicks.time[click], clicks.kind[click]
            if time == last and _is_repeated(trails.row, first, at, clicks):
                clicks.kind[click] |= REPEATED
                continue
            is_idle = time - last > rules.idle_seconds and not kind & IN_SESSION
            counts = not kind & MARK
            length = counts * (page_length[clicks.page[click]] + 1)
            is_full = size + counts > rules.max_clicks or characters + length > rules.max_characters
            if at == first or is_idle or is_full:
                start[visits], final[visits], end[visits] = at, at, time
                visits, size, characters = visits + 1, 0, 0
            if counts:
                final[visits - 1], end[visits - 1] = at, time
            size, characters, last = size + counts, characters + length, time
    start[visits] = trails.start[-1]
    return Cuts(start[:visits], start[1 : visits + 1], final[:visits], end[:visits])


@inlined
def _send_for(click: int, clicks: Columns) -> None:
    prefetch(clicks.time, click)
    prefetch(clicks.page, click)
    prefetch(clicks.kind, click)


@subroutine
def _is_repeated(row: Ints, first: int, at: int, clicks: Columns) -> bool:
    click = row[at]
    for before in range(at - 1, max(first, at - LOOK_BACK) - 1, -1):
        other = row[before]
        if clicks.time[other] != clicks.time[click]:
            break
        if (
            clicks.detail[other] == clicks.detail[click]
            and clicks.page[other] == clicks.page[click]
        ):
            return True
    return False


@kernel
def find_steps(
    row: Ints, cuts: Cuts, chosen: Ints, clicks: Columns, rules: Rules, counts: Longs
) -> Steps:
    most = 0
    for cut in chosen:
        most += cuts.stop[cut] - cuts.start[cut]
    page, elapsed = np.empty(most, np.int32), np.empty(most, np.float32)
    kept, length, end = np.empty_like(chosen), np.empty_like(chosen), np.empty(len(chosen))
    waiting = np.empty(LOOK_BACK, np.int32)  # prefetches that nothing has referred to
    visits = steps = long(0)
    for cut in chosen:
        first = steps
        size = kinds = prefetched = unused = shown = 0
        began = ended = 0.0
        for at in range(cuts.start[cut], cuts.stop[cut]):
            click = long(row[at])
            time, kind = clicks.time[click], clicks.kind[click]
            if kind & REPEATED:
                counts[_SENT_AGAIN] += not kind & MARK
                continue
            size, kinds = size + (not kind & MARK), kinds | kind
            began = time if steps == first else began
            seen = _take_referred(waiting, prefetched, click, clicks) if unused else -1
            if seen >= 0:
                page[steps], elapsed[steps] = clicks.page[seen], time - began
                steps += not _is_reload(page, first, steps, clicks.kind[seen], rules)
                unused, shown, ended = unused - 1, shown + 1, time
            if kind & PREFETCH:
                waiting[prefetched % LOOK_BACK] = click
                prefetched, unused = prefetched + 1, unused + 1
            elif not kind & MARK:
                page[steps], elapsed[steps] = clicks.page[click], time - began
                steps += not _is_reload(page, first, steps, kind, rules)
                shown, ended = shown + 1, time
        unreferred = 0 if kinds & REFERRED else size
        if unreferred >= rules.drop_unreferred:
            counts[_NO_REFERRER] += size
            steps = first
            continue
        counts[_PREFETCHES] += unused
        counts[_RELOADS] += shown - (steps - first)
        if steps > first:
            kept[visits], length[visits], end[visits] = cut, steps - first, ended
            visits += 1
            if unreferred >= rules.report_unreferred:
                counts[CRAWLS] += 1
                counts[CRAWLED_STEPS] += steps - first
    return Steps(page[:steps], elapsed[:steps], kept[:visits], length[:visits], end[:visits])


@inlined
def _is_reload(page: Ints, first: int, step: int, kind: int, rules: Rules) -> bool:
    is_again = step > first and page[step] == page[step - 1]
    return is_again and not (rules.keep_reloads or kind & EVENT)


@subroutine
def _take_referred(waiting: Ints, prefetched: int, click: int, clicks: Columns) -> int:
    """The prefetch of the page that this click came from, or -1. It then waits no longer."""
    found = -1
    if len(clicks.referrer) and clicks.referrer[click]:
        for at in range(min(prefetched, LOOK_BACK)):
            if waiting[at] >= 0 and clicks.detail[waiting[at]] == clicks.referrer[click]:
                found, waiting[at] = waiting[at], -1
    return found


@kernel
def first_codes(row: Ints, cuts: Cuts, chosen: Ints, code: Codes) -> Codes:
    """For each visit, the code of its first click that has one, or 0."""
    first = np.zeros(len(chosen), np.uint16)
    for visit, cut in enumerate(chosen):
        for at in range(cuts.start[cut], cuts.stop[cut]):
            if code[row[at]]:
                first[visit] = code[row[at]]
                break
    return first


@kernel
def count_codes(code: Codes, codes: int) -> Longs:
    counts = np.zeros((4, codes), np.int64)  # so that a run of one code does not wait for itself
    for at in range(len(code)):
        counts[at % 4, code[at]] += 1
    total: Longs = counts[0] + counts[1] + counts[2] + counts[3]
    return total


@kernel
def recode(code: Codes, new: Codes) -> Codes:
    """In place."""
    for at in range(len(code)):
        code[at] = new[code[at]]
    return code


@kernel
def renumber(code: Ints, codes: int) -> Ints:
    """Number some of so many codes anew, in place, as they first come. Gives the old ones."""
    new, old, used = np.full(codes, -1, np.int32), np.empty(codes, np.int32), 0
    for at in range(len(code)):
        if new[code[at]] < 0:
            new[code[at]], old[used] = used, code[at]
            used += 1
        code[at] = new[code[at]]
    return old[:used]
