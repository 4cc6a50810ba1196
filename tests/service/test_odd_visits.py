"""Bad lines and odd times through real Kafka. Each test has a site of its own on one worker."""

import json
import time

import pytest

from tests.kafka.deployment import Deployment
from tests.kafka.waiting import eventually
from tests.service.answers import answer, assert_is_exact, counts_in, span

HOUR = 3600
NOON = 1_709_553_600  # 2024-03-04T12:00:00Z


@pytest.fixture(scope="module")
def kafka(brokers, tmp_path_factory):
    with Deployment(brokers, tmp_path_factory.mktemp("odd"), window_visits=1000) as deployment:
        deployment.worker()
        yield deployment


def send(kafka, site, visits, at):
    """Publish in order, wait until they are counted, and give the site's window."""
    [worker] = kafka.workers
    expected = worker.visits().get(site, 0) + len(visits)
    records = [{"site": site, "pages": pages, "time": at} for pages in visits]
    kafka.produce(kafka.topics.visits, records, partition=0)
    eventually(lambda: worker.visits().get(site) == expected)
    return answer(worker, site, "window")


def test_a_malformed_line_is_rejected_and_the_others_count(kafka):
    record = b'["/a"]\n{"pages": ["/jane@example.org"\n{"pages": []}\n["/a"]'
    kafka.produce(kafka.topics.visits, [record], partition=1)
    eventually(lambda: kafka.workers[0].visits().get("default") == 2)
    eventually(lambda: len(kafka.read(kafka.topics.rejected)) == 2)
    reports = [json.loads(record.value()) for record in kafka.read(kafka.topics.rejected)]
    assert sorted((r["line"], r["reason"]) for r in reports) == [
        (2, "not JSON"),
        (3, "not a visit"),
    ]
    places = {(r["topic"], r["partition"], r["offset"]) for r in reports}
    assert places == {(kafka.topics.visits, 1, 0)}
    assert "jane" not in str(reports)


def test_a_late_visit_joins_its_slot_or_only_all(kafka):
    send(kafka, "late", [["/now"]] * 5, NOON)
    send(kafka, "late", [["/late"]] * 6, NOON - 167 * HOUR)
    window = send(kafka, "late", [["/too-late"]] * 7, NOON - 167 * HOUR - 1)
    assert counts_in(window) == {("/now",): 5, ("/late",): 6}
    assert counts_in(answer(kafka.workers[0], "late", "all"))["/too-late",] == 7


def test_an_old_log_replays_as_it_happened(kafka):
    for day in (0, 4, 8):
        window = send(kafka, "old", [[f"/day/{day}"]] * 5, f"1995-07-0{day + 1}T00:30:00Z")
    assert counts_in(window) == {("/day/4",): 5, ("/day/8",): 5}
    assert (window["since"], window["until"]) == ("1995-07-05T00:00:00Z", "1995-07-09T01:00:00Z")


def test_a_time_years_ahead_counts_as_the_latest(kafka):
    send(kafka, "ahead", [["/a"]] * 5, NOON)
    window = send(kafka, "ahead", [["/b"]] * 5, time.time() + 5 * 365 * 24 * HOUR)
    assert counts_in(window) == {("/a",): 5, ("/b",): 5}
    assert span(window) == (NOON, NOON + HOUR)


def test_of_a_burst_larger_than_the_window_the_last_visits_stay(kafka):
    send(kafka, "burst", [["/before"]] * 50, NOON - HOUR)
    burst = [["/", f"/{n // 300}", f"/x/{n % 7}"] for n in range(5000)]
    window = send(kafka, "burst", burst, NOON)
    assert 990 < window["visits"] <= 1000
    assert_is_exact(window, burst[-window["visits"] :])


def test_an_unknown_site_is_not_found(kafka):
    response = kafka.workers[0].request("/api/sites/nowhere/patterns")
    assert response.status_code == 404
    assert "/api/sites" in response.json()["detail"]
