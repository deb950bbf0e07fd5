"""Another bot's past calls as the events of shadow dialogues, for a replay to learn from."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from codriver import files, limits
from codriver.bot import make_pipeline
from codriver.dialogue.acts import WELCOME, Act, Hypothesis
from codriver.dialogue.belief import Belief
from codriver.dialogue.caller_input import CallerInput
from codriver.dialogue.events import DialogueEnded, DialogueStarted, Event, Report
from codriver.dialogue.shadow import SLOTLESS, TYPES
from codriver.dialogue.task import Task
from codriver.dialogue.turn import Turn
from codriver.domain.domain import Domain
from codriver.errors import BadInput, explain
from codriver.gateway import schema
from codriver.lab import dstc2, tracking
from codriver.lab.log_io import note
from codriver.storage.records import domain_event
from codriver.storage.sorted_log import SortedLog
from codriver.understanding.reader import BuiltInReader

MOMENT = 1e-4  # Seconds between two events, which only keeps them in order.


class PastCall(NamedTuple):
    place: str  # For errors.
    turns: list[CallerInput]
    success: bool | None


class _Turn(schema.InputBody):
    bot: schema.BotBody


class _Line(schema.EndBody):
    turns: list[_Turn]


def read_log(path: Path, task: Task, source: str) -> SortedLog:
    """From a JSON Lines file, or a folder of DSTC2 calls with n-best lists from `source`."""
    calls = [*(_read_dstc2(path, task.domain, source) if path.is_dir() else _read_lines(path))]
    if not calls:
        raise BadInput(f"{path}: holds no calls")
    return SortedLog(enumerate(_as_events(task, calls)))


def _read_lines(path: Path) -> Iterator[PastCall]:
    """A call on each line, with the turns that shadow mode would have been sent."""
    for number, line in enumerate(files.read_text(path, limits.TABLE_BYTES).split("\n"), 1):
        if line.strip():
            try:
                call = _Line.model_validate_json(line)
            except ValidationError as error:
                raise BadInput(f"{path}, line {number}: {explain(error)}") from error
            yield PastCall(f"{path}, line {number}", [t.plain() for t in call.turns], call.success)


def _read_dstc2(folder: Path, domain: Domain, source: str) -> Iterator[PastCall]:
    """The logs pair each system turn with the answer to it. Here it is the other way round."""
    listen = tracking.listener(domain, source)
    for call in map(dstc2.read_call, dstc2.find_logs(folder)):
        exchanges = tracking.exchanges(domain, call, listen, Counter())
        replies = [Report(tuple(filter(_is_ours, said))) for said, _ in exchanges[1:]]
        turns = [
            CallerInput(hypotheses=heard or [Hypothesis(1.0, ())], report=reply)
            for (_, heard), reply in zip(exchanges, replies, strict=False)
        ]
        yield PastCall(str(call.path), turns, call.success)


def _is_ours(act: Act) -> bool:
    return act.type in (TYPES if act.slot else SLOTLESS)


def _as_events(task: Task, calls: list[PastCall]) -> Iterator[Event]:
    """They are dated just before now."""
    yield domain_event(task)
    pipeline = make_pipeline(task, read=BuiltInReader(task.domain).read)
    now = time.time() - MOMENT * sum(len(call.turns) + 2 for call in calls)
    lacking: Counter[Act] = Counter()
    for number, call in enumerate(calls):
        dialogue, belief, said, turn = f"logged-{number}", Belief(), WELCOME, 0
        yield DialogueStarted(dialogue, now := now + MOMENT, "", shadow=True)
        for turn, given in enumerate(call.turns, 1):
            utterance = given.utterance(dialogue, turn, now := now + MOMENT, now)
            try:
                given.check()
                pipeline.run([taken := Turn(utterance, belief, said, given.texts)])
            except BadInput as error:
                raise BadInput(f"{call.place}: turns[{turn - 1}]: {error}") from error
            yield (reply := taken.reply())
            lacking.update(reply.utterance.ignored)
            belief, said = reply.belief, reply.acts
            if reply.ended:
                break
        yield DialogueEnded(dialogue, turn, now := now + MOMENT, call.success)
    if lacking:
        commonest = ", ".join(f"{act} ({count:,})" for act, count in lacking.most_common(5))
        note(f"Ignored {lacking.total():,} acts that the domain lacks: {commonest}")
