"""What the console's tests share."""

from concurrent.futures import ThreadPoolExecutor

import httpx
from playwright.sync_api import expect

from tests.support import eventually

MARKUP = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"
COUNT_CHIMES = """
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...at) { window.chimed = true; start.apply(this, at); };
"""


class Office:
    """A server with a human teacher, and the people who use it."""

    def __init__(self, server, browser):
        self.server, self.browser, self.pages, self.keys = server, browser, [], {}
        self.url = f"http://{server.addresses['http']}/console/"
        self.keys["owner"] = server.tokens["teacher_token"]
        self.phones, self.errors = ThreadPoolExecutor(8), []
        for name, role in [("ana", "teacher"), ("bo", "teacher"), ("cy", "tester")]:
            self.keys[name] = self.api("owner", "logins", name=name, role=role).json()["key"]

    def api(self, name, path, method="POST", /, **body):
        headers = {"Authorization": f"Bearer {self.keys.get(name, name)}"}
        return httpx.request(
            method, f"{self.url}api/{path}", json=body, headers=headers, trust_env=False
        )

    def page(self, name=None, **options):
        context = self.browser.new_context(**options)
        context.add_init_script(COUNT_CHIMES)
        self.pages.append(page := context.new_page())
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(self.url + (f"#key={self.keys[name]}" if name else ""))
        return page

    def on_duty(self, name):
        expect((page := self.page(name)).get_by_text("On duty")).to_be_visible()
        return page

    def say(self, path, turn, text):
        return self.phones.submit(self.server.post, f"{path}/turns", turn=turn, text=text)

    def spent(self):
        return self.server.get("status")["budget_spent"]

    def last_turn(self, path):
        return self.server.get(path)["turns"][-1]

    def tidy(self):
        while self.pages:
            self.pages.pop().context.close()
        eventually(lambda: not self.api("owner", "dashboard", "GET").json()["on_duty"])
        assert not self.errors


def question(page, turn=1):
    expect(found := page.locator(f".question[data-turn='{turn}']")).to_be_visible()
    return found
