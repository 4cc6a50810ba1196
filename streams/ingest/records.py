"""Visit records: what `wornpath.visits` takes and `wornpath visits` prints.

A page is text everywhere. An integer page stands for its digits, so `7` and `"7"` are one page.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from mining.labels import Labels
from mining.tags import Value
from mining.times import seconds
from mining.visits import Visits, check_elapsed

DEFAULT_SITE = "default"
MAX_PAGES = 10_000
MAX_PAGE_LENGTH = 2_000
MAX_ID_LENGTH = 200
MAX_VISIT_BYTES = 400_000  # so that any visit fits in one record between stages
# A name that is safe in a URL's path.
SITE_NAME = re.compile(r"\A(?!\.\.?\Z)[^\x00-\x1f\x7f-\x9f\ud800-\udfff/\\]{1,253}\Z")
SITE_NAME_RULE = "a site's name is 1 to 253 printable characters, with no slash"


class Visit(msgspec.Struct, gc=False, omit_defaults=True):
    """A `mining.Visit` with its site."""

    site: str
    pages: Sequence[str]
    time: float | None = None  # its end, in Unix seconds
    elapsed: Sequence[float] | None = None
    tags: Mapping[str, Value] | None = None
    id: str | int | None = None


class BadLine(NamedTuple):
    """Why a line was not read. It never quotes the line, which may hold personal data."""

    line: int  # from 1
    reason: str  # one of a few phrases, to count by
    detail: str


class Unreadable(Exception):
    """Raised with the reason and the detail of a `BadLine`."""


_Text = Annotated[str, Meta(min_length=1, max_length=MAX_PAGE_LENGTH)]
_Number = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_Pages = Annotated[list[_Text | _Number], Meta(min_length=1, max_length=MAX_PAGES)]


class Record(msgspec.Struct, gc=False):
    """A visit as it is written."""

    pages: _Pages
    site: str | None = None
    time: str | float | None = None
    elapsed: list[float] | None = None
    tags: dict[str, Value] | None = None
    id: Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | _Number | None = None


_decode_record = msgspec.json.Decoder(Record | _Pages).decode


def parse_visits(value: bytes) -> tuple[list[Visit], list[BadLine]]:
    """The visits in a record, one to a line. A bad line costs no other.

    >>> visits, bad = parse_visits(b'{"site": "shop", "pages": ["/"]}\\n{}')
    >>> [visit.site for visit in visits], [(line.line, line.reason) for line in bad]
    (['shop'], [(2, 'not a visit')])
    """
    try:
        return [parse_visit(value)], []
    except Unreadable:
        pass
    visits, bad = [], []
    for number, line in enumerate(value.split(b"\n"), 1):
        if line.strip():
            try:
                visits.append(parse_visit(line))
            except Unreadable as error:
                bad.append(BadLine(number, *error.args))
    return visits, bad


def parse_visit(line: bytes | str) -> Visit:
    """Raises `Unreadable`."""
    [record] = parse_records([line])
    visit: Any = (record.time, record.elapsed, record.tags, record.id)
    return Visit(record.site or DEFAULT_SITE, [*map(str, record.pages)], *visit)


def parse_records(lines: Sequence[bytes | str]) -> list[Record]:
    """All the lines at once, with their times in seconds. Raises `Unreadable` if any is bad."""
    if max(map(len, lines), default=0) > MAX_VISIT_BYTES:
        raise Unreadable("too large", f"a visit is at most {MAX_VISIT_BYTES:,} bytes")
    decoded = decode_json(lambda lines: list(map(_decode_record, lines)), lines)
    records = [Record(record) if type(record) is list else record for record in decoded]
    if not all(site is None or SITE_NAME.match(site) for site in {r.site for r in records}):
        raise Unreadable("bad site", SITE_NAME_RULE)
    try:
        times = {time: seconds(time) for time in {r.time for r in records} if time is not None}
    except ValueError:
        raise Unreadable("bad time", "write the time as RFC 3339 or Unix time") from None
    try:
        for record in records:
            if record.time is not None:
                record.time = times[record.time]
            if record.elapsed is not None:
                check_elapsed(record.elapsed, len(record.pages))
    except ValueError as error:
        raise Unreadable("bad time", str(error)) from None
    return records


def by_site(records: Sequence[Record | Visit]) -> Iterator[tuple[str, Visits]]:
    """A table for each site, with text for every page."""
    sites: dict[str, Any] = defaultdict(list)
    if len(names := {record.site or DEFAULT_SITE for record in records}) == 1:
        sites[names.pop()] = records
    else:
        for record in records:
            sites[record.site or DEFAULT_SITE].append(record)
    for site, own in sites.items():
        visits, text = Visits.of_records(own), Labels()
        label = text.of(list(map(str, visits.pages)))[visits.rows.label]
        yield site, replace(visits, pages=list(text), rows=visits.rows._replace(label=label))


def records_of(site: str, visits: Visits) -> Iterator[Visit]:
    return (Visit(site, *visit) for visit in visits.records())


def decode_json(decode: Callable[[Any], Any], line: Any) -> Any:
    """msgspec's messages give a type and a position, never a value."""
    try:
        return decode(line)
    except msgspec.ValidationError as error:
        raise Unreadable("not a visit", str(error)) from None
    except msgspec.DecodeError as error:
        raise Unreadable("not JSON", str(error)) from None
    except UnicodeError:
        raise Unreadable("not JSON", "the text is not UTF-8") from None
    except RecursionError:
        raise Unreadable("too large", "the JSON is nested too deeply") from None
