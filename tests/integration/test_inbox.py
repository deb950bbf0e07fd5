"""What people can do to a dialogue, and what the student makes of it."""

import time

import pytest

from codriver.console.figures import dashboard
from codriver.errors import BadInput, NotFound, OutOfOrder
from codriver.lab.evaluation import evaluate
from codriver.lab.log_io import Span
from codriver.lab.training import TrainingConfig, TrainingLoop
from codriver.models.rules import RulePolicy
from codriver.storage.recent_dialogues import RecentDialogues
from codriver.teacher import inbox, presence
from tests.integration.running import begin, correct, in_loop, run_out_of_time, say, undo, until
from tests.support import HOTELS_YAML, believe, write_hotels


async def unanswered(system, dialogue, turn=1, text="cheap"):
    """The reply to a turn that its agent lets run out of time."""
    reply = say(system, dialogue, turn, text)
    await run_out_of_time(system, dialogue, turn)
    return await reply


@in_loop
async def test_the_bot_stays_quiet_for_a_slow_agent_and_takes_back_from_one_who_left(start):
    async with start(teacher="rules", budget=5) as system:
        system.inbox.presence.attend("ana")
        system.inbox.take_over("ana", dialogue := begin(system))
        assert (await unanswered(system, dialogue))["text"] == "One moment, please."
        assert system.store.budget_left() == 5
        for turn in (2, 3):
            system.inbox.presence.attend("ana")
            reply = await unanswered(system, dialogue, turn, "say that again")
            assert bool(reply["acts"]) == (turn == 3)
        await until(lambda: (dialogue, 3) in system.learner.learner.memory)
        assert (dialogue, 1) not in system.learner.learner.memory

        system.inbox.take_over("ana", dialogue)
        assert system.inbox.held("ana") == dialogue
        with pytest.raises(OutOfOrder, match="hand that back first"):
            system.inbox.take_over("ana", begin(system))
        system.inbox.clock = lambda: time.time() + 2 * presence.PRESENCE  # Long after its start.
        system.inbox.presence.attend("ana")
        system.inbox.release_absent()
        assert system.inbox.held("ana") == dialogue
        system.inbox.presence.leave("ana")
        system.inbox.clock = lambda: time.time() + 2 * presence.PRESENCE + inbox.GRACE
        await until(lambda: system.store.dialogue(dialogue).agent == "")


@in_loop
async def test_the_domain_words_the_wait_for_an_agent(start, tmp_path_factory):
    spec = HOTELS_YAML + "wording: {hold_on: 'Our {item} desk is on its way.'}"
    domain = write_hotels(tmp_path_factory.mktemp("hotels"), spec)
    async with start(domain=domain) as system:
        system.inbox.presence.attend("ana")
        system.inbox.take_over("ana", dialogue := begin(system))
        assert (await unanswered(system, dialogue))["text"] == "Our hotel desk is on its way."


@in_loop
async def test_words_that_miss_their_turn_are_said_once_at_the_next(start):
    async with start() as system:
        system.inbox.presence.attend("ana")
        system.inbox.take_over("ana", dialogue := begin(system))
        assert (await unanswered(system, dialogue))["text"] == "One moment, please."
        for words in ("Sorry.", "Sorry.", "I am here."):
            system.inbox.answer("ana", dialogue, 1, "", words)
        with pytest.raises(BadInput, match="characters that wait"):
            system.inbox.answer("ana", dialogue, 1, "", "x" * 2000)
        with pytest.raises(NotFound):
            system.inbox.answer("bo", dialogue, 1, "", "Not mine.")
        system.inbox.presence.attend("ana")
        assert (await say(system, dialogue, 2))["text"] == "Sorry.\nI am here."
        system.inbox.answer("ana", dialogue, 1, "", "Sorry.")
        with pytest.raises(NotFound):
            system.inbox.answer("ana", dialogue, 1, "", "Too late.")


@in_loop
async def test_an_answer_is_for_the_card_that_was_seen(start):
    async with start(teacher="human", strategy="ca", fallback=False) as system:
        system.inbox.presence.attend("ana")
        reply = say(system, dialogue := begin(system), text="thai")
        question = await until(lambda: system.inbox.question(dialogue, 1))
        seen, asked = system.inbox.card(question), question.turn
        retry = asked._replace(utterance=asked.utterance._replace(text="no, indian"))
        again = system.inbox.ask(retry, {"ana": 1})
        with pytest.raises(OutOfOrder, match="changed since you saw it"):
            system.inbox.answer("ana", dialogue, 1, "", card=seen)
        with pytest.raises(BadInput, match="take the dialogue over"):
            system.inbox.answer("ana", dialogue, 1, "", "Words are no verdict.")
        assert system.store.status().budget_spent == 0
        system.inbox.answer("ana", dialogue, 1, "", card=system.inbox.card(again))
        assert (await reply)["user_text"] == "no, indian"


