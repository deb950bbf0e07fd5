"""How the size of the item table bears on importing, loading and a typed turn, in CPU time.

A turn is everything that depends on the domain: understanding, tracking, the search, features,
the rule policy and wording. Transport would add the same to both sizes, so it is left out. The
search's cache is emptied before every turn.

Usage: python -m benchmarks.items
"""

import random
import tempfile
import time
from pathlib import Path

from codriver.bot import make_pipeline
from codriver.dialogue.acts import WELCOME
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import NO_UTTERANCE
from codriver.dialogue.task import load_task
from codriver.dialogue.turn import Turn
from codriver.domain.domain import Domain, load_domain
from codriver.domain.importer.folder import import_domain
from codriver.domain.table import write_csv
from codriver.models.features import featurize
from codriver.understanding.reader import BuiltInReader

SIZES = (110, 100_000)
DIALOGUES, ROUNDS = 300, 5
SYLLABLES = [first + second for first in "bcdfghklmnprstvz" for second in "aeiou"]


def invent(path: Path, rows: int) -> None:
    """Each name has a word of its own, which is the hard case for spelling."""
    chance, model = random.Random(0), load_domain()
    words: dict[str, None] = {}
    while len(words) < rows:
        words["".join(chance.choices(SYLLABLES, k=4)).title()] = None
    slots = model.search_slots
    table = [
        [
            f"{word} {chance.choice(['Kitchen', 'Garden', 'Grill', 'Corner House'])}",
            *(chance.choice(model.values[slot]) for slot in slots),
            f"0{number:010}",
            f"{number} Mill Lane",
        ]
        for number, word in enumerate(words)
    ]
    path.write_text(write_csv(["name", *slots, "phone", "address"], table), encoding="utf-8")


def script(domain: Domain, chance: random.Random) -> list[str]:
    row, other = chance.choices(domain.items.rows, k=2)
    slip = other["name"][:4] + other["name"][5:]
    return [
        f"I am looking for a {row['pricerange']} restaurant for a birthday",
        f"not in the {other['area']}",
        f"{row['food']} food please",
        "I don't mind",
        "is there anything else?",
        "what is the adress and phone number?",
        f"what is the phone number of {slip}?",
        "thank you, goodbye",
    ]


class Timed:
    def __init__(self, folder: Path) -> None:
        self.domain = (task := load_task(folder, "default")).domain
        self.pipeline = make_pipeline(task, read=BuiltInReader(self.domain).read)

    def seconds_per_turn(self, seed: int) -> float:
        chance = random.Random(seed)
        scripts = [script(self.domain, chance) for _ in range(DIALOGUES)]
        started = time.process_time()
        for texts in scripts:
            belief, said = Belief(), WELCOME
            for text in texts:
                self.domain.items.matching.cache_clear()
                self.pipeline.run([turn := Turn(NO_UTTERANCE, belief, said, [(text, 1.0)])])
                featurize(turn.situation)
                belief, said = turn.belief, turn.acts
        return (time.process_time() - started) / sum(map(len, scripts))


def main() -> None:
    bots, costs = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for rows in SIZES:
            source, folder = Path(scratch, f"{rows}.csv"), Path(scratch, str(rows))
            invent(source, rows)
            started = time.process_time()
            import_domain(source, None, folder)
            imported = time.process_time()
            bots.append(Timed(folder))
            costs.append(
                f"import {imported - started:.2f} s, load {time.process_time() - imported:.2f} s"
            )
    rounds = [[bot.seconds_per_turn(seed) for bot in bots] for seed in range(ROUNDS)]
    turns = [sum(times) / ROUNDS for times in zip(*rounds, strict=True)]
    for rows, cost, turn in zip(SIZES, costs, turns, strict=True):
        print(f"{rows:>7,} rows: {cost}, turn {turn * 1e6:.0f} µs ({turn / turns[0]:.2f} times)")


if __name__ == "__main__":
    main()
