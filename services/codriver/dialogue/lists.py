"""Lists of items. In acts, a list is two or more offers, each followed by its own facts."""

import re
from collections.abc import Sequence

from codriver.dialogue.acts import Act, Acts

LAST = "#last"
POSITION = re.compile(rf"#[1-9][0-9]?|{LAST}")  # Stands for a name: "#2" is the second one.


def items_of(said: Acts) -> dict[str, Acts]:
    """Each listed item with its facts, in order. A lone offer is no list, and has no items."""
    items: dict[str, Acts] = {}
    name = ""
    for act in said:
        if act.type == "offer":
            items[name := act.value] = ()
        elif name:
            items[name] += (act,)
    return items if len(items) > 1 else {}


def by_name(acts: Acts, name_slot: str, listed: Sequence[str]) -> Acts:
    """With each position replaced by the name that it stands for, or left out if there is none."""
    names = {f"#{number}": name for number, name in enumerate(listed, 1)}
    names |= {LAST: listed[-1]} if listed else {}
    return tuple(
        act._replace(value=names[act.value]) if _is_position(act, name_slot) else act
        for act in acts
        if act.value in names or not _is_position(act, name_slot)
    )


def _is_position(act: Act, name_slot: str) -> bool:
    return act.slot == name_slot and POSITION.fullmatch(act.value) is not None
