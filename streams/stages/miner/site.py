"""One site in the miner: its two views, its history, and what was published of them."""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from mining import Patterns, StreamMiner, Visits
from mining.asking.models import Models
from mining.asking.source import View
from mining.fsp_tree import NEVER
from mining.jit.kernels import Reals
from mining.times import HOUR
from streams.config.settings import Settings
from streams.stages.miner.allowance import MOST_STEPS, Allowance, Calm, weigh
from streams.stages.miner.history import History
from streams.stages.miner.memory import room_for_models
from streams.stages.miner.publisher import Published, Publisher, capped, status_of
from streams.stages.miner.twins import Spans, without_twins
from streams.stages.miner.window import Window
from streams.stages.parts import Parts, prefixed, under
from streams.stages.snapshot import SiteSnapshot
from streams.stages.stage import Archive, Output

VIEWS = ("all", "window")
EMPTY_BYTES = 12_000
FUTURE_SECONDS = HOUR  # a time further ahead is a wrong clock


class Head(msgspec.Struct, frozen=True):
    """The small facts of a site that change at every checkpoint."""

    earliest: int | None = None
    latest: int | None = None
    window_opens_at: int = 0
    whole_since: int | None = None
    heard_at: int = 0  # by the worker's clock
    traffic: int = 0  # as `weigh` has it
    calm: Calm = Calm()
    key_spans: Spans = {}
    status: dict[str, dict[str, Any]] = {}  # as last published, by view


