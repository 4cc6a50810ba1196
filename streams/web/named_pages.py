"""What the questions that name pages share: the path, its visits, and notes on slips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query

from mining import Visits
from mining.questions.inputs import notes_on_unknown
from streams.stages.snapshot import SiteSnapshot, Span
from streams.web.asking import Answer, about
from streams.web.unfolded import visits_of

MAX_STEPS = 100

Path = Annotated[
    list[str],
    Query(
        alias="page", description="A step. Repeat it.", max_length=MAX_STEPS, default_factory=list
    ),
]


@dataclass(frozen=True)
class AboutPages(Answer):
    notes: list[str]  # on the pages that were named, but that no visit has


def ask_about(
    site: SiteSnapshot, span: Span, named: Sequence[str | None]
) -> tuple[Visits, dict[str, Any]]:
    """At least the visits that hold the first page named, and the fields of `AboutPages`."""
    visits = visits_of(site, span, [page for page in named[:1] if page is not None])
    return visits, about(site, span) | {"notes": notes_on_unknown(named, visits.pages)}
