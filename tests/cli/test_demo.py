import json
import re
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mining import Visits
from streams.config.settings import Settings
from streams.demo.fitting import fitted
from tests.cli.demo import ask_everything, demo
from tests.ingest.logs import address, line
from tests.kafka.deployment import WORNPATH
from tests.kafka.waiting import eventually
from tests.mining.traffic import real_set
from tests.needs import ROOT, data
from tests.service.answers import assert_is_exact


def test_the_shop_shows_patterns_over_http_and_on_the_topic_and_stays_live(tmp_path):
    with demo(tmp_path) as (api, broker, _):
        ask_everything(api)
        found = api.get("/api/sites/shop/patterns", params={"ends": "/thank-you"}).json()
        assert ["/cart", "/checkout", "/thank-you"] in [p["pattern"] for p in found["patterns"]]
        watch = [*WORNPATH, "watch", "--brokers", broker, "--once", "--json"]
        published = subprocess.run(watch, cwd=ROOT, capture_output=True, check=True).stdout
        assert ["/cart", "/thank-you"] in [json.loads(r)["pattern"] for r in published.splitlines()]
        eventually(lambda: api.get("/api/sites").json()["sites"][0]["visits"] > found["visits"])
        [alert, *_] = eventually(lambda: api.get("/api/alerts").json()["alerts"])
        assert (alert["funnel"], alert["step"]) == ("checkout", "/thank-you")


def test_files_are_counted_in_full_though_the_broker_holds_far_less(tmp_path):
    with demo(tmp_path, *[data("sequences/nasa.txt.gz")] * 3) as (api, _, done):
        assert done.startswith(f"All {3 * 87_749:,} visits are mined")
        window = api.get("/api/sites/default/patterns", params={"limit": 100_000}).json()
        assert_is_exact(window, real_set("nasa") * 3)


def test_a_logs_health_report_is_served_and_knows_the_flags(tmp_path):
    lines = [
        line(page, at, address(visitor), method=method)
        for visitor in range(10)
        for at, (method, page) in enumerate([("GET", "/"), ("GET", "/a.png"), ("POST", "/pay")])
    ]
    (tmp_path / "access.log").write_text("\n".join(lines))
    with demo(tmp_path, tmp_path / "access.log", "--actions", "/join") as (api, _, _):
        report = api.get("/api/health").json()
    assert (report["lines"], report["visits"], report["steps"]) == (30, 10, 10)
    assert {d["reason"]: d["count"] for d in report["dropped"]} == {"asset": 10, "other method": 10}
    assert [suspect["toml"] for suspect in report["suspects"]] == ['actions = ["/join", "/pay"]']


HASTY = "from streams.runtime import worker; worker.STOP_SECONDS = 0; import streams.__main__"


def test_a_stop_that_takes_too_long_still_keeps_nothing(tmp_path):
    (file := tmp_path / "visits.txt").write_text("/ /cart\n")
    with demo(tmp_path, file, program=[sys.executable, "-c", HASTY]):
        assert list(tmp_path.glob("wornpath-*"))
    assert list(tmp_path.iterdir()) == [file]


def test_a_port_in_use_is_one_clear_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*WORNPATH, "demo", "--port", str(taken.getsockname()[1])]
        failed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert re.fullmatch(r"Error: cannot listen on .*port\n", failed.stderr)


@pytest.mark.parametrize(
    ("days_ago", "window_hours"),
    [([1.01, 1], 2.8), ([6, 1], 168), ([30, np.nan], 1008), ([1000, -99_999], 7 * 24 * 168)],
)
def test_the_window_is_fitted_to_the_files(days_ago, window_hours):
    now = 1_800_000_000
    traffic = replace(Visits.of(["a", "b"]), time=now - 86_400 * np.array(days_ago))
    settings = fitted(Settings(window_visits=1), [traffic], now)
    assert (settings.window_hours, settings.window_visits) == (window_hours, 2)
