"""Which sites give way when a partition is full, so that junk host names keep no real site out."""

from collections.abc import Mapping
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from mining.times import DAY
from streams.config.settings import Mining

TINY_VISITS = 1_000
IDLE_VISITS, IDLE_SECONDS = 10_000, 30 * DAY


class Standing(NamedTuple):
    visits: int
    heard_at: float  # by the worker's clock
    rank: int


class Admission:
    """Only a tiny, an idle or an unlisted site gives way, and one that is listed always gets in.

    They go by LFU with dynamic aging: a site's rank is its visits, plus the rank that had last
    lost when it was heard. So a flood of one-visit names pushes out its own kind, and yet a
    newcomer is never last in line.
    """

    def __init__(self, settings: Mining) -> None:
        self._listed = frozenset(settings.sites)
        self._standings: dict[str, Standing] = {}
        self._age = 0

    def note(self, site: str, visits: int, heard_at: float) -> None:
        if site not in self._standings or self._standings[site].visits != visits:
            self._standings[site] = Standing(visits, heard_at, self._age + visits)

    def visits(self, site: str) -> int:
        return self._standings[site].visits if site in self._standings else 0

    def remove(self, site: str) -> None:
        self._standings.pop(site, None)

    def losers(self, newcomers: Mapping[str, int], places: int, now: float) -> list[str]:
        """Who must go for these sites, with their visits, to fit in so many free places.

        Some may be newcomers themselves.
        """
        if len(newcomers) <= places:
            return []
        standings = self._standings.items()
        line = [(s.rank, s.heard_at, site) for site, s in standings if self._may_go(site, s, now)]
        heapify(line)
        losers = []
        for site, visits in sorted(newcomers.items(), key=lambda newcomer: -newcomer[1]):
            if places:
                places -= 1
            elif line:
                rank, _, loser = heappop(line)
                self._age = max(self._age, rank)
                losers.append(loser)
            elif site not in self._listed:
                losers.append(site)
                continue
            standing = Standing(visits, now, self._age + visits)
            if self._may_go(site, standing, now):
                heappush(line, (standing.rank, now, site))
        return losers

    def _may_go(self, site: str, standing: Standing, now: float) -> bool:
        if self._listed:
            return site not in self._listed
        is_idle = now - standing.heard_at > IDLE_SECONDS
        return standing.visits < (IDLE_VISITS if is_idle else TINY_VISITS)
