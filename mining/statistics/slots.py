"""The hours of a span, and their places in the day and the week."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import numpy as np

from mining.jit.kernels import Flags, Ints, Longs, Reals, kernel
from mining.times import DAY, HOUR, WEEK

_FIRST_MONDAY = 4 * DAY  # of Unix time


@dataclass(frozen=True)
class Slots:
    """Slot i lasts from `edges[i]` up to `edges[i + 1]`, and lies within one hour of the clock.

    >>> slots = Slots.hourly(1_800, 9_000, 4_000)
    >>> slots.edges.tolist(), slots.of(np.array([3_999.0, 4_000.0, 9_000.0])).tolist()
    ([1800.0, 3600.0, 4000.0, 7200.0, 9000.0], [1, 2, -1])
    """

    edges: Reals

    @staticmethod
    def hourly(since: float, until: float, *cuts: float) -> Slots:
        hours = np.arange(ceil(since / HOUR), floor(until / HOUR) + 1) * float(HOUR)
        return Slots(np.unique(np.clip(np.append([since, until, *cuts], hours), since, until)))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def of(self, time: Reals) -> Ints:
        """Each time's slot, or -1."""
        hours = np.arange(self.edges[0] // HOUR, self.edges[-1] // HOUR + 1) * HOUR
        first = np.maximum(np.searchsorted(self.edges, hours, "right") - 1, 0)
        return _slot_of(time, self.edges, first, hours[0])

    def at(self, time: float) -> int:
        """The first slot that begins at this time or later."""
        return min(int(np.searchsorted(self.edges, time)), len(self))

    def between(self, start: int, end: int) -> Flags:
        inside = np.zeros(len(self), np.bool_)
        inside[start:end] = True
        return inside

    @cached_property
    def seconds(self) -> Reals:
        return np.diff(self.edges)

    @cached_property
    def day(self) -> Longs:
        """Counted from the first, in UTC."""
        return np.array(self.edges[:-1] // DAY - self.edges[0] // DAY, np.int64)

    @cached_property
    def hour_of_week(self) -> Longs:
        return ((self.edges[:-1] - _FIRST_MONDAY) % WEEK // HOUR).astype(np.int64)


@kernel
def _slot_of(time: Reals, edges: Reals, first_of_hour: Longs, origin: float) -> Ints:
    slot = np.full(len(time), -1, np.int32)
    for row, own in enumerate(time):
        if edges[0] <= own < edges[-1]:
            at = first_of_hour[int((own - origin) / HOUR)]
            while own >= edges[at + 1]:
                at += 1
            slot[row] = at
    return slot
