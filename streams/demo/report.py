"""Puts what was dropped from the demo's files into its worker's health report."""

from dataclasses import dataclass

from streams.ingest.clicks.tally import Tally
from streams.stages.kept_tally import Shown
from streams.stages.tasks import Tasks


@dataclass
class WithFiles:
    """The worker's tasks, as if its intake of clicks had read the files.

    The worker itself gets only their finished visits.
    """

    tasks: Tasks
    read: Tally

    @property
    def is_ready(self) -> bool:
        return self.tasks.is_ready

    def partitions(self, stage: str) -> int:
        return self.tasks.partitions(stage)

    def lag(self, stage: str, partition: int) -> int:
        return self.tasks.lag(stage, partition)

    def shown(self, stage: str, partition: int) -> object:
        shown = self.tasks.shown(stage, partition)
        if (stage, partition) != ("click-intake", 0) or not isinstance(shown, Shown):
            return shown
        both = Tally()
        both.add(self.read)
        both.add(shown.tally)
        return shown._replace(tally=both)
