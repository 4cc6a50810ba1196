"""`explain` and `trends` on shops whose truth is known. `benchmarks.findings` runs many more."""

from dataclasses import replace
from functools import partial
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from mining import Refusal, Visits, explain, funnel, list_visits, trends
from mining.asking.scope import read_time
from mining.asking.source import Source
from mining.tags import Tag
from mining.times import DAY, HOUR
from tests.mining.findings.shops import FUNNEL, MONDAY, Plant, is_found, scenes, shop

TUESDAY = MONDAY + 15 * DAY + 10 * HOUR
MOBILE = {"device": "mobile"}
BROKEN = Plant("rate", TUESDAY, 0.4, MOBILE, "/thanks", error="500 /pay")


@pytest.fixture(scope="module")
def broken():
    return shop(0, 60_000, 21, [BROKEN])


@pytest.mark.parametrize("scene", scenes(0, 21))
@pytest.mark.parametrize("seed", range(3))
def test_a_planted_cause_comes_first_and_alone(scene, seed):
    plants = scenes(seed, 21, fall=0.6)[scene]
    visits = shop(seed, 60_000, 21, plants)
    found = explain(visits, FUNNEL).findings
    assert len(found) == len(plants)
    assert all(any(is_found(plant, own, visits) for own in found) for plant in plants)


@pytest.mark.parametrize("seed", [81_021, 81_023, 81_038])
def test_two_causes_that_share_a_step_and_many_visits_keep_their_own_times(seed):
    plants = scenes(seed, 28, fall=0.9)["two causes"]
    visits = shop(seed, 10_000, 28, plants)
    found = explain(visits, FUNNEL).findings[:2]
    assert all(any(is_found(plant, own, visits) for own in found) for plant in plants)


@pytest.mark.parametrize(("visits", "days"), [(10_000, 28), (50_000, 7)])
def test_an_ordinary_shop_has_no_findings(visits, days):
    shops = [shop(seed, visits, days) for seed in range(20)]
    assert sum(bool(explain(own, FUNNEL).findings) for own in shops) <= 1
    sunday = MONDAY + (days - 1) * DAY
    for span in ({}, {"since": sunday}, {"since": sunday, "until": sunday + 6 * HOUR}):
        answers = [trends(own, **span) for own in shops[:10]]
        assert not any(answer.trends or answer.volume for answer in answers)


def test_a_finding_is_true_by_a_recount_and_says_so_in_a_sentence(broken):
    (found,) = explain(broken, FUNNEL).findings
    since = found.since.timestamp()
    then, now = (funnel(broken, FUNNEL, where=MOBILE, **{e: since})[1:] for e in ("until", "since"))
    assert [found.earlier_visits, found.earlier_count] == [step.count for step in then]
    assert [found.visits, found.count] == [step.count for step in now]
    assert (found.before, found.after) == (then[1].rate, now[1].rate)
    truth = shop(0, 60_000, 21)
    lost = funnel(truth, FUNNEL)[2].count - funnel(broken, FUNNEL)[2].count
    assert found.lost == pytest.approx(lost, rel=0.2)

    error, page = found.clues
    met = list_visits(broken, since=since, where={"error": "500 /pay"}).total
    assert error.share == page.share == met / (found.visits - found.count)
    assert found.sentence.startswith(
        f"Since Tuesday 17 March {found.since:%H}:00 UTC, mobile visits go from /checkout to "
        f"/thanks {found.after:.0%} of the time, down from {found.before:.0%}. That is about "
    )
    assert f"{error.share:.0%} of those that stopped met 500 /pay." in found.sentence
    assert found.sentence.endswith("passed /declined.")


def test_the_link_gives_the_visits_behind_it_within_the_scope(broken):
    where = ["device=mobile", "device=desktop", "source!=news"]
    (found,) = explain(broken, FUNNEL, where=where, without="/sale").findings
    values = parse_qs(urlsplit(found.link).query)
    behind = list_visits(broken, values.pop("page"), since=values.pop("since")[0], **values)
    assert behind.total == found.visits


