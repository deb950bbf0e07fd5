"""Does learning behind the fallback leave callers worse off than the rules would?

Usage: python -m benchmarks.trust typed DOMAIN_DIR DETAIL_SLOT FIRST_SEED SEEDS
       python -m benchmarks.trust reward DOMAIN_DIR FIRST_SEED SEEDS
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.callers import SCRIPTS, Thankful, typed_calls
from benchmarks.reporting import report
from benchmarks.systems import CODRIVER, TOKEN, rest, scratch, serve, timed
from codriver.bot import make_pipeline
from codriver.client import Client
from codriver.dialogue.task import make_task
from codriver.domain.domain import load_domain
from codriver.lab.episode import Episode
from codriver.lab.measures import estimate
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.models.rules import RulePolicy
from codriver.simulator.caller import Caller, call_name

BUDGET, SIMULATED, DIALOGUES = 100, 800, 2_000
FRONT_ENDS = {
    "every outcome": lambda success: success,
    "only successes": lambda success: success or None,
    "always success": lambda success: True,
    "no outcome": lambda success: None,
}


def conversations(served, calls):
    with Client(served.listening.url, TOKEN) as client:
        return [[*map(client.start().say, lines)] for _, lines, _ in calls]


def typed(folder, detail, seeds):
    """`serve` with default settings, before and after simulated calls."""
    calls = list(typed_calls(load_domain(folder), detail))

    def show(title, replies):
        told, same = Counter(), Counter()
        for (script, _, row), ours, theirs in zip(calls, replies, new, strict=True):
            told[script] += row[detail] in ours[-1].text
            same[script] += [reply.acts for reply in ours] == [reply.acts for reply in theirs]
        print(f"{title}, of {len(calls) // len(SCRIPTS)} items")
        for script in SCRIPTS:
            report(f"  {script}", f"{told[script]} told, {same[script]} answered as by the rules")

    with scratch() as data, serve(data, "--domain", folder, "--budget", 0, "--trials", 0) as served:
        show("The rules", new := conversations(served, calls))
    for seed in seeds:
        flags = ("--domain", folder, "--budget", BUDGET, "--seed", seed)
        with scratch() as data, serve(data, *flags) as served:
            system = ("--data", data, "--api-token", TOKEN)
            timed(CODRIVER, "simulate", *system, "--dialogues", SIMULATED, "--seed", seed)
            rest(served.pid)
            trusted = served.get("v1/status").json()["trusted"]
            show(f"Seed {seed}, {'' if trusted else 'not '}trusted", conversations(served, calls))


def gains(folder, callers, front_end, seed):
    """Each caller's reward, less what the rules earn with the same caller."""
    task = make_task(load_domain(folder))
    config, rules = TrainingConfig(budget=BUDGET, seed=seed, fallback=True), RulePolicy(task)
    ruled = make_pipeline(task)
    training, found = TrainingLoop(task, rules, config, callers, FRONT_ENDS[front_end]), []
    for number in range(DIALOGUES):
        episode = Episode(callers(task.domain, call_name(seed, number)))
        while not episode.over:
            ruled.run([episode.turn])
            episode.say(episode.turn.acts)
        found.append(training.run_dialogue(number)[0].reward - episode.outcome.reward)
    return found


def reward(folder, seeds):
    for callers, front_end in [
        *((Caller, name) for name in FRONT_ENDS),
        (Thankful, "every outcome"),
    ]:
        runs = Parallel(-1)(delayed(gains)(folder, callers, front_end, seed) for seed in seeds)
        halves = np.reshape(runs, (len(seeds), 2, -1)).mean(axis=2).T
        figures = ", then ".join("{:+.2f} ± {:.2f}".format(*estimate(half)) for half in halves)
        report(f"{callers.__name__}, {front_end}", figures)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["typed", folder, detail, first, count]:
            typed(Path(folder), detail, range(int(first), int(first) + int(count)))
        case ["reward", folder, first, count]:
            reward(Path(folder), range(int(first), int(first) + int(count)))
        case _:
            sys.exit(__doc__)
