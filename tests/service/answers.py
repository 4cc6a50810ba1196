"""What a running service says, and the checks of it against `mine`."""

from datetime import datetime
from math import ceil

from mining import mine
from tests.kafka.waiting import eventually
from tests.mining.oracle import counts


def answer(worker, site, view):
    return worker.get(f"/api/sites/{site}/patterns", view=view, limit=100_000)


def counts_in(answer):
    assert answer["total"] == len(answer["patterns"])
    return {tuple(found["pattern"]): found["count"] for found in answer["patterns"]}


def exact(visits, least):
    """At the service's default `max_length`, and with pages as text."""
    found = counts(mine(visits, min_count=least, max_length=8))
    return {tuple(map(str, pattern)): count for pattern, count in found.items()}


def threshold(visits, support=0.01):
    return max(5, ceil(round(support * visits, 6)))


def span(answer):
    return tuple(datetime.fromisoformat(answer[end]).timestamp() for end in ("since", "until"))


def assert_keeps_ssm_promise(answer, visits, support=0.01):
    assert (answer["visits"], answer["complete"]) == (len(visits), True)
    truth, least = (
        exact(visits, threshold(len(visits), support / 2)),
        threshold(len(visits), support),
    )
    assert {p for p, count in truth.items() if count >= least} <= counts_in(answer).keys()
    for found in answer["patterns"]:
        assert found["count"] <= truth[tuple(found["pattern"])] <= found["max_count"]
        assert found["max_count"] - found["count"] <= support / 2 * len(visits)


def assert_is_exact(answer, visits, support=0.01):
    assert (answer["visits"], answer["complete"]) == (len(visits), True)
    assert counts_in(answer) == exact(visits, threshold(len(visits), support))


def assert_topics_agree_with_api(kafka, worker, site):
    views = {view: answer(worker, site, view) for view in ("all", "window")}

    def compare():  # a consumer sees a transaction a moment after its producer does
        patterns, statuses = kafka.fold(kafka.topics.patterns), kafka.fold(kafka.topics.status)
        for view, listed in views.items():
            shown = counts_in(listed)
            own = [r for r in patterns if (r["site"], r["view"]) == (site, view)]
            assert {tuple(record["pattern"]) for record in own} == shown.keys()
            assert all(
                abs(shown[tuple(r["pattern"])] - r["count"]) <= 0.05 * r["count"] for r in own
            )
            [status] = [r for r in statuses if (r["site"], r["view"]) == (site, view)]
            assert (status["visits"], status["complete"]) == (listed["visits"], listed["complete"])

    eventually(compare, 30)
