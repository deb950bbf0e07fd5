import json
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(scope="module")
def server(serve):
    return serve("--budget", 1000, "--ask", "early")


def inform(slot, value):
    return {"type": "inform", "slot": slot, "value": value}


def test_a_whole_dialogue(server):
    started = server.post("dialogues")
    assert (started["turn"], started["acts"]) == (0, [{"type": "welcomemsg"}])
    path = f"dialogues/{started['dialogue_id']}"
    wishes = [inform("food", "Italian"), inform("area", "centre"), inform("pricerange", "cheap")]
    unknown = [inform("food", "martian"), inform("parking", "1")]
    offer = server.post(
        f"{path}/turns", turn=1, hypotheses=[{"score": 1, "acts": wishes + unknown}]
    )
    assert offer["acts"][0] == {"type": "offer", "slot": "name", "value": "The Amber Compass"}
    assert (offer["ignored"], offer["ended"]) == (unknown, False)
    phone = server.post(f"{path}/turns", turn=2, text="what's the phone number?")
    assert inform("phone", "01632 960931") in phone["acts"] and "01632 960931" in phone["text"]
    assert server.post(f"{path}/turns", turn=3, text="bye")["ended"]
    assert server.post(f"{path}/turns", turn=4, text="wait")["ended"]
    assert server.post(f"{path}/turns", turn=1, text="something else") == offer
    assert server.post(f"{path}/end", success=True) == {"turns": 3, "success": True}
    record = server.get(path)
    assert [turn["turn"] for turn in record["turns"]] == [0, 1, 2, 3]
    assert record["turns"][2]["text"] == phone["text"]
    assert record["turns"][2]["user_text"] == "what's the phone number?"
    assert (record["ended"], record["success"]) == (True, True)


def test_a_turn_sent_many_times_at_once_is_answered_and_paid_for_once(server):
    path, before = server.begin(), server.get("status")["budget_left"]
    with ThreadPoolExecutor(8) as pool:
        texts = ["thai", "north", "cheap", "hello"] * 4
        replies = list(
            pool.map(lambda text: server.post(f"{path}/turns", turn=1, text=text), texts)
        )
    assert all(reply == replies[0] for reply in replies)
    assert server.get("status")["budget_left"] == before - 1


def test_a_live_dialogue_is_not_held_to_the_simulators_cap(server):
    path = server.begin()
    ended = [server.post(f"{path}/turns", turn=n, hypotheses=[])["ended"] for n in range(1, 202)]
    assert ended.index(True) == 199


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic abc", "Bearer é".encode()])
def test_only_health_is_open_without_the_token(server, header):
    headers = {"Authorization": header}
    assert server.http.get("/healthz", headers=headers).status_code == 200
    for method, path in [("GET", "status"), ("POST", "dialogues"), ("GET", server.begin())]:
        assert server.http.request(method, f"/v1/{path}", headers=headers).status_code == 401


def test_what_is_made_on_first_start_is_private(server):
    for path in (server.data, server.data / "tokens.json", *server.data.glob("codriver.db*")):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("turns", "{", 400, "Invalid JSON"),
        ("turns", b"\xff", 400, "Invalid JSON"),
        ("turns", "[" * 30_000, 400, "recursion limit"),
        ("turns", '{"turn": 1, "text": "\\ud800"}', 400, "Invalid JSON"),
        ("turns", {"text": "hi"}, 400, "turn: Field required"),
        ("turns", {"turn": 1}, 400, "either text or hypotheses"),
        ("turns", {"turn": 0, "text": "hi"}, 400, "count from 1"),
        ("turns", {"turn": 10**30, "text": "hi"}, 400, "turn: "),
        ("turns", {"turn": 3, "text": "hi"}, 409, "the next turn is 1"),
        ("turns", {"turn": 1, "text": "a" * 2_001}, 413, "text: characters"),
        ("turns", {"turn": 1, "text": "a" * 70_000}, 413, "message size"),
        ("turns", {"turn": 1, "hypotheses": [{"score": 0}] * 51}, 413, "hypotheses: 51"),
        ("turns", {"turn": 1, "hypotheses": [{"score": 7}]}, 400, "hypotheses[0].score"),
        ("turns", '{"turn": 1, "hypotheses": [{"score": NaN}]}', 400, "hypotheses[0].score"),
        ("turns", {"turn": 1, "hypotheses": [{"score": 1, "acts": [{"type": "x"}]}]}, 400, ".type"),
        ("end", {"succes": True}, 400, "succes: unknown field"),
        ("end", {"success": "false"}, 400, "success: "),
        ("nowhere", {}, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_named_and_changes_nothing(server, route, body, status, message):
    path = server.begin()
    content = json.dumps(body) if isinstance(body, dict) else body
    response = server.http.post(f"/v1/{path}/{route}", content=content)
    assert (response.status_code, message in response.json()["error"]) == (status, True)
    record = server.get(path)
    assert (len(record["turns"]), record["ended"]) == (1, False)


def test_an_unknown_dialogue(server):
    response = server.http.post("/v1/dialogues/x' OR 1 --/turns", json={"turn": 1, "text": "hi"})
    assert (response.status_code, response.json()) == (
        404,
        {"error": "there is no dialogue 'x' OR 1 --'"},
    )
