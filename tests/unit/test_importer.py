import json
import sqlite3
from contextlib import closing

import pytest

from codriver.domain.domain import load_domain
from codriver.domain.importer.folder import import_domain
from codriver.errors import BadInput

HEADER = ["id", "name", "meal", "terrace", "phone"]
ROWS = [
    [1, "One", "lunch", 1, "+44 001"],
    [2, "One", "dinner", 1, "+44 001"],
    [3, "Two", "dinner", 0, "not available"],
    [4, "Three", "Dinner", None, "003"],
    [5, "Four", "lunch", 0, "004"],
]
ONTOLOGY = {
    "informable": {
        "meal": ["lunch", "dinner", "brunch"],
        "terrace": [0, 1],
        "name": ["One", "Gone"],
    },
    "requestable": ["phone"],
    "system_requestable": ["meal"],
}


def save(tmp_path, suffix):
    path = tmp_path / f"venues{suffix}"
    if suffix == ".json":
        path.write_text(json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS]))
    elif suffix == ".csv":
        lines = [",".join("" if cell is None else str(cell) for cell in r) for r in [HEADER, *ROWS]]
        path.write_text("\n".join(lines))
    else:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f'CREATE TABLE "a ""b" ({", ".join(HEADER)})')
            database.executemany('INSERT INTO "a ""b" VALUES (?, ?, ?, ?, ?)', ROWS)
    return path


def ontology(tmp_path, content=ONTOLOGY):
    (path := tmp_path / "ontology.json").write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("suffix", [".csv", ".json", ".db"])
def test_each_format_gives_the_same_domain(tmp_path, suffix):
    import_domain(save(tmp_path, suffix), ontology(tmp_path), tmp_path / "out")
    domain = load_domain(tmp_path / "out")
    assert domain.items.rows == [
        {"name": "One", "meal": "lunch", "terrace": "1", "phone": "+44 001"},
        {"name": "One", "meal": "dinner", "terrace": "1", "phone": "+44 001"},
        {"name": "Two", "meal": "dinner", "terrace": "0"},
        {"name": "Three", "meal": "dinner", "phone": "003"},
        {"name": "Four", "meal": "lunch", "terrace": "0", "phone": "004"},
    ]
    assert (domain.search_slots, domain.askable) == (("meal", "terrace"), ("meal",))
    assert [domain.value("terrace", "Yes"), domain.value("terrace", "no")] == ["1", "0"]
    assert [domain.value("meal", "brunch"), domain.value("name", "gone")] == ["brunch", "Gone"]


def test_without_an_ontology_roles_are_guessed_and_it_says_so(tmp_path):
    domain, notes = import_domain(save(tmp_path, ".csv"), None, tmp_path / "out")
    roles = {name: slot.role for name, slot in domain.slots.items()}
    assert roles == {"name": "name", "meal": "search", "terrace": "search", "phone": "detail"}
    assert "guesses" in notes[0] and "left out: id" in notes[1]


def test_numbers_and_answers_are_one_value_however_they_are_spelt(tmp_path):
    spelt = zip("abcdef", [3.0, "3", 4, 3, 4.0, 4], ["Yes", "no", True, "N", 1, 0], strict=True)
    records = [{"name": n, "stars": s, "pets": p, "photo": {"w": 1}} for n, s, p in spelt]
    (path := tmp_path / "v.json").write_text(json.dumps(records))
    domain, notes = import_domain(path, None, tmp_path / "out")
    assert domain.items.matching((("stars", domain.value("stars", "3")),)) == ("a", "b", "d")
    assert domain.items.matching((("pets", domain.value("pets", "yes")),)) == ("a", "c", "e")
    assert "photo should be text" in " ".join(notes)


def test_an_unclear_name_column_is_asked_for(tmp_path):
    (path := tmp_path / "v.csv").write_text("First name,Last name,Ward\nA,X,1\nA,Y,1\nB,Z,2\nC,W,2")
    with pytest.raises(BadInput, match="--name"):
        import_domain(path, None, tmp_path / "out")
    assert len(import_domain(path, None, tmp_path / "out", name="Last name")[0].items) == 4


def test_a_list_in_json_is_several_values(tmp_path):
    (path := tmp_path / "v.json").write_text('{"venues": [{"Name": "One", "meal": ["a", "b"]}]}')
    domain, _ = import_domain(path, None, tmp_path / "out")
    assert domain.items.values("One", "meal") == ("a", "b")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.json", '[{"name": "a",\n3}]', "v.json, line 2"),
        ("v.json", "[3]", "item 1: should be an object"),
        ("v.json", '[{"name": {"en": "a"}}]', "item 1: name should be text"),
        ("v.json", "[" * 100_000, "nested too deeply"),
        ("v.json", '[{"name": "\\ud800", "meal": "a"}]', "item 1: name"),
        ("v.db", "plain text, at some length", "v.db: file is not a database"),
        ("v.xlsx", "", "must be .csv"),
        ("v.csv", "name,note\na,b\nc,d", "nothing to search by"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_source_is_named_and_nothing_is_written(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(BadInput, match=message):
        import_domain(tmp_path / name, None, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_ontology_slot_that_the_database_lacks_is_refused(tmp_path):
    misspelt = ontology(tmp_path, {"informable": {"meals": []}})
    with pytest.raises(BadInput, match="slot 'meals'; did you mean 'meal'"):
        import_domain(save(tmp_path, ".csv"), misspelt, tmp_path / "out")


def test_an_edited_domain_is_not_overwritten(tmp_path):
    source, out = save(tmp_path, ".csv"), tmp_path / "out"
    import_domain(source, None, out)
    import_domain(source, None, out)
    (out / "domain.yaml").write_text("# mine")
    with pytest.raises(BadInput, match="--force"):
        import_domain(source, None, out)
    assert (out / "domain.yaml").read_text() == "# mine"
    assert len(import_domain(source, None, out, force=True)[0].items) == 4


def test_the_real_databases(real_domain):
    cambridge, sf = load_domain(real_domain("Cam")), load_domain(real_domain("SF"))
    assert (len(cambridge.items), len(cambridge.values["food"])) == (110, 91)
    assert sum("phone" not in row for row in cambridge.items.rows) == 3
    assert (len(sf.items.rows), len(sf.items), len(sf.askable)) == (271, 242, 6)
    assert max(len(sf.items.values(name, "goodformeal")) for name in sf.values["name"]) == 3
    assert "not available" not in sf.values["near"]
    assert sf.value("allowedforkids", "yes") == "1"


def test_negative_numbers_survive_import_and_load(tmp_path):
    table = "name,floor,longitude\nOne,-1,-44.2\nTwo,-1,-0.12\nThree,1,3.5\nFour,1,-7\n"
    (tmp_path / "given.csv").write_text(table)
    import_domain(tmp_path / "given.csv", None, tmp_path / "out")
    assert (tmp_path / "out/venues.csv").read_text() == table
    domain = load_domain(tmp_path / "out")
    assert [",".join(row.values()) for row in domain.items.rows] == table.splitlines()[1:]
    assert [*domain.items.matching((("floor", domain.value("floor", "-1")),))] == ["One", "Two"]