def test_a_fall_with_no_clue_says_that_none_was_found(broken):
    said = "  No error or page stands out among those that stopped."
    plain = explain(broken, FUNNEL, where="error=(none)", without="/declined")
    assert said not in explain(broken, FUNNEL).report()
    assert said in plain.report() and not plain.findings[0].clues


def test_with_no_steps_it_takes_the_named_funnels_or_else_the_main_routes(broken):
    answer = explain(broken)
    assert answer.funnels[0].path == FUNNEL
    assert [(own.step, own.where, own.funnel) for own in answer.findings] == [
        ("/thanks", MOBILE, None)
    ]
    named = Source(
        broken, funnels={"pay": FUNNEL[1:], "all": FUNNEL, "browse": ("/", "/product/*")}
    )
    assert [(own.step, own.funnel in ("pay", "all")) for own in explain(named).findings] == [
        ("/thanks", True)
    ]


def test_split_names_the_time_and_a_span_reaches_back_for_its_baseline(broken):
    (found,) = explain(broken, FUNNEL, split=TUESDAY + 90).findings
    assert (found.since.timestamp(), found.where) == (TUESDAY + 90, MOBILE)
    (found,) = explain(broken, FUNNEL, since=TUESDAY, until=TUESDAY + 2 * DAY).findings
    assert is_found(BROKEN, found, broken)
    assert explain(broken, FUNNEL, until=TUESDAY).findings == []


def test_versus_says_where_a_variant_differs_and_for_whom():
    visits = shop(1, 60_000, 7)
    variant = Tag.of(["a", "b"], np.random.default_rng(0).integers(2, size=visits.total))
    assert (
        explain(
            replace(visits, tags={**visits.tags, "variant": variant}), FUNNEL, versus="variant=b"
        ).findings
        == []
    )
    worse = Plant("rate", 0, 0.6, {"source": "google", "browser": "Safari"}, "/checkout")
    (found,) = explain(shop(1, 60_000, 7, [worse]), FUNNEL, versus="source=google").findings
    assert (found.step, found.where, found.since) == ("/checkout", {"browser": "Safari"}, None)
    assert found.sentence.startswith("With source=google, visits with browser=Safari go from /cart")


@pytest.mark.parametrize("hours_ago", [1, 10, 19])
def test_a_burst_of_visits_that_stop_is_one_loss_whatever_tags_they_share(hours_ago):
    visits = shop(hours_ago, 100_000, 21)
    tags = {"device": "desktop", "browser": "Firefox", "source": "google"}
    stops = visits.rows.label[visits.rows.start[1:] - 1] == visits.pages.index("/cart")
    alike = np.flatnonzero(stops & Plant("rate", 0, 1, tags).covers(visits.time, visits.tags))
    more = visits.take(np.append(np.arange(visits.total), alike[:150]))
    more.time[visits.total :] = MONDAY + 21 * DAY - hours_ago * HOUR + np.arange(150)
    (loss,) = (own for own in explain(more, FUNNEL).findings if own.lost > 0)
    usual = funnel(visits, FUNNEL, where=tags)[1].rate
    assert loss.step == "/checkout" and loss.where.items() <= tags.items()
    assert loss.lost == pytest.approx(150 * usual, rel=0.25)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_fault_of_three_tags_is_one_loss(seed):
    tags = {"device": "mobile", "browser": "Chrome", "source": "google"}
    visits = shop(seed, 200_000, 21, [Plant("rate", TUESDAY, 0.1, tags, "/thanks")])
    (loss,) = explain(visits, FUNNEL).findings
    lost = funnel(shop(seed, 200_000, 21), FUNNEL)[2].count - funnel(visits, FUNNEL)[2].count
    assert loss.where.items() <= tags.items()
    assert loss.lost == pytest.approx(lost, rel=0.2)


