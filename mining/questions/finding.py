"""Which patterns are there? `mine`, with every way to ask for fewer."""

from dataclasses import replace

from mining.exact import TooManyPatterns
from mining.patterns import Patterns
from mining.questions.condensing import Only
from mining.questions.filters import Filters
from mining.questions.inputs import Pages, Progress, as_path
from mining.questions.listing import Listing
from mining.questions.top import first, most_frequent
from mining.thresholds import Share, at_least_one, threshold
from mining.visits import AnyVisits, Visits

MAX_PATTERNS = 10_000_000  # for a search, unless the caller says
WORTH_SIFTING = 3_000_000  # past this many frequent patterns, search for the closed ones


def find(
    visits: AnyVisits,
    support: Share | None = None,
    *,
    min_count: int = 1,
    only: Only | None = None,
    top: int | None = None,
    starts: Pages = (),
    contains: Pages = (),
    ends: Pages = (),
    min_length: int = 1,
    max_length: int | None = None,
    max_gap: int | None = None,
    max_patterns: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Patterns:
    """The frequent patterns that pass every test below, with exact counts.

    `max_gap` is the most pages that may lie between two steps; 0 asks for unbroken paths.
    `only="closed"` drops a pattern that lies in a longer frequent one of the same count, and
    `only="maximal"` one that lies in any. Then `starts`, `contains`, `ends` and `min_length` filter
    what is left, and `top` keeps that many of the most frequent, with or without a threshold.

    >>> visits = ["abc", "abc", "ac"]
    >>> [("".join(p.pages), p.count) for p in find(visits, min_count=2, only="closed")]
    [('ac', 3), ('abc', 2)]
    >>> [("".join(p.pages), p.count) for p in find(visits, top=2, min_length=2, max_gap=0)]
    [('ab', 2), ('bc', 2)]
    """
    at_least_one(min_count=min_count, top=top, min_length=min_length, max_length=max_length)
    at_least_one(max_patterns=max_patterns, threads=threads)
    if only not in (None, "closed", "maximal"):
        raise ValueError(f"only is 'closed' or 'maximal', not {only!r}")
    if max_gap is not None and max_gap < 0:
        raise ValueError(f"max_gap is 0 or more, not {max_gap}")
    visits = Visits.of(visits)
    least = threshold(support, visits.total, min_count)
    filters = Filters(as_path(starts), as_path(contains), as_path(ends), min_length)
    if max_length and filters.shortest > max_length:
        least = visits.total + 1
    listing = Listing(filters.narrow(visits), filters, only, max_length, max_gap, threads, progress)
    limit = max_patterns or MAX_PATTERNS
    if top and only != "maximal":  # what is maximal changes with the threshold
        found = most_frequent(listing, top, least, limit)
    elif listing.prunes:
        found = listing.by_mining(least, min(limit, WORTH_SIFTING))
        if found is None:
            found = listing.by_search(least, limit)
    else:
        found = listing.by_mining(least, max_patterns if max_gap is None else limit)
    if found is None:
        raise TooManyPatterns(
            f"more than {limit:,} patterns are held by {least:,} or more of the "
            f"{visits.total:,} visits; raise support or min_count, or lower max_length"
        )
    return replace(first(found, top) if top else found, visits=visits.total)
