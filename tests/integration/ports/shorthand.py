"""Made-up turns, for the contract."""

from codriver.dialogue.events import ActionProposed
from codriver.storage.ports import Settlement
from tests.support import spoke


def lesson(dialogue="d", turn=1, **fields):
    taught = spoke(dialogue, turn, teacher="t", advice="offer", chosen_by="teacher", **fields)
    return Settlement(taught, spoke(dialogue, turn, chosen_by="fallback", **fields))


def revised(reply, teacher):
    return reply._replace(teacher=teacher, advice=teacher and "bye", revision=reply.revision + 1)


def proposed(dialogue, turn=1):
    return ActionProposed(*spoke(dialogue, turn)[:3])
