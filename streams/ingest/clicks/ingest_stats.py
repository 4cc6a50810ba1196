"""The counts behind the health report. They hold pages, but nothing about a visitor."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import groupby, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Click = tuple[float, str, bool]  # time, page, had a referrer

LONG_VISIT = 20
AT_ONCE_SECONDS = 3
POLLS = 5
PAGES_KEPT = 2_000
FOUND_AT_INTAKE = ("posts", "redirects", "crossings", "parameters")
PAGE_COUNTS = (*FOUND_AT_INTAKE, "hits", "entries", "at_once", "polled", "routes")


@dataclass
class IngestStats:
    """Every line is a step, or dropped for one reason, or waits in an open visit."""

    lines: int = 0
    visits: int = 0
    steps: int = 0
    late: int = 0
    cut_short: int = 0
    unreferred_visits: int = 0
    unreferred_steps: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    posts: Counter[str] = field(default_factory=Counter)
    redirects: Counter[str] = field(default_factory=Counter)
    in_1970: int = 0  # clicks, or soon after
    by_address: int = 0  # clicks with no id
    from_cdn: int = 0  # those of them whose address is a CDN's
    relayed: int = 0  # and those whose forwarded-for was not believed

    # From a sample of the clicks:
    crowds: int = 0  # runs of clicks with no id
    narrow_crowds: int = 0  # those that came from a few shared addresses
    moves: int = 0  # from a visitor's click to the next
    crossings: Counter[str] = field(default_factory=Counter)  # those between two sites
    parameters: Counter[str] = field(default_factory=Counter)  # those that changed only its value

    # From a sample of the visits:
    studied: int = 0
    hits: Counter[str] = field(default_factory=Counter)  # visits that hold the page
    entries: Counter[str] = field(default_factory=Counter)  # those that have it only at their start
    at_once: Counter[str] = field(default_factory=Counter)  # those with it just after another
    polled: Counter[str] = field(default_factory=Counter)  # clicks at a steady pace
    routes: Counter[str] = field(default_factory=Counter)  # two pages in a row, on two lines

    def count_dropped(self, reason: str, lines: int | np.integer) -> None:
        if lines:
            self.dropped[reason] += int(lines)

    def count_reasons(self, reasons: Sequence[Any], chosen: NDArray[np.int8]) -> None:
        """`chosen` counts into `reasons` for each line, and is 0 for one that is kept."""
        for reason, lines in zip(reasons, np.bincount(chosen[chosen > 0]), strict=False):
            self.count_dropped(reason, lines)

    def study(self, clicks: list[Click]) -> None:
        """Learn from the page views of one visit."""
        self.studied += 1
        pages = [page for page, _ in groupby(page for _, page, _ in clicks)]
        times: dict[str, list[float]] = {}
        for time, page, _ in clicks:
            times.setdefault(page, []).append(time)
        _count(self.hits, times)
        if pages.count(pages[0]) == 1:
            self.entries[pages[0]] += 1
        at_once = {
            page
            for (earlier, other, _), (time, page, referred) in pairwise(clicks)
            if referred and page != other and time - earlier <= AT_ONCE_SECONDS
        }
        if len(at_once) < LONG_VISIT:  # more is a crawler's pace, over real pages
            _count(self.at_once, sorted(at_once))
        for page, moments in times.items():
            if len(moments) >= POLLS and _is_steady(moments):
                self.polled[page] += len(moments)
        _count(self.routes, dict.fromkeys(map("\n".join, pairwise(pages))))

    def add(self, other: IngestStats) -> None:
        for name, value in vars(other).items():
            if isinstance(value, Counter):
                getattr(self, name).update(value)
            else:
                setattr(self, name, getattr(self, name) + value)

    def trim(self) -> None:
        """Forget rare pages, so that memory stays bounded."""
        for name in PAGE_COUNTS:
            if len(counts := getattr(self, name)) > 2 * PAGES_KEPT:
                setattr(self, name, Counter(dict(counts.most_common(PAGES_KEPT))))

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `vars`, after a trip through JSON."""
        known = {item.name: stored[item.name] for item in fields(cls) if item.name in stored}
        counts: Any = {k: Counter(v) if isinstance(v, dict) else v for k, v in known.items()}
        return cls(**counts)


def _count(counts: Counter[str], pages: Iterable[str]) -> None:
    """For a few pages, `update` takes several times as long."""
    for page in pages:
        counts[page] = counts.get(page, 0) + 1


def _is_steady(times: list[float]) -> bool:
    gaps = sorted(after - before for before, after in pairwise(times))
    usual = gaps[len(gaps) // 2]
    steady = sum(abs(gap - usual) <= max(1, usual / 20) for gap in gaps)
    return usual > AT_ONCE_SECONDS and steady >= 0.8 * len(gaps)
