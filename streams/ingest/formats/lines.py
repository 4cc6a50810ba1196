"""Lines of any logs, with or without a shipper's envelope, to requests."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Flags, Ints, Longs
from streams.config.clicks import Clicks
from streams.ingest.formats import known
from streams.ingest.formats.clock import Clock
from streams.ingest.formats.fields import Located, Naming
from streams.ingest.formats.log_format import W3C_HEADER, LogFormat, pasted_format, w3c_formats
from streams.ingest.formats.objects import Objects
from streams.ingest.formats.requests import MAX_LINE_LENGTH, Batch, Layout, Requests, cells_of
from streams.ingest.jit.cells import Cells
from streams.ingest.jit.line_ends import LOGGED, OBJECT, TOO_LONG, Lines, sorted_out
from streams.ingest.jit.scanner import Template, scan
from streams.ingest.jit.texts import Texts

MAX_ENVELOPES = 3
# What became of a line.
FATES = ("read", "unknown format", "not JSON", "no page", "too large")
READ, UNKNOWN, NOT_JSON, NO_PAGE, TOO_LARGE = range(len(FATES))
Fates = NDArray[np.int8]

_HEADER = re.compile(rf'{W3C_HEADER}[^"\n]{{1,10000}}'.encode())
_BEFORE_HEADER = re.compile(rb'\W{0,3}|.*"(?:message|log|msg)": ?" ?|[^"]*: ')
# A JSON line means something else if it lacks one of these. Lines that agree on them go together.
_TELLING_ROLES = ("page", "request", "event", "type", "status", "address", "referrer", "agent")
_HAS_HEADERS = 1 << len(_TELLING_ROLES)

Headers = list[tuple[int, str]]  # W3C headers, each with the line from which it holds


class _Format(NamedTuple):
    template: Template
    slots: list[str]
    layout: Layout


class _Lines(NamedTuple):
    """Lines, or the messages inside them."""

    texts: Texts
    number: Ints  # in the batch
    site: Texts | None  # that an envelope gave
    header: str
    envelopes: int = 0

    def take(self, rows: NDArray[np.integer]) -> _Lines:
        if len(rows) == len(self.number):
            return self
        site = self.site and self.site.take(rows)
        return self._replace(texts=self.texts.take(rows), number=self.number.take(rows), site=site)

    def where(self, is_kept: Flags) -> _Lines:
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def opened(self, messages: Texts) -> _Lines:
        return self._replace(texts=messages, envelopes=self.envelopes + 1)


class LineParser:
    """Finds each line's format anew, since a topic may mix several. Threads may share it."""

    def __init__(self, settings: Clicks) -> None:
        self.naming = Naming(settings)
        self._clock = cache(lambda format: Clock([f for f in (settings.time_format, format) if f]))
        self._custom = pasted_format(settings.log_format) if settings.log_format else []
        self._traits = lru_cache(10_000)(self._traits_of)
        self._formats = lru_cache(16)(self._formats_under)

    def parse(self, lines: Texts, headers: Headers) -> Batch:
        batch, number = Batch(), np.arange(lines.rows, dtype=np.int32)
        for (first, header), (stop, _) in zip(headers, [*headers[1:], (None, "")], strict=True):
            some = _Lines(lines, number, None, header).take(number[first:stop])
            _note_unread(some, self._read(some, batch), batch)
        return batch

    def _read(self, lines: _Lines, batch: Batch) -> Fates:
        """Add the requests to the batch. A remark or an empty line counts as read."""
        texts, kinds = sorted_out(lines.texts, MAX_LINE_LENGTH)
        lines = lines._replace(texts=texts)
        fates: Fates = (kinds == TOO_LONG) * np.int8(TOO_LARGE)
        for is_chosen, read in ((kinds == OBJECT, self._objects), (kinds == LOGGED, self._logs)):
            if texts.rows and is_chosen.all():
                return read(lines, batch)
            if is_chosen.any():
                fates[is_chosen] = read(lines.where(is_chosen), batch)
        return fates

    def _logs(self, lines: _Lines, batch: Batch) -> Fates:
        fates, left = np.full(len(lines.number), READ, np.int8), np.arange(len(lines.number))
        for format in self._formats(lines.header):
            rows, columns = scan(format().template, lines.texts)
            if len(rows):
                named = dict(zip(format().slots, columns, strict=True))
                _add(format().layout, named.__getitem__, lines.take(rows), batch)
                if len(rows) == len(left):
                    return fates
                lines, left = _without(rows, lines, left)
        for envelope in _envelopes() if lines.envelopes < MAX_ENVELOPES else ():
            rows, [messages] = scan(envelope, lines.texts)
            if len(rows):
                rows = rows[self._opened(lines.take(rows), messages, batch)]
                lines, left = _without(rows, lines, left)
        fates[left] = UNKNOWN
        return fates

    def _opened(self, lines: _Lines, messages: Texts, batch: Batch) -> Flags:
        """Whether each envelope held a line."""
        is_read: Flags = self._read(lines.opened(messages), batch) == READ
        return is_read & messages.trimmed().is_given

    def _objects(self, lines: _Lines, batch: Batch) -> Fates:
        objects = Objects(lines.texts)
        column, is_open = objects.column, objects.is_valid.copy()
        # A shipper's own time, host and path say nothing of the click, so its message wins.
        named = lines._replace(site=column("site")) if objects.has("site") else lines
        for name in filter(objects.has, known.MESSAGE_FIELDS):
            if lines.envelopes < MAX_ENVELOPES:
                is_open &= ~self._opened(named, column(name).only(is_open), batch)
        is_event = np.zeros(len(is_open), np.bool_)
        traits = objects.traits(self._traits)
        for kind in _distinct(traits if is_open.all() else traits[is_open]):
            is_chosen = is_open & (traits == kind)
            if layout := self._json_layout(objects.fields(is_chosen), kind >= _HAS_HEADERS):
                objects.find(names[0] for names in layout.located.values())
                _add(layout, partial(_some, column, is_chosen), lines.where(is_chosen), batch)
                is_event |= is_chosen
        is_open &= ~is_event
        for name in filter(objects.has, known.BATCH_FIELDS):
            is_open[self._batched(named, *objects.inner(name), is_open, batch)] = False
        fates = is_open * np.int8(NO_PAGE)
        fates[~objects.is_valid], fates[objects.is_too_deep] = NOT_JSON, TOO_LARGE
        return fates

    def _batched(
        self, lines: _Lines, items: Texts, owner: Ints, is_open: Flags, batch: Batch
    ) -> Ints:
        """Read the objects in the open lines as lines. Gives the lines that had any."""
        items, owner = items.take(chosen := np.flatnonzero(is_open[owner])), owner[chosen]
        site = lines.site and lines.site.take(owner)
        inner = _Lines(items, lines.number[owner], site, lines.header, lines.envelopes)
        _note_unread(inner, self._read(inner, batch), batch)
        return owner

    def _traits_of(self, name: str) -> int:
        roles = self.naming.locate([name])
        bits = (1 << bit for bit, role in enumerate(_TELLING_ROLES) if role in roles)
        return sum(bits) + _HAS_HEADERS * (name == "request.headers")

    def _json_layout(self, fields: list[str], has_headers: bool) -> Layout | None:
        located = _as_fluent_bit_means(self.naming.locate(fields))
        if not located.keys() & {"page", "request", "event", "type"}:
            return None
        name = "Caddy" if has_headers else "JSON"
        return Layout(name, located, self._clock(None), logs_all_headers=has_headers)

    def _formats_under(self, header: str) -> list[Callable[[], _Format]]:
        """Each is compiled when a line first comes to it."""
        stock = [(name, LogFormat.of(t)) for name, some in known.FORMATS.items() for t in some]
        own = [("custom", format) for format in self._custom]
        own += [("W3C", format) for format in w3c_formats(header)]
        return [cache(lambda named=named: self._compiled(*named)) for named in own + stock]

    def _compiled(self, name: str, format: LogFormat) -> _Format:
        located = self.naming.locate(format.field_names)
        template, slots = format.compiled({name for names in located.values() for name in names})
        is_cloudfront = name == "CloudFront" or (format.is_w3c and "\t" in format.literals)
        layout = Layout(name, located, self._clock(format.time_format), is_cloudfront)
        return _Format(template, slots, layout)


