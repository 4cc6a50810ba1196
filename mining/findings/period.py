"""The visits to look at, the earlier ones that they are compared with, and the slot of each."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import floor, inf

import numpy as np

from mining.asking.answer import moment
from mining.asking.definition import Refusal
from mining.asking.scope import Selection, read_time, select
from mining.jit.kernels import Flags, Ints, Longs
from mining.statistics.scan import Starts
from mining.statistics.slots import Slots
from mining.times import DAY, HOUR, WEEK

MAX_DAYS = 400
MAX_WEEKS_BACK = 4
VISITS_BACK = 1_000_000  # a busy site needs fewer weeks, and they would take long to read
_STRAYS = 5
RAGGED_SECONDS = HOUR // 2  # at each end of a log, where visits are cut or have yet to end


def with_earlier(selection: Selection, columns: Collection[str] = ("time", "tags")) -> Selection:
    """The same scope, begun some weeks earlier, so that each hour has its like to compare with.

    If the source refuses to read so much, it makes do with less.
    """
    since, until = selection.span
    if since is None or until is None:
        return selection
    if not selection.source.live and selection.scope.get("since") is None:
        return selection
    weekly = selection.total * WEEK / max(until - since, DAY)
    weeks = min(max(VISITS_BACK // max(weekly, 1), 1), MAX_WEEKS_BACK)
    for back in (weeks * WEEK, *(own for own in (WEEK, DAY, 6 * HOUR) if own < weeks * WEEK)):
        with suppress(Refusal):
            scope = selection.scope | {"since": max(since - back, 0)}
            return select(selection.source, scope, columns=columns)
    return selection


@dataclass(frozen=True)
class Period:
    """Each row of `selection` lies in one column, which is a slot of time, or in none (-1).

    Without `slots` there are two columns: the rest, and a segment.
    """

    selection: Selection
    column: Ints
    slots: Slots | None
    starts: Starts
    whole: tuple[float, float] = (0, inf)  # the time in which every visit is there to be counted

    @staticmethod
    def in_time(asked: Selection, wider: Selection, split: float | None = None) -> Period:
        """Changes may begin at `split`, or at any hour. `asked` is told what is left out."""
        time, live = wider.chosen.time, wider.source.live
        if time is None or not (extent := _extent(wider)):
            raise Refusal("these visits have no times; compare a segment with versus")
        first, last = extent
        since = max(first, read_time(wider.scope.get("since")) or 0)
        until = min(last, asked.span[1] or last)
        if until - since > MAX_DAYS * DAY:
            since = until - MAX_DAYS * DAY
            asked.notes.append(f"Changes are sought only in the last {MAX_DAYS} days of the span.")
        if (read_time(asked.scope.get("until")) or 0) > last + HOUR and not live:
            asked.notes.append(f"The visits end at {moment(last)}, so nothing later is judged.")
        slots = Slots.hourly(since, max(until, since + 1), *(() if split is None else [split]))
        if split is None:
            starts = Starts(1, len(slots) - 1 - int(slots.seconds[-1] < RAGGED_SECONDS))
        else:
            starts = Starts(max(slots.at(split), 1), min(slots.at(split), len(slots) - 1), False)
        whole = first + RAGGED_SECONDS, last - RAGGED_SECONDS
        return Period(wider, slots.of(time), slots, starts, whole)

    @staticmethod
    def versus(selection: Selection, is_in_segment: Flags) -> Period:
        return Period(selection, is_in_segment.astype(np.int32), None, Starts(1, 1, False))

    def cut(self, slots: Slots, starts: Starts, whole_until: float) -> Period:
        """The same visits in other slots."""
        assert self.selection.chosen.time is not None
        column = slots.of(self.selection.chosen.time)
        whole = self.whole[0], whole_until
        return replace(self, column=column, slots=slots, starts=starts, whole=whole)

    @property
    def columns(self) -> int:
        return len(self.slots) if self.slots else 2

    @cached_property
    def rows(self) -> Longs:
        return np.flatnonzero((self.selection.chosen.rows.weight > 0) & (self.column >= 0))

    @property
    def has_two_sides(self) -> bool:
        """Whether there is a before and an after."""
        first, last, _ = self.starts
        column = self.column.take(self.rows)
        return first <= last and bool((column < last).any() and (self.slots or column.any()))

    @property
    def is_whole(self) -> Flags:
        """By slot, whether its number of visits can be believed."""
        assert self.slots
        return (self.slots.edges[:-1] >= self.whole[0]) & (self.slots.edges[1:] <= self.whole[1])


def _extent(selection: Selection) -> tuple[float, float] | None:
    """When the site's visits begin and end. A scope with none in part of that time has lost them.

    A few visits that a wrong clock put over a week away from all the others do not count.
    """
    source, scope = selection.source, selection.scope
    if not source.live:
        visits = select(source, {}).chosen
    elif any(scope.get(name) for name in ("where", "with_", "without")):
        visits = select(source, {"since": scope.get("since"), "until": scope.get("until")}).chosen
    else:
        visits = selection.chosen
    time = np.empty(0) if visits.time is None else visits.time
    time = time[(visits.rows.weight > 0)[: len(time)] & ~np.isnan(time)]
    if not len(time):
        return (source.live.all.until - 1, source.live.all.until) if source.live else None
    day = (time / DAY).astype(np.int64)
    days = np.flatnonzero(count := np.bincount(day - day.min())) + day.min()
    run = np.cumsum(np.diff(days, prepend=days[0]) > 7)
    size = np.bincount(run, count[count > 0])
    kept = days[(size >= min(max(_STRAYS, len(time) / 1_000), size.max()))[run]]
    if len(kept) < len(days):
        time = time[(day >= kept[0]) & (day <= kept[-1])]
    return floor(time.min()), source.live.all.until if source.live else floor(time.max()) + 1
