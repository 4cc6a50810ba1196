"""Compiles every kernel of a worker or server, by reading clicks, mining a shop and asking."""

import asyncio
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np

from mining import Visits
from streams.cli.reading import Files
from streams.config.settings import Settings
from streams.demo.shop import SITE, Shop
from streams.ingest.records import by_site
from streams.runtime.fetch import Fetch, RecordBatch
from streams.stages.miner.site import Site
from streams.stages.records import Records
from streams.web.app import create_app

CLICKS = [
    '10.0.0.1 - - [04/Mar/2026:10:00:00 +0000] "GET /?p=1 HTTP/1.1" 200 1 "-" "Firefox/140.0"',
    r'{"visitor": "v", "time": "2026-03-04T10:00:00Z", "url": "https://shop.example\/"}',
    "user,time,event,url\nu,1772618400,buy,/?utm_source=news\nu,1772618401,scroll,/",
    'user,time,page\nu,2026-03-04T10:00:00Z,"/"',
]
with tempfile.TemporaryDirectory() as folder:
    for text in CLICKS:
        (file := Path(folder, "clicks")).write_text(text)
        Files((str(file),)).read()
Records.of(Fetch("clicks", 0, 0, 0, [RecordBatch(0)], 0, 0).records).as_lines()

settings, archive = Settings(window_visits=15_000), {}
site, shop = Site(SITE, settings, {}, archive.get), Shop(time.time(), seed=0)
crawl = [f"/archive/{n}" for n in range(100)]
for size in (20_000, 10, 10, 1_000):
    visits = list(shop.history(size))
    for visit in visits[::30]:
        visit.pages, visit.elapsed = crawl[: size // 200] or visit.pages, None
    [(_, table)] = by_site(visits)
    site.add(table, time.time())
    archive |= site.archive()
    snapshot, _ = site.answer(time.time())
swarm = Visits.of(np.random.default_rng(0).choice(crawl[:40], (500, 150)).tolist())
site.add(replace(swarm, time=np.full(swarm.total, time.time())), time.time())
site.answer(time.time())
stored = {name: read() for name, read in site.parts().items()}
Site(SITE, settings, stored, archive.get).answer(time.time())

tasks = SimpleNamespace(partitions=lambda _: 1, shown=lambda *_: {SITE: snapshot})
app = create_app(settings, tasks)
ASKED = [
    {},
    {"page": "/cart"},
    {"where": "device=mobile"},
    {"page": ["/", "/cart"], "within": 60, "where": "device=mobile", "with": "/", "hide": "/sale"},
    {"only": "closed", "support": "5%"},
    {"max_gap_seconds": 60},
    {"page": "/cart", "since": 0},
    {"page": "/cart", "max_gap": 0, "at": "1=/checkout", "from": "/", "to": "/thank-you"},
    {"evaluate": True},
    {"unusual": True},
]


async def ask_everything() -> None:
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    for path in app.openapi()["paths"]:  # each route refuses the questions that are not its own
        for params in ASKED:
            if "{site}" in path:
                await client.get(path.format(site=SITE), params=params)


asyncio.run(ask_everything())
