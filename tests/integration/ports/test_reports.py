from codriver.dialogue.events import DialogueStarted
from codriver.status import Status
from codriver.storage.ports import Settlement
from codriver.storage.summaries import DialogueSummary, TurnSummary
from tests.integration.ports.shorthand import lesson, revised
from tests.support import spoke


def finished(store, since=0.0, limit=9):
    return [(summary.dialogue, summary.changed) for summary in store.finished(since, limit)]


def verdict(store):
    status = store.status()
    return status.success, status.one_sided


def test_the_last_dialogues_to_finish_are_listed_oldest_first(new_store):
    store = new_store(*"abc", "still open")
    for dialogue, now in (("b", 1.0), ("c", 2.0), ("a", 3.0)):
        store.end(dialogue, None, now)
    assert finished(store) == [("b", 1.0), ("c", 2.0), ("a", 3.0)]
    assert finished(store, limit=2) == finished(store, since=1.0) == [("c", 2.0), ("a", 3.0)]


def test_a_summary_follows_its_dialogues_revisions_outcome_and_review(store):
    unsure = spoke().proposal._replace(version=7, doubt=0.25)
    _, reply = store.settle([lesson(), Settlement(spoke(turn=2, proposal=unsure))], 1.0)
    store.end("d", None, 3.0)
    turns = [TurnSummary("student", 7, 0.25, None), TurnSummary("teacher", 0, 0.0, True)]

    def summary(since):
        [found] = store.finished(since, 9)
        return found._replace(turns=sorted(found.turns))

    assert summary(0.0) == DialogueSummary("d", 0.0, 3.0, None, False, turns)
    store.revise(reply, revised(reply, "t"), 4.0)
    turns[0] = TurnSummary("student", 7, 0.25, False)
    assert summary(3.0) == DialogueSummary("d", 0.0, 4.0, None, False, turns)
    store.end("d", True, 5.0)
    assert summary(4.0) == DialogueSummary("d", 0.0, 5.0, True, False, turns)
    store.mark_reviewed("d", 6.0)
    assert summary(5.0) == DialogueSummary("d", 0.0, 6.0, True, True, turns)


def test_neither_a_revision_nor_a_review_lists_an_open_dialogue(store):
    [reply] = store.settle([lesson()], 1.0)
    store.revise(reply, revised(reply, ""), 2.0)
    store.mark_reviewed("d", 2.0)
    store.mark_reviewed("unknown", 2.0)
    assert finished(store) == []
    store.end("d", None, 3.0)
    assert not store.finished(0.0, 9)[0].reviewed


def test_the_status_counts_each_turn_once_by_who_chose_it(new_store):
    store = new_store("d", "e", total=9)
    kinds = [
        *[{"chosen_by": "student"}] * 5,
        *[{"chosen_by": "teacher", "teacher": "t", "advice": "offer", "seconds": 1.25}] * 2,
        *[{"chosen_by": "fallback"}] * 6,
        {"chosen_by": "takeover", "advice": "offer", "seconds": 10.0},
        *[{"chosen_by": "shadow"}] * 3,  # The student would have made an offer too.
        {"chosen_by": "shadow", "action": "repeat"},
    ]
    replies = [spoke(turn=turn, **fields) for turn, fields in enumerate(kinds, 1)]
    store.settle([Settlement(reply, spoke()) for reply in replies] * 2, 2.0)
    store.end("e", None, 3.0)
    expected = Status(
        budget_left=7,
        budget_spent=2,
        policy_version=0,
        trusted=False,
        pinned=False,
        dialogues=2,
        open_dialogues=1,
        student_turns=5,
        teacher_turns=2,
        fallback_turns=6,
        takeover_turns=1,
        shadow_turns=4,
        shadow_agreed=3,
        teacher_seconds=12.5,
        success=None,
        one_sided=False,
    )
    assert store.status() == expected
    for old in (replies[5], replies[-2]):  # A teacher takes 4 seconds in all to say "bye" instead.
        store.revise(old, revised(old, "t")._replace(seconds=4.0), 4.0)
    changed = {"budget_left": 6, "budget_spent": 3, "shadow_agreed": 2}
    changed["teacher_seconds"] = 12.5 - 1.25 + 8
    assert store.status() == expected.model_copy(update=changed)


def test_a_shadowed_turn_agrees_once_also_if_a_teacher_confirms_it(store):
    [reply] = store.settle([Settlement(spoke(chosen_by="shadow"))], 2.0)
    store.revise(reply, reply._replace(teacher="t", advice="offer", revision=1), 3.0)
    assert (store.status().shadow_turns, store.status().shadow_agreed) == (1, 1)


def test_success_is_of_the_last_100_outcomes_and_one_sidedness_of_the_last_200(store):
    verdicts = []
    for number in range(210):
        store.open(DialogueStarted(f"o{number}", 1.0, ""), 1_000)
        store.settle([Settlement(spoke(f"o{number}"))], 1.0)
        store.end(f"o{number}", number >= 10, 2.0 + number)
        verdicts.append(verdict(store))
    assert (verdicts[99], verdicts[109], verdicts[209]) == ((0.9, False), (1, False), (1, True))
    for number in range(10):  # Callers who hang up at the greeting teach nothing.
        store.open(DialogueStarted(f"silent{number}", 1.0, ""), 1_000)
        store.end(f"silent{number}", False, 300.0 + number)
    assert verdict(store) == (0.9, True)