def find_headers(cut: Lines, header: str) -> Headers:
    """Where the W3C header changes in the lines of one buffer. `header` held before them."""
    headers, lines, buffer = [(0, header)], cut.texts, cut.texts.data.data
    for found in _HEADER.finditer(buffer) if cut.may_have_header else ():
        line = int(np.searchsorted(lines.start, found.start(), "right")) - 1
        text = str(found[0], errors="replace").removesuffix("\\n").removesuffix("\\r").strip()
        is_near = found.start() - lines.start[line] < 2_000
        is_header = is_near and _BEFORE_HEADER.fullmatch(buffer, lines.start[line], found.start())
        if is_header and text != headers[-1][1]:
            headers.append((line, text))
    return headers


@cache
def _envelopes() -> list[Template]:
    return [LogFormat.of(template).compiled({"message"})[0] for template in known.ENVELOPES]


def _without(rows: Longs, lines: _Lines, left: Longs) -> tuple[_Lines, Longs]:
    others = np.delete(np.arange(len(left)), rows)
    return lines.take(others), left[others]


def _distinct(numbers: NDArray[np.integer]) -> list[int]:
    if len(numbers) and (numbers == numbers[0]).all():
        return [int(numbers[0])]
    return list(map(int, np.flatnonzero(np.bincount(numbers))))


def _some(column: Callable[[str], Texts], is_chosen: Flags, name: str) -> Texts:
    return column(name) if is_chosen.all() else column(name).take(np.flatnonzero(is_chosen))


def _add(layout: Layout, column: Callable[[str], Texts], lines: _Lines, batch: Batch) -> None:
    cells = cells_of(layout.located, column)
    for header in ("agent", "referrer") if layout.logs_all_headers else ():
        cells.setdefault(header, Texts.empty(len(lines.number)))
    cells["line"] = lines.texts
    if lines.site:
        cells["site"] = lines.site
    batch.parts.append(Requests(layout, lines.number, Cells(cells)))


def _note_unread(lines: _Lines, fates: Fates, batch: Batch) -> None:
    for fate in _distinct(fates[fates != READ]):
        batch.unread.append((FATES[fate], lines.number[fates == fate]))


def _as_fluent_bit_means(located: Located) -> Located:
    """Its parser for Apache calls the client `host`."""
    if (located.get("host"), located.get("status")) == (["host"], ["code"]):
        located.setdefault("address", located["host"])
        if located["address"] == ["host"]:
            return {
                role: names for role, names in located.items() if role not in ("host", "visitor")
            }
    return located
