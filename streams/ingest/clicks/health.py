"""The health report: what was dropped and why, and what looks wrong in what was kept."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from streams.config.clicks import Clicks
from streams.ingest.clicks.ingest_stats import AT_ONCE_SECONDS, LONG_VISIT, IngestStats
from streams.ingest.clicks.pages import section

LISTED = 8
FEWEST_HITS = 5
ASKED_FOR = ("excluded", "no referrer", "site not listed", "sent again")
_PARTICULAR = re.compile(r"(?<=[^/])/(?:[^/\d]*+\d|:id).*")
_NO_ACTION = re.compile(
    r"(?i)xmlrpc|wp-(?:login|admin|cron)|phpmyadmin|(?:cgi-|ht)bin|/\.|\.\."  # what scanners try
    r"|ajax|^/(?:index|home|default)?$"
)
_TO_LOG_THE_CLIENT = (
    "log X-Forwarded-For or the CDN's client header, and name any other proxy in trusted_proxies"
)
ADVICE = {
    "asset": "if some are pages, set include_pages",
    "bot": "if some are people, set human_agents",
    "error": "to count them, set step_statuses",
    "excluded": "check exclude_pages",
    "no page": "name the field, as in fields=page=url",
    "no time": "name the field, as in fields=time=ts",
    "no visitor": "name the field, as in fields=visitor=uid",
    "not a page view": "to count some, set actions",
    "bad time": "set time_format",
    "other method": "to count them, set actions or step_methods",
    "site not listed": "check sites",
    "probe": "if some are pages, set include_pages",
    "redirect": "to count them, set actions or step_statuses",
    "unknown format": "set log_format",
}


@dataclass
class Dropped:
    reason: str
    count: int


@dataclass
class Suspect:
    """Something to check, and the setting that mends it: as a value, as TOML and as flags."""

    kind: str
    text: str
    setting: str
    value: list[str] | int | bool
    toml: str = ""
    flags: str = ""

    def __post_init__(self) -> None:
        self.toml = f"{self.setting} = {json.dumps(self.value, ensure_ascii=False)}"
        flag = "--" + self.setting.replace("_", "-")
        values = self.value if isinstance(self.value, list) else [self.value]
        self.flags = " ".join(
            flag if v is True else f"{flag} {shlex.quote(str(v))}" for v in values
        )


@dataclass
class Health:
    lines: int
    visits: int
    steps: int
    open_visits: int
    late: int
    cut_short: int
    dropped: list[Dropped]
    warning: str | None
    suspects: list[Suspect]


def health(stats: IngestStats, settings: Clicks, open_visits: int = 0) -> Health:
    dropped = [Dropped(*item) for item in stats.dropped.most_common()]
    return Health(
        stats.lines,
        stats.visits,
        stats.steps,
        open_visits,
        stats.late,
        stats.cut_short,
        dropped,
        ". ".join(warnings(stats)) or None,
        _one_for_each_setting(_suspects(stats, settings)),
    )


def warnings(stats: IngestStats) -> Iterator[str]:
    """What makes most of the visits wrong, and needs more than a setting to paste."""
    dropped = stats.dropped.total()
    unasked = dropped - sum(stats.dropped[reason] for reason in ASKED_FOR)
    if dropped and (unasked >= 0.95 * stats.lines or dropped >= 0.99 * stats.lines):
        reason, _ = stats.dropped.most_common(1)[0]
        advice = f"; {ADVICE[reason]}" if reason in ADVICE else ""
        share = min(1, dropped / max(1, stats.lines))
        yield f"{share:.1%} of the lines were dropped, most often as '{reason}'{advice}"
    if cause := _why_visitors_blur(stats):
        yield f"Visitors cannot be told apart, so these visits are not real ones: {cause}"
    if stats.in_1970 > stats.steps / 2:
        yield (
            "The times lie in the 1970s, so they are no Unix times; "
            "if they only order the clicks, set fields=order=NAME,time="
        )
    if stats.late > max(FEWEST_HITS, stats.steps / 20):
        yield (
            f"{stats.late:,} clicks came after later ones, so visits that span two logs may be "
            "split; send logs of the same days together, as in `wornpath send --clicks a.log "
            "b.log`, or raise lateness_seconds. A log that was only sent again does no harm"
        )


def _why_visitors_blur(stats: IngestStats) -> str | None:
    if stats.from_cdn > stats.by_address / 2:
        return f"the addresses are a CDN's; {_TO_LOG_THE_CLIENT}"
    if stats.relayed > stats.by_address / 2:
        return "X-Forwarded-For comes from a proxy that is not known; name it in trusted_proxies"
    if stats.narrow_crowds > stats.crowds * 0.8:
        return f"nearly all clicks come from a few addresses, as from a proxy; {_TO_LOG_THE_CLIENT}"
    return None


def _one_for_each_setting(suspects: Iterable[Suspect]) -> list[Suspect]:
    """So that they can all be pasted into one file."""
    merged: dict[str, Suspect] = {}
    for new in suspects:
        old = merged.setdefault(new.setting, new)
        if old is not new and isinstance(old.value, list) and isinstance(new.value, list):
            value = list(dict.fromkeys(old.value + new.value))
            merged[new.setting] = Suspect(old.kind, f"{old.text}. {new.text}", old.setting, value)
    return list(merged.values())


def _suspects(stats: IngestStats, settings: Clicks) -> Iterator[Suspect]:
    """Those that spoil paths the most come first."""

    def listing(kind: str, text: str, setting: str, found: Counter[str]) -> Iterator[Suspect]:
        already = list(getattr(settings, setting))
        if new := [page for page, _ in found.most_common(LISTED) if page not in already]:
            counts = ", ".join(f"{page} ({found[page]:,})" for page in new)
            yield Suspect(kind, f"{text}: {counts}", setting, already + new)

    crossed = Counter({"=".join(_as_a_join(pair)): n for pair, n in stats.crossings.items()})
    yield from listing("crossed", "Visitors cross between these hosts", "join_hosts", crossed)
    fewest = max(3, stats.moves / 20)
    parameters = Counter({name: n for name, n in stats.parameters.items() if n >= fewest})
    text = "Parameters that seem to make pages, as visitors go from one value to another"
    yield from listing("parameters", text, "keep_query", parameters)

    hits = _shapes(stats.hits)
    embedded = _reaching(_shapes(stats.at_once), 0.6, hits - _shapes(stats.entries))
    polled = _reaching(_shapes(stats.polled), 2, hits)
    polled = Counter({page: n for page, n in polled.items() if page not in embedded})
    text = f"Look embedded, as they often come within {AT_ONCE_SECONDS} s of another page"
    yield from listing("embedded", text, "exclude_pages", embedded)
    yield from listing(
        "polled", "Look polled, as they come at a steady pace", "exclude_pages", polled
    )
    if stats.unreferred_visits and not settings.drop_unreferred:
        text = (
            f"Look like crawlers: visits of {LONG_VISIT} clicks or more with no referrer "
            f"({stats.unreferred_visits:,}, with {stats.unreferred_steps / stats.steps:.1%} "
            "of the steps)"
        )
        yield Suspect("unreferred", text, "drop_unreferred", LONG_VISIT)
    if not settings.group_sections and _grouping_helps(stats, embedded + polled):
        text = "Few routes are found, as the clicks spread over many pages of a few sections"
        yield Suspect("spread", text, "group_sections", True)
    if not (stats.posts or stats.redirects):
        return
    folders = {page[: found.start()] for page in stats.hits for found in re.finditer("/", page)}
    for kind, what, pages in (
        ("posts", "POSTs", {*stats.hits, *hits}),
        ("redirects", "redirects", {*stats.hits, *hits, *folders}),  # to their proper address
    ):
        found = _possible_actions(getattr(stats, kind), pages)
        yield from listing(kind, f"Dropped {what}, if any is an action", "actions", found)


def _as_a_join(pair: str) -> list[str]:
    """The shorter name is likelier to be the site's."""
    return sorted(pair.split(), key=len, reverse=True)


