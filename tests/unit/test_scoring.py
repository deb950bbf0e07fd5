import json

import pytest

from codriver.errors import BadInput
from codriver.lab import tracking
from codriver.lab.scoring import Measure


def logged(act, *slots):
    return {"act": act, "slots": list(slots)}


def turn(said, *heard):
    live = {"slu-hyps": [{"slu-hyp": acts, "score": score} for score, acts in heard]}
    return {"output": {"dialog-acts": said}, "input": {"live": live, "batch": {}}}


def label(goals, method, *requested):
    return {"goal-labels": goals, "method-label": method, "requested-slots": list(requested)}


TURNS = [
    turn([logged("welcomemsg")], (1.0, [])),
    turn([logged("request", ["slot", "parking"])], (1.0, [logged("inform", ["this", 1])])),
    turn([logged("offer", ["hotel", "gull"])], (1.0, [logged("request", ["slot", "phone"])])),
]
LABELS = [
    label({"board": "full"}, "byconstraints"),
    label({"parking": 1}, "byconstraints"),
    label({"parking": 0}, "byconstraints", "phone"),
]


def save_call(folder, turns=TURNS, labels=LABELS):
    folder.mkdir(parents=True)
    (folder / "log.json").write_text(json.dumps({"session-id": folder.name, "turns": turns}))
    if labels:
        (folder / "label.json").write_text(json.dumps({"turns": labels}))


def track(task, folder, flist=None):
    tracked = tracking.track(task.domain, folder, flist, "slu", folder / "out.json")
    return tracked.scores, json.loads((folder / "out.json").read_text())


def test_l2_is_the_squared_distance_of_the_joint_distribution():
    measure = Measure()
    measure.add([({"a": 0.6}, "a"), ({"x": 0.3}, None)])
    assert measure.accuracy == 1
    assert measure.l2 == pytest.approx((1 - 0.42) ** 2 + 0.18**2 + 0.28**2 + 0.12**2)


def test_only_turns_on_schedule_two_are_scored(hotels, tmp_path):
    save_call(tmp_path / "a")
    scores, output = track(hotels, tmp_path)
    assert [(each.right, each.count) for each in scores.measures.values()] == [
        (1, 2),
        (2, 2),
        (1, 1),
    ]
    assert output["sessions"][0]["turns"][2] == {
        "goal-labels": {"parking": {"1": 1.0}},
        "method-label": {
            "none": 0,
            "byconstraints": 1,
            "byname": 0,
            "byalternatives": 0,
            "finished": 0,
        },
        "requested-slots": {"phone": 1.0},
    }


def test_labels_are_optional_and_a_flist_gives_the_order(hotels, tmp_path):
    for name in "abc":
        save_call(tmp_path / "day" / name, labels=None)
    (flist := tmp_path / "set.flist").write_text("\ufeffday/c\r\n\r\nday\\a\r\n")
    _, output = track(hotels, tmp_path, flist)
    assert [session["session-id"] for session in output["sessions"]] == ["c", "a"]
    flist.write_text("day/a\nday/z")
    with pytest.raises(BadInput, match="flist, line 2: 0 calls match 'day/z'"):
        track(hotels, tmp_path, flist)


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([{"output": {}}], r"log.json: turns\[0\].input: Field required"),
        ([turn([], ("high", []))], r"turns\[0\].input.live.slu-hyps\[0\].score"),
        ([turn([], (-2.0, []))] * 3, r"log.json: turns\[0\].*not a probability"),
        (TURNS[:2], "label.json: has 3 turns, and its log has 2"),
    ],
)
def test_a_bad_log_is_named_with_its_field(hotels, tmp_path, turns, message):
    save_call(tmp_path / "a", turns)
    with pytest.raises(BadInput, match=message):
        track(hotels, tmp_path)
