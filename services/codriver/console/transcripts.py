"""Dialogues as the console shows them, with the reason for each reply in plain words."""

from codriver.dialogue.acts import Fields
from codriver.dialogue.events import FALLBACK, SHADOW, TAKEOVER, TEACHER, SystemSpoke
from codriver.errors import NotFound
from codriver.teacher.arbiter import NO_ANSWER, NO_BUDGET, NOBODY_FREE
from codriver.teacher.briefing import brief, caller_said, words_of
from codriver.teacher.inbox import Inbox

UNANSWERED = {
    NO_BUDGET: "It asked for a teacher, but the budget was spent.",
    NOBODY_FREE: "It asked for a teacher, but none was free.",
    NO_ANSWER: "It asked a teacher, but they passed, or no usable answer came in time.",
}


def list_entry(inbox: Inbox, dialogue: str) -> Fields:
    """A line for a list."""
    try:
        started, last, _, agent = inbox.store.dialogue(dialogue)
    except NotFound:  # It has just been evicted.
        return {"dialogue": dialogue, "turns": 0, "bot": "", "started": 0}
    row = {"dialogue": dialogue, "started": started.time, "simulated": started.simulated}
    row |= {"agent": agent, "turns": 0, "bot": started.text}
    if last is None:
        return row
    said = caller_said(inbox.domain, last.utterance)
    return row | {"turns": last.utterance.turn, "bot": words_of(last), **said}


def transcript(inbox: Inbox, dialogue: str) -> Fields:
    started, _, ending, agent = inbox.store.dialogue(dialogue)
    return {
        "dialogue": dialogue,
        "started": started.time,
        "simulated": started.simulated,
        "welcome": started.text,
        "turns": [
            caller_said(inbox.domain, reply.utterance) | _standing(reply)
            for reply in inbox.store.replies(dialogue)
        ],
        "agent": agent,
        "ended": ending is not None,
        "success": ending.success if ending else None,
        "revision": ending.revision if ending else 0,
    }


def _standing(reply: SystemSpoke) -> Fields:
    return {
        "turn": reply.utterance.turn,
        "bot": words_of(reply),
        "chosen_by": reply.chosen_by,
        "lesson_by": reply.author if reply.is_lesson else "",
        "corrected": reply.is_lesson and reply.advice != reply.action,
        "doubt": reply.proposal.doubt,
        "revision": reply.revision,
        "unanswered": reply.unanswered,
    }


def in_full(inbox: Inbox, reply: SystemSpoke) -> Fields:
    choices = inbox.arbiter.previews(turn := inbox.pipeline.resume(reply), inbox.pipeline)
    lesson = {"said": reply.text, "advice": choices.get(reply.advice, "")}
    return brief(inbox, turn) | _standing(reply) | lesson | {"why": why(reply, choices)}


def why(reply: SystemSpoke, choices: dict[str, str]) -> list[str]:
    proposal = reply.proposal
    student = f"The student (version {proposal.version}{', pinned' if proposal.pinned else ''})"
    sure = f"{1 - proposal.doubt:.0%} sure"
    if reply.chosen_by == TAKEOVER:
        answered = "chose this" if reply.action else "typed this"
        did = "had not answered yet" if reply.unanswered else answered
        reasons = [f"{reply.agent} had taken the dialogue over, and {did}."]
    elif reply.chosen_by == TEACHER:
        who = reply.teacher if reply.teacher and not reply.revision else "a teacher"
        reasons = [f"{student} was {sure} and asked for help, and {who} chose this."]
    elif reply.chosen_by == SHADOW:
        reasons = [f"Your current bot said this. {student} only watched, and was {sure}."]
    elif reply.chosen_by == FALLBACK and proposal.share:
        reasons = [
            f"{student} had a reply on trial here. This caller got the built-in rules' reply."
        ]
    elif reply.chosen_by == FALLBACK:
        reasons = [f"{student} had not earned trust here, so the built-in rules answered."]
    elif proposal.share:
        cause = "outcomes have shown a gain" if proposal.share == 1 else "it is on trial"
        reasons = [f"{student} chose this in place of the built-in rules' reply, since {cause}."]
    elif proposal.action != proposal.best and not proposal.pinned:
        reasons = [f"{student} tried this at random, to see how it would go."]
    else:
        reasons = [f"{student} chose this, and was {sure}."]
    if reply.chosen_by != TAKEOVER and reply.unanswered in UNANSWERED:
        reasons.append(UNANSWERED[reply.unanswered])
    own = choices.get(proposal.best, reply.text)
    if own != reply.text and not (proposal.pinned or reply.agreed):
        reasons.append(f"Its own choice was: “{own}”")
    if reply.is_lesson and (reply.revision or reply.chosen_by not in (TEACHER, TAKEOVER)):
        verdict = "a good reply" if reply.advice == reply.action else "the wrong reply"
        reasons.append(f"{reply.author} said that this was {verdict}.")
    elif reply.revision:
        reasons.append("The lesson on this turn was undone, and is not learned from.")
    return reasons
