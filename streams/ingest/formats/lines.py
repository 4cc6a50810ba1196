"""One line of any log, with or without a shipper's envelope, to a request."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from streams.ingest.formats.fields import Request, chosen_names
from streams.ingest.formats.known import KNOWN
from streams.ingest.formats.log_format import Format, custom_format, w3c_format
from streams.ingest.formats.objects import ObjectReader
from streams.ingest.records import Unreadable, decode_json

MAX_LINE_LENGTH = 100_000
MAX_ENVELOPES = 3

# The header of syslog, in its three styles, or of a container runtime.
_PREFIX = re.compile(
    r"<\d+>1 (?:\S++ ){5}(?:-|(?:\[[^]]*+])++) \ufeff?"
    r"|(?:<\d+>)?(?:\d{4}-\S++|[A-Z][a-z]{2} ++\d++ [\d:]{8}) (?:\S+: ++|\S++ \S++ ++)"
)
_MESSAGE_KEYS = ("message", "log", "msg", "MESSAGE", "Body", "body")
# W3C lines are read by this until a header comes.
_CLOUDFRONT = (
    "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status "
    "cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id "
    "x-host-header cs-protocol cs-bytes time-taken x-forwarded-for"
)
_decode_object = msgspec.json.Decoder(dict).decode


class LineParser:
    """Finds each line's format anew, since a topic may mix several."""

    def __init__(self, log_format: str | None, fields: Iterable[str]) -> None:
        self.chosen = chosen_names(fields)
        self.objects = ObjectReader(self.chosen)
        self.custom = custom_format(log_format, self.chosen) if log_format else None
        self.use_header(_CLOUDFRONT)

    def use_header(self, header: str) -> None:
        """Read W3C lines by this #Fields line from here on."""
        self.header = header
        formats = (self.custom, *KNOWN, w3c_format(header, self.chosen))
        self.formats: list[Format] = [format for format in formats if format]

    def parse(self, line: str, envelopes: int = 0) -> Request | None:
        """None for a comment or blank line. Raises `Unreadable`."""
        if len(line) > MAX_LINE_LENGTH:
            raise Unreadable("too large", f"a line is at most {MAX_LINE_LENGTH:,} characters")
        line = line.strip(" \r\n\ufeff\0")
        if not line:
            return None
        if line[0] == "#":
            if line.startswith("#Fields:"):
                self.use_header(line)
            return None
        if line[0] == "{":
            return self.parse_object(decode_json(_decode_object, line), envelopes)
        for format in self.formats:
            if request := format(line):
                return request
        if envelopes < MAX_ENVELOPES and (prefix := _PREFIX.match(line)):
            return self.parse(line[prefix.end() :], envelopes + 1)
        raise Unreadable(
            "unknown format", "this is no log line or event; for a custom format, set log_format"
        )

    def parse_object(self, event: dict[str, Any], envelopes: int = 0) -> Request | None:
        """A shipper's own time, host and path say nothing of the click, so its message wins."""
        for message in _messages(event) if envelopes < MAX_ENVELOPES else ():
            try:
                request = self.parse(message, envelopes + 1)
            except Unreadable:
                continue
            if request and type(site := event.get("site")) is str:
                request.site = site
            if request or message.startswith("#"):
                return request
        request = self.objects.read(event)
        if not (request.page or request.request or request.event or request.type):
            raise Unreadable(
                "no page",
                "this JSON has no page and no log line; "
                "name the field, as in fields=page=url, or set log_format",
            )
        return request


def _messages(event: dict[str, Any]) -> Iterator[str]:
    for key in _MESSAGE_KEYS:
        if type(message := event.get(key)) is str:
            yield message
