"""From a recovered table to a stage that is ready for input."""

from streams.errors import UserError
from streams.runtime import metrics
from streams.runtime.ledger import CLAIM, Damaged, Position
from streams.runtime.resuming import Source, resume
from streams.runtime.setbacks import Setback
from streams.runtime.task import Task
from streams.settings import Settings
from streams.stages.stage import Stage, StageKind


def open_task(
    task: Task, kind: StageKind, settings: Settings, source: Source, may_replay: bool
) -> tuple[Stage, Position]:
    """Raises `Damaged` if the local copy is in doubt and a replay of the changelog may mend it."""
    try:
        records = task.copy.read()
        if records.get(CLAIM) != task.claim.token:
            raise Setback(f"the recovery of {source.name} did not end at this worker's claim")
        stored = task.ledger.load(records)
        if may_replay and source.contradicts(task.ledger.position):
            raise Damaged("its position disagrees with Kafka's offsets")
    except Damaged as error:
        if may_replay:
            raise Damaged(f"replaying the state of {source.name}, as {error}") from error
        raise UserError(
            f"the state in partition {task.place.partition} of {task.claim.changelog} is damaged: "
            f"{error}; restore that topic, or start under a new name"
        ) from error
    internal = task.place.internal_partitions
    offset, lost = resume(task.ledger.position, source, internal, settings.accept_loss)
    if lost:
        metrics.dropped.labels(kind.name, "retention").inc(lost)
    return kind.make(settings, task.place, stored), Position(offset, source.topic_id, internal)
