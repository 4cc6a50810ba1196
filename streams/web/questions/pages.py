"""`/pages`"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Response

from mining.questions.neighbours import commonest
from mining.rows import count_labels
from streams.web import asking
from streams.web.asking import Answer, AskedSpan, Limit, about, send
from streams.web.sites import Site
from streams.web.unfolded import visits_of

router = asking.site_router()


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
