"""From a spreadsheet to a learning bot, and on through changes to it."""

import csv
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAPTOPS = ROOT / "examples/laptops/laptops.csv"


def test_the_conversation_in_the_docs_is_real(codriver):
    codriver("domain", "import", "--venues", LAPTOPS, "--out", "laptops")
    shown = re.search("```text\n(.*?)```", (ROOT / "docs/domains.md").read_text(), re.DOTALL)[1]
    typed = "".join(re.findall("you: (.*\n)", shown))
    assert codriver("chat", "--domain", "laptops", stdin=typed).startswith(shown)


def test_an_imported_table_trains(codriver, tmp_path):
    codriver("domain", "import", "--venues", LAPTOPS, "--out", "laptops")
    sizes = ["--dialogues", 60, "--test-dialogues", 100]
    codriver("train", "--domain", "laptops", "--out", "run", *sizes)
    with (tmp_path / "run/tests.csv").open() as tests:
        assert float(list(csv.DictReader(tests))[-1]["success"]) > 0.4


def test_what_was_learned_outlives_a_change_of_items_values_and_wording(
    serve, codriver, refused, tmp_path
):
    codriver("domain", "import", "--venues", LAPTOPS, "--out", "laptops")
    folder = tmp_path / "laptops"
    spec, items = folder / "domain.yaml", folder / "venues.csv"
    server = serve("--domain", folder, "--teacher", "rules", "--publish-interval", 0.05)
    codriver("simulate", "--data", server.data, "--dialogues", 60)
    server.wait_for(lambda status: status["policy_version"])
    open_call = server.begin()
    offer = server.post(f"{open_call}/turns", turn=1, text="a cheap alder for study")
    assert "Finch 15" in offer["text"]
    before = server.get("status")
    assert server.stop() == 0

    # A brand and all its items go, although stored beliefs and an open dialogue mention them.
    rows = [row for row in items.read_text().splitlines() if ",Alder," not in row]
    rows.append("Comet 14,Zephyr,study,budget,8,black,no,1.1,12 hours,£399")
    items.write_text("\n".join(rows))
    spec.write_text(spec.read_text().replace("Alder", "Zephyr").replace("a good", "a fine"))
    server.start()

    after = server.get("status")
    assert after["policy_version"] >= before["policy_version"]
    assert after["budget_spent"] == before["budget_spent"] > 0
    stale = server.post(f"{open_call}/turns", turn=2, text="how much is it?")
    assert "offer" not in [act["type"] for act in stale["acts"]]
    fresh = server.post(f"{open_call}/turns", turn=3, text="a zephyr then")
    assert "Comet 14 is a fine laptop" in fresh["text"]
    codriver("simulate", "--data", server.data, "--dialogues", 30)
    server.wait_for(lambda status: status["policy_version"] > after["policy_version"])
    assert server.stop() == 0

    spec.write_text(spec.read_text().replace("ask: false", "ask: true", 1))
    ports = ["--http", ":0", "--grpc", ":0"]
    assert "new --data" in refused("serve", "--domain", folder, "--data", server.data, *ports)
