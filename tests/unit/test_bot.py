import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from codriver import Act, Bot, Hypothesis, limits, load_domain
from codriver.dialogue.belief import Belief
from codriver.dialogue.situation import Situation
from codriver.domain.custom_search import with_search
from codriver.errors import BadInput, TooLarge
from codriver.messaging import codec
from codriver.models import features, weights
from codriver.models.departures import Departures
from codriver.models.student import Student
from tests.support import acts, believe, spoke, write_hotels

HILLS = "in the hills, full board, with parking"


def passes(briefing):
    return None


def teacher(choose):
    return SimpleNamespace(choose=choose)


def reader(read):
    return SimpleNamespace(read=read)


def search(find):
    return SimpleNamespace(find=find)


def said(reply):
    return tuple(act.plain() for act in reply.acts)


def test_dialogues_of_one_bot_do_not_mix_and_end_for_good(hotels):
    bot = Bot(hotels.domain)
    hills, port = bot.start(), bot.start()
    assert hills.say(HILLS).text.startswith("Chain")
    assert port.say("by the docks, breakfast, without parking").text.startswith("Mast")
    assert hills.say("phone?").text == "The phone of Chain is 0104."
    assert hills.say("bye").ended and hills.say("phone?").ended and hills.end().turns == 3
    assert port.end(True).turns == 1 and port.say("phone?").ended
    assert hills.id != port.id


@pytest.mark.parametrize(
    ("send", "error", "message"),
    [
        (lambda d: d.say(3), BadInput, "text: .*string"),
        (lambda d: d.say_nbest(["hills"]), BadInput, "nbest: give pairs"),
        (lambda d: d.say_acts([Act("bye")]), BadInput, "hypotheses: give a list"),
        (lambda d: d.end("maybe"), BadInput, "success: "),
        (lambda d: d.say(None), BadInput, "send either text"),
        (lambda d: d.say("\ud800"), BadInput, "text: "),
        (lambda d: d.say("a" * 2_001), TooLarge, "text: characters"),
        (lambda d: d.say_nbest([("hills", 2.0)]), BadInput, r"nbest\[0\].score"),
        (lambda d: d.say_acts([Hypothesis(1.0, (Act("sing"),))]), BadInput, "'sing' is not one of"),
    ],
)
def test_a_refused_turn_is_not_counted(hotels, send, error, message):
    dialogue = Bot(hotels.domain).start()
    with pytest.raises(error, match=message):
        send(dialogue)
    assert dialogue.say(HILLS).turn == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": "hotels"}, "domain: give what load_domain returns"),
        ({"teacher": "rules"}, "teacher: give an object with a method `choose`"),
        ({"reader": len}, "reader: .*`read`"),
        ({"search": str}, "search: .*`find`"),
        ({"teacher": teacher(asyncio.sleep)}, "not an async one"),
        ({"budget": -1}, "budget: "),
        ({"budget": None}, "budget: "),
        ({"preset": "real"}, "'real' is not one of"),
        ({"fallback": False}, "needs weights"),
        ({"weights": __file__}, "not a codriver weights file"),
    ],
)
def test_a_wrong_argument_is_named(hotels, options, message):
    with pytest.raises(BadInput, match=message):
        Bot(**{"domain": hotels.domain} | options)


def test_a_folder_comes_before_a_built_in_name_and_a_path_is_only_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_domain("laptops").spec.item == "laptop"
    with pytest.raises(BadInput, match="not a domain folder"):
        load_domain(tmp_path.relative_to(tmp_path) / "laptops")
    (tmp_path / "laptops").mkdir()
    write_hotels(tmp_path / "laptops")
    assert load_domain("laptops").spec.item == "hotel"


@pytest.mark.parametrize(
    ("departures", "fallback", "by_student"),
    [
        (None, None, True),
        (None, True, False),
        (Departures(), None, False),
        (Departures(), False, True),
    ],
)
def test_a_student_answers_as_it_was_trained(hotels, tmp_path, departures, fallback, by_student):
    student = replace(
        Student.untrained(hotels, 1, "guided"), departures=departures, exploration=1.0
    )
    (path := tmp_path / "policy.safetensors").write_bytes(weights.dump(student))
    situation = believe(hotels, "hello()")
    own = hotels.actions.perform(*student.choose([situation]), situation)
    ruled = said(Bot(hotels.domain).start().say("hello"))
    bot = Bot(hotels.domain, weights=path, fallback=fallback)
    assert own != ruled
    assert {said(bot.start().say("hello")) for _ in range(20)} == {own if by_student else ruled}


def test_a_student_without_experiments_keeps_what_is_taught_and_proven(hotels):
    settled = Departures(taught=("a",), proven=("b",), trial_share=0.5)
    trying = settled.model_copy(update={"on_trial": ("c",)})
    student = replace(Student.untrained(hotels, 0, "guided"), departures=trying)
    assert student.without_experiments().departures == settled


