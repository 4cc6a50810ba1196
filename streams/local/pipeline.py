"""All the stages in a row. One round passes new lines through them, and commits in one write."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from streams.config.settings import Settings
from streams.local.backlog import Backlog
from streams.local.intake import FILES, Intake, Start
from streams.local.rounds import Round, Stages
from streams.local.store import Store
from streams.runtime import metrics
from streams.stages.stage import StageKind

LARGE_BACKLOG_BYTES = 50 << 20  # which is worth the start of a process

log = logging.getLogger(__name__)


class Pipeline:
    """No record waits between two stages, so the files' positions and the state move together."""

    def __init__(
        self,
        settings: Settings,
        kinds: Sequence[StageKind],
        patterns: Sequence[str],
        site: str | None,
        store: Store,
    ) -> None:
        self._store, self._stored = store, store.load()
        settings = replace(settings, visitor_key=settings.visitor_key or store.visitor_key())
        intakes = [kind for kind in kinds if kind.reads in ("visits", "clicks")]
        self._others = [kind for kind in kinds if kind not in intakes]
        owners = FILES, *(kind.name for kind in intakes)
        theirs = {owner: self._stored.pop(owner, {}) for owner in owners}
        self._start = Start(settings, intakes, patterns, site, theirs)
        self.shown: dict[str, object] = {}
        self.files = self.unread_bytes = 0  # as of the last commit
        self._intake: Intake | Backlog = Intake(self._start)
        self._has_lost_a_process = False
        self._hand_on_a_backlog(time.time())

    @cached_property
    def _stages(self) -> Stages:
        """The others. They are made late, since a large state is slow to open."""
        archives = {kind.name: partial(self._store.archive, kind.name) for kind in self._others}
        stored, self._stored = self._stored, {}
        return Stages(self._start.settings, self._others, stored, archives)

    def round(self, now: float) -> bool:
        """Gives whether there is more to do at once."""
        stages = self._stages
        stages.run(round := self._take_in(now), now)
        self._commit(round)
        if round.is_full:
            self._hand_on_a_backlog(now)
        elif isinstance(self._intake, Backlog):
            self._take_back()
        intake_is_due = isinstance(self._intake, Intake) and self._intake.stages.are_due(now)
        return not round.caught_up or intake_is_due or stages.are_due(now)

    def close(self) -> None:
        if isinstance(self._intake, Backlog):
            self._intake.close()

    def _take_in(self, now: float) -> Round:
        if isinstance(self._intake, Intake):
            return self._intake.round(now)
        if round := self._intake.round():
            return round
        log.warning("the process that read the backlog has ended, so the server reads it itself")
        self._has_lost_a_process = True
        return self._take_back().round(now)

    def _hand_on_a_backlog(self, now: float) -> None:
        if isinstance(self._intake, Backlog) or self._has_lost_a_process:
            return
        if self._intake.tail.backlog_bytes(now) >= LARGE_BACKLOG_BYTES:
            with suppress(OSError):  # no process can be started
                self._intake = Backlog(self._start)

    def _take_back(self) -> Intake:
        self.close()
        intake = self._intake = Intake(self._start)
        return intake

    def _commit(self, round: Round) -> None:
        checkpoints = round.checkpoints.items()
        writes = {name: own.writes for name, own in checkpoints} | {FILES: round.positions}
        if any(writes.values()):
            self._store.commit(writes, {name: own.archived for name, own in checkpoints})
        if round.orders:
            self._store.erase()
        for owner, stored in self._start.stored.items():
            latest = {**stored, **writes.get(owner, {})}.items()
            self._start.stored[owner] = {name: value for name, value in latest if value is not None}
        for name, checkpoint in checkpoints:
            if checkpoint.shown is not None or name not in self.shown:
                self.shown[name] = checkpoint.shown
            metrics.count_checkpoint(name, 0, checkpoint)
            metrics.checkpoint_seconds.labels(name).observe(round.seconds[name])
            metrics.records.labels(name).inc(round.records[name])
        self.files, self.unread_bytes = round.files, round.unread_bytes
        for order in round.orders:
            order.unlink()
