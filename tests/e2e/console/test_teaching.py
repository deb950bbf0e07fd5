"""Teaching live turns, in a real browser."""

import re

from playwright.sync_api import expect

from tests.e2e.console.office import MARKUP, PATIENT, THE_BOT, Office, digit_of, question
from tests.support import eventually


def test_a_full_dialogue_is_taught_by_keyboard_alone(office):
    page, path, before = office.on_duty("ana"), office.server.begin(), office.spent()
    assert "#key" not in page.url
    page.keyboard.press("Shift")
    script = [
        ("hello", "request_food"),
        ("italian", None),
        ("centre", "offer"),
        ("phone?", "offer"),
    ]
    for turn, (text, action) in enumerate(script, 1):
        reply = office.say(path, turn, text)
        expect(question(page, turn)).to_contain_text(text)
        assert "waiting" in page.title()
        chosen = page.locator(f"[data-action={action}]" if action else ".option").first
        words = chosen.locator(".words").inner_text()
        page.keyboard.press(digit_of(page, action) if action else "Enter")
        assert reply.result()["text"] == words
    assert "01632 960" in words and page.evaluate("window.chimed")
    assert office.say(path, 5, "bye").result()["ended"]
    assert [turn["teacher"] for turn in office.server.get(path)["turns"][1:5]] == ["ana"] * 4
    assert office.spent() == before + 4 and office.server.get("status")["teacher_seconds"] > 0


def test_two_teachers_racing_for_a_turn(office):
    pages = {name: office.on_duty(name) for name in ("ana", "bo")}
    paths, before = [office.server.begin() for _ in range(3)], office.spent()
    reply = office.say(paths[0], 1, "thai")
    [winner] = eventually(
        lambda: [n for n, page in pages.items() if page.locator(".question").count()]
    )
    [loser] = pages.keys() - {winner}
    answer = f"{paths[0]}/turns/1/answer"
    assert office.api(loser, answer, action="request_area").status_code == 404

    second = office.say(paths[1], 1, "indian")
    expect(question(pages[loser])).to_contain_text("indian")
    # Nobody is free, so it does not wait.
    assert office.say(paths[2], 1, "french").result()["text"]
    assert not (reply.done() or second.done())
    for page in pages.values():
        page.keyboard.press("1")
    assert reply.result() and second.result() and office.spent() == before + 2
    assert [office.last_turn(path)["teacher"] for path in paths] == [winner, loser, ""]


def test_a_closed_tab_or_a_pause_frees_the_caller_and_costs_nothing(office):
    page, path, before = office.on_duty("ana"), office.server.begin(), office.spent()
    for turn, leave in enumerate((lambda: page.keyboard.press("p"), page.close), 1):
        reply = office.say(path, turn, "thai")
        question(page, turn)
        leave()
        assert reply.result(60) and office.last_turn(path)["chosen_by"] in THE_BOT
        if turn == 1:
            page.keyboard.press("p")
            expect(page.get_by_text("On duty")).to_be_visible()
    assert office.spent() == before


def test_a_question_survives_a_reload_and_the_page_a_restart(office):
    page, path = office.on_duty("ana"), office.server.begin()
    reply = office.say(path, 1, "thai")
    question(page)
    page.reload()
    question(page).locator(".option").first.click()
    assert reply.result() and office.last_turn(path)["teacher"] == "ana"
    office.server.stop(kill=True)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    office.server.start()
    expect(page.get_by_text("On duty")).to_be_visible()
    reply = office.say(path, 2, "north")
    question(page, 2).locator(".option").first.click()
    assert reply.result() and office.last_turn(path)["teacher"] == "ana"


def test_a_misclick_is_undone_and_refunded(office):
    page, path, before = office.on_duty("ana"), office.server.begin(), office.spent()
    reply = office.say(path, 1, "thai")
    question(page)
    page.keyboard.press("2")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert office.api("bo", f"{path}/turns/1/undo").status_code == 409
    page.keyboard.press("u")
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()
    turn = office.last_turn(path)
    assert (turn["text"], turn["teacher"], office.spent()) == (reply.result()["text"], "", before)