@pytest.mark.parametrize(
    ("steps", "options", "said"),
    [
        (FUNNEL, {}, "Nothing changed"),
        ([*FUNNEL[:2], "/thankyou"], {}, "no visit went on from /checkout to /thankyou"),
        (["/basket", "/thanks"], {"versus": "device=mobile"}, "no visit reached /basket"),
        (FUNNEL[::-1], {}, "could not be examined from /checkout on"),
        (FUNNEL, {"where": ["country=C19", "device=tablet"]}, "as only"),
        (FUNNEL, {"where": "device=phone"}, "the scope holds no visits"),
        (FUNNEL, {"versus": "device=phone"}, "nothing to compare"),
        (FUNNEL, {"until": MONDAY + HOUR}, "too little time"),
    ],
)
def test_only_what_was_examined_is_called_unchanged(steps, options, said):
    answer = explain(shop(0, 10_000, 7), steps, **options)
    *_, last = answer.report()
    assert said in last
    assert answer.unexamined == ([] if said == "Nothing changed" else [last])


def test_a_named_funnel_that_was_not_examined_is_told_beside_the_findings(broken):
    answer = explain(Source(broken, funnels={"pay": FUNNEL, "join": ("/", "/joined")}))
    assert [own.funnel for own in answer.findings] == ["pay"]
    assert [own[:37] for own in answer.unexamined] == ["The funnel join could not be examined"]


def test_times_may_be_lengths_of_time_before_now(broken, monkeypatch):
    monkeypatch.setattr("mining.asking.scope.now", lambda: MONDAY + 21 * DAY + 0.5)
    ago = {"since": "2w", "until": "90m", "split": "134h"}
    times = {"since": MONDAY + 7 * DAY, "until": MONDAY + 21 * DAY - 5_400, "split": TUESDAY}
    for question in (partial(explain, broken, FUNNEL), partial(trends, broken, max_length=2)):
        assert question(**ago) == question(**times)
    assert [read_time(own) - MONDAY for own in ("20.5d", "0s")] == [DAY / 2, 21 * DAY]
    assert read_time("9" * 400 + "w") == 0
    for slip in ("-14d", "14y", "d", "14dd"):
        with pytest.raises(Refusal, match="how long ago, as 90m"):
            explain(broken, since=slip)


def test_each_episode_has_its_own_end():
    spans = [(MONDAY + day * DAY, MONDAY + day * DAY + 16 * HOUR) for day in (9, 16)]
    gaps = [Plant("volume", since, 0, until=until) for since, until in spans]
    fault = Plant("rate", MONDAY + 12 * DAY, 0.2, MOBILE, "/checkout", MONDAY + 13 * DAY)
    visits = shop(2, 100_000, 21, [*gaps, fault])
    found = sorted(explain(visits, FUNNEL).findings, key=lambda own: own.since)
    assert [own.kind for own in found] == ["volume", "rate", "volume"]
    assert [(own.since.timestamp(), own.until.timestamp()) for own in found[::2]] == spans
    assert abs(found[1].until.timestamp() - fault.until) <= HOUR
    assert "there were no visits" in found[0].sentence
    for span in (
        {"since": spans[1][0] - DAY},
        dict(zip(("since", "until"), spans[1], strict=True)),
    ):
        (gap,) = trends(visits, **span).volume
        assert (gap.since.timestamp(), gap.visits) == (spans[1][0], 0)


def test_a_rise_counts_the_visits_of_its_last_unfinished_hour():
    end = MONDAY + 10 * DAY
    usual = [{"pages": ["/"], "time": time} for time in range(MONDAY, end, 120)]
    times = [*range(end - HOUR, end, 30), *range(end, end + 1_800)]
    (found,) = explain(usual + [{"pages": ["/"], "time": time} for time in times], ["/"]).findings
    assert (found.kind, -found.lost) == ("volume", pytest.approx(len(times), abs=30))


