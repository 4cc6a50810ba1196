"""One worker process, from its first check to its exit."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from socket import socket
from threading import Timer
from typing import Any

from streams.config.settings import Settings
from streams.errors import UserError
from streams.runtime import allocator, metrics
from streams.runtime.app import build_app
from streams.runtime.cluster import Cluster
from streams.runtime.directory import Directory
from streams.runtime.errors import RetriableError, kafka_failures
from streams.runtime.folder import clear_unused_slots, own_folder
from streams.runtime.serving import listen, own_url, serving
from streams.runtime.task_manager import TaskManager
from streams.runtime.visitor_key import agree_on_key
from streams.stages.stage import StageKind
from streams.stages.tasks import Tasks

STALL_SECONDS = 45
STOP_SECONDS = 5

log = logging.getLogger(__name__)


def run(
    settings: Settings,
    stages: Sequence[StageKind],
    create_web: Callable[[Settings, Tasks], object],
    *,
    mock: bool = False,
    on_ready: Callable[[], None] = lambda: None,
    on_forced_exit: Callable[[], None] = lambda: None,
) -> None:
    """Work until SIGINT or SIGTERM. Call it on the main thread.

    With `mock`, the broker is librdkafka's mock cluster, and `topics.needed` must exist on it.
    A stop that takes too long ends the process, and then only `on_forced_exit` can clean up.
    """
    allocator.keep_lean()
    with listen(settings) as listener:
        cluster = Cluster(settings, mock)
        try:
            cluster.survey()
            with kafka_failures("look up the visitor key"):
                key = settings.visitor_key or agree_on_key(settings)
        except RetriableError as error:
            raise UserError(str(error)) from None
        settings = replace(settings, visitor_key=key)

        async def work(folder: Path, listener: socket) -> None:
            app = build_app(settings, stages, folder, own_url(settings), check_crcs=not mock)
            app.manager = manager = TaskManager(settings, stages, cluster, app)
            metrics.stalled_seconds.set_function(lambda: s.seconds if (s := manager.stall) else 0)
            with serving(create_web(settings, Directory(manager, stages)), listener):
                await _until_stopped(manager, on_ready, on_forced_exit)

        with own_folder(settings, cluster.topic_ids) as folder:
            asyncio.run(work(folder, listener))


async def _until_stopped(
    manager: TaskManager, on_ready: Callable[[], None], on_forced_exit: Callable[[], None]
) -> None:
    async def run_faust() -> None:
        await manager.app.start()
        await manager.app.wait_until_stopped()
        raise manager.app.crash_reason or RuntimeError("Faust has stopped")

    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, signalled.set)
    watched = [
        run_faust(),
        _announce(manager, on_ready),
        _watch_rebalances(manager),
        signalled.wait(),
    ]
    endings: list[asyncio.Future[Any]] = [
        asyncio.wrap_future(manager.failure),
        *map(asyncio.ensure_future, watched),
    ]
    [ending, *_], others = await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    manager.stop()
    # Faust's thread waits for ever on a broker that is gone, and would keep the process alive.
    last_resort = Timer(STOP_SECONDS, _exit_now, [ending.exception(), on_forced_exit])
    last_resort.daemon = True
    last_resort.start()
    await manager.app.stop()
    last_resort.cancel()
    for other in others:
        other.cancel()
    ending.result()
    log.info("stopped")


async def _announce(manager: TaskManager, on_ready: Callable[[], None]) -> None:
    """Log each change between ready, waiting and stalled."""
    said, is_first = "waiting for work", True
    while True:
        await asyncio.sleep(0.1)
        stall = manager.stall
        state = "stalled" if stall else "ready" if manager.is_ready else "waiting for work"
        if state == said:
            continue
        said = state
        if stall:
            log.warning(state, extra={"cause": stall.cause})
        else:
            log.info(state, extra=manager.summary)
        if state == "ready":
            await asyncio.to_thread(clear_unused_slots, manager.app.conf.tabledir)
            if is_first:
                is_first = False
                on_ready()


async def _watch_rebalances(manager: TaskManager) -> None:
    """Break up a rebalance that has stalled."""
    patience_seconds = STALL_SECONDS + manager.settings.takeover_seconds
    recovered, retried_at = 0, time.monotonic()
    while True:
        await asyncio.sleep(0.1)
        if recovered != manager.app.tables.progress:
            recovered = manager.app.tables.progress
            manager.rebalance.made()
        excused_seconds = time.monotonic() - max(retried_at, manager.kept_out_at)
        idle_seconds = min(manager.rebalance.idle_seconds, excused_seconds)
        if manager.tasks is None and idle_seconds > patience_seconds:
            retried_at = time.monotonic()
            manager.fail(
                RetriableError(f"no work has come from Kafka at {manager.settings.brokers}")
            )


def _exit_now(error: BaseException | None, clean_up: Callable[[], None]) -> None:
    clean_up()
    if error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
    os._exit(1 if error else 0)
