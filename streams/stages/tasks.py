"""What the web view and the runtime expect of each other."""

from collections.abc import Callable
from typing import Protocol

from mining.times import WEEK

SESSION_SECONDS = WEEK


class Elsewhere(Exception):
    """Another worker runs the task."""

    def __init__(self, url: str, is_outdated: Callable[[], bool] = lambda: False) -> None:
        self.url = url
        self.is_outdated = is_outdated  # whether tasks have begun to move since


class Unavailable(Exception):
    """The task is changing hands or recovering."""


class Sessions(Protocol):
    """A set that keeps each for `SESSION_SECONDS` at least, through restarts, on every worker."""

    def __contains__(self, session: str) -> bool: ...

    def add(self, session: str) -> None:
        """May block, and raise `Unavailable`."""


class Tasks(Protocol):
    """What the web view sees of the runtime. Safe to call from any thread."""

    @property
    def signed_out(self) -> Sessions: ...

    @property
    def is_ready(self) -> bool:
        """Whether this worker has recovered and runs all its tasks, and none has stalled."""

    @property
    def stall(self) -> str:
        """What makes no progress and why, or nothing."""

    def partitions(self, stage: str) -> int:
        """How many tasks the stage has, over all workers."""

    def shown(self, stage: str, partition: int) -> object:
        """The task's last committed `Checkpoint.shown`. Raises `Elsewhere` or `Unavailable`."""

    def lag(self, stage: str, partition: int) -> int:
        """The records that the task has yet to commit. Raises as `shown` does."""
