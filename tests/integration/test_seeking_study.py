import csv
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from codriver.cli.app import app
from codriver.lab.seeking import study, tables
from codriver.lab.seeking.task import CONDITIONS

BRIEF = {name: learner._replace(dialogues=200) for name, learner in study.LEARNERS.items()}
SMALL = study.StudyConfig(range(2), BRIEF, CONDITIONS[7:9])


@pytest.fixture(scope="module")
def results():
    return study.run_study(SMALL, jobs=1)


def test_the_command_writes_numbers_that_a_script_can_read(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "study_config", lambda quick, seeds: SMALL)
    arguments = ["reproduce", "information-seeking", "--out", str(tmp_path), "--jobs", "1"]
    run = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "conditions of 2, by seed" in run.stdout

    header, *rows = (tmp_path / "results.csv").read_text().splitlines()
    assert header == "database,noise,item_penalty,turn_penalty,threshold,sarsa,ours,optimum"
    assert [row.rsplit(",", 4)[0] for row in rows] == ["monotonic,low,1,1", "random,high,10,10"]
    threshold, sarsa, ours, optimum = map(float, rows[1].split(",")[4:])
    assert max(threshold, sarsa, ours) < optimum < 0

    tests = list(csv.DictReader((tmp_path / "tests.csv").read_text().splitlines()))
    by_seed = [float(row["exact"]) for row in tests if row["policy"] == "ours"][2:]
    assert sum(by_seed) / 2 == pytest.approx(ours, abs=1e-3)
    report = (tmp_path / "report.html").read_text()
    assert report.count("<img") == 4
    assert "-373.3 ± 321.4" in report


def test_one_seed_gives_one_result_and_two_give_two(results):
    again = study.run_study(replace(SMALL, seeds=range(1, 2)), jobs=1)
    for condition, (first, second) in results.items():
        for name in BRIEF:
            assert again[condition][0][name][1:] == second[name][1:] != first[name][1:]


def test_a_policy_that_is_worse_is_reported_as_worse(results):
    run = results[CONDITIONS[7]][0]
    worse = run["threshold"]._replace(
        exact=run["threshold"].exact - 5,
        tests=[reward - 5 for reward in run["threshold"].tests],
        curve={1: 0},
    )
    best = run["optimum"]._replace(curve={1: 0}, tests=[r + 1 for r in run["threshold"].tests])
    made = {CONDITIONS[7]: [{"threshold": run["threshold"], "optimum": run["optimum"]}]}
    made[CONDITIONS[7]][0] |= {"sarsa": worse, "ours": best}
    assert [row[1:] for row in tables.verdicts(made)] == [["sarsa", "ours"]] + [["0", "1"]] * 4
    assert tables.tested_table(made)[1][-2].endswith("*** worse")
    assert tables.agreement({CONDITIONS[7]: [{"sarsa": worse._replace(exact=0)}]}) == (0, 1)


def test_quick_keeps_the_published_training_and_every_condition():
    config = study.study_config(quick=True)
    assert {name: n for name, (_, n) in config.learners.items()} == {"sarsa": 96_000, "ours": 9_600}
    assert (len(config.seeds), len(set(config.conditions))) == (1, 16)
