"""Slots of time for a chart: of a round length that suits the span, on the asker's clock."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from mining.asking.definition import Parameter
from mining.jit.kernels import Longs, Reals, kernel
from mining.times import DAY, HOUR, WEEK

ROUND_SECONDS = (60, 300, 900, HOUR, 6 * HOUR, DAY, WEEK)
USUAL_SLOTS = 200
_MONDAY = datetime(1970, 1, 5)


def read_zone(name: str | None) -> tzinfo:
    try:
        return UTC if name is None else ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f"{name!r} is no time zone; write one like Asia/Kolkata") from None


type Zone = Annotated[
    str | None,
    Parameter("Whose hours and days these are. Default: UTC.", form="ZONE", check=read_zone),
]


def suited_seconds(span_seconds: float) -> int:
    return next((s for s in ROUND_SECONDS if span_seconds <= USUAL_SLOTS * s), ROUND_SECONDS[-1])


def bounds(earliest: float, latest: float, seconds: int, zone: tzinfo) -> Reals:
    """Of slots that hold both times. Days begin at midnight, however long they are.

    >>> np.diff(bounds(1774692000, 1774778400, DAY, ZoneInfo("Europe/Paris"))) / HOUR
    array([24., 23.])
    """
    width = timedelta(seconds=seconds)
    on_the_clock = datetime.fromtimestamp(earliest, zone).replace(tzinfo=None)
    into_slot = (on_the_clock - _MONDAY) % width
    slots = int((latest - earliest) // seconds) + 3
    if seconds <= HOUR:  # the clock's changes leave these whole
        return round(earliest - into_slot.total_seconds()) + seconds * np.arange(float(slots))
    first = (on_the_clock - into_slot).replace(tzinfo=zone)
    starts = np.unique([(first + number * width).timestamp() for number in range(slots + 1)])
    return starts[: np.searchsorted(starts, latest, "right") + 1]


@kernel
def weigh_slots(time: Reals, weight: Longs, bounds: Reals) -> Longs:
    """The weight in each slot. Times come nearly in order, so the last slot is tried first."""
    total, slot = np.zeros(len(bounds) - 1, np.int64), 0
    for row in range(len(time)):
        if not bounds[slot] <= time[row] < bounds[slot + 1]:
            if not bounds[0] <= time[row] < bounds[-1]:
                continue
            slot = np.searchsorted(bounds, time[row], "right") - 1
        total[slot] += weight[row]
    return total
