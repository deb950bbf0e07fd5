"""A scripted teacher who works only through the console, in Chromium.

    python -m benchmarks.browser_teacher [SEED ...]

It decides from what the page shows, and presses keys. The fallback is off, so the student has no
other examples. Also measured: how soon a question is on the screen.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from codriver.dialogue.events import SystemSpoke
from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.lab.evaluation import evaluate
from codriver.models import weights
from codriver.storage.data_folder import DataFolder
from codriver.storage.sqlite.database import Database
from codriver.storage.sqlite.log import EventLog
from codriver.storage.sqlite.store import SqliteStore
from codriver.teacher.briefing import asked_for, wishes
from stack.browser import chromium

BUDGET, TESTS = 150, 3_000
CODRIVER = [sys.executable, "-m", "codriver"]
TASK = make_task(load_domain())
SLOTS = {TASK.domain.label(slot): slot for slot in TASK.domain.askable}
READ_SCREEN = """card => ({
  wishes: [...card.querySelectorAll(".wishes dt")].map((slot) => ({
    slot: slot.textContent,
    values: [...slot.nextSibling.querySelectorAll(".chance")].map(
      (chance) => ({chance: parseInt(chance.textContent) / 100})),
  })),
  asked: card.querySelector(".asked") !== null,
  matches: parseInt(card.querySelector(".matches").textContent),
  keys: Object.fromEntries([...card.querySelectorAll("[data-action][aria-keyshortcuts]")].map(
    (reply) => [reply.dataset.action, reply.getAttribute("aria-keyshortcuts")[0]])),
})"""
CAN_BE_ANSWERED = "() => document.querySelector('.question[data-turn]')"
NOTE_TIMES = """
window.shown = {};
new MutationObserver(() => {
  const card = document.querySelector(".question");
  // The second frame begins once the first, which has the question, has been drawn.
  if (card) requestAnimationFrame(() => requestAnimationFrame(() => (card.drawn ??= Date.now())));
  if (card?.dataset.turn) shown[`${card.dataset.dialogue} ${card.dataset.turn}`] = card.drawn;
}).observe(document, {childList: true, subtree: true, attributeFilter: ["data-turn"]});
"""


def decide(screen, offered):
    """Answer a question, check what is doubtful, ask while many match, and otherwise offer."""
    sure = {
        SLOTS[wish["slot"]]: wish["values"][0]["chance"] if wish["values"] else 0.0
        for wish in screen["wishes"]
        if wish["slot"] in SLOTS
    }
    wanted = ["bye", "again", "offer_other"]
    if not screen["asked"]:
        wanted += [f"confirm_{slot}" for slot, chance in sure.items() if 0.3 <= chance < 0.6]
        if screen["matches"] > 3:
            wanted += [f"request_{slot}" for slot, chance in sure.items() if chance < 0.3]
    return next((action for action in [*wanted, "offer"] if action in offered), offered[0])


class WithoutBrowser:
    """The same teacher without the browser, to measure its own success."""

    def choose(self, situations):
        return [self._one(situation) for situation in situations]

    def _one(self, situation):
        screen = {"wishes": wishes(situation), "asked": asked_for(situation)}
        sensible = zip(TASK.actions.names, TASK.actions.sensible(situation), strict=True)
        offered = [action for action, shown in sensible if shown]
        return decide(screen | {"matches": len(situation.matches)}, offered)


def teach(browser, data, seed):
    flags = ["--teacher", "human", "--budget", BUDGET, "--no-fallback", "--seed", seed]
    place = ["--data", data]
    serve = [*CODRIVER, "serve", "--http", ":0", "--grpc", ":0", *place, *flags]
    with subprocess.Popen(map(str, serve), stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        folder, page = DataFolder(data), browser.new_page()
        page.add_init_script(NOTE_TIMES)
        page.goto(f"{folder.listening().url}/console/#key={folder.stored_tokens().teacher_token}")
        page.get_by_text("On duty").wait_for()
        simulate = [*CODRIVER, "simulate", *place, "--dialogues", 10**6, "--callers", 1]
        with subprocess.Popen(map(str, [*simulate, "--seed", seed])) as callers:
            for _ in range(BUDGET):
                screen = page.locator(".question").evaluate(READ_SCREEN, timeout=300_000)
                page.wait_for_function(CAN_BE_ANSWERED)
                page.keyboard.press(screen["keys"][decide(screen, list(screen["keys"]))])
            page.get_by_text("The budget is spent").wait_for()
            callers.terminate()
        shown = page.evaluate("shown")
        page.close()
        server.terminate()
    store = SqliteStore(log := EventLog(Database(folder.database)))
    lessons = [e for e in log.everything() if isinstance(e, SystemSpoke) and e.teacher]
    waits = [shown["{} {}".format(*e.utterance[:2])] - 1000 * e.utterance.time for e in lessons]
    return weights.first_intact(store.weights(), TASK), store.status().dialogues, waits


def main(seeds):
    print(f"The teacher itself: {evaluate(TASK, WithoutBrowser(), TESTS, 0)}")
    waits = []
    with chromium() as browser:
        for seed in seeds:
            with tempfile.TemporaryDirectory() as data:
                student, dialogues, times = teach(browser, Path(data), seed)
            waits += times
            print(f"Seed {seed}, after {dialogues} dialogues: {evaluate(TASK, student, TESTS, 0)}")
    cuts = statistics.quantiles(waits, n=100)
    milliseconds = {"median": cuts[49], "99th percentile": cuts[98], "most": max(waits)}
    print("From a turn to its question on the screen, ms:", json.dumps(milliseconds))


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or range(5))
