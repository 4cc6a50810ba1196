"""The questions about a site's window, other than its patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any

from fastapi import HTTPException, Query, Response

import mining
from mining.panes import gather
from mining.questions.changes import RECENT_SHARE, Trends
from mining.questions.flows import Flow
from mining.questions.funnels import FunnelStep
from mining.questions.goals import Leads
from mining.questions.inputs import notes_on_unknown
from mining.questions.neighbours import Neighbours, commonest
from mining.questions.shortlist import FEW_ROUTES, pick_routes, routes
from mining.rows import count_labels
from streams.stages.snapshot import SiteSnapshot, Span
from streams.web import asking
from streams.web.asking import Answer, AskedSpan, Covered, SiteSettings, Support, about, send
from streams.web.sites import Site
from streams.web.unfolded import visits_of

MAX_STEPS = 100

router = asking.site_router()

Path = Annotated[
    list[str],
    Query(
        alias="page", description="A step. Repeat it.", max_length=MAX_STEPS, default_factory=list
    ),
]
Limit = Annotated[int, Query(description="The most entries to send.", ge=1, le=100_000)]
MaxLength = Annotated[int, Query(description="The most pages in a path.", ge=1, le=8)]


@dataclass(frozen=True)
class AboutPages(Answer):
    notes: list[str]  # on the pages that were named, but that no visit has


def _ask_about(
    site: SiteSnapshot, span: Span, named: Sequence[str | None]
) -> tuple[mining.Visits, dict[str, Any]]:
    """At least the visits that hold the first page named, and the fields of `AboutPages`."""
    visits = visits_of(site, span, [page for page in named[:1] if page is not None])
    return visits, about(site, span) | {"notes": notes_on_unknown(named, visits.pages)}


@dataclass(frozen=True)
class Route:
    pattern: tuple[str, ...]
    count: int
    support: float


@dataclass(frozen=True)
class RouteList(Answer):
    """If not `complete`, the routes were chosen from a list of patterns that was cut."""

    complete: bool
    routes: list[Route]


@router.get("/routes", summary="The main routes, without near-duplicates", response_model=RouteList)
def list_routes(
    site: Site,
    span: AskedSpan,
    settings: SiteSettings,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Response:
    kept = site.window.patterns
    found = pick_routes(kept, limit) if span.visits == kept.visits else []
    complete = kept.complete
    if len(found) < min(limit, FEW_ROUTES):  # another span, or routes that are under the support
        complete = True
        with asking.costly(settings) as progress:
            visits = visits_of(site, span)
            found = routes(
                visits,
                limit,
                support=settings.support,
                min_count=settings.min_count,
                progress=progress,
            )
    listed = [Route(route.pages, route.count, route.count / span.visits) for route in found]
    return send(RouteList(**about(site, span), complete=complete, routes=listed))


@dataclass(frozen=True)
class NeighbourList(Neighbours, AboutPages):
    """`count` visits took the path, `times` times in all. A null page is a visit's start or end."""

    path: list[str]


@router.get(
    "/next", summary="Where visitors go straight after a path", response_model=NeighbourList
)
def list_next(site: Site, span: AskedSpan, path: Path, limit: Limit = 100) -> Response:
    """The path's pages are consecutive. With none, these are the entry pages."""
    visits, facts = _ask_about(site, span, path)
    found = mining.next_pages(visits, path, limit=limit)
    return send(NeighbourList(**facts, **vars(found), path=path))


@router.get(
    "/previous", summary="Where visitors were straight before a path", response_model=NeighbourList
)
def list_previous(site: Site, span: AskedSpan, path: Path, limit: Limit = 100) -> Response:
    """The path's pages are consecutive. With none, these are the exit pages."""
    visits, facts = _ask_about(site, span, path)
    found = mining.previous_pages(visits, path, limit=limit)
    return send(NeighbourList(**facts, **vars(found), path=path))


@dataclass(frozen=True)
class FlowDiagram(Flow, AboutPages):
    path: list[str]


@router.get("/flow", summary="The steps around a path, as a graph", response_model=FlowDiagram)
def draw_flow(
    site: Site,
    span: AskedSpan,
    path: Path,
    before: Annotated[int, Query(description="Steps before the path.", ge=0, le=10)] = 1,
    after: Annotated[int, Query(description="Steps after it.", ge=0, le=10)] = 3,
    width: Annotated[int, Query(description="Pages named at each step.", ge=1, le=30)] = 6,
) -> Response:
    """Follows each visit from the first time it takes the path; with no path, from its start."""
    visits, facts = _ask_about(site, span, path)
    found = mining.flow(visits, path, before=before, after=after, width=width)
    return send(FlowDiagram(**facts, **vars(found), path=path))


@dataclass(frozen=True)
class Funnel(AboutPages):
    steps: list[FunnelStep]


