"""A worker with two tiny stages, to test the runtime apart from the mining.

A record on the visits topic is a site's name, which is counted, or `-name`, which deletes it.
"""

import zlib
from collections import Counter

import click
from fastapi import FastAPI, Request

from streams.cli.flags import with_settings
from streams.cli.main import Commands
from streams.runtime.logs import start_logging
from streams.runtime.worker import run
from streams.settings import Settings
from streams.stages.stage import Output, StageKind, Step
from streams.web import forwarding, probes


def partition_of(site, partitions):
    return zlib.crc32(site.removeprefix("-").encode()) % partitions


class Gathering:
    def __init__(self, settings, place, stored):
        self.settings = settings
        self.place = place
        self.counts = Counter({site: int(count) for site, count in stored.items()})
        self.taken = []

    def take(self, records, now):
        self.taken += [record.value.decode() for record in records]

    def is_due(self, now, caught_up):
        return bool(self.taken) and caught_up

    def step(self, now, caught_up):
        taken, self.taken = self.taken, []
        return self.account_for(taken)


class Regroup(Gathering):
    def account_for(self, sites):
        topic, partitions = self.settings.topics.by_site, self.place.internal_partitions
        return Step([Output(topic, None, s.encode(), partition_of(s, partitions)) for s in sites])


class Count(Gathering):
    def account_for(self, sites):
        for site in sites:
            if site.startswith("-"):
                del self.counts[site[1:]]
            else:
                self.counts[site] += 1
        touched = {site.removeprefix("-") for site in sites}
        writes = {
            site: b"%d" % self.counts[site] if self.counts[site] else None for site in touched
        }
        return Step(writes=writes, shown=dict(self.counts))


@forwarding.across("count")
def counts(shown):
    return shown


def create_web(settings, tasks):
    app = FastAPI()
    forwarding.install(app, settings, tasks)
    app.include_router(probes.router)

    @app.get("/api/sites")
    async def sites(request: Request):
        parts = await counts(request)
        return {"sites": [{"site": s, "visits": n} for part in parts for s, n in part.items()]}

    return app


@click.command()
@with_settings(Settings)
def worker(settings):
    start_logging(settings.log_level)
    stages = [StageKind("regroup", "visits", Regroup), StageKind("count", "by_site", Count)]
    run(settings, stages, create_web)


class OnlyTheWorker(Commands):
    def get_command(self, ctx, cmd_name):
        return worker


if __name__ == "__main__":
    OnlyTheWorker()()
