"""Checks each site's funnels and volume every few minutes, in another thread than the mining."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from time import monotonic
from typing import NamedTuple

from mining import Refusal
from mining.asking.scope import select
from mining.asking.source import Source
from mining.findings.watching import Check, check
from mining.row_groups import Outdated
from mining.times import DAY, HOUR
from streams.config.settings import Settings
from streams.stages.alert import Alert
from streams.stages.miner.alerts import Alerts
from streams.stages.miner.memory import available_bytes
from streams.stages.snapshot import SiteSnapshot

FEWEST_VISITS, LEAST_SECONDS = 50, 2 * HOUR  # that a site needs before anything is usual for it
LEAP_SECONDS = HOUR  # a site whose time runs so far ahead of the clock is being replayed
TURN_SECONDS, LEAST_REST_SECONDS = 1, 1
REST_FACTOR = 4  # so a partition's checks take at most a fifth of a core
MOST_BYTES = 500_000_000  # of history, for one check

log = logging.getLogger(__name__)
checker = ThreadPoolExecutor(1, "alerts")  # for all tasks, so that checks never take two cores


@dataclass(frozen=True)
class _Clock:
    """A site as of its last check. It runs on its visits' time, so a replay alerts as it would
    have. But once a live site sends nothing, its time goes on with the worker's.
    """

    checked_at: float = 0
    latest: float = 0  # the time of its latest visit
    until: float = 0  # its own time
    counted_until: float = 0  # up to when all its visits should be here

    def is_due(self, latest: float, now: float, settings: Settings) -> bool:
        is_leap = latest > self.latest + LEAP_SECONDS
        return is_leap or now >= self.checked_at + settings.alert_seconds

    def advanced(self, latest: float, now: float, is_current: bool, settings: Settings) -> _Clock:
        stitched = now - 60 * settings.visit_idle_minutes - 2 * settings.lateness_seconds
        until, counted_until = min(latest, now), self.counted_until
        # In a replay or a backlog, one input partition may be days ahead of another.
        if is_current and self.latest and latest < self.latest + LEAP_SECONDS:
            is_silent = latest == self.latest and now - latest < DAY
            counted_until = stitched if is_silent else min(self.latest, stitched)
        return _Clock(now, latest, max(until, counted_until), counted_until)


class _Order(NamedTuple):
    source: Source
    clock: _Clock
    lasting: list[Alert]
    past: list[Alert]


class _Turn(NamedTuple):
    checked: dict[str, tuple[_Clock, Check | None]]  # None if it failed
    seconds: float


class Checks:
    """Reads committed snapshots, which never change, and is never waited for."""

    def __init__(self, settings: Settings, alerts: Alerts) -> None:
        self._settings, self._alerts = settings, alerts
        self._clocks: dict[str, _Clock] = defaultdict(_Clock)
        self._turn: Future[_Turn] | None = None
        self._rests_until = 0.0
        self._removed: set[str] = set()  # since the turn began
        self._noted: set[str] = set()

    def advance(
        self, sites: Mapping[str, SiteSnapshot], now: float, is_current: Callable[[str], bool]
    ) -> None:
        """Take in the checks that are done, or begin those that are due.

        A site `is_current` if its snapshot has all the visits that have been sent to the miner.
        """
        if self._turn and self._turn.done():
            turn, self._turn = self._turn.result(), None
            self._rests_until = now + max(REST_FACTOR * turn.seconds, LEAST_REST_SECONDS)
            for name in turn.checked.keys() - self._removed:
                self._clocks[name], found = turn.checked[name]
                if found:
                    self._alerts.update(name, found, self._clocks[name].until, now)
        elif self._settings.alert_seconds and not self._turn and now >= self._rests_until:
            self._rests_until, self._removed = now + LEAST_REST_SECONDS, set()
            due = [name for name, site in sites.items() if self._is_due(site, now)]
            due.sort(key=lambda name: self._clocks[name].checked_at)
            if orders := [self._order(sites[name], now, is_current(name)) for name in due]:
                self._turn = checker.submit(self._take_turn, orders)

    def remove(self, site: str) -> None:
        self._removed.add(site)
        self._clocks.pop(site, None)

    def _is_due(self, site: SiteSnapshot, now: float) -> bool:
        patterns, since, until = site.all
        is_known = patterns.visits >= FEWEST_VISITS and until - since >= LEAST_SECONDS
        return is_known and self._clocks[site.site].is_due(until, now, self._settings)

    def _order(self, site: SiteSnapshot, now: float, is_current: bool) -> _Order:
        return _Order(
            replace(site.source(self._settings), before_reading=_within_memory),
            self._clocks[site.site].advanced(site.all.until, now, is_current, self._settings),
            self._alerts.of(site.site, "began"),
            self._alerts.of(site.site, "ended"),
        )

    def _take_turn(self, orders: list[_Order]) -> _Turn:
        """The sites that are left over stay due."""
        began, checked = monotonic(), dict[str, tuple[_Clock, Check | None]]()
        for order in orders:
            site = str(order.source.site)
            try:
                checked[site] = order.clock, self._check(order)
            except Outdated:
                continue
            except Exception:
                log.exception("checking site %r for alerts failed", site)
                checked[site] = order.clock, None
            if monotonic() > began + TURN_SECONDS:
                break
        return _Turn(checked, monotonic() - began)

    def _check(self, order: _Order) -> Check:
        source, clock, lasting, past = order
        for name, path in source.funnels.items():
            notes = select(source, {}, tested=path).about()["notes"]
            if notes and name not in self._noted:
                self._noted.add(name)
                extra = {"site": source.site, "funnel": name, "cause": notes[0]}
                log.warning("a funnel has a step that no visit takes", extra=extra)
        return check(select(source, {}), clock.until, clock.counted_until, lasting, past)


def _within_memory(size: int) -> None:
    if size > min(available_bytes() / 4, MOST_BYTES):
        raise Refusal("this much history does not fit in memory")
