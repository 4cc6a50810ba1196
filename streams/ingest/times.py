"""Times as logs and events write them, in Unix seconds."""

from datetime import UTC, datetime

YEAR_5000 = 95_617_584_000


def seconds(time: str | float) -> float:
    """Read RFC 3339, or Unix time in any unit from seconds to nanoseconds. No zone means UTC.

    >>> seconds("2026-03-04T10:00:00Z"), seconds(1772618400500)
    (1772618400.0, 1772618400.5)
    """
    if isinstance(time, str):
        if time[4:5] == "-":
            moment = datetime.fromisoformat(time.upper())
            time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            if not 0 <= time < YEAR_5000:
                raise ValueError("not a time")
            return time
        time = float(time)
    for unit in (1, 10**3, 10**6, 10**9):
        if 0 <= time < YEAR_5000 * unit:
            return time / unit
    raise ValueError("not a time")
