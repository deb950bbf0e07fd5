import re
from dataclasses import fields
from pathlib import Path

from codriver import limits
from codriver.domain.domain import load_domain
from codriver.settings import Settings
from tests.support import write_hotels

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_every_limit_and_setting_is_stated():
    page = (DOCS / "reference.md").read_text().lower()
    for name, value in vars(limits).items():
        if name.isupper():
            assert f"| {name.lower().replace('_', ' ')} | {value:,} |" in page
    for setting in fields(Settings):
        if setting.name == "given":
            continue
        default = setting.default
        shown = (
            ""
            if default is None
            else f"`{default:g}`"
            if isinstance(default, float)
            else f"`{default}`"
        )
        assert f"| `{setting.name}` | {shown}".lower() in page


def test_the_example_domain_loads(tmp_path):
    write_hotels(tmp_path, example("domains.md", "yaml"), "hotel,quarter,phone\nGull,harbour,1\n")
    assert load_domain(tmp_path).value("quarter", "docks") == "harbour"


def test_the_gymnasium_example_runs():
    exec(example("reference.md", "python"), names := {})
    assert names["reward"] == -1
