"""The controls take every key, and an answer is only ever that of the question on the page."""

import re
from math import comb

import pytest
from playwright.sync_api import expect

from tests.web.explorer.driving import send
from tests.web.explorer.sites import records

PATTERN_HEADS = ["pattern", "count", "max_count", "support"]


def test_a_time_can_be_typed_and_applies_at_once(explore):
    ui = explore("site=shop&view=patterns")
    expect(ui.page.locator("#scope")).to_contain_text(re.compile("Asia/(Kolkata|Calcutta)"))
    ui.box("Time").focus()
    ui.keys.press("End")
    expect(ui.page.get_by_label("From")).to_have_value("2026-03-04T17:30")
    delay = ui.delay()
    ui.keys.press("Tab")
    ui.keys.type("030420260730P")  # 14:00 UTC
    expect(ui.page.get_by_label("From")).to_have_value("2026-03-04T19:30")
    delay.wait_for_question()
    expect(ui.answer).to_be_empty()
    ui.keys.press("Tab")  # to the calendar's button
    ui.keys.press("Tab")
    expect(ui.page.get_by_label("Until")).to_be_focused()

    ui.keys.type("030420261030P")
    assert ["/ > /cart", "300", "300", str(2 / 3)] in ui.export(meanwhile=delay.end)
    ui.page.get_by_label("From").focus()
    ui.keys.type("030420260930P")
    ui.link("Visits").click()
    expect(ui.about).to_contain_text("150 visits")


@pytest.mark.parametrize("worker", ["serve"], indirect=True)
def test_a_length_of_time_before_now_is_shown_as_its_moment(explore):
    ui = explore("site=shop&view=patterns&since=14d&until=90m")
    ui.page.clock.set_fixed_time("2026-03-15T12:00:00Z")
    ui.page.reload()
    expect(ui.page.get_by_label("From")).to_have_value("2026-03-01T17:30")
    expect(ui.page.get_by_label("Until")).to_have_value("2026-03-15T16:00")


def test_an_exact_name_wins_and_a_slip_gets_a_link(explore):
    ui = explore("site=museum&view=visits")
    ui.keys.press("/")
    ui.keys.type("/history")
    expect(ui.page.get_by_role("listbox").get_by_role("option").first).to_have_text(
        "/history2 visits"
    )
    ui.keys.press("Enter")
    expect(ui.heading).to_contain_text("2 visits took this path")

    ui.link("Visits").click()
    for typed in ("/product/4", " /product/4 ", "/product/4/", "https://shop.test/product/4?a=1"):
        ui.enter("Add a step", typed)
        expect(ui.heading).to_have_text("3 visits, the latest first")
        expect(ui.steps).to_have_text(["/product/4"])
        ui.page.get_by_label("Remove /product/4").click()
    ui.enter("Add a step", "/histroy")
    expect(ui.answer).to_contain_text("No visit has the page /histroy. Did you mean /history?")
    ui.link("/history").click()
    expect(ui.heading).to_have_text("2 visits, the latest first")


def test_steps_that_are_typed_quickly_keep_their_order(explore):
    ui = explore("site=shop&view=funnel")
    delay = ui.delay()
    ui.enter("Add a step", "/", "/guide/", "/cart", "/thanks")
    ui.keys.type("/half")
    delay.wait_for_question()
    delay.end()
    expect(ui.row("/thanks")).to_contain_text("280")
    expect(ui.steps).to_have_text(["/", "/guide", "/cart", "/thanks"])
    expect(ui.box("Add a step")).to_be_focused()
    expect(ui.box("Add a step")).to_have_value("/half")


def test_the_support_is_a_percentage_and_the_export_is_its_answer(explore):
    ui = explore("site=shop&view=patterns")
    delay = ui.delay()
    ui.retype("Support", "60")
    file = ui.export(meanwhile=delay.end)
    assert file == [PATTERN_HEADS]

    ui.retype("Support", "0.5")
    expect(ui.row("/fees/cart/thanks")).to_contain_text("4.2%")
    ui.retype("At least", "700")
    assert [row[:2] for row in ui.export()[1:]] == [["/ > /cart", "700"], ["/ > /fees", "700"]]
    expect(ui.heading).to_have_text("2 patterns")
    ui.retype("Support", "200")
    expect(ui.problem).to_contain_text("the support is a percentage above 0 and at most 100")


def test_a_paused_page_exports_and_pages_the_counts_that_it_shows(explore, worker):
    visits = records("paused", [list("abcdefg")] * 5)
    send(worker, visits)
    ui = explore("site=paused&view=patterns")
    with ui.page.expect_response(re.compile("whole=true")) as response:
        ui.pause()
    response.value.finished()
    send(worker, visits)
    with ui.page.expect_response(re.compile("/api/sites\\?")):
        ui.poll()
    ui.link("Next").click()
    expect(ui.page.locator(".pager")).to_contain_text("51 to 100")
    expect(ui.about).to_contain_text("5 visits")
    assert [row[1] for row in ui.export()[1:]] == ["5"] * 120


def test_a_list_of_over_100_000_patterns_is_exported_whole(explore):
    ui = explore("site=deep&view=patterns&min_count=2")
    total = sum(comb(18, length) for length in range(2, 9))
    expect(ui.heading).to_have_text(f"{total:,} patterns")
    assert len({row[0] for row in ui.export()[1:]}) == total > 100_000


def test_another_time_begins_on_the_first_page(explore):
    ui = explore("site=lists&view=patterns&offset=150")
    ui.link("Next").focus()
    ui.keys.press("Enter")
    expect(ui.page.locator(".pager")).to_contain_text("201 to 250")
    expect(ui.link("Next")).to_be_focused()
    ui.box("Time").focus()
    ui.keys.press("ArrowDown")
    expect(ui.page.locator("#answer tbody tr")).to_have_count(4)


def test_sites_can_be_searched_and_a_new_one_appears(explore, worker):
    ui = explore("site=shop&view=visits")
    names = [f"site-{number}" for number in range(300)]
    send(worker, [{"site": name, "pages": [f"/{name}"]} for name in names + names[10:]])
    with ui.page.expect_response(lambda own: "/api/sites?" in own.url and "site-299" in own.text()):
        ui.poll()
    ui.enter("Site", "site-2")
    expect(ui.answer.locator(".page")).to_have_text(["/site-2"])
    ui.keys.type("e-29\n")
    expect(ui.page.get_by_role("listbox").get_by_role("option")).to_have_count(11)
    expect(ui.page).to_have_title(re.compile("site-2 "))
    ui.keys.press("ArrowUp")
    ui.keys.press("Enter")
    expect(ui.answer.locator(".page")).to_have_text(["/site-299"] * 2)


def test_a_refusal_and_an_empty_answer_speak_of_the_controls(explore):
    ui = explore("site=shop&view=patterns&among=all&max_gap=0&contains=/offer&ends=/cart")
    expect(ui.problem).to_contain_text("all time keeps counts and no visits")
    expect(ui.problem).not_to_contain_text(re.compile("view=|max_gap"))
    ui.link("Ask about the current window").press("Enter")
    ui.link("Remove the conditions").press("Enter")
    expect(ui.row("/new/offer")).to_contain_text("600")
    ui.enter("With a page", "/offer", "/cart")
    ui.link("Remove the filters").press("Enter")
    expect(ui.about).to_contain_text("1,650 visits")
