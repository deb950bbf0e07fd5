"""Runs the tracker over logged calls, and writes what it believed in the challenge's format."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from codriver import files
from codriver.dialogue.acts import THIS, Act, Acts, Hypothesis, slot_in_question
from codriver.dialogue.belief import METHODS, Belief
from codriver.dialogue.nbest import respelled, validate_nbest
from codriver.domain.domain import Domain
from codriver.errors import BadInput
from codriver.lab.dstc2 import LoggedCall, LoggedTurn, find_logs, flatten, read_call
from codriver.lab.scoring import ActScore, TrackerScores
from codriver.tracker.rules import Tracker
from codriver.understanding.reader import BuiltInReader

Listener = Callable[[LoggedTurn], list[Hypothesis]]
Exchange = tuple[Acts, list[Hypothesis]]


class Tracked(NamedTuple):
    calls: int
    scores: TrackerScores
    ignored: Counter[Act]
    transcriptions: ActScore


def from_slu(turn: LoggedTurn) -> list[Hypothesis]:
    if turn.input.slu is None:
        raise BadInput("slu-hyps: missing")
    return turn.hypotheses


def spoken(turn: LoggedTurn) -> list[tuple[str, float]]:
    """The recogniser's texts, with its log scores as probabilities."""
    if (entries := turn.input.asr) is None:
        raise BadInput("asr-hyps: missing")
    best = max((entry.score for entry in entries), default=0.0)
    shares = [math.exp(entry.score - best) for entry in entries]
    return [(e.asr_hyp, share / sum(shares)) for e, share in zip(entries, shares, strict=True)]


def system_acts(domain: Domain, turn: LoggedTurn) -> Acts:
    return tuple(respelled(domain, act) for act in turn.said)


def listener(domain: Domain, source: str) -> Listener:
    if source == "slu":
        return from_slu
    reader = BuiltInReader(domain)
    return lambda turn: reader.read(spoken(turn), system_acts(domain, turn))


def exchanges(
    domain: Domain, call: LoggedCall, listen: Listener, ignored: Counter[Act]
) -> list[Exchange]:
    """What the system said and what was heard, turn by turn, in the domain's terms."""
    result = []
    for position, turn in enumerate(call.log.turns):
        said = system_acts(domain, turn)
        try:
            heard, unknown = validate_nbest(domain, listen(turn), slot_in_question(said))
        except BadInput as error:
            raise BadInput(f"{call.path}: turns[{position}].input.live: {error}") from error
        ignored.update(act for act in unknown if act.slot != THIS)
        result.append((said, heard))
    return result


def follow(tracker: Tracker, turns: list[Exchange]) -> list[Belief]:
    beliefs = [Belief()]
    for said, heard in turns:
        beliefs.append(tracker.update(beliefs[-1], said, heard))
    return beliefs[1:]


def track(domain: Domain, folder: Path, flist: Path | None, source: str, out: Path) -> Tracked:
    files.check_writable(out, folder=False)
    logs = find_logs(folder, flist)
    if out.name in ("log.json", "label.json") and out.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"--out: {out} would take the place of a call's own file")
    listen, started = listener(domain, source), time.perf_counter()
    tracker, scores, sessions = Tracker(domain), TrackerScores(domain), []
    ignored: Counter[Act] = Counter()
    for call in map(read_call, logs):
        beliefs = follow(tracker, exchanges(domain, call, listen, ignored))
        sessions.append({"session-id": call.log.session_id, "turns": list(map(_entry, beliefs))})
        if call.labels is not None:
            scores.add(call.log.turns, call.labels, beliefs)
    dataset = flist.stem if flist else folder.absolute().name
    output = {"dataset": dataset, "wall-time": time.perf_counter() - started, "sessions": sessions}
    files.write(out, json.dumps(output))
    acts = _score_transcriptions(domain, map(read_call, logs)) if source == "asr" else ActScore()
    return Tracked(len(logs), scores, ignored, acts)


def _score_transcriptions(domain: Domain, calls: Iterable[LoggedCall]) -> ActScore:
    """How well understanding reads what callers really said, with no recogniser between."""
    reader, score = BuiltInReader(domain), ActScore()
    for call in calls:
        for turn, label in zip(call.log.turns, call.labels or (), strict=False):
            if label.transcription:
                said = system_acts(domain, turn)
                meant = tuple(respelled(domain, act) for act in flatten(label.acts))
                score.add(reader.likeliest_acts(label.transcription, said), meant, said)
    return score


def _entry(belief: Belief) -> dict[str, Any]:
    return {
        "goal-labels": belief.goals,
        "method-label": {method: belief.method.get(method, 0.0) for method in METHODS},
        "requested-slots": belief.requested,
    }