@router.get("/funnel", summary="The visits that reach each step in order", response_model=Funnel)
def count_funnel(site: Site, span: AskedSpan, path: Path) -> Response:
    if not path:
        raise HTTPException(422, "name the steps, as in ?page=/cart&page=/checkout")
    visits, facts = _ask_about(site, span, path)
    steps = mining.funnel(visits, path)
    return send(Funnel(**facts, steps=steps))


@dataclass(frozen=True)
class LeadList(Leads, AboutPages):
    """Of `count` visits, `converted` reached the goal. `paths` has the strongest evidence first."""

    goal: str


@router.get(
    "/leads-to", summary="Paths after which a goal is more or less likely", response_model=LeadList
)
def list_leads(
    site: Site,
    span: AskedSpan,
    settings: SiteSettings,
    goal: Annotated[str, Query(alias="page", description="The goal.")],
    exclude: Annotated[list[str], Query(description="Pages to leave out.", default_factory=list)],
    start: Annotated[
        str | None, Query(alias="from", description="Look only at what follows this page.")
    ] = None,
    support: Support = None,
    max_length: MaxLength = 3,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
) -> Response:
    with asking.costly(settings) as progress:
        visits, facts = _ask_about(site, span, [start, goal, *exclude])
        found = mining.leads_to(
            visits,
            goal,
            start=start,
            exclude=exclude,
            support=asking.read_support(support, settings),
            min_count=settings.min_count,
            max_length=max_length,
            limit=limit,
            progress=progress,
        )
    return send(LeadList(**facts, **vars(found), goal=goal))


@dataclass(frozen=True)
class TrendList(Trends, Answer):
    """`trends` has the strongest evidence first."""

    recent: Covered
    earlier: Covered


@router.get("/trends", summary="Patterns that are rising or falling", response_model=TrendList)
def list_trends(
    site: Site,
    span: AskedSpan,
    settings: SiteSettings,
    split: Annotated[
        str | None,
        Query(description="When the recent part begins. Default: at the last seventh of visits."),
    ] = None,
    support: Support = None,
    max_length: MaxLength = 4,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 20,
) -> Response:
    middle = asking.read_time("split", split)
    earlier, recent = _divide(span, _usual_split(span) if middle is None else middle)
    with asking.costly(settings) as progress:
        found = mining.trends(
            gather(recent.panes),
            gather(earlier.panes),
            support=asking.read_support(support, settings),
            min_count=settings.min_count,
            max_length=max_length,
            limit=limit,
            progress=progress,
        )
    now, then = (Covered(**asking.covered(s.since, s.until, s.visits)) for s in (recent, earlier))
    return send(TrendList(**about(site, span), **vars(found), recent=now, earlier=then))


def _usual_split(span: Span) -> int:
    """The start of the fewest last slots that hold a seventh of the visits, but not of all."""
    backwards, enough = span.slots[:0:-1], span.visits * RECENT_SHARE
    held = accumulate(slot.visits for slot in backwards)
    starts = (slot.since for slot, visits in zip(backwards, held, strict=True) if visits >= enough)
    return next(starts, backwards[-1].since if backwards else span.since)


def _divide(span: Span, time: float) -> tuple[Span, Span]:
    """The slots that end by this time, and the others."""
    earlier = tuple(slot for slot in span.slots if slot.until <= time)
    recent = span.slots[len(earlier) :]
    middle = min(max(int(time), span.since), recent[0].since if recent else span.until)
    return Span(span.since, middle, earlier), Span(middle, span.until, recent)


@dataclass(frozen=True)
class SlotCount(Covered):
    """`count` of the slot's `visits` hold the pattern."""

    count: int


@dataclass(frozen=True)
class History(Answer):
    pattern: list[str]
    slots: list[SlotCount]


@router.get("/history", summary="A pattern's count in each slot", response_model=History)
def count_history(site: Site, span: AskedSpan, path: Path) -> Response:
    """Slots with no visits are left out. With no page, every visit counts."""
    slots = [
        SlotCount(
            **asking.covered(slot.since, slot.until, slot.visits),
            count=gather(slot.panes, path).total if path else slot.visits,
        )
        for slot in span.slots
    ]
    return send(History(**about(site, span), pattern=path, slots=slots))


@dataclass(frozen=True)
class PageCount:
    page: str
    count: int


@dataclass(frozen=True)
class PageList(Answer):
    pages: list[PageCount]


@router.get("/pages", summary="Pages by name, most visited first", response_model=PageList)
def list_pages(
    site: Site,
    span: AskedSpan,
    search: Annotated[str, Query(description="Part of the name, in any case.")] = "",
    limit: Limit = 100,
) -> Response:
    visits, wanted = visits_of(site, span), search.casefold()
    pages = list(visits.pages)
    count = count_labels(visits.rows, len(pages)) * [wanted in page.casefold() for page in pages]
    found = [PageCount(pages[n], int(count[n])) for n in commonest(count, pages, limit)]
    return send(PageList(**about(site, span), pages=found))
