"""The stage that gathers each visitor's clicks, and sends a visit to its miner once it ends."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mining import Visits
from mining.ids import Ids
from mining.jit.kernels import Ints, Reals
from streams.config.settings import Settings
from streams.ingest.clicks.click_table import ClickTable, Vocabulary
from streams.ingest.clicks.ingest_stats import FOUND_AT_INTAKE
from streams.ingest.clicks.stitching import Stitching
from streams.ingest.clicks.visit_ids import Key, spelled, told_apart
from streams.stages import keyed_clicks, messages
from streams.stages.kept_stats import KeptStats
from streams.stages.messages import wrap
from streams.stages.open_visits import OpenVisits
from streams.stages.stage import Checkpoint, Place, Record
from streams.stages.watermarks import NEVER, Watermarks

WAIT_SECONDS = 0.25
CHECKPOINT_VISITORS = 50_000
SWEPT_PER_SECOND = 2_000_000  # of open clicks, which keeps looking at them a small part of the work
CLICKS_PER_OPEN_VISIT = 10  # on average, before `max_open_visits` counts as reached


class Stitcher:
    """A visit ends in one of three ways.

    The site's watermark passes its last click by the idle time and the lateness. Or nothing of it
    has arrived for that long, with every partition caught up, which ends a visit whose clock is
    wrong. Or too many are open.
    """

    def __init__(self, settings: Settings, place: Place, stored: Mapping[str, bytes]) -> None:
        self._settings, self._place = settings, place
        self._patience_seconds = 60 * settings.visit_idle_minutes + settings.lateness_seconds
        self._id_prefix = Key(settings.visitor_key or "").prefix
        self._marks = Watermarks(settings.lateness_seconds, stored)
        self._open = OpenVisits(stored)
        self._has_forgotten = False
        self._kept = KeptStats(stored)
        self._arrived: list[ClickTable] = []
        self._has_more_to_end = False
        self._sweep_at = 0.0
        self._due_at = math.inf

    def take(self, records: Sequence[Record], now: float) -> None:
        self._due_at = min(self._due_at, now + WAIT_SECONDS)
        was_behind = self._marks.is_behind
        for record in records:
            try:
                message = messages.decode(record.value or b"")
            except ValueError:
                self._kept.stats.dropped["not a dispatch"] += 1
                continue
            if isinstance(message, messages.Forget):
                self._forget(message.site)
            elif isinstance(message, messages.Hints):
                for name in FOUND_AT_INTAKE:
                    getattr(self._kept.stats, name).update(getattr(message, name))
            else:
                self._marks.hear(message, now)
                self._add(keyed_clicks.unpack(message.clicks))
        if was_behind and not self._marks.is_behind:  # the end of a backlog waits for nothing
            self._due_at = now

    def _add(self, clicks: ClickTable) -> None:
        if clicks.rows:
            sites, which = keyed_clicks.distinct(clicks["site"])
            clicks["is_late"] = clicks["time"] < np.array(list(map(self._marks.of, sites)))[which]
            clicks["arrived_at"][:] = self._marks.clock
            self._kept.stats.late += int(np.count_nonzero(clicks["is_late"]))
            self._arrived.append(clicks)

    def _open_arrived(self) -> None:
        if self._arrived:
            self._open.add(keyed_clicks.joined(self._arrived))
            self._arrived = []

    def _forget(self, site: str) -> None:
        self._open_arrived()
        clicks = self._open.clicks_of(self._open.visitors["site"] == self._open.sites.code(site))
        self._open.end(clicks, np.ones(clicks.rows, np.bool_))
        self._marks.forget(site)
        self._has_forgotten = True
        self._kept.forget_pages()

    def is_due(self, now: float, caught_up: bool) -> bool:
        return now >= self._due_at or self._has_more_to_end

    def checkpoint(self, now: float, caught_up: bool) -> Checkpoint:
        self._open_arrived()
        ended = []
        if self._has_more_to_end or now >= self._sweep_at:
            ended += self._end(self._sweep())
            self._sweep_at = now + self._open.clicks / SWEPT_PER_SECOND
        if not self._has_more_to_end:
            ended += self._make_room()

        erases, self._has_forgotten = self._has_forgotten, False
        writes = self._open.writes(afresh=erases) | self._marks.writes()
        checkpoint = Checkpoint(writes=writes, erases=erases)
        topic, partitions = self._settings.topics.by_site, self._place.internal_partitions
        for site, visits in ended:
            checkpoint.outputs += wrap(site, visits, topic, partitions, self._place.record_bytes)
        checkpoint.levels = {"open_visits": len(self._open)}
        self._kept.add_to(checkpoint, now, len(self._open))
        self._due_at = math.inf
        return checkpoint

    def _sweep(self) -> Reals:
        """For each visitor, the time up to which its visits have ended."""
        marks, drained_at = self._marks.advance(), self._marks.drained_at
        visitors, patience = self._open.visitors, self._patience_seconds
        passed = np.array([marks.get(site, NEVER) for site in self._open.sites.names]) - patience
        until: Reals = passed[visitors["site"]]
        is_settling = visitors["arrived_at"] > drained_at - self._settings.lateness_seconds
        until[visitors["is_late"] & is_settling] = NEVER
        until[visitors["arrived_at"] <= drained_at - patience] = math.inf
        until[(visitors["earliest"] > until) | (visitors["clicks"] == 0)] = NEVER
        put_off = np.flatnonzero(until > NEVER)[CHECKPOINT_VISITORS:]
        until[put_off], self._has_more_to_end = NEVER, len(put_off) > 0
        return until

    def _make_room(self) -> list[tuple[str, Visits]]:
        """End the quietest visitors that are too many, and a few more, so that this is rare."""
        most = math.ceil(self._settings.max_open_visits / self._place.partitions)
        if len(self._open) <= most and self._open.clicks <= most * CLICKS_PER_OPEN_VISIT:
            return []
        most -= most // 20
        visitors = self._open.visitors
        present = np.flatnonzero(visitors["clicks"])
        latest_first = present[np.argsort(-visitors["arrived_at"][present], kind="stable")]
        fitting = np.count_nonzero(
            visitors["clicks"][latest_first[:most]].cumsum() <= most * CLICKS_PER_OPEN_VISIT
        )
        until = np.full(len(visitors), NEVER)
        until[latest_first[fitting:]] = math.inf
        self._kept.stats.cut_short += len(latest_first[fitting:])
        return self._end(until)

    def _end(self, until: Reals) -> list[tuple[str, Visits]]:
        """The visits whose last click is no later than their visitor's `until`."""
        found = self._open.clicks_of(until > NEVER)
        if not found.rows:
            return []
        clicks = keyed_clicks.coded(found, vocabulary := Vocabulary())
        clicks["visitor"] = found["number"]
        stitching = Stitching(clicks, vocabulary, self._settings)

        cuts = stitching.cuts
        last = stitching.row[cuts.stop - 1]
        owner, time = clicks["visitor"][last], clicks["time"][last]
        has_ended = time <= until[owner]
        earliest = self._open.visitors["earliest"]
        earliest[owner] = math.inf
        np.minimum.at(earliest, owner[~has_ended], time[~has_ended])
        is_over = np.empty(found.rows, np.bool_)
        is_over[stitching.row] = has_ended.repeat(cuts.stop - cuts.start)
        self._open.end(found, is_over)

        def id_of(rows: Ints) -> Ids:
            ids = clicks["id"][rows]
            return np.where(ids != 0, spelled(told_apart(ids), self._id_prefix), "")

        return list(stitching.visits(has_ended, self._kept.stats, id_of))
