import pytest

from codriver.dialogue.task import make_task
from codriver.dialogue.wording import TemplateNlg
from codriver.models.rules import RulePolicy
from tests.support import acts, believe

HARBOUR = "inform(quarter=harbour)"
GULL = f"offer(hotel=Gull) {HARBOUR}"
MAST = f"offer(hotel=Mast) {HARBOUR}"


def legal(task, situation):
    return {
        n for n, ok in zip(task.actions.names, task.actions.legal(situation), strict=True) if ok
    }


def test_the_paper_preset_has_its_sixteen_actions_unmasked(paper):
    slots = ["area", "food", "pricerange"]
    assert legal(paper, believe(paper, "bye()")) == {
        "repeat",
        *(f"request_{slot}" for slot in slots),
        *(f"{kind}_{slot}" for kind in ("confirm", "select") for slot in [*slots, "name"]),
        *(f"offer_{n}" for n in (1, 2, 3, 4)),
    }


def test_offer_n_uses_the_n_surest_constraints(hotels):
    task = make_task(hotels.domain, "paper")
    situation = believe(task, HARBOUR, {"inform(board=half)": 0.7, "": 0.3})
    assert task.actions.perform("offer_1", situation) == acts(GULL)
    refusal = acts("canthelp(board=half) canthelp(quarter=harbour)")
    assert task.actions.perform("offer_2", situation) == refusal


@pytest.mark.parametrize(
    ("turns", "reply", "text"),
    [
        ([HARBOUR], GULL, "Gull is a good hotel with the quarter harbour."),
        (
            [HARBOUR, (MAST, "request(phone)")],
            f"{MAST} inform(phone=0102)",
            "The phone of Mast is 0102.",
        ),
        ([HARBOUR, (GULL, "reqalts()")], MAST, "Mast is a good hotel with the quarter harbour."),
        ([HARBOUR, (GULL, "deny(hotel=Gull)")], MAST, None),
        (
            [HARBOUR, (GULL, "request(board)")],
            f"{GULL} inform(board=breakfast) inform(board=full)",
            "The board of Gull is breakfast and full.",
        ),
        ([HARBOUR, (MAST, "confirm(parking=1)")], f"{MAST} inform(parking=0)", None),
        (
            [HARBOUR, (GULL, "reqalts()"), (MAST, "reqalts()")],
            "canthelp(quarter=harbour) "
            "canthelp.exception(hotel=Gull) canthelp.exception(hotel=Mast)",
            "Sorry, I know of no other hotel with the quarter harbour.",
        ),
        (
            ["inform(quarter=airport) inform(parking=1) inform(board=dontcare)"],
            "canthelp(parking=1) canthelp(quarter=airport)",
            "Sorry, I know of no hotel with parking, with the quarter airport.",
        ),
        (
            [HARBOUR, (GULL, "inform(hotel=keep) request(phone)")],
            "offer(hotel=Keep) inform(phone=not available)",
            "Keep is a good hotel. I do not have the phone of Keep.",
        ),
        (
            ["deny(quarter=harbour) inform(board=full)"],
            "offer(hotel=Chain) inform(board=full)",
            None,
        ),
        (["inform(quarter=harbour)", (GULL, "deny(quarter=harbour)")], "offer(hotel=Keep)", None),
        (["deny(quarter=harbour)", "inform(quarter=harbour)"], GULL, None),
        (
            ["deny(quarter=old town) inform(board=half)"],
            "canthelp(board=half) canthelp.exception(quarter=old town)",
            "Sorry, I know of no other hotel with the board half.",
        ),
        (["inform(hotel=keep)", ("offer(hotel=Keep)", HARBOUR)], GULL, None),
    ],
)
def test_what_an_offer_says(hotels, turns, reply, text):
    situation = believe(hotels, *turns)
    assert hotels.actions.perform("offer", situation) == acts(reply)
    assert text in (None, TemplateNlg(hotels.domain).generate(acts(reply), situation.belief))


def test_select_is_one_act_for_each_value(hotels):
    situation = believe(hotels, {"inform(board=half)": 0.6, "inform(board=full)": 0.4})
    expected = acts("select(board=half) select(board=full)")
    assert hotels.actions.perform("select_board", situation) == expected


def test_a_detail_that_the_domain_has_lost_is_not_said_again(hotels):
    situation = believe(hotels, (f"{GULL} inform(fax=1)", "repeat()"))
    assert hotels.actions.perform("again", situation) == acts(GULL)


def test_senseless_actions_are_masked(hotels):
    assert legal(hotels, believe(hotels, HARBOUR)) == {"offer", "request_board", "request_parking"}
    assert legal(hotels, believe(hotels, "thankyou() bye()")) == {"bye"}
    assert "bye" not in legal(hotels, believe(hotels, "request(phone) bye()"))


def test_the_rules_do_not_repeat_an_offer_that_told_everything(hotels):
    turns = [f"{HARBOUR} inform(board=dontcare) inform(parking=dontcare)"]
    situations = [
        believe(hotels, *turns, (GULL, heard)) for heard in ("thankyou()", "", "repeat()")
    ]
    assert RulePolicy(hotels).choose(situations) == ["reqmore", "repeat", "again"]


def test_yes_to_anything_else_is_invited_to_go_on(hotels):
    turns = f"{HARBOUR} inform(board=dontcare) inform(parking=dontcare)", (GULL, "thankyou()")
    texts = []
    for situation in (believe(hotels, *turns), believe(hotels, *turns, ("reqmore()", "affirm()"))):
        said = hotels.actions.perform(RulePolicy(hotels).choose([situation])[0], situation)
        texts.append(TemplateNlg(hotels.domain).generate(said, situation.belief))
    assert texts == [
        "What else can I help you with?",
        "Go ahead. You can ask about this hotel, or for another.",
    ]


def test_braces_in_a_value_stay_text(hotels):
    said = TemplateNlg(hotels.domain).generate(
        acts("offer(hotel={item} {0})"), believe(hotels).belief
    )
    assert said == "{item} {0} is a good hotel."
