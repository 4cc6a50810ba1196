"""Reads a pandas data frame that has a row for each click."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from mining.rows import Rows, starts_of

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import TypeIs


def is_frame(value: object) -> "TypeIs[pd.DataFrame]":
    pandas = sys.modules.get("pandas")  # optional, and slow to import
    return pandas is not None and isinstance(value, pandas.DataFrame)


def read(frame: "pd.DataFrame", visit: str, page: str, time: str | None) -> tuple[list[Any], Rows]:
    """The distinct pages, and a row for each visit."""
    for column in [visit, page] if time is None else [visit, page, time]:
        if column not in frame.columns:
            raise ValueError(
                f"the frame has no column {column!r}; "
                "name its columns with from_frame(frame, visit=..., page=..., time=...)"
            )
        if frame[column].isna().any():
            raise ValueError(f"the frame's column {column!r} has missing values; drop those rows")
    clicks = frame if time is None else frame.sort_values(time, kind="stable", key=_in_time)
    visit_of, _ = clicks[visit].factorize()
    label, pages = clicks[page].factorize()
    lengths = np.bincount(visit_of)
    label = label[np.argsort(visit_of, kind="stable")].astype(np.int32)
    return pages.tolist(), Rows(label, starts_of(lengths), np.ones_like(lengths))


def _in_time(times: "pd.Series[Any]") -> "pd.Series[Any]":
    """Text does not sort by time: 10:00 would come before 9:59."""
    import pandas as pd

    if not pd.api.types.is_string_dtype(times):
        return times
    try:
        return pd.to_datetime(times, format="ISO8601", utc=True)
    except ValueError:
        raise ValueError(
            f"the frame's column {times.name!r} is text, and not all ISO 8601 times; "
            "convert it with pandas.to_datetime or pandas.to_numeric"
        ) from None
