"""Where a task goes on reading, or why it must not.

The position in the task's own state decides, since it moves with that state and never expires.
The group's offset serves lag monitors, and is a second witness.
"""

import logging
from typing import NamedTuple

from streams.errors import UserError
from streams.runtime.ledger import Position

log = logging.getLogger(__name__)


class Source(NamedTuple):
    """What Kafka says of the partition that a task reads."""

    name: str
    topic_id: str
    first: int
    end: int
    group_offset: int | None
    set_by_a_step: bool  # and not by a person with Kafka's tools

    def contradicts(self, stored: Position | None) -> bool:
        """Whether the position is past the end, or not where the last step left the group."""
        if stored is None or stored.topic_id != self.topic_id:
            return self.set_by_a_step
        return stored.offset > self.end or (
            self.set_by_a_step and self.group_offset != stored.offset
        )


def resume(
    stored: Position | None, source: Source, internal_partitions: int, accept_loss: bool
) -> tuple[int, int]:
    """The offset to read next, and how many records before it were lost unread."""

    def lose(what: str) -> None:
        if not accept_loss:
            raise UserError(f"{what}; to go on with what is left, start once with --accept-loss")
        log.warning("going on after a loss", extra={"cause": what})

    if stored is None:
        if source.set_by_a_step:
            lose(f"the changelog of {source.name} has lost its state")
        return min(max(source.group_offset or 0, source.first), source.end), 0
    if stored.internal_partitions != internal_partitions:
        raise UserError(
            f"the state is spread over {stored.internal_partitions} partitions, but the topics "
            f"between stages now have {internal_partitions}; start under a new name"
        )
    if stored.topic_id != source.topic_id:
        lose(f"{source.name} was deleted and made again")
        return source.first, 0
    if stored.offset > source.end:
        lose(f"{source.name} ends at offset {source.end}, but was read up to {stored.offset}")
        return source.end, 0
    if stored.offset < source.first:
        lost = source.first - stored.offset
        lose(f"retention deleted up to {lost:,} records of {source.name} before they were read")
        return source.first, lost
    if source.contradicts(stored):
        lose(f"the changelog of {source.name} has lost its latest steps")
        return source.group_offset or 0, 0  # what those steps passed on must not be passed on again
    if source.group_offset not in (None, stored.offset):
        log.warning("ignoring the group's offset", extra={"source": source.name})
    return stored.offset, 0
