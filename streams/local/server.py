"""One server process, from its first check to its exit."""

import logging
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from threading import Event

from mining.packing import NewerVersion
from streams.config.settings import Settings
from streams.errors import UserError
from streams.local.pipeline import Pipeline
from streams.local.sign_outs import SignOuts
from streams.local.store import folder_of, open_store
from streams.runtime import allocator
from streams.runtime.serving import listen, own_url, serving
from streams.stages.stage import StageKind
from streams.stages.tasks import Tasks, Unavailable

LINE_BYTES = 200  # by which unread bytes are reckoned as records

log = logging.getLogger(__name__)


class LocalTasks:
    """The server's side of `Tasks`: each stage has one task, and all are here."""

    stall = ""
    pipeline: Pipeline | None = None  # until its first commit

    def __init__(self, settings: Settings) -> None:
        self.signed_out = SignOuts(folder_of(settings) / "signed-out")

    @property
    def is_ready(self) -> bool:
        return self.pipeline is not None

    def partitions(self, stage: str) -> int:
        return 1

    def shown(self, stage: str, partition: int) -> object:
        return self._ready().shown[stage]

    def lag(self, stage: str, partition: int) -> int:
        return -(-self._ready().unread_bytes // LINE_BYTES) if stage == "click-intake" else 0

    def _ready(self) -> Pipeline:
        if self.pipeline is None:
            raise Unavailable("the server is starting")
        return self.pipeline


def run(
    settings: Settings,
    stages: Sequence[StageKind],
    create_web: Callable[[Settings, Tasks], object],
    patterns: Sequence[str],
    site: str | None,
) -> None:
    """Work until SIGINT or SIGTERM. Call it on the main thread."""
    allocator.keep_lean()
    stopped, tasks = Event(), LocalTasks(settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    try:
        with (
            open_store(settings) as store,
            listen(settings) as listener,
            closing(Pipeline(settings, stages, patterns, site, store)) as pipeline,
            serving(create_web(settings, tasks), listener),
        ):
            is_behind = pipeline.round(time.time())
            tasks.pipeline = pipeline
            log.info("ready", extra={"url": own_url(settings), "files": pipeline.files})
            if not pipeline.files:
                log.warning("no file matches yet", extra={"patterns": patterns})
            was_behind = True
            while not stopped.is_set():
                if was_behind and not is_behind:
                    log.info("caught up")
                stopped.wait(0 if is_behind else settings.batch_wait_seconds)
                was_behind, is_behind = is_behind, pipeline.round(time.time())
    except NewerVersion as error:
        raise UserError(str(error)) from None
    log.info("stopped")
