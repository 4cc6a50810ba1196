"""JSON logs and page events, whose fields are found by name."""

from functools import lru_cache
from typing import Any

from streams.ingest.formats.fields import BLANK, FITS, ROLES, USUAL, Names, Request, locate, plain

Path = tuple[str, ...]


class ObjectReader:
    """For each role, takes the first of its names that has a value."""

    def __init__(self, chosen: Names) -> None:
        self.names = {role: [chosen[role]] if role in chosen else USUAL[role] for role in ROLES}
        self.paths = lru_cache(256)(self._paths)

    def read(self, event: dict[str, Any]) -> Request:
        found: dict[str, str] = {}
        for role, paths in self.paths(tuple(event)):
            for path in paths:
                value: Any = event
                for key in path:
                    value = value.get(key) if type(value) is dict else None
                if type(value) is list and value and type(value[-1]) is str:
                    value = value[-1]  # a header's values
                if type(value) in (str, int, float):
                    found[role] = (
                        str(value).removesuffix(".0") if type(value) is float else str(value)
                    )
                    if value not in BLANK:
                        break
        if "status" in found and not FITS["status"](found["status"]):
            del found["status"]
        if "method" in found and "status" not in found and not FITS["method"](found["method"]):
            del found["method"]
        if "request" in found and "page" in found and not FITS["request"](found["request"]):
            del found["request"]
        request = Request(**found)
        if request.host == request.page:  # `url` may serve as both, and need not hold a host
            request.host = None
        if type(sent := event.get("request")) is dict and "headers" in sent:  # Caddy logs them all
            request.agent, request.referrer = request.agent or "", request.referrer or ""
        return request

    def _paths(self, keys: tuple[str, ...]) -> list[tuple[str, list[Path]]]:
        """Where each role may lie in an object with these keys."""
        spelled = {plain(key): key for key in keys}
        if "code" in keys or "status" in keys:  # a server's user is a login, often a shared one
            spelled.pop("user", None)
        if {"host", "code", "path"} <= set(keys) and "address" not in locate(keys, {}):
            spelled["remote"] = spelled.pop("host")  # Fluent Bit's name for Apache's client
        roles = []
        for role, names in self.names.items():
            paths: list[Path] = []
            for name in filter(None, names):
                first, *inner = name.split(".")
                if plain(name) in spelled:
                    paths.append((spelled[plain(name)],))
                if inner and first in keys:
                    paths.append((first, *inner))
            if paths:
                roles.append((role, paths))
        return roles
