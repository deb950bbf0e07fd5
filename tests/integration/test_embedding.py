"""`codriver.Server`, with a program's own objects."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest

from codriver import Bot, Hypothesis, Server
from codriver.errors import BadInput, OutOfOrder, Unavailable
from stack.process import free_port
from tests.support import acts, eventually

CALLS = [
    ["hello", "up high", "full board", "with parking", "phone?", "thanks, bye", "hello?", "hi?"],
    ["by the docks", "any", "any", "anything else?", "anything else?", "no, a pool"],
]


@pytest.fixture
def server_of(hotels, tmp_path):
    def made(**options):
        return Server(
            **{"domain": hotels.domain, "data": tmp_path, "http": ":0", "grpc": ":0"} | options
        )

    return made


def read(text, said):
    return [Hypothesis(1.0, acts("inform(quarter=hills)"))] if text == "up high" else None


def test_it_answers_as_a_bot_does_and_leaves_nothing_behind(server_of, hotels):
    own = {
        "reader": SimpleNamespace(read=read),
        "search": SimpleNamespace(find=lambda wishes, matches: matches[::-1]),
    }

    def held(front):
        return [[*map(front.start().say, call)] for call in CALLS]

    def running():
        """Without the idle threads that gRPC and anyio keep for the whole process."""
        threads = {t for t in threading.enumerate() if not re.search("poll|AnyIO", t.name)}
        return threads, {*psutil.Process().children()}

    before = running()
    with (server := server_of(**own, budget=0)), server.client() as client:
        assert held(client) == held(Bot(hotels.domain, **own)) != held(Bot(hotels.domain))
        assert httpx.get(server.console_url, trust_env=False, timeout=300).is_success
        second = server_of(http=f":{free_port()}", grpc=f":{free_port()}")
        for _ in range(2):  # Its first attempt must have freed its ports.
            with pytest.raises(BadInput, match="another codriver is serving"):
                second.start()
        with pytest.raises(OutOfOrder):
            server.start()
    eventually(lambda: all(now <= then for now, then in zip(running(), before, strict=True)))
    with server, server.client() as client:
        assert client.status().dialogues == len(CALLS)


def test_the_student_learns_from_a_programs_teacher(server_of):
    def choose(briefing):
        return "request_parking" if briefing.turn == 1 else None

    with server_of(teacher=SimpleNamespace(choose=choose), budget=3) as server:
        client = server.client()

        def first_turn():
            (dialogue := client.start()).say("by the docks")
            turn = dialogue.transcript().turns[1]
            return turn.action, turn.chosen_by, turn.teacher

        assert first_turn() == ("request_parking", "teacher", "(custom)")
        eventually(lambda: first_turn() == ("request_parking", "student", ""))
        assert client.status().budget_spent <= 3


def test_after_a_restart_the_learner_goes_by_what_the_search_found_then(server_of):
    def taught(briefing):
        return "offer" if briefing.turn == 1 else None

    def first_turn(client):
        (dialogue := client.start()).say("by the docks")
        return dialogue.transcript().turns[1]

    asked, own = [], {"teacher": SimpleNamespace(choose=taught), "budget": 3}
    search = SimpleNamespace(find=lambda *given: asked.append(given) or ["Mast"])
    with server_of(**own, search=search) as server, server.client() as client:
        eventually(lambda: first_turn(client).chosen_by == "student")
    asked.clear()
    with server_of(search=search, fallback=False):  # It waits for the learner.
        assert not asked
    with server_of(search=search, budget=0) as server, server.client() as client:
        eventually(lambda: first_turn(client).chosen_by == "student")
        assert first_turn(client).acts[0].value == "Mast"


def test_a_slow_or_failing_object_costs_only_its_own_turn(server_of):
    release, stuck = threading.Event(), threading.Semaphore(0)

    def behave(text, role):
        if text == f"slow {role}":
            stuck.release()
            release.wait(120)
        if text == f"broken {role}":
            raise RuntimeError("a secret")

    own = {
        "teacher": [SimpleNamespace(choose=lambda b: behave(b.user_text, "teacher")), "rules"],
        "reader": SimpleNamespace(read=lambda text, said: behave(text, "reader")),
    }
    waits = {"turn_deadline": 200, "teacher_wait": 150, "ask": "early"}
    with server_of(**own, **waits) as server, ThreadPoolExecutor() as threads:
        client = server.client(timeout=200)
        slow = [threads.submit(client.start().say, f"slow {role}") for role in own]
        assert all(stuck.acquire(timeout=120) for _ in own)
        (dialogue := client.start()).say("broken teacher")
        assert dialogue.transcript().turns[1].teacher == "rules"
        with pytest.raises(Unavailable, match="the reader failed") as refusal:
            dialogue.say("broken reader")
        assert "secret" not in str(refusal.value) and dialogue.say("hills").turn == 2
        assert not any(turn.done() for turn in slow)
        release.set()
        assert all(turn.result().turn == 1 for turn in slow)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": None}, "domain: give what load_domain returns"),
        ({"port": 80}, "port: not a setting"),
        ({"kafka": "localhost:9092"}, "kafka: not a setting"),
        ({"trials": 2}, "trials: 2 is not in the range"),
        ({"budget": "many"}, "budget: give int"),
        ({"http": "80x"}, "http: '80x' is not HOST:PORT"),
        ({"api_token": "two words"}, "api_token: a token is printable"),
        ({"teacher": None}, "teacher: give a name"),
        ({"teacher": object()}, "teacher: .*`choose`"),
        ({"teacher": Path("nobody")}, "'nobody' is not a weights file"),
        ({"reader": SimpleNamespace(read=read), "rasa_url": "http://x"}, "give one of them"),
    ],
)
def test_a_wrong_argument_is_named_before_the_folder_is_touched(
    server_of, tmp_path, options, message
):
    with pytest.raises(BadInput, match=message):
        server_of(**options).start()
    assert not [*tmp_path.iterdir()]
