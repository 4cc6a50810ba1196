"""The questions' commands, put to a running site in place of files."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from mining import questions
from mining.questions.patterns import ListedPattern, list_patterns
from streams.cli.main import main
from tests.mining.findings.shops import FUNNEL, MONDAY, Plant, shop
from tests.web.served import Served

PAGES = {
    "explain": FUNNEL,
    "funnel": FUNNEL,
    "leads-to": FUNNEL[-1:],
    "previous": ["/"],
    "next": ["/"],
}


def run(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The same visits in a file and at a URL."""
    fault = Plant("rate", MONDAY + 2 * 86_400, 0.1, {"device": "mobile"}, "/thanks")
    visits = [
        {"pages": visit.pages, "time": visit.time, "tags": visit.tags}
        for visit in shop(0, 6_000, 3, [fault]).records()
    ]
    file = tmp_path_factory.mktemp("site") / "visits.jsonl"
    file.write_text("\n".join(map(json.dumps, visits)))
    served = Served(min_count=5)
    served.send(visits)
    with served.listening() as url:
        yield file, url


@pytest.mark.parametrize("name", [question.name for question in questions.every()])
def test_a_running_site_is_reported_as_its_file_is(site, name):
    file, url = site
    flags = [f"--page={page}" for page in PAGES.get(name, ())]
    flags += ["--where=device!=tablet", f"--since={MONDAY}"]
    flags += ["--unusual", "--limit=3"] * (name == "visits")
    of_file = run(name, file, "--site", "shop", *flags).stdout
    assert run(name, "--url", url, *flags).stdout == of_file != ""


def test_with_no_url_it_asks_this_machine_and_says_how_to_see_a_finding(site):
    _, url = site
    told = run("explain", "--port", url.rpartition(":")[2], *(f"--page={page}" for page in FUNNEL))
    words = told.stderr.partition("To see those that stopped: wornpath ")[2].splitlines()[0].split()
    listed = run(*words)
    assert words[:3] == ["visits", "--url", url] and "These are 100 of" in listed.stderr
    visits = list(map(json.loads, listed.stdout.splitlines()))
    assert {visit["tags"]["device"] for visit in visits} == {"mobile"}
    assert all(FUNNEL[-2] in own["pages"] and FUNNEL[-1] not in own["pages"] for own in visits)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["routes", "--group-sections"], 2, "--group-sections is for files"),
        (["explain", "--funnels", "/a > /b"], 2, "--funnels is for files"),
        (["patterns", "--threads", 2], 2, "--threads is only for files"),
        (["routes", "--limit", 101], 1, "--limit: Input should be less than or equal to 100"),
        (["patterns", "--view", "all", "--max-gap", 0], 1, "--max-gap needs the visits"),
        (["routes", "--site", "blog"], 1, "no visits of a site named 'blog'"),
    ],
)
def test_what_a_running_site_cannot_answer_is_one_line(site, words, status, said):
    assert said in run(*words, "--url", site[1], status=status).stderr


def test_a_cut_list_says_so():
    served = Served(max_patterns=3_000, min_count=5)
    served.add([[f"/{n % 7}", f"/{n % 7}/more"] for n in range(490)])
    served.add([[f"/crawl/{n}" for n in range(100)]] * 20)
    with served.listening() as url:
        for name in ("patterns", "routes"):
            assert "some longer ones may be missing" in run(name, "--url", url).stderr
        assert "some longer ones may be missing" in run("report", "--url", url, "-o", "-").stdout


def test_a_count_that_is_not_exact_is_printed_with_its_bound():
    listed = list_patterns(["a"], min_count=1)
    listed.patterns.insert(0, ListedPattern(("b",), 990, 1_010, 0.5))
    _, table = listed.report()
    assert [row[0] for row in table.rows] == ["990..1,010", "1"]


def test_an_export_goes_through_a_link_a_pipe_or_a_dash(site, tmp_path, monkeypatch):
    def export(*flags):
        return run("export", "shop", "--url", site[1], "--where=device=tablet", *flags).stdout

    monkeypatch.chdir(tmp_path)
    expected, link, pipe = export(), tmp_path / "link", tmp_path / "pipe"
    assert export("--output", "-") == expected != ""
    link.symlink_to(tmp_path / "backup")
    export("--output", link)
    assert link.is_symlink() and link.read_text() == expected
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as thread:
        writing = thread.submit(export, "--output", pipe)
        assert pipe.read_text() == expected
    assert not writing.result() and pipe.is_fifo()
