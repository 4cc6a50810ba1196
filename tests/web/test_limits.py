from threading import Event

import httpx

from streams.web import limits
from tests.kafka.waiting import eventually
from tests.web.served import Served


def test_a_slow_question_times_out_and_keeps_its_place_until_it_ends(monkeypatch):
    monkeypatch.setattr(limits, "GRACE_SECONDS", 0)
    served, may_end = Served(max_queries=1, query_seconds=0.2), Event()
    served.app.get("/api/sites/shop/slow")(lambda: may_end.wait(60))
    with served.listening() as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert client.get("/api/sites/shop/slow", timeout=60).status_code == 504
        refusal = client.get("/api/sites/shop/patterns")
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")
        assert client.get("/healthz").status_code == 200
        may_end.set()
        eventually(lambda: client.get("/api/sites/shop/patterns").status_code == 404)
