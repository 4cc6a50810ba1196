"""Requests with their URLs cut into parts."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Flags, Ints, Reals
from streams.ingest.formats.clock import written_times
from streams.ingest.formats.requests import Requests, without_blanks
from streams.ingest.jit.cells import Cells, Kinds
from streams.ingest.jit.memo import Memo
from streams.ingest.jit.texts import Texts
from streams.ingest.jit.urls import Urls, split_requests, split_urls

_OF_THE_TARGET = ("page", "url", "query", "event", "type")


class Parsed:
    """Some requests, and the parts of them that several rules need, each worked out once."""

    def __init__(self, requests: Requests) -> None:
        self.requests, self.cells, self.rows = requests, requests.cells, len(requests.line)

    def take(self, rows: NDArray[np.integer]) -> Parsed:
        if len(rows) == self.rows:
            return self
        some = Parsed(self.requests.take(rows))
        if "page" in vars(self):
            some.page = self.page.take(rows)
        if kinds := vars(self).get("_kinds"):
            some._kinds = kinds.take(rows)
        return some

    def where(self, is_kept: Flags) -> Parsed:
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    @property
    def is_logged(self) -> bool:
        """By a server, and not by a tracker."""
        return "status" in self.cells or "method" in self.cells

    @property
    def targets(self) -> Parsed:
        """One request for each page or event, for the rules that look at nothing else."""
        return self._targets or self

    def by_row(self, by_target: NDArray[Any]) -> NDArray[Any]:
        return self._kinds.by_row(by_target) if self._kinds else by_target

    def by_target(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row.take(self._kinds.example) if self._kinds else by_row

    @cached_property
    def _targets(self) -> Parsed | None:
        if not self._kinds:
            return None
        rows, cells = self._kinds.example, self.cells.only(_OF_THE_TARGET)
        return Parsed(Requests(self.requests.layout, rows, cells.take(rows)))

    @cached_property
    def _kinds(self) -> Kinds | None:
        """None in a log, which is mostly assets under countless names."""
        cells = self.cells.only(_OF_THE_TARGET)
        return cells.kinds() if cells and not self.is_logged else None

    def judged(self, role: str, memo: Memo) -> NDArray[np.int8]:
        """Zeros if the format lacks the role."""
        return self.cells.each(role, memo) if role in self.cells else np.zeros(self.rows, np.int8)

    def cell(self, role: str) -> Texts:
        return self.cells.get(role) or Texts.empty(self.rows)

    @cached_property
    def page(self) -> Urls:
        return split_urls(self.cell("page"))

    @cached_property
    def url(self) -> Urls | None:
        """The whole URL, where the page is only its path."""
        located = self.requests.layout.located
        if located.get("url") == located.get("page"):
            return self.page if "url" in self.cells else None
        return split_urls(self.cells["url"]) if "url" in self.cells else None

    @cached_property
    def query(self) -> Texts:
        query = self.page.query
        if "query" in self.cells:
            query = query.otherwise(self.cells["query"])
        return query.otherwise(self.url.query) if self.url else query

    @cached_property
    def route(self) -> Texts:
        return self.page.route.otherwise(self.url.route) if self.url else self.page.route

    @cached_property
    def referrer(self) -> Urls:
        return split_urls(self.cell("referrer"))

    @cached_property
    def has_referrer(self) -> Flags:
        if "referrer" not in self.cells:
            return np.zeros(self.rows, np.bool_)
        return self.cells.each("referrer", lambda texts: without_blanks(texts).is_given)


def with_targets(requests: Requests) -> Requests:
    """A request line becomes a method and a page."""
    if "request" not in requests.cells:
        return requests
    cells = dict(requests.cells)
    method, target = split_requests(cells.pop("request"))
    for role, texts in (("method", method), ("page", target)):
        cells[role] = texts.otherwise(cells[role]) if role in cells else texts
    return requests._replace(cells=Cells(cells))


def times_of(requests: Requests) -> Reals:
    """NaN where there is none, or it cannot be read."""
    if requests.seconds is not None:
        return requests.seconds
    return requests.layout.clock(written_times(requests.cells, len(requests.line)))


def hosts_in(urls: Urls) -> Texts:
    """Of values that may be whole URLs or only hosts."""
    return urls.host.otherwise(urls.path.only(~urls.is_url))


def path_hashes(urls: Urls) -> Ints:
    return urls.path.only(urls.is_url).hashes().astype(np.int32)
