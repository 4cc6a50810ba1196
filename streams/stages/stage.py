"""What the runtime and a stage expect of each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from mining.row_groups import Outdated
from streams.config.settings import Settings


class Record(Protocol):
    """A record as it was fetched. `timestamp` is in Unix milliseconds, or -1 if it has none."""

    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...


class ArchiveError(Outdated):
    """The archive cannot be read now. The runtime mends that, so a stage lets this pass."""


# Reads a committed value of `Checkpoint.archived`, or None. Any thread may call it.
type Archive = Callable[[str], bytes | None]
ARCHIVED_BYTES = 128_000  # the most in one value
MAX_RECORD_BYTES = 512_000


class Place(NamedTuple):
    """The partition that a task reads, and the part of its state that stays on disk."""

    topic: str
    partition: int
    partitions: int  # how many this topic has
    internal_partitions: int  # how many each topic between stages has
    archive: Archive = lambda name: None
    record_bytes: int = MAX_RECORD_BYTES  # the most that the next stage can be sent at once


class Output(NamedTuple):
    """A record to publish, whose key and value together fit its place's `record_bytes`."""

    topic: str
    key: bytes | None
    value: bytes | None  # None is a tombstone
    partition: int | None = None  # None leaves it to the key


@dataclass
class Checkpoint:
    """What one transaction commits, together with the offset of the last record taken.

    `writes` changes the stored state: a value of any size by name, or None to delete it.
    `archived` does the same for state that is too large for memory, and so is not in `stored`.
    With `erases`, what it deletes or replaces must also vanish from the worker's files.
    A checkpoint pays for the names that it touches, not for the others.
    `shown` is handed to the web view once committed, so nothing may change it afterwards.
    None leaves what was shown before. The rest becomes metrics, once committed.
    """

    outputs: list[Output] = field(default_factory=list)
    writes: dict[str, bytes | None] = field(default_factory=dict)
    archived: dict[str, bytes | None] = field(default_factory=dict)
    shown: object = None
    erases: bool = False
    dropped: Mapping[str, int] = field(default_factory=dict)  # in this checkpoint, by reason
    counts: Mapping[str, int] = field(default_factory=dict)  # in this checkpoint, such as "visits"
    levels: Mapping[str, float] = field(default_factory=dict)  # as of now, such as "open_visits"
    # The labels of each that holds as of now, such as an "alert".
    conditions: Mapping[str, Sequence[Mapping[str, str]]] = field(default_factory=dict)


class Stage(Protocol):
    """Records and the clock in; state changes and records out.

    A stage is made as `Stage(settings, place, stored)`, where `stored` is the fold of all the
    `writes` committed so far. It is thrown away if a commit fails. Its methods are called
    one at a time, off the event loop. `now` is in Unix seconds.
    """

    def take(self, records: Sequence[Record], now: float) -> None:
        """Gather one fetch for the next checkpoint."""

    def is_due(self, now: float, caught_up: bool) -> bool:
        """Whether to checkpoint now. Asked after each fetch, and several times a second."""

    def checkpoint(self, now: float, caught_up: bool) -> Checkpoint:
        """Account for every record taken. This also follows recovery, with or without any."""


class StageKind(NamedTuple):
    """An entry in the list of stages. Each partition of its topic gets one task."""

    name: str
    reads: str  # a field of `Topics`
    make: Callable[[Settings, Place, Mapping[str, bytes]], Stage]
