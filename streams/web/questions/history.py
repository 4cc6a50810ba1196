"""`/history`"""

from dataclasses import dataclass

from fastapi import Response

from mining.panes import gather
from streams.web import asking
from streams.web.asking import Answer, AskedSpan, Covered, about, send
from streams.web.named_pages import Path
from streams.web.sites import Site

router = asking.site_router()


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
