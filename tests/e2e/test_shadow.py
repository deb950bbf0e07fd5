"""Learning from a bot that the team already has."""

import json

import pytest

from codriver.bot import make_pipeline
from codriver.client import Act, Client
from codriver.dialogue.acts import act_fields, hypothesis_fields
from codriver.errors import BadInput
from codriver.lab.episode import Episode
from codriver.models.rules import RulePolicy
from codriver.simulator.caller import Caller

FOOD = {"acts": [{"type": "request", "slot": "food"}]}


def past_call(task, number):
    """The other bot is the rules, but it always asks for the price first."""
    episode = Episode(Caller(task.domain, f"past-{number}"))
    pipeline, rules, turns = make_pipeline(task), RulePolicy(task), []
    while not episode.over:
        pipeline.run([episode.turn], until="propose")
        situation, heard = episode.turn.situation, episode.turn.utterance.hypotheses
        [action] = rules.choose([situation])
        if action.startswith("request_") and not situation.slots["pricerange"].known:
            action = "request_pricerange"
        acts = task.actions.perform(action, situation)
        turns.append({"hypotheses": hypothesis_fields(heard), "bot": {"acts": act_fields(acts)}})
        episode.say(acts)
    return {"turns": turns, "success": episode.outcome.success}


def first_question(server):
    [act] = server.post(f"{server.begin()}/turns", turn=1, text="italian")["acts"]
    return act["slot"]


def test_the_student_learns_the_bots_ways_for_free_and_then_takes_its_share(serve, restaurants):
    server, verdicts, number = serve("--teacher", "human", "--share", 0.25), [], 0
    assert first_question(server) == "area"
    taken = 0
    while number < 200 or not server.get("status")["trusted"]:
        started, call = (
            server.post("dialogues", shadow=True),
            past_call(restaurants, number := number + 1),
        )
        assert number < 2_000
        if not started["shadow"]:
            taken += 1
            continue
        path = f"dialogues/{started['dialogue_id']}"
        for turn, fields in enumerate(call["turns"], 1):
            reply = server.post(f"{path}/turns", turn=turn, **fields)
            assert sorted(map(str, reply["acts"])) == sorted(map(str, fields["bot"]["acts"]))
            verdicts.append(reply["agreed"])
        server.post(f"{path}/end", success=call["success"])
    status = server.get("status")
    assert (status["shadow_turns"], status["shadow_agreed"]) == (len(verdicts), sum(verdicts))
    assert sum(verdicts[-200:]) > 160 and status["budget_spent"] == 0
    assert 0.1 < taken / number < 0.4
    server.wait_for(lambda status: first_question(server) == "pricerange")


def test_reports_are_checked_and_what_the_student_cannot_say_is_a_disagreement(serve):
    server = serve()
    with Client(f"http://{server.addresses['http']}", server.tokens["api_token"]) as client:
        dialogue = client.start(shadow=True)
        assert client.resume(dialogue.id).shadow and not client.resume(client.start().id).shadow
        with pytest.raises(BadInput, match="bot: each turn of a shadow dialogue needs this"):
            dialogue.say("thai")
        with pytest.raises(BadInput, match="and no other"):
            client.start().report("thai", [Act("reqmore")])
        with pytest.raises(BadInput, match=r"bot.acts\[0\].type: 'dance'"):
            dialogue.report("thai", [Act("dance")])
        for acts in (
            [Act("request", "shoe size")],
            [Act("inform", "phone", "1")],
            [Act("impl-conf", "food", "x")],
        ):
            dialogue.report("say that again", acts)
        reply = client.start(shadow=True).report(
            "thai", [Act("request", "Area"), Act("request", "zone")]
        )
        assert ([a.slot for a in reply.acts], [a.slot for a in reply.ignored]) == (
            ["area"],
            ["zone"],
        )
        assert dialogue.report("thai", [], "Lovely weather!").agreed is False
        assert dialogue.report("say that again", [Act("bye")]).ended
    owner = {"Authorization": f"Bearer {server.tokens['teacher_token']}"}
    for turn in range(1, 6):
        answer = server.http.get(
            f"/console/api/dialogues/{dialogue.id}/turns/{turn}", headers=owner
        )
        assert "Your current bot" in answer.json()["why"][0]


def test_past_calls_warm_start_a_system(codriver, serve, restaurants, tmp_path):
    calls = (json.dumps(past_call(restaurants, number)) for number in range(120))
    (tmp_path / "calls.jsonl").write_text("\ufeff" + "\r\n\r\n".join(calls))
    made = json.loads(codriver("warm-start", "calls.jsonl", "--data", "warm", "--json"))
    assert made["trusted"] and made["shadow_agreed"] > 0.8 * made["shadow_turns"]
    server = serve("--teacher", "human", data=tmp_path / "warm")
    assert first_question(server) == "pricerange" and server.get("status")["budget_left"] == 1_500


def test_dstc2s_calls_warm_start_a_student(codriver, dstc2, real_domain):
    flags, folder = ("--domain", real_domain("Cam")), min((dstc2 / "dev").iterdir())
    codriver("warm-start", folder, *flags, "--out", "warm.safetensors")
    assert json.loads(codriver("evaluate", "warm.safetensors", *flags, "--json"))["success"] > 0.5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "holds no calls"),
        ('{"turns": [{"text": "thai"}]}', "line 1: turns[0].bot: Field required"),
        (json.dumps({"turns": [{"bot": FOOD}]}), "line 1: turns[0]: send either text"),
        (json.dumps({"turns": [], "sucess": True}), "sucess: unknown field"),
    ],
)
def test_a_bad_file_of_calls_is_refused_by_line(refused, tmp_path, line, message):
    (tmp_path / "calls.jsonl").write_text(line)
    assert message in refused("warm-start", "calls.jsonl")
