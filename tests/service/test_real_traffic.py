"""Public clickstreams through real Kafka, a visit to a record, under random keys."""

import time

import psutil

from tests.mining.oracle import holds
from tests.mining.traffic import real_set, with_crawler
from tests.service.answers import (
    answer,
    assert_is_exact,
    assert_keeps_ssm_promise,
    assert_topics_agree_with_api,
    counts_in,
    exact,
    span,
    threshold,
)

JULY_1995 = 804_556_800
WEEK = 7 * 86_400


def records(site, visits, at=JULY_1995):
    return ({"site": site, "pages": pages, "time": at} for pages in visits)


def test_both_views_hold_through_kills_with_the_disk_kept_and_wiped(kafka):
    kafka.configure(partitions=3, support=0.005, batch_max=2000)
    nasa = real_set("nasa")
    month = [{"site": "nasa", "pages": v, "time": JULY_1995 + 30 * n} for n, v in enumerate(nasa)]
    worker = kafka.worker()

    def check(sent):
        worker.wait_for_visits({"nasa": sent})
        assert_keeps_ssm_promise(answer(worker, "nasa", "all"), nasa[:sent], 0.005)
        window = answer(worker, "nasa", "window")
        since, until = span(window)
        assert until - since == WEEK
        covered = [visit["pages"] for visit in month[:sent] if since <= visit["time"] < until]
        assert_is_exact(window, covered, 0.005)
        assert_topics_agree_with_api(kafka, worker, "nasa")

    def kill_in_the_midst(first, end):
        """Visits keep coming until the worker has mined some of them, and it dies at once."""

        def flow():
            for n, visit in enumerate(month[first:end]):
                if n and n % 500 == 0 and worker.is_running:
                    if worker.visits()["nasa"] > first or first + n + 500 >= end:
                        worker.kill()
                    time.sleep(0.02)
                yield visit

        kafka.produce(kafka.topics.visits, flow())
        assert not worker.is_running

    kafka.produce(kafka.topics.visits, month[:25_000])
    check(25_000)
    kill_in_the_midst(25_000, 55_000)
    worker.start()
    check(55_000)
    kill_in_the_midst(55_000, len(nasa))
    worker.wipe()
    worker.start()
    check(len(nasa))


def test_blow_ups_are_cut_at_the_defaults_and_spare_the_ordinary_patterns(kafka):
    ordinary, fifa = real_set("nasa")[:30_000], real_set("fifa")
    crawl = [f"/archive/{n}" for n in range(100)]
    crawled = with_crawler(ordinary, crawl)
    kafka.produce(kafka.topics.visits, [*records("crawled", crawled), *records("fifa", fifa)])
    worker = kafka.worker(batch_wait_seconds=1)
    worker.wait_for_visits({"crawled": len(crawled), "fifa": len(fifa)}, seconds=240)
    assert psutil.Process(worker.process.pid).memory_info().rss < 1500 * 2**20

    right = exact(ordinary, threshold(len(crawled)))
    for view in ("all", "window"):
        found = answer(worker, "crawled", view)
        assert not found["complete"]
        assert right.items() <= counts_in(found).items()

        found = answer(worker, "fifa", view)
        assert not found["complete"]
        for sample in found["patterns"][:: len(found["patterns"]) // 10]:
            count = sum(holds(visit, map(int, sample["pattern"])) for visit in fifa)
            assert sample["count"] <= count <= sample["max_count"]
    assert_topics_agree_with_api(kafka, worker, "fifa")

    kafka.produce(kafka.topics.visits, records("crawled", ordinary[:5000], JULY_1995 + WEEK))
    worker.wait_for_visits({"crawled": len(crawled) + 5000, "fifa": len(fifa)})
    assert_is_exact(answer(worker, "crawled", "window"), ordinary[:5000])
    assert_topics_agree_with_api(kafka, worker, "crawled")
