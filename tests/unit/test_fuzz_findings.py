"""What `make fuzz` has found, and inputs of the same kinds."""

import pytest

from codriver.dialogue.events import BudgetSet
from codriver.domain.domain import load_domain
from codriver.errors import BadInput
from codriver.storage.log_file import read_log, write_log
from fuzz.targets import TARGETS
from tests.support import HOTELS_YAML, write_hotels


@pytest.mark.parametrize("name", TARGETS)
def test_each_fuzzer_starts_from_inputs_that_are_accepted(name):
    """Or it would try nothing but refusals."""
    assert [TARGETS[name].run(seed) for seed in TARGETS[name].seeds()]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (r'venues: "\UFFFFFFFF"', "an escape or a version number is out of range"),
        (r'venues: "\U00110000"', "an escape or a version number is out of range"),
        (r'venues: "a\0.csv"', r"line 1: the escape \\u0000 is not text"),
        (r'venues: "\ud800"', r"line 1: the escape \\ud800 is not text"),
        (r'mapping: {intents: {"\udc00": bye}}', r"line 1: the escape \\udc00 is not text"),
    ],
)
def test_an_escape_that_is_no_character_is_refused(tmp_path, line, problem):
    with pytest.raises(BadInput, match=problem):
        load_domain(write_hotels(tmp_path, f"{line}\n{HOTELS_YAML}"))


@pytest.mark.parametrize("time", ["1e999", "-1e999", "NaN", "Infinity"])
def test_a_log_with_an_infinite_time_is_refused(tmp_path, time):
    write_log(path := tmp_path / "log.jsonl", [BudgetSet(5, 7.5, 0), BudgetSet(6, 8.0, 0)])
    path.write_text(path.read_text().replace("7.5", time))
    with pytest.raises(BadInput, match="line 1: not JSON"):
        list(read_log(path, print))


def test_a_log_whose_lines_end_with_carriage_returns_is_not_taken_for_an_empty_one(tmp_path):
    write_log(path := tmp_path / "log.jsonl", [BudgetSet(5, 7.5, 0), BudgetSet(6, 8.0, 0)])
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(BadInput, match="line 1: lines must end with a line feed"):
        list(read_log(path, print))
