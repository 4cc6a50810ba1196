"""Which visits a site's window holds: its slots, and when their panes merge or leave."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from sys import getsizeof

import numpy as np

from mining import Pane, Visits, WindowMiner
from mining.ids import SeenIds
from mining.jit.kernels import Longs
from mining.times import HOUR
from mining.visit_buffer import VisitBuffer
from streams.config.settings import Mining
from streams.stages.parts import last_to_merge, under

SLOTS = 168
FULL_PANES = 100  # in a full window, so that 1% leaves at a time
PAGE_BYTES = 50  # what a pane's page is reckoned to cost beyond its name
PANE_BYTES = 4_000  # and an empty pane
ID_BYTES = 24  # and an id beyond its text


@dataclass
class _Slot:
    """Panes by the number of the first visit in each, which is their order of arrival."""

    since: int
    until: int
    panes: dict[int, Pane] = field(default_factory=dict)


class Window:
    """The last `window_hours` of a site's own time, within `window_visits` and `window_megabytes`.

    Slots never overlap. One that was made under another `window_hours` keeps its bounds.
    The visits are held twice: in panes for the miner, and whole in a table for the questions.
    """

    def __init__(
        self, settings: Mining, stored: Mapping[str, bytes], opens_at: int, latest: int
    ) -> None:
        self.miner = WindowMiner(
            settings.support,
            tolerance=settings.tolerance,
            min_count=settings.min_count,
            max_length=settings.max_length,
            max_patterns=settings.max_patterns,
        )
        self.opens_at = opens_at  # every slot before this time has left
        self._left: list[Visits] = []
        self.ids = SeenIds()
        self._buffer = VisitBuffer()
        self._seconds = max(1, round(settings.window_hours * HOUR))
        self.slot_seconds = max(1, round(self._seconds / SLOTS))
        self._most_visits = settings.window_visits
        self._pane_visits = max(1, settings.window_visits // FULL_PANES)
        self._most_bytes = self._own_most_bytes = settings.window_megabytes * 10**6
        self._bytes: dict[Pane, int] = {}
        self._table_bytes: dict[Pane, int] = {}  # the part of those that is in the table
        self._slots: list[_Slot] = []
        for name in sorted(
            under("window.", stored), key=lambda name: tuple(map(int, name.split("-")))
        ):
            since, until, number, _ = map(int, name.split("-"))
            if not self._slots or self._slots[-1].since != since:
                self._slots.append(_Slot(since, until))
            pane = self._slots[-1].panes[number] = Pane.from_bytes(stored[f"window.{name}"])
            self.miner.restore(pane)
            table = stored.get(f"visits.{name}")
            visits = Visits.from_bytes(table) if table else _at_one_time(pane, since)
            if visits.ids is not None:
                self.ids.add(visits.ids)
            self._hold(pane, visits)
        self._expire()
        self._trim()
        if not self._slots:  # `window_visits` has become less than the last pane
            self.opens_at = latest

    def add(self, batch: Visits, first_number: int) -> None:
        """Take visits that are numbered, in order of arrival, from `first_number` up."""
        newest = self._slots[-1] if self._slots else None
        assert batch.time is not None
        touched, is_left_out = [], np.ones(batch.total, np.bool_)
        for slot, rows in self._by_slot(batch.time.astype(np.int64)):
            touched.append(slot)
            is_left_out[rows] = False
            for at in range(0, len(rows), self._pane_visits):
                own = rows[at : at + self._pane_visits]
                visits = batch if len(own) == batch.total else batch.take(own)
                pane = slot.panes[first_number + int(own[0])] = self.miner.add(visits)
                self._hold(pane, visits)
        if is_left_out.any():
            self._left.append(batch.take(is_left_out))
        self._trim()
        for slot in touched:
            self._merge(slot, finished=False)
        if newest and newest is not self._slots[-1]:
            self._merge(newest, finished=True)

    @property
    def nbytes(self) -> int:
        return sum(self._bytes.values()) + PANE_BYTES * len(self._bytes)

    def shrink_to(self, most_bytes: int) -> None:
        """Let the oldest visits go, as if for a lower `window_megabytes`."""
        room = max(most_bytes - PANE_BYTES * len(self._bytes), most_bytes // 2)
        self._most_bytes = min(self._own_most_bytes, room)
        self._trim()

    def take_left(self) -> list[Visits]:
        """The visits that have left, or never got in, since the last call. Their ids go now."""
        left, self._left = self._left, []
        if ids := [visits.ids for visits in left if visits.ids is not None]:
            self.ids.discard(np.concatenate(ids))
        return left

    def span(self) -> tuple[int, int]:
        if not self._slots:
            return self.opens_at, self.opens_at
        return self._slots[0].since, self._slots[-1].until

    def table(self) -> Visits:
        return self._buffer.table()

    def parts(self) -> dict[str, Callable[[], bytes]]:
        parts = {}
        for slot in self._slots:
            for number, pane in slot.panes.items():
                name = f"{slot.since}-{slot.until}-{number}-{pane.total}"
                parts[f"window.{name}"] = pane.to_bytes
                parts[f"visits.{name}"] = partial(_packed, self._buffer.reader(pane))
        return parts

    def _by_slot(self, times: Longs) -> Iterator[tuple[_Slot, Longs]]:
        """The rows of each slot, newest slot first, less those that would leave at once."""
        order = np.argsort(times, kind="stable")
        times = times[order]
        end, room = len(times), self._most_visits
        while end and times[end - 1] >= self.opens_at:
            slot = self._slot_at(int(times[end - 1]))
            start = int(np.searchsorted(times, slot.since))
            rows = np.sort(order[start:end])[-room:]
            yield slot, rows
            end, room = start, room - len(rows)
            if not room:
                self.opens_at = slot.since

    def _slot_at(self, time: int) -> _Slot:
        """The slot for this time. A new one may push old ones out."""
        at = bisect_right(self._slots, time, key=attrgetter("since"))
        before, after = self._slots[at - 1 : at] if at else [], self._slots[at : at + 1]
        if before and time < before[0].until:
            return before[0]
        since = time - time % self.slot_seconds
        slot = _Slot(
            max([since, self.opens_at, *(slot.until for slot in before)]),
            min([since + self.slot_seconds, *(slot.since for slot in after)]),
        )
        self._slots.insert(at, slot)
        self._expire()
        return slot

    def _expire(self) -> None:
        """Let the slots go that lie wholly before the last `window_hours`."""
        if not self._slots:
            return
        horizon = self._slots[-1].until - self._seconds
        expired: list[Pane] = []
        while self._slots[0].until <= horizon:
            slot = self._slots.pop(0)
            self.opens_at = max(self.opens_at, slot.until)
            expired += slot.panes.values()
            slot.panes.clear()
        if expired:
            self._remove(*expired)
        horizon -= horizon % self.slot_seconds
        self.opens_at = max(self.opens_at, min(horizon, self._slots[0].since))

    def _trim(self) -> None:
        """Let the oldest panes go until the rest fit. The last never goes for its bytes alone."""
        excess = sum(self._bytes.values()) - self._most_bytes
        while self.miner.visits > self._most_visits or (excess > 0 and len(self._bytes) > 1):
            panes = self._slots[0].panes
            excess -= self._remove(panes.pop(next(iter(panes))))
            self.opens_at = self._slots[0].since if panes else self._slots.pop(0).until

    def _merge(self, slot: _Slot, finished: bool) -> None:
        """Merge the slot's last panes: those of like size, or if it is finished, all that fit."""
        visits = [pane.total for pane in slot.panes.values()]
        sizes = [self._bytes[pane] for pane in slot.panes.values()]
        merged = min(
            last_to_merge(visits, self._pane_visits, however_unlike=finished),
            last_to_merge(sizes, self._most_bytes / FULL_PANES, however_unlike=True),
        )
        if merged > 1:
            numbers = list(slot.panes)[-merged:]
            panes = [slot.panes.pop(number) for number in numbers]
            whole = slot.panes[numbers[0]] = self.miner.merge(panes)
            self._buffer.merge(panes, whole)
            self._weigh(whole, sum(map(self._table_bytes.pop, panes)))
            for pane in panes:
                del self._bytes[pane]

    def _hold(self, pane: Pane, visits: Visits) -> None:
        self._buffer.add(pane, visits)
        columns = (
            *visits.rows,
            visits.time,
            visits.elapsed,
            *(t.code for t in visits.tags.values()),
        )
        size = sum(column.nbytes for column in columns if column is not None)
        if visits.ids is not None:
            size += ID_BYTES * visits.total + int(np.strings.str_len(visits.ids).sum())
        self._weigh(pane, size)

    def _weigh(self, pane: Pane, table_bytes: int) -> None:
        arrays = sum(np.asarray(array).nbytes for array in (*pane.split, *pane.index))
        names = sum(map(getsizeof, pane.pages)) + PAGE_BYTES * len(pane.pages)
        self._bytes[pane], self._table_bytes[pane] = arrays + names + table_bytes, table_bytes

    def _remove(self, *panes: Pane) -> int:
        """Gives the bytes that they took."""
        self._left.append(self._buffer.reader(*panes)())
        for pane in panes:
            self._buffer.remove(pane)
            self.miner.remove(pane)
            del self._table_bytes[pane]
        return sum(map(self._bytes.pop, panes))


def _packed(read: Callable[[], Visits]) -> bytes:
    return read().to_bytes()


def _at_one_time(pane: Pane, time: int) -> Visits:
    """Format 1 stored only panes, so their visits take their slot's time."""
    distinct = pane.visits()
    visits = distinct.take(np.repeat(np.arange(pane.branches), distinct.rows.weight))
    rows = visits.rows._replace(weight=np.ones(pane.total, np.int64))
    return replace(visits, rows=rows, time=np.full(pane.total, time, np.float64))
