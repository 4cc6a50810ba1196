"""What every question takes: visits in any form, and paths through their pages."""

import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mining.compiled import Ints
from mining.rows import Rows, starts_of
from mining.visits import AnyVisits, Visits

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "AnyVisits | pd.DataFrame"
Pages: TypeAlias = "Iterable[Hashable] | Hashable"  # one page may stand alone
Progress: TypeAlias = Callable[[float], None] | None


def from_frame(
    frame: "pd.DataFrame", visit: str = "visit", page: str = "page", time: str | None = None
) -> Visits:
    """Visits from a frame with a row a click, in order of `time` if given, else of the rows.

    >>> import pandas as pd
    >>> clicks = pd.DataFrame({"session": [1, 2, 1], "url": ["/b", "/", "/a"], "at": [9, 5, 3]})
    >>> list(from_frame(clicks, visit="session", page="url", time="at"))
    [('/a', '/b'), ('/',)]
    """
    columns = [visit, page] if time is None else [visit, page, time]
    for column in columns:
        if column not in frame.columns:
            raise ValueError(
                f"the frame has no column {column!r}; "
                "name its columns with from_frame(frame, visit=..., page=..., time=...)"
            )
        if frame[column].isna().any():
            raise ValueError(f"the frame's column {column!r} has missing values; drop those rows")
    clicks = frame if time is None else frame.sort_values(time, kind="stable")
    visit_of, _ = clicks[visit].factorize()
    label, pages = clicks[page].factorize()
    lengths = np.bincount(visit_of)
    label = label[np.argsort(visit_of, kind="stable")].astype(np.int32)
    return Visits(pages.tolist(), Rows(label, starts_of(lengths), np.ones_like(lengths)))


def as_visits(source: Source) -> Visits:
    """A frame needs the columns `visit` and `page`, and is put in order of `time` if it has one."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        return from_frame(source, time="time" if "time" in source.columns else None)
    return Visits.of(source)  # type: ignore[arg-type]


def as_path(pages: Pages) -> tuple[Any, ...]:
    if isinstance(pages, str | bytes) or not isinstance(pages, Iterable):
        return (pages,)
    return tuple(pages)


def labels_of(path: Sequence[Any], pages: Sequence[Any]) -> Ints:
    """Each page's label, or -1, which no click has, for a page that is not among `pages`."""
    wanted = set(path)
    label = {page: number for number, page in enumerate(pages) if page in wanted}
    return np.array([label.get(page, -1) for page in path], np.int32)
