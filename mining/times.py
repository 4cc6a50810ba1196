"""Times as logs and events write them, in Unix seconds."""

import re
from datetime import UTC, datetime

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR_5000 = 95_617_584_000
UNITS = (1, 10**3, 10**6, 10**9)  # to a second. A number is in the first that ends before 5000.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LOG_TIME = re.compile(r"\[?(\d\d)/(\w{3})/(\d{4})[: ]([\d:.]{8,}) ?([+-]\d\d:?\d\d|)]?")
_SPACED_ZONE = re.compile(r" ([+-][\d:]{2,5}|Z)(?: [A-Z]{3,5})?$| (?:UTC|GMT)$")


def seconds(time: str | float | datetime, format: str | None = None) -> float:
    """Read RFC 3339, an access log's time, or Unix time in seconds to nanoseconds.

    A `format` for `strptime` is tried first. No zone means UTC. Raises `ValueError`.

    >>> seconds("2026-03-04T10:00:00Z"), seconds("04/Mar/2026:11:00:00 +0100")
    (1772618400.0, 1772618400.0)
    >>> seconds(1772618400500)
    1772618400.5
    """
    if isinstance(time, datetime):
        return _since_1970(time)
    if isinstance(time, str):
        if format:
            try:
                return _since_1970(datetime.strptime(time, format))
            except ValueError, re.error:
                pass
        if time[4:5] == "-":
            return _since_1970(datetime.fromisoformat(_SPACED_ZONE.sub(r"\1", time.upper())))
        if found := _LOG_TIME.fullmatch(time):
            day, month, year, clock, zone = found.groups()
            return seconds(f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{clock}{zone}")
        time = float(time)
    for unit in UNITS:
        if 0 <= time < YEAR_5000 * unit:
            return time / unit
    raise ValueError("not a time")


def _since_1970(moment: datetime) -> float:
    time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not 0 <= time < YEAR_5000:
        raise ValueError("not a time")
    return time
