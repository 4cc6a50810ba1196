"""Each record counts once, and the guards that make it so are needed."""

from collections import Counter
from signal import SIGKILL, SIGSTOP

import pytest
from confluent_kafka import Producer, TopicPartition

from streams.runtime.clients import client_config
from streams.runtime.cluster import Cluster
from streams.runtime.topics import changelog_of
from tests.chaos import faults
from tests.kafka.waiting import eventually


def passed_on(tally):
    return Counter(record.value() for record in tally.read(tally.topics.by_site))


def test_a_kill_at_each_point_of_a_step(tally):
    worker = tally.worker()
    for sent, point in enumerate(faults.IN_A_STEP, 1):
        faults.set_trap(worker, point, SIGKILL)
        tally.produce(tally.topics.visits, ["a", "d"] * 50)
        assert worker.process.wait(120) == -SIGKILL
        worker.start().wait_for_visits({"a": 50 * sent, "d": 50 * sent})
    assert passed_on(tally) == {b"a": 250, b"d": 250}


@pytest.mark.parametrize(("without", "counted"), [("nothing", 1), ("fencing", 2)])
def test_a_worker_that_wakes_after_its_successor_has_begun(tally, without, counted):
    faults.take_out(tally, without)
    sleeper = tally.worker()
    trap = faults.set_trap(sleeper, "computed", SIGSTOP)
    tally.produce(tally.topics.visits, ["a"])
    eventually(lambda: not trap.exists())
    successor = tally.worker()
    successor.wait_for_visits({"a": 1})
    sleeper.resume()
    eventually(lambda: sleeper.metric("wornpath_rebalances_total") > 1)
    sleeper.wait_for_visits({"a": counted})
    assert passed_on(tally) == {b"a": counted}


def test_a_fenced_task_starts_over_from_what_is_committed(tally):
    worker = tally.worker()
    identity = {"transactional.id": f"{changelog_of(tally.topics.visits, tally.settings)}-0"}
    Producer(client_config(tally.settings) | identity).init_transactions(60)
    tally.produce(tally.topics.visits, ["a"], partition=0)
    worker.wait_for_visits({"a": 1})
    assert worker.metric("wornpath_setbacks_total") == 1
    assert "fenced" in worker.log


def test_looking_up_offsets_does_not_wait_for_a_frozen_workers_transaction(kafka):
    kafka.produce(kafka.topics.visits, ["so that its leader is ready"], partition=0)
    cluster = Cluster(kafka.settings, is_mock=False)
    cluster.survey()
    frozen = Producer(client_config(kafka.settings) | {"transactional.id": kafka.settings.name})
    frozen.init_transactions(60)
    frozen.begin_transaction()
    offset = TopicPartition(kafka.topics.visits, 0, 7)
    frozen.send_offsets_to_transaction([offset], cluster.group_metadata, 60)
    assert cluster.source(kafka.topics.visits, 0).group_offset is None
    frozen.abort_transaction(60)
