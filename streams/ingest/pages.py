"""From what was asked for to the name of a page, or to the reason that it is none."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote_to_bytes

from streams.ingest.records import MAX_PAGE_LENGTH
from streams.ingest.settings import Clicks, rewrite_rule
from streams.ingest.tokens import is_token

_URL = re.compile(r"(?i)https?://(?:[^/?#@]*+@)?([^/?#]*+)")
_SESSION = re.compile(r"(?i);[\w.-]{0,40}?(?:sess\w{0,9}|sid)=[^/;]*|/\((?:[ASF]\(\w*\))+\)")
_ASSET = re.compile(
    r"(?i)\.(?:css|m?js|map|json|xml|txt|rss|atom|webmanifest|wasm|swf|ico|png|jpe?g|gif|svgz?"
    r"|webp|avif|bmp|tiff?|xbm|woff2?|[ot]tf|eot|mp[34g]|mpeg|m4[asv]|m3u8|mov|avi|web[ma]|og[gv]"
    r"|wav|vtt|pdf|docx?|xlsx?|csv|zip|t?gz|bz2|xz|tar|rar|7z|jar|exe|dmg|apk|deb|rpm|iso)$"
)
_ASSET_FOLDER = re.compile(
    r"(?i)/(?:images?|img|thumbs?|static|assets|api|ajax|_next|cdn-cgi|wp-json)(?:/|$)"
)
_ENDS_LIKE_A_PAGE = re.compile(r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|cfm)$")
_PROBE = re.compile(
    r"(?i)/(?:\.|(?:_*health[-_]?(?:z|check)|readyz|livez|server-status|nginx_status"
    r"|actuator)(?:/|$))"
)
_PROBE_OR_PAGE = re.compile(r"(?i)/(?:health|ping|ready|status|metrics)$")
_SECTION = re.compile(r"((?:/[a-z]{1,2}(?:[-_][A-Za-z]{2})?(?=/[^/\d]))*+/[^/]++)/.*", re.DOTALL)
_NOT_PLAIN = re.compile(r"[^!-$&-\[\]-~]")
_ESCAPED_BYTE = re.compile(r"\\x([0-9a-fA-F]{2})")


class Page(NamedTuple):
    name: str
    host: str | None = None  # if the target was a whole URL
    dropped: str | None = None
    is_action: bool = False
    # Page events name real pages, so these two hold only for a server's requests.
    in_asset_folder: bool = False
    may_be_probe: bool = False


class Pages:
    def __init__(self, settings: Clicks) -> None:
        self.settings = settings
        self.actions = [(glob, _globs([glob])) for glob in settings.actions]
        self.excluded = _globs(settings.exclude_pages)
        self.included = _globs(settings.include_pages)
        self.rewrites = [rewrite_rule(rule) for rule in settings.rewrite_pages]
        self._cached = lru_cache(1 << 15)(self._page)

    def page(self, target: str, query: str | None = None) -> Page:
        """`target` is a path, a URL, or the name of an event or an item."""
        if target[0] == "/" or _URL.match(target):
            target, _, own_query = target.partition("#")[0].partition("?")
            query = self._kept(own_query or query or "") if self.settings.keep_query else ""
        else:
            query = ""
        if len(target) + len(query) > 3 * MAX_PAGE_LENGTH:
            return Page("", dropped="too large")
        return self._cached(target, query)

    def _page(self, target: str, query: str) -> Page:
        url = _URL.match(target)
        host = url and url[1]
        path = target.encode(errors="backslashreplace").decode()
        if is_path := bool(url) or target[0] == "/":
            path = _path(target[url.end() :] if url else target)
        action = next((glob for glob, matches in self.actions if matches.match(path)), None)
        suspect = is_path and not action and not self.included.match(path)
        if suspect and _ASSET.search(path):
            return Page("", host, "asset")
        if suspect and _PROBE.match(path):
            return Page("", host, "probe")

        name = path
        for rule, replacement in self.rewrites:
            name = rule.sub(replacement, name)
        was_rewritten = name != path
        if is_path:
            name = "/".join(map(self._masked, name.split("/")))
        masked = name
        action = action or next((glob for glob, found in self.actions if found.match(name)), None)
        if self.settings.group_sections and not was_rewritten:
            name = action or section(name)
        name += query
        if not name or any(map(self.excluded.match, (path, masked, name))):
            return Page("", host, "excluded")
        if len(name) > MAX_PAGE_LENGTH:
            return Page("", host, "too large")
        return Page(
            name,
            host,
            is_action=bool(action),
            in_asset_folder=suspect
            and bool(_ASSET_FOLDER.match(path) and not _ENDS_LIKE_A_PAGE.search(path)),
            may_be_probe=suspect and bool(_PROBE_OR_PAGE.match(path)),
        )

    def _masked(self, text: str) -> str:
        return ":id" if len(text) > 5 and not self.settings.keep_tokens and is_token(text) else text

    def _kept(self, query: str) -> str:
        values = dict(parse_qsl(query.removeprefix("?"), errors="surrogateescape"))
        kept = [
            f"{name}={self._masked(_escaped(values[name], '%#&'))}"
            for name in self.settings.keep_query
            if name in values
        ]
        return "?" + "&".join(kept) if kept else ""


def section(page: str) -> str:
    """The first segment, after any that names a language or the mobile site.

    >>> section("/product/48213/kettle"), section("/en/product/7"), section("/cart")
    ('/product/*', '/en/product/*', '/cart')
    """
    found = _SECTION.match(page)
    return f"{found[1]}/*" if found else page


def _path(target: str) -> str:
    """One spelling: no empty segments, and only what is reserved or unprintable stays encoded."""
    segments = filter(None, _SESSION.sub("", target).split("/"))
    return "/" + "/".join(map(_respelled, segments))


def _respelled(segment: str) -> str:
    if not _NOT_PLAIN.search(segment):
        return segment
    encoded = _ESCAPED_BYTE.sub(r"%\1", segment).encode(errors="surrogateescape")
    return _escaped(unquote_to_bytes(encoded).decode(errors="surrogateescape"), "%#?/\\")


def _escaped(text: str, reserved: str) -> str:
    if text.isprintable() and not any(map(text.__contains__, reserved + " ")):
        return text
    return "".join(
        character
        if character.isprintable() and character not in reserved + " "
        else quote(character, safe="", errors="surrogateescape")
        for character in text
    )


def _globs(globs: Sequence[str]) -> re.Pattern[str]:
    spelled = [_path(glob) if glob[:1] == "/" and "?" not in glob else glob for glob in globs]
    patterns = [".*".join(map(re.escape, glob.split("*"))) + r"\Z" for glob in spelled]
    return re.compile("|".join(patterns) or "(?!)")
