"""Follows a sample of the visitors from click to click, for signs that the log is misread.

It sees hosts, queries and addresses, which nothing after intake does. It counts only names.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from streams.ingest.clicks.click_filter import ClickFilter, Sifted
from streams.ingest.clicks.identities import own_ids
from streams.ingest.clicks.ingest_stats import IngestStats
from streams.ingest.clicks.parsed import hosts_in, path_hashes
from streams.ingest.jit.addresses import Origin
from streams.ingest.jit.visits import EVENT, MARK, PREFETCH

FIRST_CLICKS, RUN_CLICKS, THEN_ONE_IN = 3_000, 2_000, 500
MAX_REMEMBERED = 20_000
CROWD_CLICKS, FEW_ADDRESSES = 100, 4
YEAR_1980 = 315_532_800
_PARAMETER = re.compile(r"(?:^|[&?])([A-Za-z][\w.-]{0,29})=([^&]{1,100})")
_MAKES_NO_PAGE = re.compile(
    r"(?i)(?:utm_\w+|\w*clid|gad_\w+|[gw]braid|ref|q|s|query|search|term|keywords?|sort\w*|order\w*"
    r"|dir|variant|size|colou?r|filter\w*|lang|locale|currency|v|ts?|next|redirect\w*|return\w*)=.*"
    r"|(?:p|pg|page|paged|offset|start|limit|per_page)=\d+"
).fullmatch


class _Click(NamedTuple):
    site: str
    page: int
    path: int
    query: str
    time: float


class Survey:
    def __init__(self, stats: IngestStats) -> None:
        self._stats = stats
        self._credit, self._skipped = FIRST_CLICKS, 0
        self._last: dict[int, _Click] = {}  # by visitor
        self._values: set[tuple[str, str]] = set()
        self._referrals: Counter[str] = Counter()
        self._followed: Counter[str] = Counter()  # referrals from the visitor's page before
        self._crowd: list[tuple[int, int, int]] = []  # address, origin and client

    @property
    def own_domains(self) -> set[str]:
        """Most logs do not name their site, but it is what refers visitors from page to page."""
        return {host for host, n in self._followed.items() if 3 * n >= self._referrals[host]} - {""}

    def look_at(self, part: Sifted, click_filter: ClickFilter) -> None:
        self._count(part)
        size = part.clicks.rows
        self._skipped += max(0, size - self._credit)
        if rows := min(size, self._credit):
            self._credit -= rows
            self._follow(part, rows, click_filter)
            self._count_crowd(part, rows)
        if self._skipped >= RUN_CLICKS * THEN_ONE_IN:
            self._credit, self._skipped = RUN_CLICKS, 0

    def _count(self, part: Sifted) -> None:
        times, origin = part.clicks["time"], part.senders.origin
        if part.kept.cells.keys() & {"time", "date"}:
            self._stats.in_1970 += int(np.count_nonzero(times < YEAR_1980))
        if origin is not None:
            origin = origin[own_ids(part.clicks) == part.clicks["client"]]
            self._stats.by_address += len(origin)
            self._stats.from_cdn += int(np.count_nonzero(origin == Origin.CDN))
            self._stats.relayed += int(np.count_nonzero(origin == Origin.RELAY))

    def _count_crowd(self, part: Sifted, rows: int) -> None:
        """Whether nearly all clicks come from a few addresses, which is what a proxy looks like."""
        if part.senders.address is None or part.senders.origin is None:
            return
        client = part.clicks["client"]
        chosen = np.flatnonzero((own_ids(part.clicks) == client)[:rows])
        columns = (part.senders.address, part.senders.origin, client)
        self._crowd += zip(*(column[chosen].tolist() for column in columns), strict=True)
        while len(self._crowd) >= CROWD_CLICKS:
            crowd, self._crowd = self._crowd[:CROWD_CLICKS], self._crowd[CROWD_CLICKS:]
            busiest = dict(Counter(address for address, _, _ in crowd).most_common(FEW_ADDRESSES))
            theirs = {click for click in crowd if click[0] in busiest}
            are_shared = len(theirs) >= 2 * len(busiest) or all(
                origin == Origin.PROXY for _, origin, _ in theirs
            )
            self._stats.crowds += 1
            self._stats.narrow_crowds += are_shared and sum(busiest.values()) >= 0.95 * len(crowd)

    def _follow(self, part: Sifted, size: int, click_filter: ClickFilter) -> None:
        rows = np.flatnonzero(part.clicks["kind"][:size] & (EVENT | MARK | PREFETCH) == 0)
        kept, clicks = part.kept.take(rows), part.clicks.take(rows)
        names = click_filter.vocabulary.sites.names  # which other threads may be adding to
        sites = [names[code] for code in clicks.column("site").tolist()]
        columns = (clicks["page"].tolist(), path_hashes(kept.page).tolist(), kept.query.strings())
        hosts = hosts_in(kept.referrer).strings()
        domains = {host: click_filter.sites.of(host) for host in set(hosts)}
        if max(map(len, (self._last, self._values, self._referrals))) > MAX_REMEMBERED:
            self._last.clear()
            self._values.clear()
            self._referrals = Counter({host: self._referrals[host] for host in self.own_domains})
            self._followed &= self._referrals
        for visitor, click, domain, referrer in zip(
            own_ids(clicks).tolist(),
            map(_Click, sites, *columns, clicks["time"].tolist(), strict=True),
            map(domains.__getitem__, hosts),
            clicks.column("referrer").tolist(),
            strict=True,
        ):
            last, self._last[visitor] = self._last.get(visitor), click
            self._referrals[domain] += 1
            if last and abs(click.time - last.time) <= 1_800:
                self._followed[domain] += referrer == last.path != click.path
                self._count_move(last, click)

    def _count_move(self, last: _Click, click: _Click) -> None:
        self._stats.moves += 1
        if last.site != click.site:
            if last.site and click.site:
                self._stats.crossings[" ".join(sorted([last.site, click.site]))] += 1
        elif last.page == click.page and last.query != click.query:
            before = set(_PARAMETER.findall(last.query))
            for pair in set(_PARAMETER.findall(click.query)) - before:
                if pair in self._values and not _MAKES_NO_PAGE("=".join(pair)):
                    self._stats.parameters[pair[0]] += 1
                self._values.add(pair)  # a value that comes only once is no page
