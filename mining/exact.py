"""Exact mining of a fixed set of visits."""

import os

from mining.answer import answer
from mining.fsp_tree import NEVER, bare_tree
from mining.limits import TooManyPatterns
from mining.patterns import Patterns
from mining.plwap.walk import Increment, Progress, walk
from mining.ssm.pruning import Pruning
from mining.thresholds import Share, at_least_one, threshold
from mining.visits import AnyVisits, Visits

_BYTES_PER_PATTERN = 1_000  # with room to sort them and to read them as tuples
_BYTES_PER_PAGE = 20


def mine(
    visits: AnyVisits,
    support: Share | None = None,
    *,
    min_count: int = 1,
    max_length: int | None = None,
    max_patterns: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Patterns:
    """Every pattern that at least `support` of the visits hold, and at least `min_count`.

    A visit holds a pattern if it has those pages in that order, with any gaps. Counts are exact.
    Past `max_patterns`, by default what memory allows, this raises `TooManyPatterns`. It uses
    `threads`, by default every core, and calls `progress` with the share of the work done.

    >>> for p in mine([["/", "/faq", "/cart"], ["/", "/cart"], ["/faq"]], support=0.5):
    ...     print(p.pages, p.count)
    ('/',) 2
    ('/cart',) 2
    ('/faq',) 2
    ('/', '/cart') 2
    """
    at_least_one(
        min_count=min_count, max_length=max_length, max_patterns=max_patterns, threads=threads
    )
    visits = Visits.of(visits)
    least = threshold(support, visits.total, min_count)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    max_patterns = min(max_patterns or NEVER, memory // _BYTES_PER_PATTERN)
    threads = threads or os.process_cpu_count() or 1

    rule = Pruning(least, max_length or NEVER)
    batch = Increment.of(visits.rows, len(visits.pages))
    tree = walk(bare_tree(), batch, rule, max_patterns, threads=threads, progress=progress)
    excess = f"more than {max_patterns:,} patterns"
    if tree is not None and tree["length"].sum() * _BYTES_PER_PAGE > memory:
        excess = "patterns too long for this memory"
    elif tree is not None:
        patterns = answer(tree, visits.pages, visits.total, least, threads=threads)
        if len(patterns) <= max_patterns:
            return patterns
    raise TooManyPatterns(
        f"{excess} are held by {least:,} or more of the {visits.total:,} visits; "
        "raise support or min_count, or lower max_length"
    )
