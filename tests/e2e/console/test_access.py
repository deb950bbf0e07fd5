"""Who may use the console, in a real browser."""

import http.server
import threading

from playwright.sync_api import expect

from tests.e2e.console.office import question


def test_a_visitor_is_refused_and_a_key_signs_in_until_it_is_revoked(office, codriver):
    page, place = office.page(), ("--data", office.server.data)
    for wrong in ("guess", office.server.tokens["api_token"]):
        page.get_by_label("Your key").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not known")
        expect(page.get_by_label("Your key")).to_be_empty()
    page.get_by_label("Your key").fill(codriver("login", "add", "agent d'essai", *place))
    page.keyboard.press("Enter")
    expect(page.get_by_text("On duty")).to_be_visible()
    assert "teacher  agent d'essai" in codriver("login", "list", *place)
    codriver("login", "revoke", "agent d'essai", *place)
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_each_role_can_do_only_its_own_work(office):
    others_chat = office.api("ana", "chat").json()["dialogue"]
    for name, method, path, status in [
        ("", "GET", "dashboard", 401),
        ("cy", "GET", "live", 403),
        ("cy", "POST", "inbox", 403),
        ("cy", "POST", f"chat/{others_chat}/end", 404),
        ("ana", "POST", "budget", 403),
        ("ana", "POST", "pin", 403),
        ("ana", "GET", "logins", 403),
    ]:
        assert office.api(name or "x", path, method).status_code == status
    for name in ("ANA", "human", "a\nb", "<b>"):
        assert office.api("owner", "logins", name=name, role="teacher").status_code == 400
    assert office.keys["ana"].encode() not in b"".join(
        p.read_bytes() for p in office.server.data.iterdir()
    )


def test_another_site_can_neither_post_a_lesson_nor_frame_the_console(office):
    class OtherSite(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f"<iframe src='{office.url}'></iframe>".encode())

    page, path = office.on_duty("ana"), office.server.begin()
    reply = office.say(path, 1, "thai")
    question(page)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        other = page.context.new_page()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    target = f"{office.url}api/{path}/turns/1/answer"
    post = """url => fetch(url, {
        method: "POST", mode: "no-cors", credentials: "include", body: '{"action": "request_area"}'
    })"""
    with other.expect_response(target) as sent:
        other.evaluate(post, target)
    assert sent.value.status == 401 and not reply.done()
    assert other.frames[1].locator("nav").count() == 0
    page.keyboard.press("Enter")
    reply.result()
