"""The documented commands that need no broker."""

import json
import re

import pyarrow.parquet

from tests.docs.pages import PAGES, Command, commands
from tests.docs.rotated_logs import RotatedLogs
from tests.kafka.waiting import eventually
from tests.needs import ROOT

FIRST_SCREEN = commands("README.md", "Wornpath")
ONE_SERVER = commands("README.md", "On one server")
OWN_LOG = commands("README.md", "On your own log")
LOGS = commands("logs.md", "Connect your logs")
SERVE, *EXPORT = commands("server.md")
RESULTS = commands("results.md")
PREDICTION = commands("prediction.md")
EXPLAIN = commands("findings.md", "Explain")
REPORT = commands("findings.md", "The report")


def test_make_demo_prints_the_address_of_the_explorer(terminal):
    demo, test = FIRST_SCREEN
    assert test.line.startswith("make test ")  # which is what runs this
    printed = terminal.start(Command(f"cd {ROOT}"), demo)
    eventually(lambda: f"http://127.0.0.1:{terminal.port}" in printed())
    assert "<html" in terminal.get("/").text


def test_a_log_gives_its_leads_its_routes_and_an_explorer(terminal):
    explain, leads_to, routes, demo = OWN_LOG
    printed = terminal.start(demo)
    assert "1,500 visits" in terminal.run(explain).stderr
    assert " /guide\n" in terminal.run(leads_to).stdout
    assert "/ > /guide > /cart > /checkout\n" in terminal.run(routes).stdout
    eventually(lambda: "All 1,500 visits are mined" in printed())
    funnel = terminal.get("/api/sites/default/funnel", page=["/guide", "/checkout"]).json()
    assert [step["count"] for step in funnel["steps"]] == [500, 400]


def test_a_server_loads_old_logs_follows_the_newest_and_exports_them(terminal):
    logs = RotatedLogs(terminal)
    serve, explain, by_device = ONE_SERVER
    assert serve.line.startswith(SERVE.line)
    terminal.start(serve)
    logs.assert_are_loaded_and_followed()
    assert "the funnel: /cart > /checkout > /thanks" in terminal.run(explain).stderr
    assert "desktop: " in terminal.run(by_device).stdout
    terminal.run(*EXPORT)
    assert len((terminal.folder / "visits.jsonl").read_text().splitlines()) == logs.reached()[0]
    assert pyarrow.parquet.read_table(terminal.folder / "desktop.parquet").num_rows == 910


def test_the_rules_are_tried_on_a_file(terminal):
    visits, mine = LOGS
    assert "1,500  23.1%  asset" in terminal.run(visits).stderr
    records = (terminal.folder / "visits.jsonl").read_text().splitlines()
    assert json.loads(records[0])["pages"] == ["/", "/guide", "/cart", "/checkout"]
    assert len(records) == 1500
    patterns = terminal.run(mine).stdout
    assert "/ > /fees\n" in patterns and "/widgets" not in patterns


def test_the_finding_is_the_one_shown(terminal):
    for command in EXPLAIN:
        assert terminal.run(command).stdout == command.shown
    terminal.run(*REPORT)
    assert EXPLAIN[-1].shown.strip() in (terminal.folder / "week.html").read_text()


def test_the_predictions_are_those_shown(terminal):
    for command in PREDICTION:
        assert terminal.run(command).stdout == command.shown


def test_the_results_are_those_shown(terminal):
    for command in RESULTS:
        assert terminal.run(command).stdout == command.shown
    forms = re.findall(r"^\| `(--\w+)` \| `(.*)` \|$", PAGES["results.md"], re.MULTILINE)
    assert forms
    for flag, shown in forms:
        assert shown in terminal.run(Command(f"wornpath mine visits.txt {flag}")).stdout.split("\n")
