import threading
from unittest.mock import ANY

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import leads_to, routes, trends
from mining.panes import gather
from mining.questions import patterns
from streams.web import questions
from tests.mining.questions import naive
from tests.mining.traffic import browsing, with_crawler
from tests.stages.timeline import HOUR, NOON
from tests.web.served import Served

HOURS = [[tuple(visit) for visit in browsing(hour, 30, "abcdef", 5) if visit] for hour in range(4)]
HOURS[2].append(("a", "rare", "b"))
VISITS = [visit for hour in HOURS for visit in hour]
CRAWL = [f"crawl{n}" for n in range(100)]


@pytest.fixture(scope="module")
def shop():
    served = Served(support=0.1, max_length=4)
    for hour, visits in enumerate(HOURS):
        served.add(visits, at=NOON + hour * HOUR + 60)
    return served


def listed(answer):
    return [(tuple(p["pattern"]), p["count"]) for p in answer["patterns"]]


def test_the_list_of_patterns(shop):
    answer = shop.ask("patterns", limit=1, offset=1)
    every = naive.patterns(VISITS, len(VISITS) / 10, max_length=4)
    (pages, count), total = every[1], len(VISITS)
    assert answer.pop("since") <= "2026-03-04T12:00:00Z"
    assert answer == {
        "site": "shop",
        "partial": False,
        "notes": [],
        "view": "window",
        "until": "2026-03-04T16:00:00Z",
        "visits": total,
        "support": 0.1,
        "complete": True,
        "cut": [],
        "total": len(every),
        "patterns": [
            {"pattern": list(pages), "count": count, "max_count": count, "support": count / total}
        ],
    }


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    question=st.fixed_dictionaries(
        {},
        optional={
            "only": st.sampled_from(["closed", "maximal"]),
            "starts": naive.paths,
            "contains": st.sampled_from([("a",), ("b", "c"), ("rare",), ("none",)]),
            "ends": naive.paths,
            "min_length": st.integers(1, 3),
            "max_gap": st.integers(0, 1),
            "max_length": st.integers(1, 5),
        },
    ),
    percent=st.sampled_from([None, 1, 4, 10, 25]),
    top=st.sampled_from([None, None, 3, 60]),
    hours=st.sampled_from([(0, 4), (0, 4), (1, 3), (2, 3)]),
)
def test_any_question_of_the_window_equals_brute_force(shop, question, percent, top, hours):
    visits = [visit for hour in HOURS[slice(*hours)] for visit in hour]
    span = {"since": NOON + hours[0] * HOUR + 5, "until": NOON + hours[1] * HOUR - 5}
    given = {"support": percent and f"{percent}%", "top": top}
    answer = shop.ask(
        "patterns", limit=9999, **question, **span, **{k: v for k, v in given.items() if v}
    )
    usual = 0 if top and question.get("only") != "maximal" else 10
    least = (percent or usual) * len(visits) / 100
    assert listed(answer) == naive.patterns(visits, least, **{"max_length": 4} | question)[:top]
    assert (answer["visits"], answer["total"]) == (len(visits), len(answer["patterns"]))


@pytest.mark.parametrize("percent", [6, 10, 30])
@pytest.mark.parametrize("question", [{}, {"only": "closed"}, {"starts": ("b",), "min_length": 2}])
def test_all_time(shop, percent, question):
    answer = shop.ask("patterns", view="all", support=f"{percent}%", **question)
    least = percent * len(VISITS) / 100
    assert listed(answer) == naive.patterns(VISITS, least, max_length=4, **question)


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"view": "all", "max_gap": 0}, "max_gap needs the visits"),
        ({"view": "all", "since": NOON}, "since needs the visits"),
        ({"view": "all", "support": 0.01}, "above the error"),
        ({"view": "all", "top": 5_000}, "all time keeps only"),
        ({"support": "5"}, "support: a share is above 0 and at most 1"),
        ({"support": "nan"}, "not a share"),
        ({"since": "yesterday"}, "since: 'yesterday' is not a time"),
        ({"since": NOON + 1, "until": NOON}, "since is after until"),
    ],
)
def test_a_refusal_gives_its_reason(shop, params, reason):
    assert reason in shop.ask("patterns", status=400, **params)["detail"]


def test_inexact_counts_carry_bounds_and_are_not_condensed():
    served = Served(support=0.2)
    served.add(["ab"] * 980 + ["x"] * 20)
    served.add(["x"] * 1_000)
    (late,) = served.ask("patterns", view="all", contains="x")["patterns"]
    assert late["count"] < 1_020 <= late["max_count"]
    assert "exact counts" in served.ask("patterns", 400, view="all", only="closed")["detail"]


