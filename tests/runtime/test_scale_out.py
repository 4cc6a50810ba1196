"""Several real workers."""

from urllib.parse import quote

from tests.kafka.deployment import Deployment
from tests.kafka.waiting import eventually
from tests.runtime.tally import PROGRAM
from tests.service import answers

SITES = ["shop", "blog", "docs", "two words", "ünï?code#%2F"]


def patterns(site):
    return f"/api/sites/{quote(site)}/patterns"


def test_any_worker_answers_for_any_site_and_a_takeover_gives_only_503(kafka):
    kafka.configure(token="between-workers")
    first, second = kafka.worker(wait=False), kafka.worker()
    first.get("/readyz")
    visits = [{"site": site, "pages": ["/", site]} for site in SITES] * 5
    kafka.produce(kafka.topics.visits, visits)

    def both_share_the_sites():
        return all(0 < worker.metric("wornpath_sites") < len(SITES) for worker in (first, second))

    first.wait_for_visits(dict.fromkeys(SITES, 5))
    eventually(both_share_the_sites)
    right = {site: first.get(patterns(site), min_length=2) for site in SITES}
    for site in SITES:
        assert answers.counts_in(right[site]) == {("/", site): 5}
        assert second.get(patterns(site), min_length=2) == right[site]
    for worker in first, second:
        assert worker.request(patterns("unknown")).status_code == 404
        eventually(lambda: worker.get("/api/lag")["records"] == 0)  # noqa: B023

    first.pause()
    refused = set()

    def all_are_right_or_refused():
        responses = {site: second.request(patterns(site), min_length=2) for site in SITES}
        for site, response in responses.items():
            if (response.status_code, response.headers.get("retry-after")) == (503, "1"):
                refused.add(site)
            elif response.json() != right[site]:
                raise RuntimeError(response.text)
        return all(response.is_success for response in responses.values())

    eventually(all_are_right_or_refused)
    assert refused


def test_sigterm_hands_over_to_a_spare_without_waiting_for_the_timeout(tally):
    tally.configure(partitions=1, takeover_seconds=600)
    first, spare = tally.worker(), tally.worker()
    tally.produce(tally.topics.visits, ["a"])
    spare.wait_for_visits({"a": 1})
    assert first.stop() == 0
    tally.produce(tally.topics.visits, ["a"])
    spare.wait_for_visits({"a": 2})


def test_two_deployments_share_an_input_topic_and_a_data_folder(tally, tmp_path):
    with Deployment(
        tally.settings.brokers, tmp_path / "other", visits_topic=tally.topics.visits
    ) as other:
        other.program = PROGRAM
        tally.produce(tally.topics.visits, ["a", "d"])
        folder = {"wait": False, "data_dir": tmp_path / "worker" / "data"}
        for worker in [tally.worker(**folder), tally.worker(**folder), other.worker(**folder)]:
            worker.wait_for_visits({"a": 1, "d": 1})
