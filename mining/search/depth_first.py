"""A depth-first search for what `mine` cannot list: patterns under a gap limit, and the closed or
maximal ones among more frequent patterns than fit in memory.

This module makes the arrays and keeps them large enough. `growth` does the searching, in turns.
"""

import numpy as np

from mining.limits import TooManyPatterns
from mining.patterns import Patterns
from mining.plwap.walk import Progress
from mining.rows import Rows, count_labels, distinct, starts_of
from mining.search.condensing import Only
from mining.search.gaps import Gap
from mining.search.growth import (
    ANY,
    CLOSED,
    ENDLESS,
    FOUND,
    MAXIMAL,
    PENDING,
    SPELT,
    Rules,
    Search,
    Tally,
    advance,
)
from mining.visits import Visits

MOST_PAGES = 200_000_000  # in all the patterns of one answer


def search(
    visits: Visits,
    threshold: int,
    *,
    min_length: int = 1,
    max_length: int | None = None,
    gap: Gap = Gap(),  # noqa: B008  # immutable
    only: Only | None = None,
    limit: int,
    progress: Progress | None = None,
) -> Patterns:
    """The frequent patterns; or, if there are more, any `limit` of them. `only` takes no gap."""
    labels = len(visits.pages)
    if gap.is_limited:  # a rare page still stands between two others
        visits = visits.merged() if gap.seconds is None else visits.take(visits.rows.weight > 0)
        labels, rows, horizon = len(visits.pages), visits.rows, gap.horizon(visits)
        alphabet = ENDLESS
    else:
        kept = count_labels(visits.rows, labels) >= threshold
        rows = distinct(visits.rows, np.where(kept, np.arange(labels), -1).astype(np.int32))
        alphabet, horizon = int(kept.sum()), np.empty(0, np.int32)
    keep = {None: ANY, "closed": CLOSED, "maximal": MAXIMAL}[only]
    longest = min(max_length or ENDLESS, ENDLESS)
    rules = Rules(threshold, min(min_length, ENDLESS), longest, horizon, keep, limit, alphabet)
    state, tally = _begin(rows), Tally(*np.zeros((4, labels), np.int64))
    branches = 1
    while state.size[PENDING] and state.size[FOUND] < limit:
        if state.size[SPELT] + state.first[state.size[PENDING]] > MOST_PAGES:
            raise TooManyPatterns("the patterns are too long for memory; lower max_length")
        state = _with_room(state, labels, len(rows.label))
        advance(rows, rules, state, tally)
        if progress:
            branches_left = int(np.count_nonzero(state.depth[: state.size[PENDING]] == 1))
            branches = max(branches, branches_left)
            progress(1 - branches_left / branches)
    _, found, spelt = state.size
    count = state.found_count[:found]
    patterns = Rows(state.found_label[:spelt], starts_of(state.found_length[:found]), count)
    return Patterns(visits.pages, patterns, count, visits.total)


def _begin(rows: Rows) -> Search:
    """The empty pattern, whose places are the starts of the rows."""
    places, none = len(rows.weight), np.empty(0, np.int64)
    return Search(
        size=np.array([1, 0, 0]),
        depth=np.zeros(1, np.int64),
        label=np.zeros(1, np.int64),
        visits=np.zeros(1, np.int64),
        first=np.array([0, places]),
        row=np.arange(places, dtype=np.int32),
        after=rows.start[:-1].astype(np.int32),
        path=np.empty(np.diff(rows.start).max(initial=0), np.int32),
        found_label=np.empty(0, np.int32),
        found_length=none,
        found_count=none,
    )


def _with_room(state: Search, labels: int, clicks: int) -> Search:
    """Make sure that the next pattern can be grown, whatever it is."""
    pending, found, spelt = state.size
    needs = {
        ("depth", "label", "visits", "first"): pending + labels + 2,
        ("row", "after"): state.first[pending] + clicks,
        ("found_label",): spelt + len(state.path),
        ("found_length", "found_count"): found + 1,
    }
    larger = {}
    for names, need in needs.items():
        for name in names:
            old = getattr(state, name)
            if len(old) < need + 2:
                larger[name] = np.zeros(2 * need + 1024, old.dtype)
                larger[name][: len(old)] = old
    return state._replace(**larger)
