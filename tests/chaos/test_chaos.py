from collections import deque

from tests.chaos.run import BROKER_RESTART, run

PLAN = [
    ("kill", "produced"),
    ("pause", "computed"),
    ("wipe", "committed"),
    BROKER_RESTART,
    ("remove and add", None),
    ("pause", "offsets sent"),
]


def test_every_promise_holds_through_one_fault_of_each_kind(tmp_path):
    assert sum(run(deque(PLAN), seed=1, folder=tmp_path)["faults"].values()) == len(PLAN)
