"""`/next` and `/previous`"""

from dataclasses import dataclass

from fastapi import Response

import mining
from mining.questions.neighbours import Neighbours
from streams.web import asking
from streams.web.asking import AskedSpan, Limit, send
from streams.web.named_pages import AboutPages, Path, ask_about
from streams.web.sites import Site

router = asking.site_router()


@dataclass(frozen=True)
class NeighbourList(Neighbours, AboutPages):
    """`count` visits took the path, `times` times in all. A null page is a visit's start or end."""

    path: list[str]


@router.get(
    "/next", summary="Where visitors go straight after a path", response_model=NeighbourList
)
def list_next(site: Site, span: AskedSpan, path: Path, limit: Limit = 100) -> Response:
    """The path's pages are consecutive. With none, these are the entry pages."""
    visits, facts = ask_about(site, span, path)
    found = mining.next_pages(visits, path, limit=limit)
    return send(NeighbourList(**facts, **vars(found), path=path))


@router.get(
    "/previous", summary="Where visitors were straight before a path", response_model=NeighbourList
)
def list_previous(site: Site, span: AskedSpan, path: Path, limit: Limit = 100) -> Response:
    """The path's pages are consecutive. With none, these are the exit pages."""
    visits, facts = ask_about(site, span, path)
    found = mining.previous_pages(visits, path, limit=limit)
    return send(NeighbourList(**facts, **vars(found), path=path))
