"""How far each site's clicks have got, over all input partitions.

The clock here is that of the intake tasks' dispatches. So when an intake task is down, or this
stitcher is behind, time stands still, and no silence is mistaken for the end of a visit.
"""

import math
from collections.abc import Mapping

import msgspec

from mining.times import DAY
from streams.stages.messages import Dispatch, heartbeat_seconds

NEVER = -math.inf
MAX_SITES = 100_000  # the visits of any more sites end by the clock alone
REMEMBER_SECONDS = DAY


class Source(msgspec.Struct, array_like=True):
    """An input partition."""

    caught_up: bool = False
    drained_at: float = NEVER  # when it last said that it had caught up


class Mark(msgspec.Struct, array_like=True):
    """A site."""

    watermark: float = NEVER
    awake_since: float | None = None  # None while every partition is idle
    heard_at: dict[int, float] = {}  # by partition
    reached: dict[int, float] = {}  # by partition
    newest: list[tuple[float, int, float]] = []  # as in `Progress`


class Watermarks:
    def __init__(self, lateness_seconds: float, stored: Mapping[str, bytes]) -> None:
        self._lateness = lateness_seconds
        self._stale_after = max(lateness_seconds, 4 * heartbeat_seconds(lateness_seconds))
        self.clock = NEVER
        self._sources: list[Source] = []
        if "clock/sources" in stored:
            kind = tuple[float, list[Source]]
            self.clock, self._sources = msgspec.msgpack.decode(stored["clock/sources"], type=kind)
        self._marks = {
            name.partition("/")[2]: msgspec.msgpack.decode(value, type=Mark)
            for name, value in stored.items()
            if name.startswith("marks/")
        }
        self._changed: set[str] = set()

    @property
    def drained_at(self) -> float:
        """Every click that was published before this has been taken."""
        return min((source.drained_at for source in self._sources), default=NEVER)

    @property
    def is_behind(self) -> bool:
        return not all(source.caught_up for source in self._sources)

    def of(self, site: str) -> float:
        return mark.watermark if (mark := self._marks.get(site)) else NEVER

    def hear(self, dispatch: Dispatch, now: float) -> None:
        self.clock = min(max(self.clock, dispatch.sent_at), now)
        self._sources += (Source() for _ in range(len(self._sources), dispatch.partitions))
        source = self._sources[dispatch.partition]
        source.caught_up = dispatch.caught_up
        if dispatch.caught_up:
            source.drained_at = self.clock
        for site, progress in dispatch.progress:
            if site not in self._marks and len(self._marks) >= MAX_SITES:
                continue
            mark = self._marks.setdefault(site, Mark())
            if mark.awake_since is None:
                mark.awake_since = self.clock
            mark.heard_at[dispatch.partition] = self.clock
            if progress.reached is not None:
                mark.reached[dispatch.partition] = progress.reached
            by_visitor = {click[1]: click for click in sorted(mark.newest + progress.newest)}
            mark.newest = sorted(by_visitor.values())[-2:]
            self._changed.add(site)

    def advance(self) -> dict[str, float]:
        """Each site's watermark, by all that has been heard."""
        drained_at = self.drained_at
        for site, mark in list(self._marks.items()):
            busy = [number for number in range(len(self._sources)) if not self._idle(number, mark)]
            if busy:
                reached = min(mark.reached.get(number, NEVER) for number in busy)
                mark.watermark = max(mark.watermark, reached)
                continue
            silence = drained_at - max(mark.heard_at.values())
            if len(mark.newest) == 2:
                latest = max([min(time for _, _, time in mark.newest), *mark.reached.values()])
                mark.watermark = max(mark.watermark, min(latest + silence, drained_at))
            if mark.awake_since is not None:
                mark.awake_since = None
                self._changed.add(site)
            if silence > REMEMBER_SECONDS:
                self.forget(site)
        return {site: mark.watermark for site, mark in self._marks.items()}

    def _idle(self, number: int, mark: Mark) -> bool:
        """When a site wakes, any partition may be about to speak for it, so none is idle yet."""
        source = self._sources[number]
        silent_since = max(mark.heard_at.get(number, NEVER), mark.awake_since or NEVER)
        return (
            source.caught_up
            and source.drained_at >= silent_since + self._lateness
            and source.drained_at >= self.clock - self._stale_after
        )

    def forget(self, site: str) -> None:
        if self._marks.pop(site, None):
            self._changed.add(site)

    def writes(self) -> dict[str, bytes | None]:
        """What changed. A watermark that only moved with the clock can be worked out again."""
        encode = msgspec.msgpack.encode
        writes: dict[str, bytes | None] = {"clock/sources": encode((self.clock, self._sources))}
        for site in self._changed:
            mark = self._marks.get(site)
            writes[f"marks/{site}"] = encode(mark) if mark else None
        self._changed.clear()
        return writes
