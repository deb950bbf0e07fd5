"""What a teacher is told about a turn, as plain fields. A person and a model get the same."""

from codriver.dialogue.acts import DONTCARE, Fields, Hypothesis
from codriver.dialogue.events import SystemSpoke, Utterance
from codriver.dialogue.situation import Situation
from codriver.dialogue.turn import Turn
from codriver.dialogue.wording import describe
from codriver.domain.domain import Domain
from codriver.teacher.inbox import Inbox

ITEMS, READINGS, EXCHANGES = 5, 3, 20
WORTH_SHOWING = 0.05


def brief(inbox: Inbox, turn: Turn) -> Fields:
    dialogue, number, *_ = turn.utterance
    situation = turn.situation
    earlier = inbox.store.replies(dialogue)[: number - 1]
    sensible = inbox.arbiter.task.actions.sensible_names(situation)
    actions: dict[str, str] = {}  # By their words, since nobody could choose between twins.
    for action, text in inbox.arbiter.previews(turn, inbox.pipeline).items():
        actions.setdefault(text, action)
    return {
        "conversation": [
            *conversation(inbox, dialogue, earlier),
            caller_said(situation.domain, turn.utterance),
        ],
        "wishes": wishes(situation),
        "asked_for": asked_for(situation),
        "matches": {"count": len(situation.matches), "first": _items(situation)},
        "replies": [
            {"action": action, "text": text, "sensible": action in sensible}
            for text, action in actions.items()
        ],
    }


def conversation(inbox: Inbox, dialogue: str, replies: list[SystemSpoke]) -> list[Fields]:
    lines = [{"bot": inbox.store.dialogue(dialogue).started.text}]
    for reply in replies[-EXCHANGES:]:
        lines += [caller_said(inbox.domain, reply.utterance), {"bot": words_of(reply)}]
    return lines


def words_of(reply: SystemSpoke) -> str:
    """A shadowed bot may report its acts alone."""
    return reply.text or ", ".join(map(str, reply.acts))


def caller_said(domain: Domain, utterance: Utterance) -> Fields:
    """Their words, if the front end sent any, and the likeliest readings of them."""
    best: list[Hypothesis] = sorted(utterance.hypotheses, key=lambda h: -h.score)[:READINGS]
    heard = [
        {"as": describe(domain, acts), "chance": round(score, 2)}
        for score, acts in best
        if score >= WORTH_SHOWING
    ]
    return {"caller": utterance.text, "heard": heard}


def asked_for(situation: Situation) -> list[str]:
    domain, requested = situation.domain, situation.belief.requested
    return [domain.label(slot) for slot in dict.fromkeys(situation.wanted) if slot in requested]


def wishes(situation: Situation) -> list[Fields]:
    domain, found = situation.domain, []
    for slot in domain.informable:
        chances = situation.belief.goals.get(slot, {})
        values = [
            {
                "value": "any" if value == DONTCARE else domain.spoken(slot, value),
                "chance": round(p, 2),
            }
            for value, p in list(chances.items())[:2]
            if p >= WORTH_SHOWING
        ]
        if values or slot in domain.askable:
            found.append({"slot": domain.label(slot), "values": values})
    return found


def _items(situation: Situation) -> list[Fields]:
    domain, constraints = situation.domain, situation.constraints
    columns = [domain.name_slot, *(slot for slot in domain.informable if slot != domain.name_slot)]
    return [
        {
            domain.label(slot): ", ".join(
                domain.spoken(slot, value)
                for value in situation.items.values(name, slot, constraints)
            )
            for slot in columns
        }
        for name in situation.matches[:ITEMS]
    ]
