"""The health report, on made-up logs and on the real ones."""

import shlex
import tomllib

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from mining import funnel, mine
from streams.cli.main import main
from streams.cli.reading import Files
from streams.config.settings import Settings
from streams.errors import UserError
from streams.ingest.clicks.health import health
from streams.web.app import create_app
from tests.ingest.logs import address, line, report_on, run_visits
from tests.needs import data
from tests.stages.pipeline import Pipeline

LINKED = {"referrer": "https://shop.test/"}


def shop():
    for visitor in range(30):
        who = address(visitor)
        for at, page in ((0, f"/browse/{visitor}"), (47, f"/product/{visitor}")):
            yield line(page, at, who, **LINKED)
            yield line("/logo", at + 1, who, **LINKED)
        yield line(f"/basket/add/{visitor}", 70, who, method="POST", status=302)
        yield line("/out", 75, who, status=302)
    yield from (line("/unread", 60 * minute, address(50), **LINKED) for minute in range(9))
    yield from (line(f"/product/{at}", 7 * at, address(51)) for at in range(25))


def pasted(report):
    return [shlex.split(text) for text in report.split("\n") if text.startswith("    --")]


def test_each_suspect_comes_with_its_flags():
    assert pasted(report_on(shop())) == [
        ["--exclude-pages", "/logo", "--exclude-pages", "/unread"],
        ["--drop-unreferred", "20"],
        ["--group-sections"],
        ["--actions", "/basket/add/*", "--actions", "/out"],
    ]


def test_only_a_question_that_seeks_routes_is_told_to_group_sections():
    log = "\n".join(text for text in shop() if "/browse/" in text or '"GET /product/' in text)
    flags = ["-", "--drop-unreferred", "20"]
    for question, is_told in (["routes"], True), (["funnel", "--page", "/product/*"], False):
        result = CliRunner().invoke(main, [*question, *flags], log)
        assert (result.exit_code, "--group-sections" in result.stderr) == (0, is_told)


def test_pasting_them_leaves_the_route_and_no_suspect():
    flags = [flag for suspect in pasted(report_on(shop())) for flag in suspect]
    records, report = run_visits("-", *flags, input="\n".join(shop()))
    route = ["/browse/*", "/product/*", "/basket/add/*", "/out"]
    assert [record["pages"] for record in records] == [route] * 30
    assert pasted(report) == []


def test_a_parameter_that_makes_pages_is_named_and_a_cache_buster_is_not():
    lines = [
        line(f"/app?screen={screen}&nonce={visitor}-{at}&sort={at}", 30 * at, address(visitor))
        for visitor in range(10)
        for at, screen in enumerate(["list", "item", "pay"])
    ]
    assert pasted(report_on(lines)) == [["--keep-query", "screen"]]


def test_neither_a_page_nor_what_a_scanner_tries_is_offered_as_an_action():
    lines = [line(page, 60 * at, **LINKED) for at, page in enumerate(["/login", "/docs/a"])]
    for at in range(5):
        lines += [line(page, at, method="POST", **LINKED) for page in ("/login", "/xmlrpc.php")]
        lines += [
            line("/docs", at, status=301, **LINKED),
            line("/up", at, address(1), method="POST"),
        ]
    assert pasted(report_on(lines)) == []


@pytest.mark.parametrize(
    "name", ["logs/nginx_shop.log.gz", "logs/nasa_jul95_common.log.gz", "events/puffy_shop.csv.gz"]
)
def test_each_hint_for_a_real_log_changes_its_steps(name):
    def steps(*flags):
        files = Files((str(data(name)),), settings=Settings(**dict(flags)))
        return [list(visits) for visits in files.read().values()], files.stats

    plain, stats = steps()
    suspects = health(stats, Settings()).suspects
    assert len(tomllib.loads("\n".join(s.toml for s in suspects))) == len(suspects) > 0
    for s in suspects:
        for value in zip(s.value) if isinstance(s.value, list) else [s.value]:
            assert steps((s.setting, value))[0] != plain, (s.setting, value)


def test_the_mattress_shop_is_one_site_with_its_funnel():
    site, visits = Files((str(data("events/puffy_shop.csv.gz")),)).read_one_site()
    path = ["product_added_to_cart", "checkout_started", "checkout_completed"]
    counts = [step.count for step in funnel(visits, path)]
    assert (site, counts) == ("puffy.com", pytest.approx([2_052, 199, 110], rel=0.03))


