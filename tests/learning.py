"""Shorthand for feeding a learner made-up dialogues."""

from codriver.dialogue.events import DialogueEnded
from codriver.learner.learner import Learner
from codriver.learner.method import LearnerConfig
from codriver.models.strategies import STRATEGIES
from codriver.models.student import Student
from tests.support import spoke


def behind_fallback(task, record=None, **config):
    config = LearnerConfig(STRATEGIES["guided"], 0, fallback=True, **config)
    return Learner(Student.untrained(task, 0, "guided"), config, record)


def hold(learner, name, success, *, variety=0, revision=0, time=1.0, proposed=None, **fields):
    """A dialogue of one turn. Returns its events as the learner would have them stored."""
    goals = {
        "board": {"full": 0.5 + variety % 50 / 100},
        "quarter": {"hills": 0.5 + variety // 50 / 100},
    }
    reply = spoke(name, time=time, **fields)
    belief, proposal = reply.belief._replace(goals=goals), reply.proposal._replace(**proposed or {})
    reply = reply._replace(belief=belief, proposal=proposal)
    return [*map(learner.observe, (reply, DialogueEnded(name, 1, time, success, revision)))]


def earn_trust(learner, success=lambda number: number % 10 > 0):
    for number in range(200):
        hold(learner, f"watched{number}", success(number), variety=number, chosen_by="fallback")


def pass_the_brake(learner, time=lambda number: 1.0):
    """Two of its trials, after which it has a good version."""
    for number in range(200):
        hold(learner, f"led{number}", number % 10 > 0, time=time(number))
