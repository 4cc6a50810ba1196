"""Alerts in the miner and over HTTP, on a clock that the tests move."""

import json
from threading import Event

import pytest

from mining.times import DAY, HOUR, WEEK
from streams.stages.messages import wrap
from streams.stages.miner import checks
from tests.mining.findings.shops import MONDAY, Plant, shop
from tests.web.served import Served

NOON = MONDAY + 9 * DAY + 12 * HOUR
FUNNELS = ("buy=/cart > /checkout > /thanks",)
MOBILE = {"device": "mobile"}


class Watched(Served):
    """A live shop, which has been mined up to an hour before noon."""

    def __init__(self, *plants, **settings):
        self.published = []
        super().__init__(**{"funnels": FUNNELS, "support": 0.2, "max_length": 2, **settings})
        self.traffic = shop(0, 100_000, 11, plants, rates=(0.5, 0.7, 0.7))
        self.sent_until, self.now = 0, NOON - HOUR
        self.catch_up()

    def checkpoint(self):
        self.last = super().checkpoint()
        topic = "wornpath.alerts"
        self.published += [json.loads(own.value) for own in self.last.outputs if own.topic == topic]
        return self.last

    def catch_up(self):
        time = self.traffic.time
        if (new := self.traffic.take((time >= self.sent_until) & (time < self.now))).total:
            self.fetch(wrap("shop", new, "wornpath.by-site", 1))
            self.checkpoint()
        self.sent_until = self.now

    def check(self, caught_up=True):
        self.miner.is_due(self.now, caught_up)
        checks.checker.submit(int).result()
        if self.miner.is_due(self.now, caught_up):
            self.checkpoint()

    def run(self, hours, is_sent=True, **how):
        """Until so many hours after noon."""
        while self.now < NOON + hours * HOUR:
            self.now += HOUR / 2
            if is_sent:
                self.catch_up()
            self.check(**how)

    @property
    def news(self):
        return [(own["kind"], own["reason"] or own["state"]) for own in self.published]

    def listed(self, **params):
        return self.client.get("/api/alerts", params=params).json()["alerts"]


def fault(hours=99):
    return Plant("rate", NOON, 0.1, MOBILE, "/thanks", NOON + hours * HOUR, "500 /pay")


def test_a_fault_is_told_once_at_each_end_through_restarts(caplog):
    caplog.set_level("INFO", "streams.stages.miner.alerts")
    site = Watched(fault(hours=3), window_hours=24)  # so what is usual comes from history
    site.run(0)
    assert site.listed() == [] and site.last.conditions == {"alert": []}
    site.run(2)
    [began] = site.published
    assert (began["funnel"], began["step"], began["where"]) == ("buy", "/thanks", MOBILE)
    assert began["earlier_visits"] > 10_000 and "met 500 /pay" in began["sentence"]
    assert site.client.get(f"/api/sites/shop/{began['link']}").json()["total"] >= began["visits"]
    [logged] = caplog.records
    assert (logged.getMessage(), logged.finding) == ("alert began", began["sentence"])

    site.restart()
    assert site.listed() == site.listed(site="shop", state="began") == [began]
    assert site.listed(site="blog") == site.listed(state="ended") == []
    labels = {"site": "shop", "kind": "rate", "funnel": "buy", "step": "/thanks"}
    assert site.last.conditions == {"alert": [labels | {"segment": "device=mobile"}]}
    site.run(6)
    site.restart()
    site.run(8)
    assert site.news == [("rate", "began"), ("rate", "recovered")]
    [ended] = site.listed()
    assert ended == site.published[1] and ended["id"] == began["id"]
    assert ended["until"] == "2026-03-11T15:00:00Z" and site.last.conditions == {"alert": []}


def test_a_site_that_falls_silent_alerts_by_the_workers_clock():
    site = Watched(Plant("volume", NOON, 0, until=NOON + 3 * HOUR), funnels=())
    site.run(1.5)
    assert "there have been no visits" in site.published[0]["sentence"]
    site.run(7)
    assert site.news == [("volume", "began"), ("volume", "recovered")]


def test_an_alert_is_withdrawn_when_the_visits_were_only_late():
    site = Watched()
    site.run(2, is_sent=False)
    site.run(4)
    assert site.news == [("volume", "began"), ("volume", "withdrawn")]


def test_a_backlog_or_an_old_log_is_no_outage():
    site = Watched()
    site.run(3, is_sent=False, caught_up=False)
    site.now += 2 * DAY
    site.run(53, is_sent=False)
    assert site.news == []


@pytest.mark.parametrize(
    "reason", ["not watched", "turned off", "site removed", "lasted a week"], ids=str
)
def test_an_alert_that_cannot_recover_still_ends(reason):
    site = Watched(fault())
    site.now = NOON + 2 * HOUR
    site.catch_up()
    site.check()
    if reason == "site removed":
        site.forget()
    elif reason == "lasted a week":
        site.now += WEEK + 1
    else:
        site.restart(**{"funnels": ()} if reason == "not watched" else {"alert_seconds": 0})
    for _ in range(2):
        site.now += 300
        site.check()
    assert site.news == [("rate", "began"), ("rate", reason.replace("turned off", "not watched"))]
    assert bool(site.stored) == bool(site.listed()) == (reason != "site removed")


def test_mining_goes_on_during_a_check_and_a_forgotten_site_gets_no_alert():
    site, gate = Watched(fault()), Event()
    site.now = NOON + 2 * HOUR
    site.catch_up()
    checks.checker.submit(gate.wait)
    try:
        assert not site.miner.is_due(site.now, True)
        site.forget()
        site.add(["ab"], at=site.now)
        assert site.visits() == {"shop": 1}
    finally:
        gate.set()
    site.check()
    assert site.news == []


def test_a_check_that_fails_is_logged_and_made_again(monkeypatch, caplog):
    site = Watched(fault())
    with monkeypatch.context() as broken:
        broken.delattr(checks, "check")
        site.run(2)
    assert "checking site 'shop' for alerts failed" in caplog.text and site.news == []
    site.run(2.5)
    assert site.news == [("rate", "began")]


def test_history_that_does_not_fit_in_memory_is_done_without(monkeypatch):
    monkeypatch.setattr(checks, "MOST_BYTES", 0)
    site = Watched(fault(), window_hours=48)
    site.run(2)
    assert site.published[0]["earlier_visits"] < 5_000


def test_the_funnels_are_shown_and_a_step_that_no_visit_takes_is_logged_once(caplog):
    site = Watched(funnels=("shop/buy=/cart > /thank", "/ > /sale"))
    assert site.client.get("/api/settings").json()["funnels"] == [
        {"site": "shop", "name": "buy", "path": ["/cart", "/thank"]},
        {"site": None, "name": "/ > /sale", "path": ["/", "/sale"]},
    ]
    assert [own["name"] for own in site.ask("explain")["funnels"]] == ["/ > /sale", "buy"]
    site.run(0)
    [warning] = caplog.records
    assert warning.funnel == "buy" and "Did you mean /thanks?" in warning.cause
