"""Elements, tables and charts. Nothing is parsed as HTML, so users' text is only ever text."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element

from mining.asking.answer import percent
from mining.times import DAY
from streams.rendering import printable

_WIDTH, _HEIGHT, _LEFT, _TOP, _FOOT = 760, 130, 46, 8, 20


def h(selector: str, *content: Any, **attributes: Any) -> Element:
    """`h("p.hint", "text", [more, children])`. None and False are left out."""
    tag, *classes = selector.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    element = Element(tag, {name.replace("_", "-"): str(own) for name, own in attributes.items()})
    _append(element, content)
    return element


def _append(element: Element, content: Any) -> None:
    if isinstance(content, Element):
        element.append(content)
    elif isinstance(content, str) and len(element):
        element[-1].tail = (element[-1].tail or "") + printable(content)
    elif isinstance(content, str):
        element.text = (element.text or "") + printable(content)
    elif content:
        for part in content:
            _append(element, part)


def table(rows: Iterable[Any], columns: Mapping[str, Any]) -> Element:
    """`columns` maps each heading to its cell. The first names the row; the rest are figures."""
    heads = h("tr", (h("th", head, scope="col") for head in columns))
    body = (h("tr", (h("td", cell(row)) for cell in columns.values())) for row in rows)
    return h("table", h("thead", heads), h("tbody", body))


def route(pages: Iterable[Any]) -> Element:
    return h("ol.route", (h("li", h("bdi", str(page))) for page in pages))


def meter(share: float, most: float = 1) -> Element:
    return h("span.meter", percent(share), h("i", style=f"--part: {share / (most or 1):.3f}"))


def chart(
    label: str,
    points: Sequence[tuple[float, float | None]],
    is_share: bool,
    band: tuple[float, float] | None = None,
) -> Element | None:
    """A line through times and values, broken where a value is None."""
    if len(points) < 3:
        return None
    (first, _), (last, _), floor = points[0], points[-1], _HEIGHT - _FOOT
    top = max(value or 0 for _, value in points) or 1

    def x(time: float) -> float:
        return round(
            _LEFT + (_WIDTH - _LEFT - 4) * min(max((time - first) / (last - first), 0), 1), 1
        )

    def y(value: float) -> float:
        return round(floor - (floor - _TOP) * value / top, 1)

    parts = []
    if band:
        parts.append(
            h("rect", x=x(band[0]), y=0, width=round(x(band[1]) - x(band[0]), 1), height=floor)
        )
    for value in (0, top):
        text = f"{value:.{0 if top > 0.1 else 1}%}" if is_share else f"{value:,.0f}"
        parts.append(h("line", x1=_LEFT, x2=_WIDTH, y1=y(value), y2=y(value)))
        parts.append(h("text", text, x=_LEFT - 6, y=y(value) + 4, text_anchor="end"))
    for time, anchor in ((first, "start"), ((first + last) / 2, "middle"), (last, "end")):
        day = datetime.fromtimestamp(time, UTC)
        text = f"{day:%a} {day.day} {day:%b}" + f" {day:%H:%M}" * (last - first < 4 * DAY)
        parts.append(h("text", text, x=x(time), y=_HEIGHT - 4, text_anchor=anchor))
    for is_known, run in groupby(points, lambda point: point[1] is not None):
        if is_known:  # the last point twice, so that one alone is drawn as a dot
            drawn = [f"{x(time)},{y(value or 0)}" for time, value in run]
            parts.append(h("polyline", points=" ".join([*drawn, drawn[-1]])))
    svg = h(
        "svg", parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=printable(label)
    )
    return h("figure", h("figcaption", label), svg)
