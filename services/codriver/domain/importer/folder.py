"""Writes an imported domain's folder."""

from pathlib import Path

import yaml

from codriver import files, limits
from codriver.documents import read_json
from codriver.domain.domain import SPEC_FILE, Domain, SpecError
from codriver.domain.importer.propose import propose
from codriver.domain.importer.sources import Ontology, read_items
from codriver.domain.spec import DomainSpec
from codriver.domain.table import write_csv
from codriver.errors import BadInput


def import_domain(
    source_file: Path,
    ontology: Path | None,
    out: Path,
    *,
    table: str | None = None,
    name: str | None = None,
    item: str | None = None,
    force: bool = False,
) -> tuple[Domain, list[str]]:
    """Returns the domain and the importer's notes. Nothing is written unless all of it is valid."""
    files.check_writable(out, folder=True)
    terms = read_json(ontology, Ontology) if ontology else None
    source = read_items(source_file, terms.slots if terms else (), table)
    spec, source, notes = propose(source, terms, name, item)
    try:
        domain = Domain(spec, source)
    except SpecError as error:
        raise BadInput(f"{ontology or source_file}: {error}") from error
    rows = ([row.get(slot, "") for slot in spec.slots] for row in domain.items.rows)
    contents = {
        out / spec.venues: write_csv(spec.slots, rows).encode(),
        out / SPEC_FILE: _as_yaml(spec).encode(),
    }
    limits.enforce(f"{SPEC_FILE}: size in bytes", len(contents[out / SPEC_FILE]), limits.YAML_BYTES)
    for path, content in contents.items():
        files.check_writable(path, folder=False)
        if not force and path.exists() and path.read_bytes() != content:
            raise BadInput(f"{path}: exists and differs; choose another --out, or add --force")
    for path, content in contents.items():
        files.write(path, content)
    return domain, notes


def _as_yaml(spec: DomainSpec) -> str:
    """All wording is written out, so that its owner sees what can be changed."""
    content = spec.model_dump(exclude={"lists", "mapping"})
    for name, slot in spec.slots.items():
        content["slots"][name] = slot.model_dump(exclude_defaults=True)
        if slot.role == "search":
            content["slots"][name] |= slot.model_dump(include={"question", "phrase", "answer"})
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=96)


class _Dumper(yaml.SafeDumper):
    """Lists on one line, mappings one key to a line."""


_Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)
