"""A short list of patterns, for someone who has not asked anything yet."""

from time import monotonic
from typing import Any

import numpy as np

from mining.asking.scope import Askable, select, take_scope
from mining.labels import labels_of
from mining.limits import TooManyPatterns
from mining.matching import holds
from mining.patterns import Patterns
from mining.plwap.walk import Progress
from mining.search.finding import find, named_pages
from mining.visits import Visits

LONGEST = 8


def overview(visits: Askable, *, progress: Progress | None = None, **options: Any) -> Patterns:
    """The top 50 closed patterns of 2 to 8 pages that two visits hold. `find`'s options change it.

    A route of 20 pages has 125,970 parts of 8, which would all be closed and tie. Where such parts
    flood the list, the route stands in it once, by its first 8 pages.
    """
    visits = select(visits, take_scope(options), grouped=named_pages(options))
    asked = overview_question(options)
    found = find(visits, **asked, progress=progress)
    cut_short = found.count[np.diff(found.rows.start) == LONGEST]
    flooded = np.unique_counts(cut_short).counts.max(initial=0) > LONGEST
    if not flooded or options.keys() - {"top", "threads"}:
        return found
    del asked["max_length"]
    try:
        whole = find(visits, **asked, progress=_patience(seconds=3))
    except TooManyPatterns:  # long visits that share much, but not one route
        return found
    beginnings = Visits.of({pattern.pages[:LONGEST]: None for pattern in whole})
    pages, rows = visits.paths.pages, visits.paths.rows
    count = np.array([rows.weight @ holds(rows, labels_of(p, pages)) for p in beginnings], np.int64)
    return Patterns(beginnings.pages, beginnings.rows._replace(weight=count), count, found.visits)


def overview_question(options: dict[str, Any]) -> dict[str, Any]:
    """The options that `overview` gives to `find`."""
    longest = options.get("max_length", max(LONGEST, options.get("min_length", 0)))
    lengths = {"min_length": min(2, longest), "max_length": longest}
    return {"min_count": 2, "only": "closed", "top": 50} | lengths | options


def _patience(seconds: float) -> Progress:
    deadline = monotonic() + seconds

    def check(_: float) -> None:
        if monotonic() > deadline:
            raise TooManyPatterns

    return check
