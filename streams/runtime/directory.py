"""Finds a task for the web view: on this worker, on another, or for the moment on none."""

from collections.abc import Sequence

from faust.types import TP

from streams.runtime.crew import Crew
from streams.runtime.task import Task
from streams.stages.stage import StageKind
from streams.stages.tasks import Elsewhere, Unavailable


class Directory:
    """The runtime's side of `Tasks`. It only reads the crew, so it takes no lock."""

    def __init__(self, crew: Crew, kinds: Sequence[StageKind]) -> None:
        self._crew = crew
        self._sources = {kind.name: getattr(crew.settings.topics, kind.reads) for kind in kinds}

    @property
    def is_ready(self) -> bool:
        return self._crew.is_ready

    def partitions(self, stage: str) -> int:
        return self._crew.cluster.partitions[self._sources[stage]]

    def shown(self, stage: str, partition: int) -> object:
        return self._find(stage, partition).shown

    def lag(self, stage: str, partition: int) -> int:
        return self._find(stage, partition).lag

    def _find(self, stage: str, partition: int) -> Task:
        crew, tp = self._crew, TP(self._sources[stage], partition)
        tasks = crew.tasks
        if tasks is None or not crew.is_member:  # another worker may have taken over and moved on
            raise Unavailable
        if task := tasks.get(tp):
            if not task.has_stepped:
                raise Unavailable
            return task
        changelog = crew.changelog(tp).topic
        for url, tables in crew.app.router.table_metadata(changelog).items():
            if partition in tables.get(changelog, ()) and url != str(crew.app.conf.canonical_url):
                raise Elsewhere(url.rstrip("/"), lambda: crew.tasks is not tasks)
        raise Unavailable("two workers seem to have one address; give each its own advertised_url")