@pytest.mark.parametrize(
    ("days", "hours", "ended_ago"), [(7, 8, 7_000), (14, 1, 7_000), (14, 8, 0)]
)
def test_one_burst_is_one_finding(days, hours, ended_ago):
    """It fills its first or last hour in part, or has only one earlier week to be set against."""
    burst, end = shop(1, 9_000, 1), MONDAY + days * DAY - ended_ago
    burst = replace(burst, time=np.linspace(end - hours * HOUR, end - 1, burst.total))
    found = explain(Visits.join([shop(0, 20_000, days), burst]), FUNNEL).findings
    [rise] = [own for own in found if own.kind == "volume"]
    assert (rise.where, -rise.lost) == ({}, pytest.approx(burst.total, rel=0.15))


def test_a_burst_on_top_of_a_lasting_rise_is_told_too():
    usual, burst = shop(0, 30_000, 21), shop(1, 20_000, 1)
    burst = replace(burst, time=np.linspace(TUESDAY, TUESDAY + 2 * HOUR - 1, burst.total))
    visits = Visits.join([usual, usual.take(usual.time > MONDAY + 11 * DAY), burst])
    rises = [own for own in explain(visits, FUNNEL).findings if own.kind == "volume"]
    assert [own.until is None for own in rises] == [True, False]


def test_a_segment_that_stops_coming_is_a_volume_and_no_rate():
    plant = Plant("volume", TUESDAY, 0, {"campaign": "outlet"})
    visits = shop(3, 60_000, 21, [plant])
    (found,) = explain(visits, FUNNEL).findings
    assert is_found(plant, found, visits)


def test_of_tags_that_say_the_same_the_device_is_named(broken):
    twins = dict.fromkeys(["browser", "device", "os"], broken.tags["device"])
    assert [own.where for own in explain(replace(broken, tags=twins), FUNNEL).findings] == [MOBILE]


def test_a_stray_time_is_no_outage(broken):
    time = broken.time.copy()
    time[:2] = 0, MONDAY + 900 * DAY
    assert [own.kind for own in explain(replace(broken, time=time), FUNNEL).findings] == ["rate"]


@pytest.mark.parametrize("times", [[], [5], [5, 5], [5, 4_000], [5, None], [0, 9e10]])
@pytest.mark.parametrize("way", [{}, {"split": 6}, {"versus": "os=a"}, {"since": 7}, {"until": 3}])
def test_too_little_to_go_on(times, way):
    visits = Visits.of([{"pages": ["a", "b"], "time": time} for time in times])
    assert explain(visits, "a", **way).findings == explain(visits, **way).findings == []


def test_visits_with_no_times_are_refused():
    with pytest.raises(Refusal, match="no times"):
        explain([["a", "b"]] * 9, ["a", "b"])


def test_trends_compare_a_span_with_what_came_before_it():
    day = Plant("rate", MONDAY + 9 * DAY, 0.25, {}, "/thanks", MONDAY + 10 * DAY)
    answer = trends(shop(4, 17_000, 14, [day]), since=day.since, until=day.until)
    assert answer.earlier.until == answer.recent.since == answer.since
    assert (answer.trends[0].pattern[-1], answer.trends[0].rising) == ("/thanks", False)


def test_trends_tell_of_a_rate_that_fell_while_its_count_held():
    def day(carts):
        return (
            [["/", "/cart", "/pay"]] * 500
            + [["/", "/cart"]] * (carts - 500)
            + [["/"]] * (5_000 - carts)
        )

    more, fewer = trends(day(1_500), day(1_000)).trends
    assert (more.pattern, more.rising, more.rate) == (("/", "/cart"), True, None)
    assert (fewer.pattern, fewer.rising) == (("/cart", "/pay"), False)
    assert (fewer.earlier_rate, fewer.rate) == (1 / 2, 1 / 3)