def test_a_crawler_cuts_the_list_but_not_the_other_answers():
    served = Served(max_patterns=3_000, min_count=5)
    served.add(with_crawler([["a", "b"]] * 490, CRAWL))
    answer = served.ask("patterns")
    assert not answer["complete"]
    assert answer["cut"][0][0] in CRAWL
    assert "more than 3,000" in served.ask("patterns", 400, only="closed")["detail"]
    closed = served.ask("patterns", only="closed", max_length=100, top=2)
    assert listed(closed)[0] == (("a", "b"), 490)
    assert [route["count"] for route in served.ask("routes")["routes"]] == [490, 10]


@pytest.mark.parametrize("path", [(), ("a",), ("a", "b"), ("rare",), ("none",)])
def test_paths_equal_brute_force(shop, path):
    visits, span = HOURS[1] + HOURS[2], {"since": "2026-03-04T13:00:00Z", "until": NOON + 3 * HOUR}
    for question, truth in (("next", naive.following), ("previous", naive.preceding)):
        answer = shop.ask(question, page=path, **span)
        assert {n["page"]: (n["count"], n["times"]) for n in answer["pages"]} == truth(visits, path)
        assert (answer["since"], answer["until"]) == (
            "2026-03-04T13:00:00Z",
            "2026-03-04T15:00:00Z",
        )
        assert answer["visits"] == len(visits)
    steps = shop.ask("funnel", page=(*path, "b"), **span)["steps"]
    reached = [naive.count(visits, (*path, "b")[: n + 1]) for n in range(len(path) + 1)]
    assert [step["count"] for step in steps] == reached
    slots = shop.ask("history", page=path)["slots"]
    assert [(s["count"], s["visits"]) for s in slots] == [
        (naive.count(h, path), len(h)) for h in HOURS
    ]
    nodes = shop.ask("flow", page=path, **span)["nodes"]
    assert sum(n["count"] for n in nodes if n["step"] == 1) == sum(
        bool(naive.runs(visit, path)) for visit in visits
    )


