"""A broker, a worker and their traffic, all in this process."""

import os
import shutil
import signal
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import click

from mining import Visits
from streams.config.settings import Settings
from streams.demo.feed import HEAD_START_SECONDS, Feed, Stopped
from streams.demo.fitting import fitted
from streams.demo.report import WithFiles
from streams.demo.shop import FUNNEL, Shop
from streams.ingest.clicks.ingest_stats import IngestStats
from streams.ingest.records import records_of
from streams.runtime import topics, worker
from streams.runtime.mock import mock_cluster
from streams.runtime.serving import own_url
from streams.stages.catalog import STAGES
from streams.stages.tasks import Tasks
from streams.web.app import create_app

HISTORY_VISITS = 60_000


def run(settings: Settings, sites: Mapping[str, Visits] | None, read: IngestStats | None) -> None:
    """Until Ctrl-C. With no sites, the traffic is the simulated shop's.

    `read` is the stats of the clicks that the sites' visits were made from.
    """

    def create_web(settings: Settings, tasks: Tasks) -> object:
        return create_app(settings, WithFiles(tasks, read or IngestStats()))

    settings = replace(settings, partitions=1, batch_wait_seconds=0.5)
    if sites is None:
        settings = replace(settings, funnels=(*settings.funnels, FUNNEL), alert_seconds=30)
    else:
        settings = fitted(settings, sites.values(), time.time())
    needed = {topic.name: topic.partitions for topic in topics.needed(settings)}
    with mock_cluster(needed) as brokers, TemporaryDirectory(prefix="wornpath-") as folder:
        settings = replace(settings, brokers=brokers, data_dir=Path(folder))
        ready, stop = Event(), Event()
        with ThreadPoolExecutor(1, "feed") as thread:
            feeding = thread.submit(_feed, settings, sites, ready, stop)
            try:
                worker.run(
                    settings,
                    STAGES,
                    create_web,
                    mock=True,
                    on_ready=ready.set,
                    on_forced_exit=partial(_remove, folder),
                )
            finally:
                stop.set()
                ready.set()
        feeding.result()


def _remove(folder: str) -> None:
    for _ in range(10):  # RocksDB may add a file meanwhile
        shutil.rmtree(folder, ignore_errors=True)


def _feed(
    settings: Settings, sites: Mapping[str, Visits] | None, ready: Event, stop: Event
) -> None:
    ready.wait()
    if stop.is_set():
        return
    click.echo(f"Explorer  {own_url(settings)}")
    click.echo(f"Broker    {settings.brokers}  (try: wornpath watch --brokers {settings.brokers})")
    try:
        with suppress(Stopped):
            _play(Feed(settings, own_url(settings), stop), sites)
    except Exception:
        if not stop.is_set():
            os.kill(os.getpid(), signal.SIGTERM)  # ends the worker, after which `run` raises this
        raise


def _play(feed: Feed, sites: Mapping[str, Visits] | None) -> None:
    if sites is None:
        shop = Shop(time.time() - HEAD_START_SECONDS)
        feed.replay(shop.history(HISTORY_VISITS), HISTORY_VISITS)
        click.echo(
            "A week of a simulated shop is mined, and now it is live, at an hour in ten seconds. "
            "Ctrl-C stops it."
        )
        feed.go_live(shop, HISTORY_VISITS)
    else:
        visits = chain.from_iterable(starmap(records_of, sites.items()))
        mined = feed.replay(visits, sum(own.total for own in sites.values()))
        click.echo(f"All {mined:,} visits are mined. Ctrl-C stops the demo.")
