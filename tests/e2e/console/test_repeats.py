"""Doubled presses, slow and lost responses, two tabs and two people, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.e2e.console.office import (
    THE_BOT,
    delay_responses,
    lose_responses,
    question,
    stop_clock,
    until,
)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def finished(office, text="thai"):
    office.say(path := office.server.begin(), 1, text).result()
    office.server.post(f"{path}/end")
    return path


@pytest.mark.slow
def test_a_lesson_whose_response_is_lost_or_slow_can_be_undone(office):
    page, before = office.on_duty("ana"), office.spent()
    lose_responses(page, "**/answer", times=1)
    office.say(first := office.server.begin(), 1, "thai")
    question(page).locator(".option").first.click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert office.spent() == before + 1

    release = delay_responses(page, "**/answer")
    office.say(second := office.server.begin(), 1, "indian")
    question(page).locator(".option").first.click()
    expect(page.get_by_text("Sending…")).to_be_visible()
    lose_responses(page, "**/undo", times=1)
    stop_clock(page)  # So that the two presses are as one, however busy the machine is.
    page.keyboard.type("uu")
    page.clock.resume()
    release()
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()
    assert [office.last_turn(path)["teacher"] for path in (first, second)] == ["ana", ""]

    delay_responses(page, "**/answer")
    reply = office.say(first, 2, "north")
    question(page, 2).locator(".option").first.click()
    until(page, reply.done)
    page.reload()
    expect(page.get_by_text("Not confirmed")).to_be_visible()
    page.keyboard.press("u")
    expect(page.get_by_text("Undone", exact=True)).to_have_count(2)
    assert office.spent() == before + 1


def test_the_next_person_at_a_browser_gets_nothing_of_the_last_ones(office):
    page = office.on_duty("ana")
    path, second = office.taught(page), office.tab(page, "#/live")
    expect(page.get_by_text("Your last lessons")).to_be_visible()
    expect(second.locator("#account")).to_contain_text("ana")
    button(page, "Sign out").click()
    page.get_by_label("Your key").fill(office.keys["owner"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("On duty")).to_be_visible()
    expect(page.get_by_text("Your last lessons")).to_have_count(0)
    page.keyboard.press("u")
    expect(second.get_by_label("Your key")).to_be_visible()

    # A link opened in another tab does not change whose lessons this one gives.
    expect(office.tab(page, f"#key={office.keys['cy']}").locator("#account")).to_contain_text("cy")
    assert office.last_turn(office.taught(page))["teacher"] == "owner"
    assert office.last_turn(path)["teacher"] == "ana"


@pytest.mark.slow
def test_a_pause_holds_across_tabs_and_reloads(office):
    page = office.on_duty("ana")
    second = office.tab(page)
    expect(second.get_by_text("On duty")).to_be_visible()
    lose_responses(page, "**/pause", times=1)
    page.get_by_role("button", name="Pause").dblclick()
    expect(second.get_by_text("You are paused")).to_be_visible()
    page.reload()
    expect(page.get_by_text("You are paused")).to_be_visible()
    assert office.last_turn(finished(office))["chosen_by"] in THE_BOT
    second.get_by_role("button", name="Resume").click()
    expect(second.get_by_text("On duty")).to_be_visible()
    with second.expect_response("**/inbox/leave"):
        second.get_by_role("link", name="Live").click()
    assert office.last_turn(office.taught(page))["teacher"] == "ana"


def test_a_chat_survives_lost_responses_and_a_reload(office):
    page, started = office.page("cy"), []
    expect(page.locator(".bubble")).to_contain_text("Hello")
    page.on("request", lambda sent: sent.url.endswith("/chat") and started.append(sent))
    before = office.server.get("status")["dialogues"]
    lose_responses(page, "**/api/chat", times=1)
    button(page, "New chat").dblclick()
    until(page, lambda: len(started) == 2)
    expect(button(page, "Send")).to_be_enabled()
    assert office.server.get("status")["dialogues"] == before + 1

    lose_responses(page, "**/turns")
    stop_clock(page)
    message = page.get_by_label("Your message")
    page.keyboard.type("cheap italian in the centre\n")
    until(page, lambda: page.clock.run_for(500) or message.input_value())
    page.unroute("**/turns")
    page.clock.resume()
    message.fill("phone?")
    page.keyboard.press("Enter")
    for _ in ("as it happens", "after a reload"):
        expect(page.locator(".caller p")).to_have_text(["cheap italian in the centre", "phone?"])
        expect(page.locator(".bubble.bot").last).to_contain_text("01632 960")
        page.reload()


def test_a_top_up_is_added_once(office):
    page, left = office.page("owner"), office.server.get("status")["budget_left"]
    page.get_by_role("link", name="Dashboard").click()
    button(page, "Top up").dblclick(delay=60)
    expect(page.get_by_text(f"{left + 100:,} lessons left")).to_be_visible()
    expect(button(page, "Top up")).to_be_enabled()
    assert office.server.get("status")["budget_left"] == left + 100

    lose_responses(page, "**/budget")
    stop_clock(page)
    page.get_by_label("Add lessons").fill("7")
    page.keyboard.type("\n\n")
    until(page, lambda: page.clock.run_for(500) or page.get_by_text("may have gone").count())
    page.unroute("**/budget")
    page.clock.resume()
    expect(page.get_by_text(f"{left + 107:,} left")).to_be_visible()
    button(page, "Top up").click()
    expect(page.get_by_text(f"{left + 107:,} lessons left")).to_be_visible()


@pytest.mark.slow
def test_a_review_does_not_overwrite_what_the_reviewer_has_not_seen(office):
    path, following = finished(office), finished(office, "indian")
    page = office.page("owner")
    page.goto(f"{office.url}#/review/{path.removeprefix('dialogues/')}")
    office.api("ana", f"{path}/turns/1/correct", action="offer")
    page.get_by_role("button", name="Why?").click()
    for stale in (button(page, "Undo this lesson"), page.locator(".detail .option").first):
        expect(stale).to_be_enabled()
        other = "bo" if office.last_turn(path)["teacher"] == "ana" else "ana"
        office.api(other, f"{path}/turns/1/correct", action="request_area")
        stale.click()
        expect(page.locator(".detail")).to_contain_text(f"{other} said that")
        expect(page.locator(".toast.bad")).to_be_visible()
        assert office.last_turn(path)["teacher"] == other

    expect(button(page, "It helped")).to_be_enabled()
    release = delay_responses(page, f"**/{path}")
    office.api("bo", f"{path}/outcome", success=False)
    button(page, "It helped").click()
    expect(page.get_by_text("The outcome has been changed")).to_be_visible()
    release()
    assert office.server.get(path)["success"] is False

    waiting = office.api("bo", "review", "GET").json()["waiting"]
    expect(page.get_by_text("Did not help")).to_be_visible()
    expect(button(page, "Done, next")).to_be_enabled()
    stop_clock(page)
    button(page, "Done, next").click()
    expect(page).not_to_have_url(re.compile(path.removeprefix("dialogues/")))
    button(page, "Done, next").click(force=True)
    page.clock.resume()
    expect(button(page, "Done, next")).to_be_enabled()
    queue = office.api("bo", "review", "GET")
    assert queue.json()["waiting"] == waiting - 1
    assert following.removeprefix("dialogues/") in queue.text


@pytest.mark.slow
def test_the_owners_changes_survive_doubling_and_lost_responses(office):
    office.learn(versions=2)
    page = office.page("owner")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("button", name="Roll back").last.dblclick(delay=200)
    expect(button(page, "Unpin")).to_be_enabled()
    assert office.server.get("status")["pinned"]
    newest = office.api("owner", "dashboard", "GET").json()["versions"][0]["version"]
    assert office.api("owner", "pin", version=newest, seen=0).status_code == 409
    lose_responses(page, "**/pin", times=1)
    button(page, "Unpin").click()
    expect(page.get_by_text("The newest version answers again")).to_be_visible()

    page.get_by_role("link", name="Team").click()
    page.get_by_label("Name").fill("di")
    page.route(
        "**/logins",
        lambda route: (
            (route.fetch(), route.abort(), page.unroute("**/logins"))
            if route.request.method == "POST"
            else route.fallback()
        ),
    )
    button(page, "Add").dblclick()
    key = page.get_by_label("Send this link to di").input_value().partition("#key=")[2]
    assert office.api(key, "me", "GET").json()["name"] == "di"

    expect(button(page, "Revoke di")).to_be_enabled()
    release = delay_responses(page, "**/logins")
    office.api("owner", "logins/revoke", name="di")
    key = office.api("owner", "logins", name="di", role="teacher").json()["key"]
    button(page, "Revoke di").click()
    expect(page.get_by_text("given a new login")).to_be_visible()
    assert office.api(key, "me", "GET").status_code == 200
    with page.expect_response("**/logins"):
        release()
    lose_responses(page, "**/revoke", times=1)
    page.reload()
    button(page, "Revoke di").click()
    expect(page.get_by_text("di can no longer sign in")).to_be_visible()


def test_no_number_or_name_in_a_request_breaks_the_server(office):
    path, huge = finished(office), "9" * 5000
    for turn in (huge, "9" * 20, "-1", "٣", "0"):
        assert office.api("ana", f"{path}/turns/{turn}", "GET").status_code == 404
        for what in ("answer", "correct", "undo"):
            body = {} if what == "undo" else {"action": "offer"}
            assert office.api("ana", f"{path}/turns/{turn}/{what}", **body).status_code == 404
    for name in (huge, "%00", "%ff%ed%a0%80", "%0a"):
        for what in ("take-over", "hand-back", "reviewed", "turns/1/undo"):
            assert office.api("ana", f"dialogues/{name}/{what}").status_code in (200, 404)
        assert office.server.http.get(f"/console/{name}").status_code == 404
    chat = office.api("cy", "chat").json()["dialogue"]
    assert office.api("cy", f"chat/{chat}/turns", turn=-(10**30), text="hi").status_code == 400
    assert office.api("owner", "budget", turns=1, seen=10**30).status_code == 400
