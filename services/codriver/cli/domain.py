"""`codriver domain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from codriver.domain.domain import Domain

app = typer.Typer(help="Make and check domains.", no_args_is_help=True)


@app.command("import")
def import_(
    items: Annotated[Path, typer.Option("--venues", metavar="FILE", help="CSV, JSON or SQLite.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The domain folder to write.")],
    ontology: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Slots and values, as DSTC2 or PyDial JSON.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="The table, if SQLite has several.")] = None,
    name: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names the items.")
    ] = None,
    item: Annotated[
        str | None, typer.Option(metavar="WORD", help="What replies call an item, such as hotel.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a domain in --out.")] = False,
) -> None:
    """Make a domain folder from a database of items."""
    from codriver.domain.importer.folder import import_domain

    domain, notes = import_domain(
        items, ontology, out, table=table, name=name, item=item, force=force
    )
    typer.echo("\n".join([f"Wrote {out}: {_summary(domain)}", *notes]))


@app.command()
def check(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Check a domain folder, and describe it."""
    from codriver.domain.domain import load_domain

    typer.echo(f"{folder} is valid: {_summary(load_domain(folder))}")


def _summary(domain: "Domain") -> str:
    rows = domain.items.rows
    lines = [f"{len(domain.items):,} items in {len(rows):,} rows"]
    width = max(map(len, domain.slots))
    for name, slot in domain.slots.items():
        facts = []
        if slot.role == "search":
            unused = len(domain.values[name]) - len({row[name] for row in rows if name in row})
            facts.append(f"{len(domain.values[name]):,} values")
            facts += [f"{unused:,} with no item"] if unused else []
            facts += [] if slot.ask else ["never asked for"]
        if missing := sum(name not in row for row in rows):
            facts.append(f"missing from {missing:,} rows")
        lines.append(f"  {name:<{width}}  {slot.role:<6}  {', '.join(facts)}".rstrip())
    if lists := domain.spec.lists:
        costs = f"a turn costs {lists.turn_cost:g} and an item {lists.item_cost:g}"
        lines.append(f"Lists hold up to {lists.longest} items; {costs}")
    return "\n".join(lines)
