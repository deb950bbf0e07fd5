"""What the console's tests share."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from playwright.sync_api import Error, expect

from tests.e2e.conftest import request, run_codriver
from tests.support import eventually

PAGE_PATIENCE = 60  # Seconds.
PATIENT = ("--teacher-wait", 90, "--turn-deadline", 120)
MARKUP = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"
THE_BOT = ("student", "fallback")  # Which, depends on what earlier tests have taught.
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
        return request(method, f"{self.url}api/{path}", json=body, headers=headers)

    def page(self, name=None, **options):
        context = self.browser.new_context(**options)
        context.set_default_timeout(1_000 * PAGE_PATIENCE)
        context.add_init_script(COUNT_CHIMES)
        self.pages.append(page := context.new_page())
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(self.url + (f"#key={self.keys[name]}" if name else ""))
        return page

    def tab(self, beside, place=""):
        """Another tab of the same browser."""
        (page := beside.context.new_page()).on("pageerror", lambda error: self.errors.append(error))
        page.goto(self.url + place)
        return page

    def on_duty(self, name):
        expect((page := self.page(name)).get_by_text("On duty")).to_be_visible()
        return page

    def take_over(self, page, path):
        page.goto(f"{self.url}#/live/{path.removeprefix('dialogues/')}")
        page.get_by_role("button", name="Take over").click()
        expect(page.get_by_text("You have taken over")).to_be_visible()

    def taught(self, page, text="thai"):
        """A new dialogue, whose first turn has been answered on this page."""
        reply = self.say(path := self.server.begin(), 1, text)
        question(page)
        page.keyboard.press("Enter")
        reply.result()
        return path

    def say(self, path, turn, text):
        return self.phones.submit(self.server.post, f"{path}/turns", turn=turn, text=text)

    def learn(self, versions):
        """From simulated callers, until there have been this many policy versions."""
        while True:
            before = self.server.get("status")["policy_version"]
            run_codriver("simulate", "--data", self.server.data, "--dialogues", 30, cwd=".")
            self.server.wait_for(lambda status, before=before: status["policy_version"] > before)
            if self.server.get("status")["policy_version"] >= versions:
                return

    def spent(self):
        return self.server.get("status")["budget_spent"]

    def last_turn(self, path):
        return self.server.get(path)["turns"][-1]

    def tidy(self):
        while self.pages:
            self.pages.pop().context.close()
        for name in ("ana", "bo"):
            self.api(name, "inbox/pause", paused=True)  # Which ends any takeover.
            self.api(name, "inbox/pause", paused=False)
            self.api(name, "inbox/leave")
        eventually(lambda: not self.api("owner", "dashboard", "GET").json()["on_duty"])
        assert not self.errors


def stop_clock(page):
    """From here on, the page's time passes only with `page.clock.run_for`."""

    def stopped():
        with suppress(Error):  # On a busy machine, that moment may have passed.
            page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 0.5)
            return True

    eventually(stopped)


def lose_responses(page, pattern, times=None):
    """The server gets these requests, and the page hears nothing back."""
    page.route(pattern, lambda route: (route.fetch(), route.abort()), times=times)


def delay_responses(page, pattern):
    """The server gets these requests at once. Returns what lets their responses through."""
    held = []
    page.route(pattern, lambda route: held.append((route, route.fetch())))

    def release():
        until(page, lambda: held)
        for route, response in held:
            route.fulfill(response=response)
        page.unroute(pattern)

    return release


def until(page, condition):
    """As `eventually`. Playwright runs a page's routes only while it is being called."""
    return eventually(lambda: page.title() and condition())


def question(page, turn=1):
    """Waits until it can be answered."""
    expect(found := page.locator(f".question[data-turn='{turn}']")).to_be_visible()
    return found


def digit_of(page, action):
    return page.locator(f"[data-action={action}]").get_attribute("aria-keyshortcuts")[0]
