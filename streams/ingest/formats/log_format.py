"""Log formats as templates: nginx's log_format, Apache's LogFormat, and W3C's #Fields."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from streams.config.clicks import Clicks
from streams.ingest.formats.fields import Naming
from streams.ingest.jit.scanner import Field, Shape, Template
from streams.ingest.jit.texts import padded

W3C_HEADER = "#Fields:"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NGINX_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_APACHE_DIRECTIVE = re.compile(r"%[<>!\d,]*(?:\{([^}]*)\})?[<>]?(\^\w\w|[a-zA-Z%])")
_APACHE_TIME_PIECE = re.compile(r"%\{(?:begin:|end:)?([^}]*)\}t")
_APACHE_TIME = re.compile(r"%\{[^}]*\}t(?:[ .,:T]?%\{[^}]*\}t)*")
_AS_STRPTIME = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d"}
_AS_STRPTIME |= {"%h": "%b", "msec_frac": "%f", "usec_frac": "%f"}
_APACHE_AS_NGINX = {
    "a": "${remote_addr}",
    "h": "${remote_host}",
    "m": "${request_method}",
    "q": "${query_string}",
    "r": "${request}",
    "s": "${status}",
    "t": "[${time_local}]",
    "U": "${uri}",
    "v": "${server_name}",
    "V": "${host}",
    "%": "%",
}
_SHAPES = {
    **dict.fromkeys(["time_local", "time_iso8601", "time", "month", "day", "clock"], Shape.TIME),
    **dict.fromkeys(["date", "date_time", "collector_tstamp"], Shape.DATE),
    **dict.fromkeys(["status", "sc_status", "sc-status"], Shape.STATUS),
    **dict.fromkeys(["http_x_forwarded_for", "proxy_add_x_forwarded_for"], Shape.LIST),
    **dict.fromkeys(["phrase", "remote_user"], Shape.PHRASE),
    "remote_ident": Shape.LIST,
    "remote_addr": Shape.CLIENT,
    "request": Shape.REQUEST,
    "uri": Shape.PATH,
    "message": Shape.REST,
    "more": Shape.FORWARDED,
}


class LogFormat(NamedTuple):
    """A line is `literals[0]`, a field, `literals[1]`, and so on."""

    names: list[str]
    literals: list[str]
    time_format: str | None = None
    is_w3c: bool = False

    @staticmethod
    def of(template: str, time_format: str | None = None) -> LogFormat:
        marked = _NGINX_VARIABLE.sub(lambda found: f"\0{found[1] or found[2]}\0", template)
        parts = marked.split("\0")
        return LogFormat(parts[1::2], parts[::2], time_format)

    @property
    def field_names(self) -> list[str]:
        return ["forwarded" if name == "more" else name for name in self.names]

    def compiled(self, kept: Collection[str]) -> tuple[Template, list[str]]:
        """The scanner's template, and the name of the field in each of its slots."""
        slots = list(dict.fromkeys(name for name in self.field_names if name in kept))
        literals = [literal.encode(errors="replace") for literal in self.literals]
        ends = np.cumsum([0, *map(len, literals)]).tolist()
        fields = [Field(Shape.NOTHING, 0, 0, 0, ends[1])]
        for at, name in enumerate(self.field_names):
            is_kept = name in kept and name not in self.field_names[:at]
            slot = slots.index(name) + 1 if is_kept else 0
            fields.append(Field(*self._shape(at), slot, ends[at + 1], ends[at + 2]))
        return Template(np.array(fields, np.int32), padded(*literals), len(slots)), slots

    def _shape(self, at: int) -> tuple[Shape, int]:
        name, before, after = self.names[at], self.literals[at], self.literals[at + 1]
        is_last = self.names[at + 1 :] in ([], ["more"])
        if before.endswith('"') and after.startswith('"'):
            return Shape.QUOTED, is_last and name != "request"
        if name == "time" and self.time_format:
            return Shape.TIME, self.time_format.count(" ")
        if name == "time_local" and not after.startswith("]"):
            return Shape.TIME, 1
        if name.startswith("upstream_"):  # one value for each server that was tried
            return Shape.LIST, 0
        if name == "http_user_agent" and is_last and not after:
            return Shape.REST, 0
        return _SHAPES.get(name, Shape.CELL if self.is_w3c else Shape.WORD), 0


def pasted_format(text: str) -> list[LogFormat]:
    """What a user's format stands for. JSON needs none. Raises `ValueError`."""
    text = text.strip()
    if text.startswith(W3C_HEADER):
        return w3c_formats(text)
    template, time_format = _unwrapped(text), None
    if template.lstrip().startswith("{"):
        return []
    if not _NGINX_VARIABLE.search(template):
        if time := _APACHE_TIME.search(template):
            time_format = _APACHE_TIME_PIECE.sub(lambda piece: piece[1], time[0])
            time_format = re.sub("|".join(_AS_STRPTIME), lambda f: _AS_STRPTIME[f[0]], time_format)
            template = template.replace(time[0], "${time}", 1)
            time_format = None if re.match(r"[mu]?sec|%s", time_format) else time_format
        template = _APACHE_DIRECTIVE.sub(_as_nginx, template)
    format = LogFormat.of(template.replace("\0", "").strip(), time_format)
    roles = Naming(Clicks()).locate(format.names).keys()
    if "time" not in roles or not roles & {"request", "page"}:
        raise ValueError("the format needs a time and a request, such as $time_local and $request")
    return [format]


def w3c_formats(header: str) -> list[LogFormat]:
    """CloudFront puts tabs between the fields, and IIS spaces."""
    names = header.removeprefix(W3C_HEADER).split()
    gaps = max(0, len(names) - 1)
    return [LogFormat(names, ["", *gap * gaps, ""], is_w3c=True) for gap in "\t " if names]


def _unwrapped(text: str) -> str:
    """The template within a whole directive, or within the quotes around it."""
    is_directive = re.match(r"(log_format|LogFormat|CustomLog)\s", text)
    if is_directive or re.fullmatch(rf"(?:'[^']*'\s*)+;?|{_QUOTED}", text):
        text = "".join(part[1:-1] for part in re.findall(_QUOTED, text)) or text
    return re.sub(r"""\\(["'\\t])""", lambda found: found[1].replace("t", "\t"), text)


def _as_nginx(directive: re.Match[str]) -> str:
    argument, letter = directive.groups()
    if argument and letter in "iCeno":
        prefix = {"i": "http_", "C": "cookie_", "o": "sent_http_"}.get(letter, "")
        return "${" + re.sub(r"\W", "_", prefix + argument.lower()) + "}"
    return _APACHE_AS_NGINX.get(letter, "${other}")
