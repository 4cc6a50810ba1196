"""Keeps the requests that are steps, gathered by visitor, and counts the rest by reason."""

import re
from collections import defaultdict
from functools import lru_cache, partial

from streams.ingest.clients import MAX_AGENT_LENGTH, Clients, parse_address
from streams.ingest.fields import BLANK, Request
from streams.ingest.pages import Page, Pages
from streams.ingest.records import DEFAULT_SITE, SITE_NAME, SITE_NAME_RULE, Unreadable
from streams.ingest.stitching import Trail
from streams.ingest.tally import Tally
from streams.ingest.times import seconds
from streams.settings import Settings

NOT_PAGE_VIEWS = {
    *("track", "identify", "group", "alias"),  # Segment
    *("page_ping", "struct", "unstruct", "transaction", "transaction_item"),  # Snowplow
    *("pp", "se", "ue", "tr", "ti"),  # and its trackers
}
NOT_DOCUMENTS = frozenset(["image", "script", "style", "font", "audio", "video", "manifest"])
_HOST = re.compile(
    r"(?:https?://(?:[^/?#@]*@)?)?(?:www\.)?([\w-]+(?:\.[\w-]+)*)\.?(?::\d+)?(?:[/?#]|$)"
)


class Sieve:
    """`trails` holds the clicks kept, by site and visitor. Files and the intake stage share it."""

    def __init__(self, settings: Settings, tally: Tally) -> None:
        self.pages, self.clients = Pages(settings), Clients(settings)
        self.seconds = lru_cache(1 << 12)(partial(seconds, format=settings.time_format))
        self.methods = {None, *(method.upper() for method in settings.step_methods)}
        self.statuses = {None} | {
            status
            for status in map(str, range(100, 600))
            if status in settings.step_statuses or status[0] + "xx" in settings.step_statuses
        }
        self.trails: dict[tuple[str, str], Trail] = defaultdict(list)
        self.tally = tally

    def add(self, request: Request, order: float) -> None:
        """`order` ranks clicks of the same time. Raises `Unreadable`."""
        page = self._step(request)
        if isinstance(page, str):
            self.tally.dropped[page] += 1
        else:
            referred = request.referrer is None or request.referrer not in BLANK
            click = (self._time(request), order, page.name, referred)
            self.trails[self._site_and_visitor(request, page)] += click

    def _step(self, request: Request) -> Page | str:
        """The page that was viewed, or why none was."""
        method, target, status = request.method, request.page, request.status
        if line := request.request:
            if line[0] == "/":
                target = line
            elif " " in line:
                method, _, target = line.partition(" ")
                target = target.rpartition(" HTTP/")[0] or target
        if request.type in NOT_PAGE_VIEWS:
            if request.event and (page := self.pages.page(request.event)).is_action:
                return page
            return "not a page view"
        if not target or target in BLANK:
            target = request.event
        from_server = bool(method or status)
        if not target or target in BLANK or (line and target[0] not in "/h"):
            return "empty request" if from_server else "not a page view"

        page = self.pages.page(target, request.query)
        if page.dropped:
            return page.dropped
        is_view = method in self.methods
        if (from_server and is_view and page.in_asset_folder) or (
            request.destination in NOT_DOCUMENTS and not page.is_action
        ):
            return "asset"
        agent = request.agent
        if (agent not in BLANK or (from_server and agent is not None)) and self.clients.is_bot(
            (agent or "")[:MAX_AGENT_LENGTH]
        ):
            return "bot"
        if request.purpose and request.purpose.startswith(("prefetch", "preview")):
            return "prefetch"
        if from_server and page.may_be_probe and request.referrer in BLANK:
            return "probe"
        if is_view and status in self.statuses:
            return page
        if status and status not in self.statuses and status[0] not in "23":
            return "error"
        if page.is_action:
            return page
        if method == "POST":
            self.tally.posts[page.name] += 1
        elif is_view and status and status[0] == "3":
            self.tally.redirects[page.name] += 1
            return "redirect"
        return "other status" if is_view else "other method"

    def _time(self, request: Request) -> float:
        time, date = request.time, request.date
        if isinstance(time, float):
            return time
        if date and not time:
            time = date if len(date) > len("2026-03-04") or date.isdigit() else None
        elif date and time and ":" in time[:3]:
            time = f"{date} {time}"
        if not time:
            raise Unreadable("no time", "there is no time; name its field, as in fields=time=ts")
        try:
            return self.seconds(time)
        except ValueError:
            raise Unreadable("bad time", "the time cannot be read; set time_format") from None

    def _site_and_visitor(self, request: Request, page: Page) -> tuple[str, str]:
        host, address = request.host, request.address
        visitor = request.visitor if request.visitor not in BLANK else request.session
        if visitor is None or visitor in BLANK:
            if address is None and request.forwarded is None and host and "/" not in host:
                host, address = None, host  # the common format's name for the client
            if address in BLANK and request.forwarded in BLANK:
                raise Unreadable(
                    "no visitor",
                    "there is no visitor id or address; name its field, as in fields=visitor=uid",
                )
            if request.forwarded or "," in (address or ""):
                address = self.clients.address(address or "", request.forwarded)
            visitor = f"{address} {request.agent}"
        if request.site:
            if not SITE_NAME.match(request.site):
                raise Unreadable("bad site", SITE_NAME_RULE)
            return request.site, visitor
        host = page.host or host
        return site_of(host.partition("?")[0][:300]) if host else DEFAULT_SITE, visitor


@lru_cache(1 << 12)
def site_of(host: str) -> str:
    """The site that a host name or URL stands for. An address is no name.

    >>> site_of("WWW.Example.com:443"), site_of("https://shop.example/a"), site_of("10.0.0.1")
    ('example.com', 'shop.example', 'default')
    """
    found = _HOST.match(host.lower())
    if not found or found[1] in ("-", "_") or len(found[1]) > 253 or parse_address(found[1]):
        return DEFAULT_SITE
    return found[1]
