"""Nothing is sent that the person did not see, and typing is no shortcut, in a real browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.e2e.console.office import Office, question, stop_clock, until
from tests.support import eventually

HOLD_ON = "One moment, please."


def box(page):
    return page.get_by_label("Reply in your own words")


def second_reply(page, turn=1):
    """Its words, once it can be picked."""
    page.clock.run_for(2000)
    return question(page, turn).locator(".option .words").nth(1).inner_text()


@pytest.mark.parametrize("before", ["nothing", "an answer", "a hang-up"])
def test_a_key_or_click_just_after_a_card_appears_does_not_answer_it(office, before):
    page, first = office.on_duty("ana"), office.server.begin()
    stop_clock(page)
    if before != "nothing":
        reply = office.say(first, 1, "indian")
        expect(page.locator(".question")).to_be_visible()
        page.clock.run_for(600)
        page.keyboard.press("Enter") if before == "an answer" else office.server.post(
            f"{first}/end"
        )
        reply.result()
    reply = office.say(office.server.begin(), 1, "thai")
    expect(page.locator(".question")).to_contain_text("thai")
    page.clock.run_for(800 if before == "a hang-up" else 150)
    page.locator(".option").first.click(force=True)
    for _ in range(6):  # Hammering does not get through either.
        page.keyboard.press("Enter")
        page.clock.run_for(200)
    expect(page.get_by_text("had only just appeared")).to_be_visible()
    words = second_reply(page)
    page.keyboard.press("2")
    assert reply.result()["text"] == words


def test_words_typed_at_a_card_are_not_shortcuts(office):
    page = office.on_duty("ana")
    office.taught(page)
    reply, spent = office.say(office.server.begin(), 1, "thai"), office.spent()
    question(page)
    stop_clock(page)
    for sentence in ("Sure, 1 moment\n", "um 2\n", "please\n", "hi \n"):
        page.keyboard.type(sentence)
        page.clock.run_for(2000)
    page.keyboard.press("Space")
    words = second_reply(page)
    page.keyboard.press("2")
    assert reply.result()["text"] == words and office.spent() == spent + 1


def test_in_a_takeover_all_typing_goes_into_the_box(office):
    page = office.on_duty("ana")
    office.taught(page)
    spent = office.spent()
    office.take_over(page, path := office.server.begin())
    box(page).click()
    for turn, words in enumerate(["Sure, I am here", "2 people? Up to 9", "thanks"], 1):
        reply = office.say(path, turn, "thai")
        question(page, turn)
        stop_clock(page)
        page.keyboard.type(f"{words}\n\n")
        assert reply.result()["text"] == words
        page.clock.resume()
        page.get_by_role("heading", name="Teach").click()
    reply = office.say(path, 4, "thai")
    question(page, 4)
    stop_clock(page)
    words = second_reply(page, 4)
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    assert reply.result()["text"] == words and office.spent() == spent

    page.keyboard.type("Anything else?")
    reply = office.say(path, 5, "wait, no")
    expect(page.locator(".question")).to_contain_text("wait, no")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The caller has just spoken")).to_be_visible()
    page.clock.resume()
    question(page, 5)
    page.keyboard.press("Enter")
    assert reply.result()["text"] == "Anything else?"


@pytest.mark.slow
def test_a_takeover_from_a_second_tab_shows_that_caller_alone(office):
    page, path = office.on_duty("ana"), office.server.begin()
    office.say(path, 1, "indian")
    question(page).locator(".option").first.click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    other = office.say(office.server.begin(), 1, "french")
    expect(question(page)).to_contain_text("french")
    office.take_over(second := office.tab(page), path)
    for tab in (second, page):
        expect(tab.locator(".caller")).to_contain_text(["indian"])
        expect(tab.locator(".question")).to_have_count(0)
    assert other.result()["text"]

    box(page).fill("For the first caller")
    second.get_by_role("button", name="Hand back").click()
    expect(second.get_by_text("Handed back")).to_be_visible()
    office.take_over(second, office.server.begin())
    expect(page.locator(".held:not(.over) input")).to_be_empty()
    expect(page.locator(".held.over input")).to_have_value("For the first caller")
    expect(page.locator(".held.over").get_by_role("button", name="Send")).to_be_disabled()


@pytest.mark.slow
def test_words_wait_for_a_caller_on_hold_and_a_draft_outlasts_the_takeover(serve, browser):
    def reply_to(turn, text):
        """A hold comes just before the deadline, so on a busy machine a caller may retry."""

        def attempt():
            response = office.server.http.post(
                f"/v1/{path}/turns", json={"turn": turn, "text": text}
            )
            return response.status_code != 504 and response.raise_for_status().json()["text"]

        return eventually(attempt)

    office = Office(serve("--teacher", "rules", "--turn-deadline", 3), browser)
    page, path = office.page("ana", bypass_csp=True), office.server.begin()
    office.take_over(page, path)
    assert reply_to(1, "thai") == HOLD_ON
    expect(page.get_by_text("asked to wait")).to_be_visible()
    for words in ("Sorry.", "Which area?"):
        box(page).fill(words)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Will be said")).to_contain_text(words)
    assert reply_to(2, "hello?") == "Sorry.\nWhich area?"
    expect(page.locator(".caller").last).to_contain_text("hello?")

    page.keyboard.type("Let me see")
    replies = [reply_to(turn, "north") for turn in (3, 4, 5)]
    assert replies[:2] == [HOLD_ON] * 2 and replies[2] != HOLD_ON
    for _ in ("as it happens", "after a reload"):
        expect(page.get_by_text("the bot has answered the caller")).to_be_visible()
        expect(page.get_by_text("asked to wait")).to_have_count(0)
        expect(box(page)).to_have_value("Let me see")
        assert Axe().run(page).violations_count == 0
        page.reload()

    page.get_by_role("button", name="Take over again").click()
    expect(page.get_by_text("You have taken over")).to_be_visible()
    assert reply_to(6, "hello?") == HOLD_ON
    expect(page.get_by_text("asked to wait")).to_be_visible()
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("Will be said")).to_be_visible()
    office.server.post(f"{path}/end")
    expect(page.get_by_text("took over has ended")).to_be_visible()
    expect(box(page)).to_have_value("Let me see")
    office.tidy()


def test_typing_on_after_the_bots_goodbye_gives_no_verdict(office):
    page = office.page("cy")
    expect(page.locator(".bubble")).to_contain_text("Hello")
    with page.expect_request("**/turns") as sent:
        page.keyboard.type("bye\n")
    expect(page.get_by_role("button", name="Yes")).to_be_enabled()
    page.keyboard.type("oh and one more thing\n")
    page.get_by_role("button", name="No", exact=True).click()
    path = f"dialogues/{sent.value.url.split('/')[-2]}"
    until(page, lambda: office.server.get(path)["success"] is False)
