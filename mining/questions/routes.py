"""What are the main routes?"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Unpack

import numpy as np

from mining.asking.answer import Answer, Remark, Report, Table, percent
from mining.asking.definition import (
    MinCount,
    Support,
    count,
    question,
)
from mining.asking.scope import Askable, Scope, select
from mining.jit.kernels import Flags
from mining.limits import TooManyPatterns
from mining.patterns import Pattern, Patterns
from mining.plwap.walk import Progress
from mining.questions.patterns import CUT, kept_patterns
from mining.search.finding import find
from mining.search.top import first
from mining.thresholds import threshold

FEW_ROUTES = 5
MOST_FREQUENT = 100_000
CANDIDATES = 3_000


@dataclass(frozen=True)
class Route:
    pattern: tuple[Any, ...]
    count: int
    support: float


@dataclass(kw_only=True)
class Routes(Answer, list[Pattern]):
    """If not `complete`, the routes were picked from a list of patterns that was cut.

    In Python this is also a list, of each route as a `Pattern`.
    """

    complete: bool
    routes: list[Route]

    def __post_init__(self) -> None:
        self[:] = [Pattern(route.pattern, route.count, route.count) for route in self.routes]

    __eq__, __repr__ = list.__eq__, list.__repr__

    def table(self) -> Table:
        return Table.of(Route, self.routes)

    def report(self) -> Report:
        if not self.routes:
            yield Remark("No route has enough visits. Try a lower --min-count.")
            return
        if not self.complete:
            yield Remark(CUT)
        rows = ([f"{r.count:,}", percent(r.support), r.pattern] for r in self.routes)
        yield Table(["visits", "support", "route"], rows)


@question()
def routes(
    visits: Askable,
    limit: Annotated[int, count("The most routes.", most=100)] = 10,
    *,
    support: Support = None,
    min_count: MinCount = None,
    progress: Progress | None = None,
    **scope: Unpack[Scope],
) -> Routes:
    """Routes that are long, well trodden and unlike each other, the most frequent first.

    They are picked from the patterns at `support`. If those give only a few, or are too many to
    list, they are picked from the most frequent patterns down to `min_count`.

    >>> visits = ["abcd"] * 5 + ["abc", "xy", "xy"]
    >>> [("".join(route.pages), route.count) for route in routes(visits, min_count=2)]
    [('abcd', 5), ('xy', 2)]
    """
    selection = select(visits, scope, columns=())
    source, enough = selection.source, min(limit, FEW_ROUTES)
    support, min_count = source.frequent(support, min_count)
    longest = source.limits.longest

    def answer(found: list[Pattern], complete: bool = True) -> Routes:
        listed = [Route(p.pages, p.count, p.count / selection.total) for p in found]
        return Routes(**selection.about(), complete=complete, routes=listed)

    kept = kept_patterns(selection, threshold(support, selection.total, min_count))
    if kept is not None and len(found := pick_routes(kept, limit, longest)) >= enough:
        return answer(found, kept.complete)
    ask = partial(find, selection, min_count=min_count, max_length=longest, progress=progress)
    with suppress(TooManyPatterns):
        found = pick_routes(ask(support, max_patterns=MOST_FREQUENT, threads=1), limit, longest)
        if len(found) >= enough:
            return answer(found)
    return answer(pick_routes(ask(top=CANDIDATES, min_length=2, threads=1), limit, longest))


def pick_routes(source: Patterns, limit: int, longest: int) -> list[Pattern]:
    """In order of count times pairs of pages. A route has no page twice, and at most one of its
    pages is in a route that was picked before it.
    """
    label, start, count = source.rows
    length = np.diff(start)
    worth = count * (length * (length - 1) // 2) * ~_has_a_page_twice(source)
    chosen: list[Pattern] = []
    is_shown = np.zeros(len(source.pages), np.bool_)
    while len(chosen) < limit and worth.any():
        best = first(source.select(worth == worth.max()), 1)
        chosen.append(best[0])
        is_shown[best.rows.label] = True
        worth[np.add.reduceat(is_shown[label], start[:-1], dtype=np.int32) > 1] = 0
        if len(best.rows.label) >= longest:  # the other parts of a longer route
            worth[count == best.count[0]] = 0
    return sorted(chosen, key=lambda route: -route.count)


def _has_a_page_twice(patterns: Patterns) -> Flags:
    row = np.repeat(np.arange(len(patterns)), np.diff(patterns.rows.start))
    steps = np.sort(row * len(patterns.pages) + patterns.rows.label)
    return np.bincount(row[1:][steps[1:] == steps[:-1]], minlength=len(patterns)) > 0
