"""`mine`, with every way to ask for fewer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Unpack

from mining.asking.definition import (
    MinCount,
    Parameter,
    Support,
    begin,
    checked,
    count,
    duration,
    pages,
)
from mining.asking.page_names import Pages, as_path
from mining.asking.scope import Askable, Scope, select
from mining.limits import TooManyPatterns
from mining.patterns import Patterns
from mining.plwap.walk import Progress
from mining.search.condensing import Only
from mining.search.filters import Filters
from mining.search.gaps import Gap
from mining.search.listing import Listing
from mining.search.top import first, most_frequent
from mining.thresholds import threshold

MAX_PATTERNS = 10_000_000  # for a search, unless the caller says
WORTH_SIFTING = 3_000_000  # past this many frequent patterns, search for the closed ones


@checked
def find(
    visits: Askable,
    support: Support = None,
    *,
    min_count: MinCount = None,
    only: Annotated[
        Only | None,
        Parameter("Drop what lies in a longer pattern: of equal count, or of any.", Only),
    ] = None,
    top: Annotated[int | None, count("Keep this many of the most frequent.", most=100_000)] = None,
    starts: Annotated[Pages, pages("The first page; repeat it for the first few.")] = (),
    contains: Annotated[Pages, pages("A page that a pattern must have.")] = (),
    ends: Annotated[Pages, pages("The last page; repeat it for the last few.")] = (),
    min_length: Annotated[int | None, count("The fewest pages in a pattern.")] = None,
    max_length: Annotated[int | None, count("The most pages in a pattern.", most=100)] = None,
    max_gap: Annotated[
        int | None, count("The most pages between two steps; 0 gives unbroken paths.", least=0)
    ] = None,
    max_gap_seconds: Annotated[float | None, duration("The most time between two steps.")] = None,
    max_patterns: Annotated[
        int | None, count("Refuse past this many. Default: what fits.", is_served=False)
    ] = None,
    threads: Annotated[int | None, count("Default: one a core.", is_served=False)] = None,
    progress: Progress | None = None,
    **scope: Unpack[Scope],
) -> Patterns:
    """The frequent patterns that pass every test below, with exact counts.

    `max_gap` is the most pages that may lie between two steps; 0 asks for unbroken paths.
    `max_gap_seconds` is the most time between them.
    `only="closed"` drops a pattern that lies in a longer frequent one of the same count, and
    `only="maximal"` one that lies in any. Then `starts`, `contains`, `ends` and `min_length` filter
    what is left, and `top` keeps that many of the most frequent, with or without a threshold.

    >>> visits = ["abc", "abc", "ac"]
    >>> [("".join(p.pages), p.count) for p in find(visits, min_count=2, only="closed")]
    [('ac', 3), ('abc', 2)]
    >>> [("".join(p.pages), p.count) for p in find(visits, top=2, min_length=2, max_gap=0)]
    [('ab', 2), ('bc', 2)]
    """
    filters = Filters(as_path(starts), as_path(contains), as_path(ends), min_length or 1)
    selection = select(visits, scope, grouped=named_pages(vars(filters)))
    gap, least = (
        Gap(max_gap, max_gap_seconds),
        threshold(support, selection.total, min_count or 1),
    )
    begin(progress)
    if max_gap_seconds is None:
        visits = selection.paths.merged() if top else selection.paths  # `top` mines many times
    else:
        selection.note_untimed("max_gap_seconds", selection.chosen.untimed)
        visits = selection.regrouping.apply(selection.chosen)
    if max_length and filters.shortest > max_length:
        least = visits.total + 1
    listing = Listing(filters.narrow(visits), filters, only, max_length, gap, threads, progress)
    limit = max_patterns or MAX_PATTERNS
    if top and only != "maximal":  # what is maximal changes with the threshold
        found = most_frequent(listing, top, least, limit)
    elif listing.prunes:
        found = listing.by_mining(least, min(limit, WORTH_SIFTING))
        if found is None:
            found = listing.by_search(least, limit)
    else:
        found = listing.by_mining(least, limit if gap.is_limited else max_patterns)
    if found is None:
        raise TooManyPatterns(
            f"more than {limit:,} patterns are held by {least:,} or more of the "
            f"{visits.total:,} visits; raise support or min_count, or lower max_length"
        )
    return replace(first(found, top) if top else found, visits=visits.total)


def named_pages(options: Mapping[str, Any]) -> list[Any]:
    """Those that `find`'s options name."""
    return [page for name in ("starts", "contains", "ends") for page in as_path(options.get(name))]
