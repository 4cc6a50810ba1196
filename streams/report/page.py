"""The report's sections: what changed, the main routes, the funnels and the segments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit
from xml.etree.ElementTree import Element, tostring

from mining import Refusal
from mining.asking.answer import counted, percent
from mining.findings.clues import ERROR
from mining.questions.patterns import CUT
from mining.times import DAY, HOUR
from streams.report.asking import Ask
from streams.report.markup import chart, h, meter, route, table

MOST_FUNNELS, MOST_TAGS, MOST_VALUES, MOST_TRENDS, EXAMPLES = 4, 10, 6, 8, 5
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
MOST_POINTS = 1_000
WIDTHS = (HOUR, "hour"), (6 * HOUR, "6 hours"), (DAY, "day")
Holders = tuple[Sequence[Any], Mapping[str, Any]]  # the visits with a path, and in a segment
Section = Iterator[Element | None]


class Report:
    """`scope` and `explaining` are the parameters of every question, and those of `explain`."""

    def __init__(self, ask: Ask, scope: Mapping[str, Any], explaining: Mapping[str, Any]) -> None:
        self._ask_plainly, self._scope = ask, scope
        self._routes = self._ask("routes")
        try:
            self._explained = self._ask("explain", **explaining)
        except Refusal as refusal:
            paths = [explaining["page"]] if "page" in explaining else []
            paths = paths or [own["pattern"] for own in self._routes["routes"]]
            funnels = [{"name": None, "path": path} for path in paths]
            why = [f"No change could be sought: {refusal}."]
            self._explained = {"findings": [], "funnels": funnels, "notes": [], "unexamined": why}

    def html(self) -> str:
        about = self._routes
        title = "Paths" + f" on {about['site']}" * (about["site"] != "default")
        span = (
            f" from {_day(about['since'])} until {_day(about['until'])} UTC"
            if about["since"]
            else ""
        )
        notes = dict.fromkeys([*about["notes"], *self._explained["notes"]])
        scope = (f"{name} {' '.join(map(str, _listed(own)))}" for name, own in self._scope.items())
        style = h("style")
        style.text = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
        head = h(
            "head",
            h("meta", charset="utf-8"),
            h("meta", http_equiv="Content-Security-Policy", content=POLICY),
            h("meta", name="viewport", content="width=device-width, initial-scale=1"),
            h("title", f"{title}: a Wornpath report"),
            style,
        )
        body = h(
            "body",
            h("h1", title),
            h("p", f"{counted(about['visits'], 'visit')}{span}."),
            self._scope and h("p.hint", f"Scope: {'; '.join(scope)}."),
            (h("p.hint", note) for note in notes),
            _section("What changed", self._changes),
            _section("Main routes", self._main_routes),
            _section("Funnels", self._funnels),
            _section("Segments", self._segments),
        )
        return f"<!doctype html>\n{tostring(h('html', head, body, lang='en'), 'unicode', 'html')}\n"

    def _ask(self, name: str, **values: Any) -> Any:
        return self._ask_plainly(name, {**self._scope, **values})

    def _changes(self) -> Section:
        yield from map(self._finding, self._explained["findings"])
        yield from (h("article", h("p", why)) for why in self._explained["unexamined"])
        if not (self._explained["findings"] or self._explained["unexamined"]):
            steady = "No funnel, and no segment's number of visits, changed by more than is usual."
            yield h("article", h("p", steady))
        if self._routes["since"] and (visits := self._chart("Visits", None, ([], {}))) is not None:
            yield h("article", visits)
        found = self._ask("trends", limit=MOST_TRENDS)
        if found["trends"]:
            recent = found["recent"]
            since = f"since {_day(recent['since'])}" if recent["since"] else "among the last visits"
            columns = {
                "Path": lambda own: route(own["pattern"]),
                "Earlier": lambda own: _trend_share(own, "earlier_"),
                "Recent": lambda own: ["▲ " if own["rising"] else "▼ ", _trend_share(own, "")],
            }
            yield h(
                "article",
                h("h3", f"Paths that rose or fell {since}"),
                table(found["trends"], columns),
            )

    def _finding(self, finding: Any) -> Element:
        behind: dict[str, Any] = parse_qs(urlsplit(finding["link"]).query)
        behind |= {end: behind[end][0] for end in behind.keys() & {"since", "until"}}
        path, segment = finding["path"], {"where": behind.get("where", [])}
        band = _seconds(finding["since"]), _seconds(finding["until"])
        if finding["kind"] == "volume":
            line = self._chart(
                "Visits" + " in the segment" * bool(finding["where"]), band, ([], segment)
            )
        elif finding["kind"] == "rate":
            line = self._chart(
                f"The share that reaches {path[-1]}", band, (path, segment), (path[:-1], segment)
            )
        else:
            line = self._chart("The segment's share", band, (path[:-1], segment), (path[:-1], {}))
        if finding["kind"] == "rate" and finding["lost"] > 0 and path[-1] not in path[:-1]:
            behind["without"] = [*behind.get("without", []), path[-1]]
        visits = self._ask_plainly("visits", behind | {"limit": EXAMPLES})
        columns = {
            "Steps": lambda own: route(own["pages"][:30]),
            "Ended": lambda own: _day(own["time"]),
        }
        those = "that stopped" if "without" in behind else "behind it"
        examples = visits["total"] and h(
            "details",
            h("summary", f"The latest of the {counted(visits['total'], 'visit')} {those}"),
            table(visits["records"], columns),
        )
        kind = "loss" if finding["lost"] > 0 else "gain"
        return h(f"article.{kind}", h("p", finding["sentence"]), line, examples)

    def _chart(
        self,
        label: str,
        band: tuple[float, float] | None,
        part: Holders,
        whole: Holders | None = None,
    ) -> Element | None:
        """Some visits over time, or their share of others. Around a short `band` it zooms in."""
        since, until = (_seconds(self._routes[end]) for end in ("since", "until"))
        if band:
            room = max(8 * (min(band[1], until) - band[0]), DAY)
            since, until = max(since, band[0] - room), min(until, band[1] + room)
        width, each = next(own for own in WIDTHS if until - since <= 72 * own[0] or own[0] == DAY)

        def counts(path: Sequence[Any], segment: Mapping[str, Any]) -> dict[int, int]:
            slots = self._ask("history", page=path, slot_seconds=width, **segment)["slots"]
            return {int(_seconds(slot["since"]) // width): slot["count"] for slot in slots}

        held, last = counts(*part), int(until // width)
        slots = range(max(int(since // width), last - MOST_POINTS), last + 1)
        values: dict[int, float | None]
        if whole:
            among = counts(*whole)
            values = {n: held.get(n, 0) / among[n] if among.get(n) else None for n in slots}
        else:  # the span covers the slot at each end only in part
            values = {slot: held.get(slot, 0) for slot in slots[1:-1]}
        points = [((slot + 0.5) * width, value) for slot, value in values.items()]
        return chart(f"{label}, by {each}", points, whole is not None, band)

    def _main_routes(self) -> Section:
        routes = self._routes["routes"]
        most = max((own["support"] for own in routes), default=1)
        columns = {
            "Route": lambda own: route(own["pattern"]),
            "Visits": lambda own: f"{own['count']:,}",
            "Share": lambda own: meter(own["support"], most),
        }
        yield h("article", table(routes, columns) if routes else "No route has enough visits.")
        if not self._routes["complete"]:
            yield h("p.hint", CUT)

    def _funnels(self) -> Section:
        for funnel in self._explained["funnels"][:MOST_FUNNELS]:
            steps = self._ask("funnel", page=funnel["path"])["steps"]
            columns: dict[str, Callable[[Any], Any]] = {
                "Step": lambda own: route([own["page"]]),
                "Visits": lambda own: f"{own['count']:,}",
                "Came on": lambda own: "" if own["rate"] is None else percent(own["rate"]),
                "Median time": lambda own: _duration(own["median_seconds"]),
                "Of the first": lambda own: meter(own["share"]),
            }
            if all(step["median_seconds"] is None for step in steps):
                del columns["Median time"]
            yield h("article", h("h3", _name_of(funnel)), table(steps, columns))

    def _segments(self) -> Section:
        tags = self._ask("tags", limit=MOST_VALUES)["tags"][:MOST_TAGS]
        funnels = self._explained["funnels"]
        if not tags:
            yield h("article", "These visits have no tags.")
        elif funnels:
            yield h(
                "p.hint",
                "Conversion is that of the first funnel, from its first step to its last. An arrow "
                "marks a step at which a segment differs from the others by more than chance.",
            )
        for tag in tags:
            groups = {}
            if funnels and tag["tag"] != ERROR:
                found = self._ask("funnel", page=funnels[0]["path"], by=tag["tag"])["groups"]
                groups = {group["value"]: group["steps"] for group in found}
            yield h("article", _values(tag, groups, self._routes["visits"]))


def _values(tag: Any, steps_of: Mapping[str, Any], visits: int) -> Element:
    def conversion(own: Any) -> list[Any]:
        steps = steps_of.get(own["value"])
        if not steps or not steps[0]["count"]:
            return []
        marks = (
            h(f"span.{way}", "▲ " if way == "higher" else "▼ ", title=f"{way} at {step['page']}")
            for step in steps
            if (way := step["differs"])
        )
        return [*marks, percent(steps[-1]["share"])]

    name = tag["tag"] + f" ({len(tag['values'])} of {tag['total']:,})" * (
        tag["total"] > MOST_VALUES
    )
    columns: dict[str, Callable[[Any], Any]] = {
        f"{name} ": lambda own: h("bdi", own["value"]),
        "Visits": lambda own: f"{own['visits']:,}",
        "Share": lambda own: meter(own["visits"] / max(visits, 1)),
    }
    return table(tag["values"], columns | ({"Conversion": conversion} if steps_of else {}))


def _section(heading: str, parts: Callable[[], Section]) -> Element:
    """A question that is refused costs only the rest of its own section."""
    section = h("section", h("h2", heading))
    try:
        for part in parts():
            section.extend([] if part is None else [part])
    except Refusal as refusal:
        section.append(h("p.hint", f"The rest is left out: {refusal}."))
    return section


def _name_of(funnel: Any) -> str:
    return str(funnel["name"] or f"From {funnel['path'][0]} to {funnel['path'][-1]}")


def _trend_share(trend: Any, when: str) -> str:
    rate = trend[f"{when}rate"]
    return percent(trend[f"{when}support"]) if rate is None else f"{percent(rate)} go on"


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, tuple | list) else [value]


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else inf


def _day(time: str) -> str:
    when = datetime.fromisoformat(time)
    return f"{when.day} {when:%b %Y %H:%M}"


def _duration(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:,.0f} s"
