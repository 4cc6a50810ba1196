"""A column of times to Unix seconds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from mining.jit.kernels import Reals
from mining.times import DAY, UNITS, YEAR_5000, seconds
from streams.ingest.jit.clocks import split_hours
from streams.ingest.jit.memo import Memo
from streams.ingest.jit.texts import DASH, Texts, joined

SPREADSHEET_1970 = 25_569  # spreadsheets count days from 1899
_UNITS = np.array([*UNITS, np.nan])


class Clock:
    """Reads each distinct hour once. What is no time becomes NaN.

    >>> Clock()(Texts.of(["2026-03-04T10:00:01.5Z", "1772618402000", "soon"])).tolist()
    [1772618401.5, 1772618402.0, nan]
    """

    def __init__(self, formats: Sequence[str] = (), counts_days: bool = False) -> None:
        self._formats, self._counts_days = formats, counts_days
        self._reads_numbers = not any(format.replace("%", "").isalpha() for format in formats)
        self._hours = Memo(self._hour, np.float64)

    def __call__(self, times: Texts) -> Reals:
        hour, rest = split_hours(times, self._reads_numbers)
        is_number = times.is_given & ~hour.is_given
        read: Reals = self._hours(hour) + rest
        if is_number.any():
            read[is_number] = self._numbers(rest[is_number])
        return read

    def _numbers(self, numbers: Reals) -> Reals:
        if self._counts_days:
            days = np.where(numbers < SPREADSHEET_1970, np.nan, numbers - SPREADSHEET_1970)
            return (days * DAY).round(3)
        return unix_seconds(numbers)

    def _hour(self, text: str) -> float:
        for format in self._formats or [""]:
            with suppress(ValueError, OverflowError):
                return seconds(text, format)
        return np.nan


def unix_seconds(numbers: Reals) -> Reals:
    """From Unix times in seconds to nanoseconds. One that is too large becomes NaN."""
    units: Reals = _UNITS[np.searchsorted(YEAR_5000 * _UNITS[:-1], numbers, "right")]
    return numbers / units


def written_times(cells: Mapping[str, Texts], rows: int) -> Texts:
    """`date` may be the day of `time`, or a whole time itself."""
    time, date = cells.get("time") or Texts.empty(rows), cells.get("date")
    if date is None:
        return time
    examples = time.take(np.flatnonzero(time.is_given)[:10]).strings()
    if any(":" in example[:3] for example in examples):
        return joined(date, time, " ").only(time.is_given)
    is_only_a_day = (date.lengths == len("2026-03-04")) & (date.data[date.start + 4] == DASH)
    return time.otherwise(date.only(~is_only_a_day))
