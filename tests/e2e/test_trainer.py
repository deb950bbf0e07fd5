"""The process that takes the learner's gradient steps."""

import os
from contextlib import closing

import psutil
import pytest

from codriver.learner.trainer import TrainerProcess
from tests.support import eventually


def call_until_a_new_version(server):
    def learned(status):
        server.post(f"{server.begin()}/turns", turn=1, text="cheap")
        return status["policy_version"] > before

    before = server.get("status")["policy_version"]
    server.wait_for(learned)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_trainer_that_dies_is_replaced_and_none_outlives_its_server(serve):
    server = serve()
    call_until_a_new_version(server)
    [first] = (parent := psutil.Process(server.process.pid)).children()
    first.kill()
    for _ in range(3):  # One may have been on its way.
        call_until_a_new_version(server)
    assert "the learner is waiting: its trainer ended with status -9" in server.errors.read_text()

    [second] = parent.children()
    server.stop(kill=True)
    eventually(lambda: ended(second))


def test_a_fault_while_waiting_does_not_leave_an_answer_for_the_next_steps(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # The first steps last until the fault.
    with closing(TrainerProcess()) as trainer:
        with pytest.raises(ZeroDivisionError):
            trainer.run(lambda: pipe.write_text("too late") / 0, pipe.read_text)
        assert trainer.run(lambda: None, abs, -2) == 2


def test_a_file_in_the_working_folder_is_not_taken_for_a_library(codriver, tmp_path):
    (tmp_path / "numpy.py").write_text("open('imported', 'w').close()")
    assert "report.html" in codriver("demo", "--dialogues", 5)
    assert not (tmp_path / "imported").exists()