def test_a_teacher_is_briefed_and_paid_until_the_budget_is_spent(hotels):
    seen = []
    bot = Bot(hotels.domain, teacher=teacher(lambda b: seen.append(b) or "request_board"), budget=2)
    dialogue = bot.start()
    replies = [dialogue.say("in the hills") for _ in range(3)]
    assert [said(reply) for reply in replies[:2]] == [acts("request(board)")] * 2
    assert (bot.budget_left, len(seen)) == (0, 2)
    *facts, choices, default = seen[0]
    assert facts == [dialogue.id, 1, "in the hills", {"quarter": "hills"}, ("Chain",)]
    assert choices["request_board"] == replies[0].text
    assert choices[default] == Bot(hotels.domain).start().say("in the hills").text


@pytest.mark.parametrize("choose", [passes, lambda b: "dance", lambda b: 3, lambda b: 1 / 0])
def test_a_teacher_that_passes_or_fails_is_not_paid(hotels, choose, caplog):
    bot = Bot(hotels.domain, teacher=teacher(choose), budget=1)
    assert bot.start().say("hills") == Bot(hotels.domain).start().say("hills")
    assert bot.budget_left == 1
    assert ("gave no usable answer" in caplog.text) == (choose is not passes)


def test_threads_do_not_overspend(hotels):
    bot = Bot(hotels.domain, teacher=teacher(lambda briefing: "request_parking"), budget=7)
    with ThreadPoolExecutor(8) as threads:
        replies = [*threads.map(lambda _: bot.start().say("by the docks"), range(50))]
    assert [said(reply) for reply in replies].count(acts("request(parking)")) == 7


def test_a_reader_is_weighed_by_the_recogniser_and_may_leave_a_text_alone(hotels):
    def read(text, before):
        assert before == acts("welcomemsg()")
        meant = acts("inform(quarter=HILLS) inform(pool=yes)")
        return [Hypothesis(1.0, meant)] if text == "up high" else None

    for high, docks, quarter in ((0.8, 0.1, "hills"), (0.1, 0.8, "harbour")):
        seen = []
        bot = Bot(hotels.domain, reader=reader(read), teacher=teacher(seen.append))
        reply = bot.start().say_nbest([("up high", high), ("by the docks", docks)])
        assert seen[0].wishes == {"quarter": quarter}
        assert [act.plain() for act in reply.ignored] == [Act("inform", "pool", "yes")]


def test_a_reader_that_understands_nothing_is_not_overruled_and_a_wrong_answer_is_named(hotels):
    deaf = Bot(hotels.domain, reader=reader(lambda text, before: [])).start().say(HILLS)
    assert said(deaf) == said(Bot(hotels.domain).start().say("zzz"))
    with pytest.raises(BadInput, match="reader: `read` must give hypotheses"):
        Bot(hotels.domain, reader=reader(lambda text, before: ["hills"])).start().say(HILLS)


def test_a_search_chooses_and_orders_what_is_offered(hotels):
    asked, stock = [], ["Keep", "Mast", "Gull", "Mast"]
    bot = Bot(hotels.domain, search=search(lambda *given: asked.append(given) or iter(stock)))
    dialogue = bot.start()
    assert dialogue.say("by the docks, breakfast, any parking").text.startswith("Mast")
    assert asked == [({"board": "breakfast", "quarter": "harbour"}, ("Gull", "Mast"))]
    assert dialogue.say("anything else?").text.startswith("Gull")
    stock.remove("Gull")
    assert dialogue.say("phone?").text.endswith("The phone of Mast is 0102.")
    assert said(bot.start().say(HILLS))[0].type == "canthelp"
    assert Bot(hotels.domain).start().say(HILLS).text.startswith("Chain")


def test_a_search_cannot_offer_what_the_caller_has_ruled_out(hotels):
    seen = []
    own = {"search": search(lambda *_: ["Keep", "Mast"]), "teacher": teacher(seen.append)}
    Bot(hotels.domain, **own).start().say("not in the old town")
    assert seen[0].matches == ("Mast",)


@pytest.mark.parametrize("kept", [0, 1, 100])
def test_a_logged_turn_gives_the_same_features_without_the_search(restaurants, kept):
    domain = restaurants.domain
    names = domain.values[domain.name_slot][::-1][:kept]
    before = Belief(offered=names[-1], shown=names[-1:]) if kept else Belief()
    live = Situation.search(with_search(domain, search(lambda *_: names)), before)
    logged = codec.decode(codec.encode(spoke(belief=live.belief))).belief
    recalled = Situation(domain, logged)
    assert (len(recalled.matches), recalled.fits) == (kept, kept > 0)
    assert len(logged.found.names) <= limits.LONGEST_LIST + 2
    assert (features.vector(recalled) == features.vector(live)).all()
    for action in restaurants.actions.sensible_names(live):
        perform = restaurants.actions.perform
        assert perform(action, recalled) == perform(action, live)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (["Ritz"], "'Ritz' is not the name"),
        ([{}], "is not the name"),
        (None, "list"),
        ("Keep", "list"),
    ],
)
def test_a_wrong_answer_of_a_search_is_named(hotels, found, message):
    with pytest.raises(BadInput, match=f"search: .*{message}"):
        Bot(hotels.domain, search=search(lambda *_: found)).start().say(HILLS)