class Site:
    def __init__(
        self, name: str, settings: Settings, stored: Mapping[str, bytes], archive: Archive
    ) -> None:
        self._name = name
        self._settings = settings
        self._head = msgspec.msgpack.decode(stored["head"], type=Head) if stored else Head()
        mining: dict[str, Any] = {
            setting: getattr(settings, setting)
            for setting in ("support", "error", "min_count", "max_length", "max_patterns")
        }
        stream = under("all.", stored)
        self._stream = StreamMiner.from_parts(stream, **mining) if stream else StreamMiner(**mining)
        self._window = Window(settings, stored, self._head.window_opens_at, self._head.latest or 0)
        whole_since = self._head.whole_since
        if whole_since is None:  # format 1 kept nothing from before the window
            whole_since = self._head.window_opens_at
        self.history = History(settings, stored, archive, whole_since)
        self._published = _published(stored)
        self._models = Models(room_for_models(settings))
        self._most_bytes = NEVER
        if not self._head.traffic:  # format 1 did not note it
            self._head = replace(self._head, traffic=self.visits * MOST_STEPS)

    @property
    def visits(self) -> int:
        return self._stream.visits

    @property
    def heard_at(self) -> int:
        return self._head.heard_at or self._head.latest or 0

    @property
    def nbytes(self) -> int:
        """About how much memory the site takes."""
        return self._window.nbytes + self._bytes_beside_the_window()

    def allow(self, most_bytes: int) -> None:
        """Keep within so much memory from now on."""
        self._most_bytes = most_bytes
        self._limit_patterns(self.visits)

    def shrink(self) -> None:
        """If the site takes more than is allowed, fold the open pane and shorten the window."""
        if self._stream.pane_bytes > self._most_bytes / 4:
            self._stream.fold()
        room = self._most_bytes - self._bytes_beside_the_window()
        self._window.shrink_to(max(room, self._most_bytes // 4))

    def archive(self) -> dict[str, bytes | None]:
        """Move what has left the window to history. Gives the changes to the archive."""
        return self.history.add(self._window.take_left(), self._head.latest or 0)

    def add(self, batch: Visits, now: float) -> int:
        """Gives how many of the visits count, which those with a known id do not."""
        batch = self.history.unseen(batch)
        batch, spans = without_twins(batch, self._head.key_spans, self._held_at)
        self._head = replace(self._head, key_spans=spans)
        batch = batch.once_by_id(self._window.ids)
        if batch.total:
            batch = self._keep_time(batch, now)
            traffic = self._head.traffic + weigh(batch)
            self._head = replace(self._head, heard_at=int(now), traffic=traffic)
            self._limit_patterns(self.visits + batch.total)
            self._window.add(batch, first_number=self._stream.visits)
            self._stream.add(batch)
        return batch.total

    def answer(self, now: float) -> tuple[SiteSnapshot, list[Output]]:
        """Both views as they stand, and the records that bring the topics up to them."""
        snapshot = self._snapshot()
        outputs, status = [], {}
        for name, view in zip(VIEWS, (snapshot.all, snapshot.window), strict=True):
            publisher = Publisher(self._settings.topics, self._name, name, now)
            news = self._published[name].update(view.patterns, self._settings.publish_change)
            outputs += publisher.news(news, view.patterns.visits)
            status[name] = status_of(view)
            if status[name] != self._head.status.get(name):
                outputs.append(publisher.status(status[name]))
        self._head = replace(self._head, status=status)
        if (window := snapshot.window.patterns).complete:
            self._head = replace(self._head, calm=Calm(self.visits, len(window)))
        return snapshot, outputs

    def parts(self) -> Parts:
        """All that there is to store. Only `head` changes under its name."""
        parts = prefixed("all.", self._stream.parts()) | self._window.parts() | self.history.parts()
        for view, published in self._published.items():
            parts |= prefixed(f"published.{view}.", published.parts())
        head = replace(
            self._head, window_opens_at=self._window.opens_at, whole_since=self.history.whole_since
        )
        return parts | {"head": partial(msgspec.msgpack.encode, head)}

    @property
    def _allowance(self) -> Allowance:
        return Allowance.of(self._settings, self._head.traffic, self._most_bytes)

    def _held_at(self, times: Reals) -> Iterator[Visits]:
        for table in chain([self._window.table()], self.history.tables_at(times)):
            if table.time is not None:
                yield table.take(np.isin(table.time, times) & (table.rows.weight > 0))

    def _limit_patterns(self, visits: int) -> None:
        budget = self._allowance.tracked, self._head.calm.swarm_patterns(visits)
        self._stream.limit_to(*budget)
        self._window.miner.limit_to(*budget)

    def _listed(self, patterns: Patterns) -> Patterns:
        allowance = self._allowance
        listed = capped(patterns, allowance.listed)
        return listed if listed.complete else capped(listed, allowance.listed_if_cut)

    def _bytes_beside_the_window(self) -> int:
        trees = self._stream.tree_bytes + self._window.miner.tree_bytes
        published = sum(view.nbytes for view in self._published.values())
        return EMPTY_BYTES + trees + self._stream.pane_bytes + published + self.history.nbytes

    def _keep_time(self, batch: Visits, now: float) -> Visits:
        """Note the batch's span, and move what is too far ahead to the site's latest time."""
        assert batch.time is not None
        believed = batch.time <= now + FUTURE_SECONDS
        times = batch.time[believed]
        known = [int(times.min()), int(times.max())] if len(times) else []
        known += [time for time in (self._head.earliest, self._head.latest) if time is not None]
        earliest, latest = min(known, default=int(now)), max(known, default=int(now))
        self._head = replace(self._head, earliest=earliest, latest=latest)
        return dataclasses.replace(batch, time=np.where(believed, batch.time, latest))

    def _snapshot(self) -> SiteSnapshot:
        stream, head = self._stream.snapshot(), self._head
        assert head.earliest is not None and head.latest is not None
        return SiteSnapshot(
            site=self._name,
            all=View(self._listed(stream.patterns()), head.earliest, head.latest + 1),
            window=View(self._listed(self._window.miner.patterns()), *self._window.span()),
            stream=stream,
            visits=self._window.table(),
            history=self.history.row_groups(),
            whole_since=self.history.whole_since,
            slot_seconds=self._window.slot_seconds,
            models=self._models,
        )


def farewell(name: str, settings: Settings, parts: Parts, now: float) -> list[Output]:
    """Tombstones for all that was published of a site."""
    stored = {part: read() for part, read in parts.items() if part.startswith("published.")}
    outputs = []
    for view, published in _published(stored).items():
        publisher = Publisher(settings.topics, name, view, now)
        outputs += [*publisher.tombstones(published.listed()), publisher.status(None)]
    return outputs


def _published(stored: Mapping[str, bytes]) -> dict[str, Published]:
    return {view: Published(under(f"published.{view}.", stored)) for view in VIEWS}
