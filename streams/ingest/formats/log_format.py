"""Log formats that describe themselves: nginx's log_format, Apache's LogFormat, W3C's #Fields."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from streams.ingest.formats.fields import Names, Request, locate, picker

Format = Callable[[str], Request | None]  # None if the line is not in this format

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NGINX_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_APACHE_DIRECTIVE = re.compile(r"%[<>!\d,]*(?:\{([^}]*)\})?[<>]?(\^\w\w|[a-zA-Z%])")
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
# Values that may hold the character which follows them, or that nothing follows.
_SHAPES = {
    "time_local": r"\S++ [+-]\d{4}",
    "time_iso8601": r"\S+?",
    "request": r'[A-Z]++ \S++(?: HTTP/[\d.]++)?|-|[^"]*+',
    "http_x_forwarded_for": r'(?:[^\s",]++, ?)*+[\w.:\[\]-]*+',
    "remote_addr": r"[\w.:-]+",
    "uri": r'[^?\s"]*',
}
_SHAPES["proxy_add_x_forwarded_for"] = _SHAPES["http_x_forwarded_for"]


def custom_format(text: str, chosen: Names) -> Format | None:
    """Compile a pasted format. JSON needs none, so that gives None."""
    text = text.strip()
    if text.startswith("#Fields:"):
        return w3c_format(text, chosen)
    template = _unwrapped(text)
    if template.lstrip().startswith("{"):
        return None
    if not _NGINX_VARIABLE.search(template):
        template = _APACHE_DIRECTIVE.sub(_as_nginx, template)
    parts = _NGINX_VARIABLE.sub(lambda found: f"\0{found[1] or found[2]}\0", template).split("\0")
    literals, names = parts[::2], parts[1::2]
    positions = locate(names, chosen)
    if "time" not in positions or not positions.keys() & {"request", "page"}:
        raise ValueError("the format needs a time and a request, such as $time_local and $request")
    pattern = re.escape(literals[0])
    for name, before, after in zip(names, literals, literals[1:], strict=False):
        pattern += f"({_shape(name, before, after)}){re.escape(after)}"
    match, pick = re.compile(pattern + r"(?!\S)").match, picker(positions)

    def parse(line: str) -> Request | None:
        found = match(line)
        return found and pick((*found.groups(), None))

    return parse


def _unwrapped(text: str) -> str:
    """The template within a whole directive, or within the quotes around it."""
    is_directive = re.match(r"(log_format|LogFormat|CustomLog)\s", text)
    if is_directive or re.fullmatch(rf"(?:'[^']*'\s*)+;?|{_QUOTED}", text):
        text = "".join(part[1:-1] for part in re.findall(_QUOTED, text)) or text
    return re.sub(r"""\\(["'\\t])""", lambda found: found[1].replace("t", "\t"), text)


def _as_nginx(directive: re.Match[str]) -> str:
    argument, letter = directive.groups()
    if argument and letter in "iC":
        prefix = "http" if letter == "i" else "cookie"
        return "${" + re.sub(r"\W", "_", f"{prefix}_{argument.lower()}") + "}"
    if argument and letter == "t":
        time = argument.removeprefix("begin:").removeprefix("end:")
        if time == "%d/%b/%Y:%H:%M:%S %z":
            return "${time_local}"
        return "${time" + "_" * time.count(" ") + "}"  # see _shape
    return _APACHE_AS_NGINX.get(letter, "${other}")


def _shape(name: str, before: str, after: str) -> str:
    """A value runs up to the next literal. Nothing backtracks far, so no line takes long."""
    if before.endswith('"') and after.startswith('"'):
        return r'(?:[^"\\]++|\\.)*+'
    if name in _SHAPES:
        return _SHAPES[name]
    value = f"[^{re.escape(after[0])}]*+" if after else r"\S*+"
    if name.rstrip("_") == "time":  # one underscore for each space that it holds
        return r"\S++ " * name.count("_") + value
    if name.startswith("upstream_") and after.startswith(" "):  # one value for each server tried
        return rf"{value}(?:(?:(?<=,) | : ){value})*+"
    return ".*+" if name == "http_user_agent" and not after else value


_DATED = re.compile(r"\d++[^/]")  # and not as in nginx's error log, with slashes


def w3c_format(header: str, chosen: Names) -> Format:
    names = header.removeprefix("#Fields:").split()
    pick = picker(locate(names, chosen))
    split = re.compile(r'"[^"]*+"(?!\S)|\S+').findall

    def parse(line: str) -> Request | None:
        tabbed = "\t" in line
        values = line.split("\t") if tabbed else split(line) if '"' in line else line.split()
        if len(values) < len(names) or not _DATED.match(line):
            return None
        request = pick([*values, None])
        if tabbed:  # CloudFront, which encodes its percent signs once more
            request.agent = request.agent and unquote(unquote(request.agent))
            request.page = request.page and re.sub(r"%25(?=[0-9A-F]{2})", "%", request.page)
        elif request.agent:  # IIS writes a space as a plus
            request.agent = request.agent.strip('"').replace("+", " ")
        return request

    return parse
