import csv
from dataclasses import replace

import pytest

from codriver.lab.companion_teaching.report import save_study
from codriver.lab.companion_teaching.study import StudyConfig, run_study, study_config

ARMS = {
    name: replace(config, dialogues=100, test_every=50, test_dialogues=20)
    for name, config in study_config(quick=True).arms.items()
}


@pytest.mark.slow
def test_a_study_resumes_and_reports(tmp_path):
    runs = tmp_path / "runs"
    whole = run_study(StudyConfig(ARMS, range(2)), runs, jobs=2)
    lost, cut, *kept = sorted(runs.iterdir())
    lost.unlink()
    cut.write_text(cut.read_text()[:50])
    written, counts = [path.stat().st_mtime_ns for path in kept], []
    assert run_study(StudyConfig(ARMS, range(2)), runs, jobs=1, progress=counts.append) == whole
    assert (counts, written) == ([8, 9, 10], [path.stat().st_mtime_ns for path in kept])

    other = run_study(StudyConfig({"ea": replace(ARMS["ea"], budget=7)}, range(1)), runs, jobs=1)
    assert sum(other["ea"][0].taught) == 7

    save_study(tmp_path, whole, teacher=0.78)
    rows = {
        row["scheme"]: row
        for row in csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    }
    failed = sum(result.success.count(0) for result in whole["guided"]) / 2
    assert float(rows["guided"]["failed_in_1000"]) == failed
    assert (tmp_path / "report.html").read_text().count("<img") == 4


def test_the_protocol_gives_guided_a_tenth_of_the_teaching():
    arms = study_config(quick=False).arms
    assert (arms["guided"].budget, arms["eapc"].budget, arms["eapc"].dialogues) == (
        150,
        1_500,
        6_000,
    )
    assert (
        sum(
            name.startswith(("ca", "ea")) and config.budget == 1_500
            for name, config in arms.items()
        )
        == 18
    )
