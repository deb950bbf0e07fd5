"""What several test files share: a small domain, shorthand for acts, and made-up events."""

import asyncio
import re
import time

from hypothesis import strategies as st

from codriver.bot import make_pipeline
from codriver.dialogue.acts import USER_TYPES, WELCOME, Act, Hypothesis, slot_in_question
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import Proposal, SystemSpoke, Utterance
from codriver.dialogue.nbest import validate_nbest
from codriver.dialogue.situation import Situation
from codriver.dialogue.turn import NO_PROPOSAL, Turn
from codriver.lab.episode import Episode
from codriver.models.strategies import STRATEGIES
from codriver.simulator.caller import Caller
from codriver.teacher.arbiter import Arbiter
from codriver.tracker.rules import Tracker

PATIENCE = 300  # Seconds after which a wait has failed, however busy the machine is.
HOTELS_YAML = """\
item: hotel
slots:
  hotel: {role: name, phrase: "called {value}"}
  quarter:
    role: search
    values: [harbour, old town, hills, airport]
    synonyms: {harbour: [port, docks]}
  board: {role: search}
  parking:
    role: search
    phrase: "{value}"
    spoken: {"1": with parking, "0": without parking}
  phone: {role: detail}
"""
HOTELS_CSV = """\
hotel,quarter,board,parking,phone
Gull,harbour,breakfast,1,0101
Gull,harbour,full,1,0101
Mast,harbour,breakfast,0,0102
Keep,old town,half,0,not available
Chain,hills,full,1,0104
Chain,old town,breakfast,,0105
"""


def write_hotels(folder, spec=HOTELS_YAML, items=HOTELS_CSV):
    (folder / "domain.yaml").write_text(spec)
    (folder / "venues.csv").write_text(items)
    return folder


def acts(text):
    """'inform(area=north) bye()' as acts."""
    return tuple(Act(*found) for found in re.findall(r"([\w.-]+)\(([^=)]*)=?([^)]*)\)", text))


def believe(task, *turns):
    """The situation after these turns. Each is heard or (said, heard): text or {text: score}."""
    belief, tracker = Belief(), Tracker(task.domain)
    for turn in turns:
        said, heard = (acts(turn[0]), turn[1]) if isinstance(turn, tuple) else (WELCOME, turn)
        scores = {heard: 1.0} if isinstance(heard, str) else heard
        listed = [Hypothesis(score, acts(text)) for text, score in scores.items()]
        belief = tracker.update(
            belief, said, validate_nbest(task.domain, listed, slot_in_question(said))[0]
        )
    return Situation(task.domain, belief)


def spoke(dialogue="d", turn=1, time=1.0, deadline=100.0, **fields):
    utterance = Utterance(dialogue, turn, time, deadline, ())
    proposal = Proposal("offer", 1.0, "offer", 0, False)
    reply = SystemSpoke(
        utterance, Belief(turn), proposal, "offer", acts("reqmore()"), "", "student", 1.0
    )
    return reply._replace(**fields)


def turn_in(situation, proposal=NO_PROPOSAL, **utterance):
    turn = Turn(spoke(**utterance).utterance, situation.belief, proposal=proposal)
    turn.situation = situation
    return turn


def arbiter_of(task, strategy="guided", fallback=True):
    return Arbiter(task, STRATEGIES[strategy], fallback=fallback)


def ruled(task, dialogue, tamper=lambda act: act):
    """A simulated dialogue with the rules. Returns the episode, and its turns."""
    episode, turns = Episode(Caller(task.domain, dialogue, noise=False)), []
    pipeline = make_pipeline(task, arbiter_of(task))
    while not episode.over:
        pipeline.run([episode.turn])
        turns.append(episode.turn)
        episode.say(tuple(map(tamper, episode.turn.acts)))
    return episode, turns


def nbest_lists(domain):
    slots = st.sampled_from([*domain.slots, "this", "unheard_of"])
    values = st.sampled_from([*(v for vs in domain.values.values() for v in vs), "dontcare", "?"])
    act = st.builds(Act, st.sampled_from([*USER_TYPES, *["inform"] * 6]), slots, values)
    hypothesis = st.builds(Hypothesis, st.floats(0, 1), st.lists(act, max_size=4).map(tuple))
    return st.lists(hypothesis, max_size=5)


def eventually(condition, patience=PATIENCE):
    give_up = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never came true"
        time.sleep(0.02)
    return result


def post(bus, event, failed):
    async def on_a_loop():
        bus.post(event, failed, crowd=0)
        await asyncio.sleep(0.001)

    asyncio.run(on_a_loop())


def essence(dialogues):
    """What must be the same however the dialogues were run."""
    return [
        [(r.utterance.hypotheses, *r[1:8], r.advice, r.critique) for r in replies]
        for replies in dialogues
    ]
