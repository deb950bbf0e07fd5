"""Importing a CSV with no ontology."""

import csv
import io
from pathlib import Path

import pytest

from codriver.domain.domain import load_domain
from codriver.domain.importer.folder import import_domain

CLINICS = [
    ["Clinic name", "Town", "Languages", "Accepts children", "Price", "Phone no.", "Fee (GBP)"],
    ["Zoë Dental", "Leeds", "English, Polish", "Yes", "low", "0113 01", "40"],
    ["Oakwood", "Leeds", "English", "No", "high", "0113 02", "55"],
    ["Minster", "York", "Urdu, English", "Yes", "low", "", "120"],
    ["Kirkgate", "York", "Polish", "No", "high", "01904 04", "60"],
    ["Bishop", "Leeds", "Urdu", "Yes", "low", "0113 05", "45"],
]


def as_csv(rows, **dialect):
    csv.writer(out := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def imported(folder, text, **options):
    folder.mkdir(exist_ok=True)
    (folder / "v.csv").write_bytes(text.encode())
    _, notes = import_domain(folder / "v.csv", None, folder / "out", **options)
    return load_domain(folder / "out"), " ".join(notes)


def edited(row, column, cell):
    rows = [list(cells) for cells in CLINICS]
    rows[row][column] = cell
    return as_csv(rows)


def test_roles_questions_and_wording_are_guessed_and_told(tmp_path):
    domain, notes = imported(tmp_path, as_csv(CLINICS))
    assert (domain.name_slot, domain.spec.item) == ("clinic_name", "clinic")
    assert domain.search_slots == ("accepts_children", "languages", "price", "town")
    assert domain.askable == ("languages", "price", "town")
    assert domain.items.values("Minster", "languages") == ("Urdu", "English")
    assert domain.value("price", "cheap") == "low"
    assert domain.slots["town"].question.endswith("For example, Leeds or York.")
    assert domain.slots["fee_gbp"].answer == "The {label} of {name} is {value} pounds."
    assert "languages: a cell with a list" in notes and "call each one 'clinic'" in notes
    assert "Rows with the same" not in notes


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + as_csv(CLINICS, delimiter=";", lineterminator="\r\n"),
        as_csv([["Our clinics"], [], *CLINICS[:3], [""] * 7, *CLINICS[3:], []]),
        as_csv([[f" {cell.upper()} " for cell in CLINICS[0]], *CLINICS[1:]]),
        as_csv([*CLINICS, ["Total", "", "", "", "", "", "320"]]),
        edited(1, 1, " LEEDS\xa0"),
        edited(1, 0, "Zoe\u0308 Dental"),
        edited(3, 3, "TRUE"),
        edited(2, 5, '="0113 02"'),
    ],
    ids=["excel", "title", "headings", "total", "case", "accent", "true", "zeros"],
)
def test_a_file_as_people_save_it_gives_the_same_domain(tmp_path, text):
    clean, messy = imported(tmp_path / "a", as_csv(CLINICS))[0], imported(tmp_path / "b", text)[0]
    assert (messy.spec, messy.items.rows) == (clean.spec, clean.items.rows)


def test_any_word_of_a_details_heading_asks_for_it(tmp_path):
    domain, _ = imported(tmp_path, edited(0, 6, "Start date"))
    assert domain.slots["start_date"].words == ["start", "date"]


def test_an_item_called_total_is_kept(tmp_path):
    assert "Total" in imported(tmp_path, edited(5, 0, "Total"))[0].values["clinic_name"]


def test_a_comma_in_a_value_is_not_a_list(tmp_path):
    rows = [
        ["name", "city"],
        *([n, c] for n, c in zip("abcd", ["Hull, UK", "Cork, IE"] * 2, strict=True)),
    ]
    assert imported(tmp_path, as_csv(rows))[0].values["city"] == ("Cork, IE", "Hull, UK")


def test_braces_in_a_value_stay_text_in_a_question(tmp_path):
    domain, _ = imported(tmp_path, "name,tag\na,{x}\nb,{x}\nc,y}\nd,y}\n", item="gadget")
    assert domain.slots["tag"].question.format(label="tag").endswith("y} or {x}.")
    assert domain.spec.item == "gadget"


def test_a_slot_with_very_many_values_leaves_them_to_the_items(tmp_path):
    towns = [f"{a}{b}ton" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvw"]
    rows = [["name", "town"], *([f"v{n}", town] for n, town in enumerate(towns * 2))]
    domain, _ = imported(tmp_path, as_csv(rows))
    assert (domain.slots["town"].values, len(domain.values["town"])) == ([], len(towns))


def test_the_shipped_example_is_what_the_importer_writes(tmp_path):
    example = Path(__file__).parents[2] / "examples/laptops"
    import_domain(example / "laptops.csv", None, tmp_path)
    for name in ("domain.yaml", "venues.csv"):
        assert (tmp_path / name).read_bytes() == (example / name).read_bytes()