def test_answers_follow_the_window_as_panes_come_merge_and_leave():
    served = Served(window_visits=400, support=0.5)
    for step in range(60):
        visits = [["a", *visit, f"once{step}"] for visit in browsing(step, 1 + step % 17, "bcd")]
        served.add(visits, at=NOON + (step // 4 - step % 3) * HOUR, site="sliding")
        window = list(gather(served.miner._sites["sliding"]._window.miner.panes))
        found = served.ask("previous", site="sliding", limit=999)["pages"]
        assert {n["page"]: (n["count"], n["times"]) for n in found} == naive.preceding(window, ())
        steps = served.ask("funnel", site="sliding", page=["b", "c"])["steps"]
        assert steps[1]["count"] == naive.count(window, "bc")
    assert served.ask("pages", site="sliding", search="once0")["pages"] == []


def test_a_span_is_kept_to_the_second():
    served = Served()
    served.add(["a"] * 120, at=[NOON + 60 * minute for minute in range(120)])
    kolkata = {"since": "2026-03-04T18:00:00+05:30", "until": "2026-03-04T19:00:00+05:30"}
    answer = served.ask("funnel", page="a", **kolkata)
    assert (answer["since"], answer["until"]) == ("2026-03-04T12:30:00Z", "2026-03-04T13:30:00Z")
    assert (answer["visits"], answer["partial"], answer["notes"]) == (60, False, [])


def test_a_span_that_is_not_held_says_so_and_blames_no_page():
    served = Served(window_visits=100, history_days=0)
    served.add(["ab"] * 150, at=[NOON + second for second in range(150)])
    for span, visits, note in [
        ({"since": 0, "until": NOON - HOUR}, 0, "the visits are whole from 2026-03-04T12:00:50Z"),
        ({"since": NOON + 49}, 100, "the visits are whole from 2026-03-04T12:00:50Z"),
        ({"until": NOON - HOUR}, 0, "No visit before until is held."),
    ]:
        answer = served.ask("funnel", page="a", **span)
        assert (answer["visits"], answer["partial"], len(answer["notes"])) == (visits, True, 1)
        assert note in answer["notes"][0]
    assert not served.ask("funnel", page="a", since=NOON + 50)["partial"]


def test_a_span_from_before_the_first_visit_suggests_no_loss():
    served = Served(window_visits=100)
    served.add(["ab"] * 150, at=[NOON + second for second in range(150)])
    answer = served.ask("funnel", page="a", since=0)
    note = "The site's visits begin 2026-03-04T12:00:00Z, and none has been let go."
    assert (answer["visits"], answer["notes"]) == (150, [note])


def test_an_until_alone_names_the_since_that_reaches_the_older_visits():
    served = Served(window_visits=100)
    served.add(["ab"] * 150, at=[NOON + second for second in range(150)])
    for until, in_window, held in [(NOON + 20, 0, 20), (NOON + 60, 10, 60)]:
        answer = served.ask("funnel", page="a", until=until)
        assert (answer["visits"], answer["partial"]) == (in_window, True)
        advice, _, since = answer["notes"][0].rstrip(".").rpartition(" ")
        assert advice.endswith("To add the older visits, set since to")
        answer = served.ask("funnel", page="a", since=since, until=until)
        assert (answer["visits"], answer["notes"]) == (held, [])


def test_slips_in_naming_pages(shop):
    assert shop.ask("leads-to", 422, page=["a", "b"])["detail"] == "give page only once"
    shop.ask("funnel", 422)
    assert shop.ask("next", page="a")["notes"] == []
    for span in ({}, {"since": NOON + HOUR}):
        notes = shop.ask("funnel", page=["raer", "a"], **span)["notes"]
        assert notes == ["No visit has the page raer. Did you mean rare?"]


def test_pages_are_searched_by_name(shop):
    found = shop.ask("pages", search="A")["pages"]
    assert found == [{"page": "a", "count": naive.count(VISITS, "a")}, {"page": "rare", "count": 1}]


def test_routes_of_the_window_and_of_a_span(shop):
    for visits, span in ((VISITS, {}), (HOURS[3], {"since": NOON + 3 * HOUR})):
        found = shop.ask("routes", limit=3, **span)["routes"]
        assert [naive.count(visits, r["pattern"]) for r in found] == [r["count"] for r in found]
        picked = routes(visits, 3, support=0.1, min_count=1)
        assert [tuple(r["pattern"]) for r in found] == [route.pages for route in picked] != []


def test_leads_and_trends_are_the_librarys():
    served, usual = Served(), ["hfg"] * 40 + ["hf"] * 10 + ["hsg"] * 10 + ["hs"] * 90
    for hour in range(6):
        served.add(usual, at=NOON + hour * HOUR)
    served.add(usual + ["xy"] * 60, at=NOON + 6 * HOUR)

    answer = served.ask("leads-to", page="g", exclude="s", **{"from": "h"})
    (lead,) = leads_to(usual * 7, "g", start="h", exclude="s").paths
    (found,) = answer["paths"]
    assert found.pop("pattern") == ["f"]
    assert found == pytest.approx({name: getattr(lead, name) for name in found})
    assert (answer["visits"], answer["count"], answer["converted"]) == (1_110, 1_050, 350)

    answer = served.ask("trends")
    first = trends(usual + ["xy"] * 60, usual * 6).trends[0]
    assert first.p_value < answer["trends"][0]["p_value"] < 1e-9  # only the site's has times
    assert answer["trends"][0] == vars(first) | {"pattern": ["x", "y"], "p_value": ANY}
    assert answer["recent"] == {
        "since": "2026-03-04T18:00:00Z",
        "until": "2026-03-04T19:00:00Z",
        "visits": 210,
    }
    steady = served.ask("trends", until=NOON + 6 * HOUR, split=NOON + 2.5 * HOUR)
    assert (steady["trends"], steady["recent"]["visits"]) == ([], 450)


QUESTIONS = [
    "patterns",
    "routes",
    "next",
    "previous",
    "flow",
    "funnel",
    "leads-to",
    "trends",
    "history",
    "pages",
    "tags",
    "visits",
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_an_empty_span_an_unknown_site_and_the_schema(shop, question):
    needed = {"page": "a"} if question in ("funnel", "leads-to") else {}
    answer = shop.ask(question, **needed, until=NOON - HOUR)
    assert "no parameter 'suport'" in shop.ask(question, 422, **needed, suport=1)["detail"]
    assert answer["visits"] == 0
    shop.ask(question, status=404, site="nowhere", **needed)
    openapi = shop.client.get("/openapi.json").json()
    route = openapi["paths"][f"/api/sites/{{site}}/{question}"]["get"]
    name = route["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
    assert openapi["components"]["schemas"][name]["properties"].keys() == answer.keys()
    assert {"since", "until"} <= {parameter["name"] for parameter in route["parameters"]}


def test_a_query_that_runs_out_of_time_stops_and_gives_up_its_turn(shop, monkeypatch):
    clock = iter(range(0, 10**6, 1_000))
    with monkeypatch.context() as patch:
        patch.setattr(questions, "monotonic", lambda: next(clock))
        assert "too long" in shop.ask("patterns", status=504, max_gap=1)["detail"]
    assert shop.ask("patterns", max_gap=1)["total"]


def test_a_costly_query_holds_up_neither_mining_nor_quick_questions(monkeypatch):
    served, began, may_end = Served(), threading.Event(), threading.Event()
    served.add(["ab"])
    find, answers = patterns.find, []

    def slow_find(*args, **options):
        options["progress"](0)
        began.set()
        may_end.wait(60)
        return find(*args, **options)

    monkeypatch.setattr(patterns, "find", slow_find)
    asker = threading.Thread(target=lambda: answers.append(served.ask("patterns", max_gap=0)))
    asker.start()
    assert began.wait(60)
    served.add(["ab"])
    assert served.ask("patterns")["visits"] == served.ask("funnel", page="a")["visits"] == 2
    may_end.set()
    asker.join()
    assert listed(answers[0]) == [(("a",), 1), (("b",), 1), (("a", "b"), 1)]
