"""Lessons that are given or undone after the caller has had the reply.

`seen` is the turn's revision that was on the teacher's screen.
"""

from codriver.dialogue.events import Lesson, SystemSpoke
from codriver.errors import NotFound, OutOfOrder
from codriver.teacher.inbox import Inbox

LONGEST_REVIEW = 120.0  # Seconds that one correction may count for.


def answered(inbox: Inbox, dialogue: str, turn: int) -> SystemSpoke:
    if (reply := inbox.store.reply(dialogue, turn)) is None:
        raise NotFound(f"that dialogue has no answered turn {turn}")
    return reply


def correct(
    inbox: Inbox, teacher: str, reply: SystemSpoke, action: str, seconds: float, seen: int | None
) -> None:
    """It costs a turn of the budget, unless it replaces a paid lesson."""
    if not action or (reply.author, reply.advice) != (teacher, action):
        turn = inbox.pipeline.resume(reply)
        lesson = inbox.arbiter.correction(turn, reply.action, teacher, action)._asdict()
        new = reply._replace(**lesson, seconds=reply.seconds + min(seconds, LONGEST_REVIEW))
        if reply.is_lesson and teacher != reply.author:
            new = new._replace(replaced=Lesson(reply.teacher, reply.advice, reply.critique))
        _revise(inbox, reply, new, seen)


def undo(inbox: Inbox, teacher: str | None, reply: SystemSpoke, seen: int | None) -> None:
    """Unlearn and refund a lesson of this teacher's or, with None, of anybody's."""
    others = teacher not in (None, reply.author)
    brought_back = others and seen == reply.revision - 1 and not reply.replaced
    if brought_back or not reply.is_lesson:  # This is a repeat.
        return
    if others:
        raise OutOfOrder(f"that lesson is {reply.author}'s; correct the turn instead")
    undone = reply._replace(**(reply.replaced or Lesson())._asdict(), replaced=None)
    _revise(inbox, reply, undone, seen)


def _revise(inbox: Inbox, old: SystemSpoke, new: SystemSpoke, seen: int | None) -> None:
    if seen not in (None, old.revision):
        raise OutOfOrder("that turn has been changed since you saw it, so nothing was done")
    now = inbox.clock()
    inbox.store.revise(old, new._replace(revision=old.revision + 1, revised=now), now)
