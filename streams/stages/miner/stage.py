"""The stage that gathers visits into batches and mines them, for every site of its partition."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

import msgspec

from mining import Visits
from mining.packing import NewerVersion
from streams.config.settings import Settings
from streams.ingest.records import BadLine
from streams.stages.messages import unwrap
from streams.stages.miner.admission import Admission
from streams.stages.miner.alerts import Alerts
from streams.stages.miner.checks import Checks
from streams.stages.miner.held import Held
from streams.stages.miner.history import archived
from streams.stages.miner.memory import budget_bytes, shared_budget
from streams.stages.miner.pace import Pace, must_wait
from streams.stages.miner.site import Site, farewell
from streams.stages.parts import Parts, changes, prefixed
from streams.stages.rejected import REPORTS_PER_RECORD, rejection
from streams.stages.snapshot import Mined, SiteSnapshot
from streams.stages.stage import Archive, ArchiveError, Checkpoint, Output, Place, Record

DROPPED = "/dropped"  # no site has an empty name
HEAVY_RECORDS = 10_000
QUIET_SECONDS = 0.2  # with nothing new for so long, a backlog is over
WARN_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass
class Batch:
    """What has arrived since the last checkpoint."""

    tables: dict[str, list[Visits]] = field(default_factory=lambda: defaultdict(list))
    offsets: dict[str, int] = field(default_factory=dict)  # of each site's first message
    forgotten: set[str] = field(default_factory=set)
    unreadable: list[int] = field(default_factory=list)  # offsets
    visits: int = 0
    closes_at: float | None = None
    heard_at: float = 0

    def visits_of(self, name: str) -> int:
        return sum(table.total for table in self.tables.get(name, []))


@dataclass
class _Archive:
    """The archive as the checkpoint under way will leave it, since a site may have two turns."""

    committed: Archive
    uncommitted: Mapping[str, bytes | None] = field(default_factory=dict)

    def __call__(self, name: str) -> bytes | None:
        return self.uncommitted.get(name) or self.committed(name)


class Miner:
    """Each site has its own state and answer, and one that fails costs the others nothing."""

    def __init__(self, settings: Settings, place: Place, stored: Mapping[str, bytes]) -> None:
        self._settings = settings
        self._place = place
        self._batch = Batch()
        self._last_visits = 0  # of the batch before
        self._sites: dict[str, Site] = {}
        self._shown: dict[str, SiteSnapshot] = {}
        self._admission = Admission(settings)
        self._alerts = Alerts(settings, stored)
        self._checks = Checks(settings, self._alerts)
        self._warn_at = 0.0
        self._archive = _Archive(place.archive)
        self._memory = shared_budget(budget_bytes(settings)).open(place.partition)
        self._dropped = Counter[str](msgspec.json.decode(stored.get(DROPPED, b"{}")))
        by_site: dict[str, dict[str, Callable[[], bytes]]] = defaultdict(dict)
        held: dict[str, dict[str, bytes]] = defaultdict(dict)
        for path in (path for path in stored if not path.startswith("/")):
            name, part = path.split("/")
            parts = by_site[name]
            if part.startswith("held."):
                held[name][part] = stored[path]
            else:
                parts[part] = partial(bytes, stored[path])
        # A site that fails halfway through a batch is made again from its last stored parts.
        self._stored: dict[str, Parts] = dict(sorted(by_site.items()))
        self._held = {name: Held(batches) for name, batches in held.items()}
        self._pace = Pace(owed=[name for name, parts in self._stored.items() if parts])

    def take(self, records: Sequence[Record], now: float) -> None:
        batch = self._batch
        if batch.closes_at is None:
            batch.closes_at = now + self._settings.batch_wait_seconds
        batch.heard_at = now
        for record in records:
            try:
                name, table = unwrap(record)
            except ValueError:
                batch.unreadable.append(record.offset)
                continue
            if table is None:
                batch.forgotten.add(name)
                batch.visits -= batch.visits_of(name)
                batch.tables.pop(name, None)
            else:
                batch.tables[name].append(table)
                batch.offsets.setdefault(name, record.offset)
                batch.visits += table.total

    def is_due(self, now: float, caught_up: bool) -> bool:
        batch = self._batch

        def is_current(name: str) -> bool:
            is_kept_waiting = batch.visits < self._settings.batch_min and name in batch.tables
            return caught_up and not is_kept_waiting and name not in self._held

        self._checks.advance(self._shown, now, is_current)
        if self._alerts.have_changed:
            return True
        if batch.forgotten or batch.unreadable or batch.visits >= self._settings.batch_max:
            return True
        is_quiet = caught_up and now >= batch.heard_at + QUIET_SECONDS
        ends_a_backlog = is_quiet and self._last_visits + batch.visits >= self._settings.batch_max
        waited = batch.closes_at is not None and (now >= batch.closes_at or ends_a_backlog)
        if waited and batch.visits >= self._settings.batch_min:
            return True
        return bool(self._pace.owed(now) or self._memory.overdrawn() or self._to_retry(now))

    def checkpoint(self, now: float, caught_up: bool) -> Checkpoint:
        batch, self._batch = self._batch, Batch()
        self._last_visits = batch.visits
        checkpoint = Checkpoint(counts={"visits": 0})
        self._archive.uncommitted = checkpoint.archived
        for offset in batch.unreadable:
            self._drop(checkpoint, "not a parcel", 1, offset, "only a worker may write here")
        for name in batch.forgotten & self._stored.keys():
            checkpoint.erases = True
            self._remove(checkpoint, name, now)
        known = [name for name in batch.tables if name in self._stored]
        owed = [*self._pace.owed(now), *self._memory.overdrawn()]
        self._take_turns(checkpoint, self._to_retry(now), [*owed, *known], batch, now)
        self._take_turns(checkpoint, [], self._admit(checkpoint, batch, now), batch, now)

        if checkpoint.dropped:
            self._dropped = self._dropped + Counter(checkpoint.dropped)
            checkpoint.writes[DROPPED] = msgspec.json.encode(self._dropped)
        self._archive.uncommitted = {}
        held = sum(held.visits for held in self._held.values() if held.has_failed)
        self._alerts.end_unwatched(now)
        sites, alerts = dict.fromkeys(self._stored) | self._shown, self._alerts.add_to(checkpoint)
        checkpoint.shown = Mined(sites, self._dropped, held, alerts)
        checkpoint.levels = {
            "sites": len(self._shown),
            "incomplete_answers": sum(map(_incomplete_views, self._shown.values())),
            "held_visits": held,
            "site_bytes": self._memory.used,
            "history_bytes": sum(site.history.size for site in self._sites.values()),
        }
        return checkpoint

    def _admit(self, checkpoint: Checkpoint, batch: Batch, now: float) -> list[str]:
        """Make room for the batch's new sites, and give those that got in."""
        newcomers = {new: batch.visits_of(new) for new in batch.tables if new not in self._stored}
        places = max(0, self._settings.max_sites - len(self._stored))
        losers = self._admission.losers(newcomers, 0 if self._memory.is_full else places, now)
        for name in losers:
            if name in newcomers:
                visits, offset = newcomers.pop(name), batch.offsets[name]
                self._drop(checkpoint, "too many sites", visits, offset, "set sites or max_sites")
            else:
                self._drop(checkpoint, "site gave way", self._admission.visits(name))
                self._remove(checkpoint, name, now)
        if losers and now >= self._warn_at:
            log.warning("too many sites, so the smallest give way", extra={"sites": losers[:5]})
            self._warn_at = now + WARN_SECONDS
        return list(newcomers)

    def _take_turns(
        self, checkpoint: Checkpoint, retried: list[str], names: list[str], batch: Batch, now: float
    ) -> None:
        line = [*retried, *(name for name in names if name in batch.tables)]
        visits = {name: self._admission.visits(name) + batch.visits_of(name) for name in line}
        waiting = must_wait(visits)
        for name in retried:
            if name not in waiting:
                self._retry(checkpoint, name, now)
        for name in dict.fromkeys(names):
            if not (name in waiting and self._hold(checkpoint, name, batch)):
                self._mine_or_hold(checkpoint, name, batch, now)
            elif not self._held[name].has_failed:
                self._admission.note(name, visits[name], now)

    def _mine_or_hold(self, checkpoint: Checkpoint, name: str, batch: Batch, now: float) -> None:
        tables, held = batch.tables.get(name, []), self._held.get(name)
        is_hopeless = held and held.is_hopeless(now)
        if (not is_hopeless and self._try(checkpoint, name, tables, now)) or not tables:
            return
        if self._hold(checkpoint, name, batch):
            self._report(checkpoint, batch.offsets[name], "mining failed", "its visits are held")
        else:
            visits, detail = batch.visits_of(name), "there is no room to hold more visits"
            self._drop(checkpoint, "mining failed", visits, batch.offsets[name], detail)

    def _hold(self, checkpoint: Checkpoint, name: str, batch: Batch) -> bool:
        """Store the site's new visits unmined, if it has any and there is room."""
        held, tables = self._held.get(name, Held({})), batch.tables.get(name)
        if not (tables and (write := held.add(Visits.join(tables), self._memory.grant(name)))):
            return False
        checkpoint.writes |= prefixed(f"{name}/", write)
        self._held[name] = held
        self._stored.setdefault(name, {})
        self._note_memory(name)
        return True

    def _to_retry(self, now: float) -> list[str]:
        return [name for name, held in self._held.items() if now >= held.retry_at]

    def _retry(self, checkpoint: Checkpoint, name: str, now: float) -> None:
        held = self._held[name]
        batches = held.oldest(self._settings.batch_max)
        is_blank = not (batches or self._stored.get(name))
        if is_blank or self._try(checkpoint, name, list(batches.values()), now):
            checkpoint.writes |= dict.fromkeys(prefixed(f"{name}/", batches))
            for part in batches:
                del held.batches[part]
            if not held.batches:
                del self._held[name]
            self._note_memory(name)

    def _try(self, checkpoint: Checkpoint, name: str, tables: list[Visits], now: float) -> bool:
        try:
            self._mine(checkpoint, name, tables, now)
        except NewerVersion, ArchiveError:
            raise
        except Exception:
            log.exception("mining site %r failed; its visits are held for another try", name)
            self._sites.pop(name, None)
            self._memory.remove(name)
            self._admission.remove(name)
            self._pace.drop(name)
            if tables and self._stored.get(name):  # it may be well without them
                self._pace.owe(name)
            self._held.setdefault(name, Held({})).failed(now)
            return False
        if name in self._held:
            self._held[name].failures_in_a_row = 0
        return True

    def _mine(self, checkpoint: Checkpoint, name: str, tables: list[Visits], now: float) -> None:
        """Add to the checkpoint all that these tables change, or on an error nothing."""
        site = self._sites.get(name) or Site(name, self._settings, self._read(name), self._archive)
        began = monotonic()
        site.allow(self._memory.grant(name))
        counted = site.add(Visits.join(tables), now) if tables else 0
        site.shrink()
        history = site.archive()
        # The shown snapshot may read what is now being deleted.
        if None not in history.values() and self._pace.put_off(name, now):
            snapshot, outputs = self._shown[name], list[Output]()
        else:
            snapshot, outputs = site.answer(now)
            is_heavy = len(outputs) > HEAVY_RECORDS and len(self._sites) > 1
            may_rest = is_heavy or _incomplete_views(snapshot) > 0
            self._pace.answered(name, now, monotonic() - began, may_rest)
        parts = site.parts()
        writes = changes(self._stored.get(name, {}), parts) | {"head": parts["head"]()}

        checkpoint.outputs += outputs
        checkpoint.archived |= history
        checkpoint.writes |= prefixed(f"{name}/", writes)
        checkpoint.counts = {"visits": checkpoint.counts["visits"] + counted}
        if repeated := sum(table.total for table in tables) - counted:
            self._drop(checkpoint, "repeated id", repeated)
        self._sites[name], self._stored[name], self._shown[name] = site, parts, snapshot
        self._admission.note(name, site.visits, site.heard_at)
        self._note_memory(name)

    def _note_memory(self, name: str) -> None:
        parts = self._sites.get(name), self._held.get(name)
        self._memory.note(name, sum(part.nbytes for part in parts if part))

    def _remove(self, checkpoint: Checkpoint, name: str, now: float) -> None:
        try:
            checkpoint.archived |= dict.fromkeys(archived(self._stored[name]))
            if self._stored[name]:
                checkpoint.outputs += farewell(name, self._settings, self._stored[name], now)
        except Exception:
            log.exception("the patterns of site %r could not be withdrawn", name)
        held = self._held.pop(name, Held({}))
        parts = dict.fromkeys([*self._stored.pop(name), *held.batches])
        checkpoint.writes |= prefixed(f"{name}/", parts)
        self._sites.pop(name, None)
        self._shown.pop(name, None)
        self._pace.drop(name)
        self._memory.remove(name)
        self._admission.remove(name)
        self._checks.remove(name)
        self._alerts.remove(name, now)

    def _read(self, name: str) -> dict[str, bytes]:
        return {part: read() for part, read in self._stored.get(name, {}).items()}

    def _drop(
        self,
        checkpoint: Checkpoint,
        reason: str,
        amount: int,
        offset: int | None = None,
        detail: str = "",
    ) -> None:
        """Count it, and given its offset report it too, unless many were reported just now."""
        before = checkpoint.dropped.get(reason, 0)
        if offset is not None and before < REPORTS_PER_RECORD:
            self._report(checkpoint, offset, reason, detail)
        checkpoint.dropped = {**checkpoint.dropped, reason: before + amount}

    def _report(self, checkpoint: Checkpoint, offset: int, reason: str, detail: str) -> None:
        bad = BadLine(1, reason, detail)
        checkpoint.outputs.append(rejection(self._settings, self._place, offset, bad))


def _incomplete_views(site: SiteSnapshot) -> int:
    return sum(not view.patterns.complete for view in (site.all, site.window))
