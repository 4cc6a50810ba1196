"""The stage that reads finished visits, and sends them on to their sites' miners."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mining import Visits
from streams.ingest.records import BadLine, parse_visits
from streams.settings import Settings
from streams.stages.parcels import Parcel, wrap
from streams.stages.rejected import rejection
from streams.stages.stage import Output, Place, Record, Step

# The miner is the one that waits for a batch. This only keeps transactions from being tiny.
WAIT_SECONDS = 0.1
STEP_VISITS = 20_000
REPORTS_PER_RECORD = 10  # or a megabyte of short bad lines would grow a hundredfold


class VisitIntake:
    """Encodes each visit once, and regroups the visits by site. It stores nothing."""

    def __init__(self, settings: Settings, place: Place, stored: Mapping[str, bytes]) -> None:
        self._settings = settings
        self._place = place
        self._begin()

    def _begin(self) -> None:
        self._parcels: dict[str, list[Parcel]] = defaultdict(list)
        self._reports: list[Output] = []
        self._dropped: Counter[str] = Counter()
        self._visits = 0
        self._due_at: float | None = None

    def take(self, records: Sequence[Record], now: float) -> None:
        if self._due_at is None:
            self._due_at = now + WAIT_SECONDS
        pages: dict[str, list[list[str]]] = defaultdict(list)
        times: dict[str, list[float]] = defaultdict(list)
        for record in records:
            visits, bad = parse_visits(record.value or b"")
            for visit in visits:
                pages[visit.site].append(visit.pages)
                time = record.timestamp / 1000 if visit.time is None else visit.time
                times[visit.site].append(time if time >= 0 else now)
            if bad:
                self._reject(record.offset, bad)
        for site, own in pages.items():
            if self._settings.sites and site not in self._settings.sites:
                self._dropped["site not listed"] += len(own)
            else:
                self._parcels[site].append(Parcel(Visits.of(own), np.array(times[site], np.int64)))
                self._visits += len(own)

    def is_due(self, now: float, caught_up: bool) -> bool:
        return self._due_at is not None and (now >= self._due_at or self._visits >= STEP_VISITS)

    def step(self, now: float, caught_up: bool) -> Step:
        step = Step(self._reports, dropped=self._dropped, counts={"visits": self._visits})
        topic, partitions = self._settings.topics.by_site, self._place.internal_partitions
        for site, parcels in self._parcels.items():
            step.outputs += wrap(site, Parcel.join(parcels), topic, partitions)
        self._begin()
        return step

    def _reject(self, offset: int, bad: list[BadLine]) -> None:
        self._dropped.update(line.reason for line in bad)
        for line in bad[:REPORTS_PER_RECORD]:
            self._reports.append(rejection(self._settings, self._place, offset, line))