def _possible_actions(dropped: Counter[str], pages: set[str]) -> Counter[str]:
    shapes = _shapes(Counter({page: n for page, n in dropped.items() if page not in pages}))
    found = {page: n for page, n in shapes.items() if n > 1 and page not in pages}
    return Counter({page: n for page, n in found.items() if not _NO_ACTION.search(page)})


def _shape(page: str) -> str:
    """A page up to the first segment with a digit or an id, which is what a setting should name."""
    found = _PARTICULAR.search(page)
    return f"{page[: found.start()]}/*" if found else page


def _shapes(counts: Counter[str]) -> Counter[str]:
    shapes: Counter[str] = Counter()
    for page, count in counts.items():
        if page.startswith("/") and page.isprintable():  # named events are neither
            shapes[_shape(page)] += count
    return shapes


def _reaching(found: Counter[str], per_visit: float, hits: Counter[str]) -> Counter[str]:
    """The pages found that often for each visit that holds them, and often enough to matter."""
    fewest = max(FEWEST_HITS, hits.total() / 1_000)
    return Counter(
        {
            page: n
            for page, n in found.items()
            if page != "/" and n >= max(fewest, per_visit * hits[page])
        }
    )


def _grouping_helps(stats: IngestStats, junk: Counter[str]) -> bool:
    """Whether few moves from page to page are common, while most between sections would be."""
    by_page: Counter[object] = Counter()
    by_section: Counter[object] = Counter()
    section_of = cache(section)
    for route, count in stats.routes.items():
        pages = route.split("\n")
        if not (junk and any(_shape(page) in junk for page in pages)):
            by_page[route] += count
            by_section[tuple(map(section_of, pages))] += count
    common = max(FEWEST_HITS, stats.studied / 100)
    routes, grouped = (sum(n >= common for n in c.values()) for c in (by_page, by_section))
    return routes < 5 and grouped > 2 * routes