@in_loop
async def test_a_late_repeat_of_an_undo_or_a_correction_changes_nothing(start):
    async with start(teacher="rules", budget=5) as system:
        await say(system, dialogue := begin(system), text="thai")
        correct(system, "bo", dialogue, 1, "offer", 0.0, seen=0)
        for _ in range(2):
            undo(system, "bo", dialogue, 1, seen=1)
        with pytest.raises(OutOfOrder, match="since you saw it"):
            undo(system, None, dialogue, 1, seen=1)
        with pytest.raises(OutOfOrder, match="since you saw it"):
            correct(system, "bo", dialogue, 1, "offer", 0.0, seen=0)
        assert system.store.reply(dialogue, 1).teacher == "rules"


@in_loop
async def test_a_correction_has_its_own_time_and_undoing_it_brings_back_the_lesson(start):
    async with start(teacher="rules", budget=5) as system:
        await say(system, dialogue := begin(system), text="thai")
        taught, now = system.store.reply(dialogue, 1), time.time()
        learner = await until(lambda: system.learner.learner)
        learner.record.brake.set_aside.append((0.0, now))
        correct(system, "bo", dialogue, 1, "offer", 0.0)
        corrected = system.store.reply(dialogue, 1)
        assert Span(now, None).holds(corrected) and not Span(now, None).holds(taught)
        await until(lambda: corrected in learner._lessons.values())
        undo(system, "bo", dialogue, 1)
        assert system.store.reply(dialogue, 1)._replace(revision=0, revised=0) == taught
        assert system.store.budget_left() == 4


@in_loop
async def test_reviewing_does_not_change_the_dashboards_verdict(start):
    async with start() as system:
        for number in range(120):
            system.turn_client.end(begin(system), number >= 60 or number % 2 == 0)
        for summary in RecentDialogues(system.store).summaries():
            if not summary.success:
                system.store.mark_reviewed(summary.dialogue, time.time())
        figures = dashboard(RecentDialogues(system.store))
        assert (figures["first"]["share"], figures["last"]["share"]) == (0.5, 1)
        assert figures["trend"] == "better"


@in_loop
async def test_a_correction_is_learned_and_its_undoing_unlearned_also_after_a_restart(
    start, restaurants
):
    def choice(system):
        return system.policy.policy.student.choose([believe(restaurants, "inform(food=thai)")])[0]

    async with start(teacher="human", budget=1, fallback=False) as system:
        await say(system, dialogue := begin(system), text="thai")
        own = choice(system)
        wanted = next(action for action in ("request_area", "request_pricerange") if action != own)
        with pytest.raises(BadInput, match="not one of"):
            correct(system, "ana", dialogue, 1, "bye", 1.0)
        for _ in range(2):
            correct(system, "ana", dialogue, 1, wanted, 1.0)
        await until(lambda: choice(system) == wanted)
        await say(system, dialogue, 2, "north")
        with pytest.raises(OutOfOrder, match="budget is spent"):
            correct(system, "ana", dialogue, 2, "offer", 1.0)
    async with start(teacher="human", budget=1, fallback=False) as system:
        undo(system, "ana", dialogue, 1)
        await until(lambda: system.policy.policy.student.lessons == 0)
        assert (choice(system), system.store.budget_left()) == (own, 1)


def test_undoing_wrong_lessons_gives_back_as_good_a_student_in_any_order_of_events(restaurants):
    def success():
        learner.catch_up()
        return evaluate(restaurants, learner.next_version(), 500, 0).success

    training = TrainingLoop(
        restaurants, RulePolicy(restaurants), TrainingConfig(budget=150, seed=1)
    )
    firsts, learner = [training.run_dialogue(n)[1][0] for n in range(60)], training.learner
    good, lessons = success(), learner.student.lessons
    wrong = [
        reply._replace(
            teacher="t", advice="offer", utterance=reply.utterance._replace(dialogue=f"w{n}")
        )
        for n, reply in enumerate(firsts * 3)
    ]
    for reply in wrong:
        learner.observe(reply)
    assert success() < good - 0.15
    for reply in wrong:
        learner.observe(reply._replace(teacher="", advice="", revision=1))
        learner.observe(reply)
    assert success() > good - 0.04 and learner.student.lessons == lessons