def test_a_teacher_takes_a_dialogue_over_and_hands_it_back(office):
    path, before = office.server.begin(), office.spent()
    office.say(path, 1, MARKUP).result()
    page = office.on_duty("ana")
    page.get_by_role("link", name="Live").click()
    page.get_by_role("link").filter(has_text=MARKUP).click()
    expect(page.locator(".caller")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Take over").click()
    expect(page.get_by_text("You have taken over")).to_be_visible()
    assert "ana has it" in office.api("bo", f"{path}/take-over").json()["error"]

    reply = office.say(path, 2, "a person, please")
    expect(question(page, 2)).to_contain_text(MARKUP)
    page.keyboard.press("t")
    page.keyboard.type("Hi, 1 of us is here.\n")
    assert reply.result()["text"] == "Hi, 1 of us is here."
    page.close()
    page = office.on_duty("ana")  # Another tab knows of the takeover too.
    office.api("ana", f"{path}/take-over")
    reply = office.say(path, 3, "thai")
    question(page, 3).locator("[data-action=request_area]").click()
    assert reply.result()["acts"] == [{"type": "request", "slot": "area"}]
    reply = office.say(path, 4, "north")
    question(page, 4)
    page.get_by_role("button", name="Hand back").click()
    reply.result()
    chosen = [turn["chosen_by"] for turn in office.server.get(path)["turns"][1:]]
    assert chosen[1:3] == ["takeover"] * 2 and chosen[0] in THE_BOT and chosen[3] in THE_BOT
    assert office.spent() == before and page.evaluate("window.hacked") is None


def test_a_timer_counts_down_and_a_time_out_is_free(serve, browser):
    def seen_to_run_out():
        """The time is real, so a busy machine may need another try."""
        office.api("ana", "inbox/pause", paused=False)  # Three misses pause a teacher.
        reply = office.say(office.server.begin(), 1, "north")
        try:
            expect(page.get_by_role("timer")).to_have_text(re.compile("[12] s"), timeout=5_000)
            expect(page.get_by_text("Time ran out")).to_be_visible(timeout=5_000)
        except AssertionError:
            return False
        return reply.result()["text"]

    office = Office(serve("--teacher", "human", "--ask", "early", "--teacher-wait", 3), browser)
    page = office.on_duty("ana")
    eventually(seen_to_run_out)
    assert office.spent() == 0
    office.tidy()


def test_a_critic_says_good_or_bad_and_typing_outlasts_its_box(serve, browser):
    flags = ("--teacher", "human", "--strategy", "ca", "--no-fallback", *PATIENT)
    office = Office(serve(*flags), browser)
    page, path = office.on_duty("ana"), office.server.begin()
    for turn, key in enumerate("gb", 1):
        reply = office.say(path, turn, "thai")
        judged = question(page, turn).locator("blockquote").inner_text()
        page.keyboard.press(key)
        assert reply.result()["text"] == judged
    verdicts = [
        office.api("ana", f"{path}/turns/{turn}", "GET").json()["why"][-1] for turn in (1, 2)
    ]
    assert verdicts == [
        "ana said that this was a good reply.",
        "ana said that this was the wrong reply.",
    ]

    page.keyboard.press("Shift")
    office.api("ana", f"{path}/take-over")
    expect(page.get_by_role("button", name="Hand back")).to_be_visible()
    page.keyboard.type("tLet me ")
    office.api("ana", f"{path}/hand-back")
    while page.get_by_role("button", name="Hand back").count():
        page.keyboard.type("o")
    page.keyboard.type("look that up")  # Its box has gone, and these are still not commands.
    expect(page.get_by_text("On duty")).to_be_visible()
    assert office.spent() == 2
    office.tidy()
