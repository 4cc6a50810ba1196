"""A round is what one write commits: some new lines, and all that the stages made of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from streams.config.settings import Settings
from streams.local.store import Writes
from streams.stages.records import Fetched
from streams.stages.stage import Archive, Checkpoint, Output, Place, StageKind

RECORD_BYTES = 8 << 20  # no broker limits them, and each names its pages anew


@dataclass
class Round:
    orders: dict[Path, str]
    queues: dict[str, list[Fetched]] = field(default_factory=lambda: defaultdict(list))  # by topic
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)  # this and the next by stage
    records: Counter[str] = field(default_factory=Counter)
    seconds: dict[str, float] = field(default_factory=dict)
    positions: Writes = field(default_factory=dict)
    files: int = 0
    unread_bytes: int = 0
    is_full: bool = False

    @property
    def caught_up(self) -> bool:
        return not (self.is_full or self.orders)

    def deliver(self, outputs: Iterable[Output], now: float) -> None:
        """No stage reads the output topics, so their records end with the round."""
        for topic, key, value, _ in outputs:
            self.queues[topic].append(Fetched(len(self.queues[topic]), int(now * 1000), key, value))


class Stages:
    """Some of the stages in a row. Each takes what those before it have delivered."""

    def __init__(
        self,
        settings: Settings,
        kinds: Sequence[StageKind],
        stored: Mapping[str, Mapping[str, bytes]],
        archives: Mapping[str, Archive] = {},
    ) -> None:
        self._topics = {kind.name: getattr(settings.topics, kind.reads) for kind in kinds}
        self._stages, self._is_new = {}, True
        for name, _, make in kinds:
            archive = archives.get(name, lambda _: None)
            place = Place(self._topics[name], 0, 1, 1, archive, RECORD_BYTES)
            self._stages[name] = make(settings, place, dict(stored.get(name, {})))

    def run(self, round: Round, now: float) -> None:
        for name, stage in self._stages.items():
            if records := round.queues.pop(self._topics[name], []):
                stage.take(records, now)
            if self._is_new or stage.is_due(now, round.caught_up) or records:
                began = perf_counter()
                checkpoint = round.checkpoints[name] = stage.checkpoint(now, round.caught_up)
                round.records[name], round.seconds[name] = len(records), perf_counter() - began
                round.deliver(checkpoint.outputs, now)
        self._is_new = False

    def are_due(self, now: float) -> bool:
        return any(stage.is_due(now, True) for stage in self._stages.values())