def test_what_a_quick_crawler_fetches_does_not_look_embedded():
    crawl = [line(f"/docs/{at}", at, **LINKED) for at in range(30)]
    assert "embedded" not in report_on(crawl)


def test_the_api_reports_the_same_over_all_tasks_and_after_a_restart():
    pipeline = Pipeline()
    for number, text in enumerate(shop()):
        pipeline.send(text, partition=number % 3)
    pipeline.run_out()
    for task in pipeline.tasks:
        task.restart()

    class Tasks:
        def of(self, stage):
            return {"click-intake": pipeline.intakes, "stitcher": pipeline.stitchers}.get(stage, [])

        def partitions(self, stage):
            return len(self.of(stage))

        def shown(self, stage, partition):
            return self.of(stage)[partition].last_checkpoint.shown

    report = (
        TestClient(create_app(pipeline.settings, Tasks()), "http://localhost")
        .get("/api/health")
        .json()
    )
    assert (report["lines"], report["visits"], report["warning"]) == (214, 32, None)
    assert {"reason": "redirect", "count": 30} in report["dropped"]
    assert [shlex.split(s["flags"]) for s in report["suspects"]] == pasted(report_on(shop()))
    assert tomllib.loads(report["suspects"][0]["toml"]) == {"exclude_pages": ["/logo", "/unread"]}


def test_if_nearly_every_line_is_dropped_it_says_so():
    lines = [line("/a")] + [line("/b", agent="-")] * 99
    assert "99.0% of the lines were dropped, most often as 'bot'" in report_on(lines)
    assert "Warning" not in report_on(lines[:5])


@pytest.mark.parametrize(
    ("name", "lines", "visits"),
    [
        ("logs/aws_elb.log", 2, 1),
        ("logs/caddy_json.log", 3, 1),
        ("logs/cloudfront_web.log", 1, 1),
        ("logs/iis_w3c.log", 1, 1),
        ("logs/vhost_common.log", 1, 0),  # a redirect
        ("logs/vhost_combined_big5.log", 1, 0),
        ("logs/elastic_apache_combined.log.gz", 10_000, 900),
        ("logs/nasa_jul95_common.log.gz", 7_084, 700),
        ("logs/nginx_shop.log.gz", 7_255, 70),
        ("events/nasa_19950801.tsv.gz", 30_969, 2_500),
        ("events/retentioneering_simple_shop.csv.gz", 35_381, 6_000),
    ],
)
def test_every_line_of_the_public_files_is_understood(name, lines, visits):
    records, report = run_visits(data(name))
    assert f"Lines: {lines:,}." in report
    assert visits <= len(records) <= 1.3 * visits
    assert not any(reason in report for reason in ("unknown format", "bad time", "no visitor"))


def test_diginetica_is_asked_about_and_then_read():
    file = data("events/diginetica_sample.csv.gz")
    with pytest.raises(UserError, match="order=NAME with one of 'timeframe'"):
        run_visits(file)
    records, _ = run_visits(file, "--fields", "order=timeframe")
    first = ["9654", "33043", "32118", "12352", "35077", "36118", "81766", "129055", "31331"]
    assert first in [record["pages"][:9] for record in records]


def test_the_shop_logs_logo_and_helper_frame_are_no_steps():
    records, _ = run_visits(data("logs/nginx_shop.log.gz"))
    pages = {page for record in records for page in record["pages"]}
    assert "/basket/checkout" in pages
    assert not pages & {"/settings/logo", "/amp-helper-frame.html", "/basket/cities"}


def test_the_shop_log_gives_real_routes_at_the_second_try():
    file = data("logs/nginx_shop.log.gz")
    advice = [flags for flags in pasted(run_visits(file)[1]) if flags[0] != "--actions"]
    records, _ = run_visits(file, *(flag for flags in advice for flag in flags))
    found = [p.pages for p in mine([r["pages"] for r in records], min_count=2) if len(p.pages) > 1]
    assert ("/m/browse/*", "/m/filter/*", "/m/product/*") in found
    sections = {
        page.removeprefix("/m").split("/")[1]
        for pages in found[:10]
        for page in pages
        if page != "/m"
    }
    assert sections <= {"", "index", "browse", "filter", "product", "search"}
