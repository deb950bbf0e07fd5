"""The pages for review, chat and the owner, in a real browser."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.e2e.console.office import MARKUP, question


def test_a_failure_is_offered_for_review_first_and_a_correction_is_exported(
    office, codriver, tmp_path
):
    paths, before = [office.server.begin() for _ in range(2)], office.spent()
    for path, (text, success) in zip(
        paths, [("sushi in the west", False), ("thai", True)], strict=True
    ):
        office.say(path, 1, text).result()
        office.server.post(f"{path}/end", success=success)
    page = office.page("bo")
    page.get_by_role("link", name="Review").click()
    page.locator(".entry").first.click()
    expect(page.locator(".caller")).to_contain_text("sushi")
    page.get_by_role("button", name="Why?").click()
    expect(page.locator(".detail")).to_contain_text(
        re.compile("had not earned trust.*none was free")
    )
    page.locator(".detail .option").filter(has_not_text="Was said").first.click()
    expect(page.get_by_text("Corrected by bo")).to_be_visible()
    page.get_by_role("button", name="It helped").click()
    expect(page.get_by_text("Helped", exact=True)).to_be_visible()
    page.get_by_role("button", name="Done, next").click()
    expect(page.locator(".caller").first).not_to_contain_text("sushi")
    assert office.spent() == before + 1 and office.server.get(paths[0])["success"]
    dialogue = paths[0].removeprefix("dialogues/")
    assert dialogue not in office.api("bo", "review", "GET").text
    codriver("export", "--data", office.server.data, "--out", "log.jsonl")
    lines = (tmp_path / "log.jsonl").read_text().splitlines()
    assert any(dialogue in line and '"teacher":"bo"' in line for line in lines)


def test_a_tester_chats_and_says_whether_it_helped(office):
    page = office.page("cy")
    expect(page.locator(".bubble")).to_contain_text("Hello")
    assert page.locator("nav a").all_inner_texts() == ["Chat"]
    for count, text in enumerate((f"cheap italian in the centre {MARKUP}", "phone?"), 1):
        page.keyboard.type(f"{text}\n")
        expect(page.locator(".bubble.bot").nth(count)).to_contain_text("Amber Compass")
    expect(page.get_by_role("log")).to_contain_text(MARKUP)
    page.get_by_role("button", name="No", exact=True).click()
    expect(page.get_by_text("Thank you")).to_be_visible()
    first = office.api("ana", "review", "GET").json()["dialogues"][0]
    assert (first["caller"], first["success"]) == ("phone?", False)
    assert page.evaluate("window.hacked") is None


def test_every_page_passes_an_accessibility_check_and_the_owner_can_steer(office):
    def check(page):
        found = Axe().run(page)
        assert found.violations_count == 0, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    office.learn(versions=3)
    expect((page := office.page()).get_by_label("Your key")).to_be_visible()
    check(page)
    for scheme, width in (("light", 1280), ("dark", 360)):
        size = {"width": width, "height": 800}
        page = office.page("owner", color_scheme=scheme, viewport=size, bypass_csp=True)
        expect(page.get_by_text("On duty")).to_be_visible()
        check(page)
        reply = office.say(office.server.begin(), 1, "thai")
        question(page)
        check(page)
        page.keyboard.press("Enter")
        reply.result()
        pages = {
            "Live": ".entry",
            "Chat": ".bubble",
            "Team": ".rows",
            "Dashboard": "table",
            "Review": ".entry",
        }
        for name, loaded in pages.items():
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.locator(f"[aria-current]:text('{name}')")).to_be_visible()
            expect(page.locator(loaded).first).to_be_visible()
            check(page)
        page.locator(".entry").first.click()
        page.get_by_role("button", name="Why?").first.click()
        expect(page.locator(".detail h2")).to_be_visible()
        check(page)

    left = office.server.get("status")["budget_left"]
    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("button", name="Top up").click()
    office.server.wait_for(lambda status: status["budget_left"] == left + 100)
    page.get_by_role("button", name="Roll back").first.click()
    office.server.wait_for(lambda status: status["pinned"])
    page.get_by_role("button", name="Unpin").click()
    office.server.wait_for(lambda status: not status["pinned"])
