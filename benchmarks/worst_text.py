"""Searches for the turn that costs most to understand, against a plain one as long.

The search times parsing, understanding and tracking alone, in this process. What it finds is then
sent to a real `serve`, whose whole turn is timed by the clock.

Usage: python -m benchmarks.worst_text [DOMAIN_FOLDER ...]
"""

import json
import random
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import httpx

from benchmarks.items import invent
from benchmarks.reporting import report
from benchmarks.systems import TOKEN, scratch, serve
from codriver import limits
from codriver.bot import make_pipeline
from codriver.dialogue.acts import WELCOME, Act
from codriver.dialogue.belief import Belief
from codriver.dialogue.events import NO_UTTERANCE
from codriver.dialogue.task import make_task
from codriver.dialogue.turn import Turn
from codriver.domain.domain import BUILT_IN, SPEC_FILE, Domain, load_domain
from codriver.domain.english import english
from codriver.domain.importer.folder import import_domain
from codriver.gateway.schema import TurnBody
from codriver.understanding.reader import BuiltInReader

LAPTOPS = Path(__file__).parents[1] / "examples" / "laptops"
TRIES, KEPT, REPEATS = 250, 8, 15
SIGNS = ["⑻", "㎡", "ﷺ", "½", "⒏", "&", "$", "8", "1.", "a", "\u0301\u0323", "\u0f73", "한", "…"]
JOINTS = [" ", " ", " ", ", ", ". ", ""]
Word = Callable[[], str]
Pattern = tuple[tuple[Word, str], ...]  # Words, each with what follows it. It is repeated.


class Search:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.chance = domain, random.Random(0)
        self.pipeline = make_pipeline(make_task(domain), read=BuiltInReader(domain).read)
        slot, names = domain.askable[0], domain.values[domain.name_slot]
        facts = [Act("inform", slot, domain.values[slot][0])] * 4
        shown = names[: limits.LONGEST_LIST if domain.spec.lists else 1]
        offers = [act for name in shown for act in (Act("offer", domain.name_slot, name), *facts)]
        self.prompts = [WELCOME, (Act("request", slot),), tuple(offers)]
        values = [value for slot in domain.search_slots for value in domain.values[slot]]
        parts = [word for name in names[:5_000] for word in name.split()]
        cues = [text for texts in english().cues.values() for text in texts]
        self.pools = [
            values,
            sorted(values, key=len)[:5],
            names,
            parts,
            sorted({*parts}, key=lambda word: (len(word), word))[:20],
            [domain.label(slot) for slot in domain.slots],
            cues,
            ["not", "any", "or", "no", "is it", "anything", "number 2", "the last", "2nd"],
            SIGNS,
            [self.slip(word) for word in self.chance.choices(parts + values, k=3_000)],
            [self.slip(word[:5]) for word in self.chance.choices(parts + values, k=3_000)],
            [str(number) for number in range(999)],
        ]

    def slip(self, word: str) -> str:
        at = self.chance.randrange(len(word))
        return word[:at] + self.chance.choice("abcdefghijklmnopqrstuvwxyz") + word[at + 1 :]

    def word(self) -> tuple[Word, str]:
        """One word over and over, or a new one of its kind each time."""
        pool, choose = self.chance.choice(self.pools), self.chance.choice
        pool = pool if self.chance.random() < 0.5 else [choose(pool)]
        return lambda: choose(pool), choose(JOINTS)

    def varied(self, pattern: Pattern) -> Pattern:
        at = self.chance.randrange(len(pattern) + 1)
        return (*pattern[:at], self.word(), *pattern[at + self.chance.randrange(3) :])

    def plain(self) -> Iterator[str]:
        while True:
            row = self.chance.choice(self.domain.items.rows)
            wishes = [row.get(slot, "") for slot in self.domain.askable[:2]]
            yield "Hello, we are coming to town next week and I would like to find something good. "
            yield f"My sister prefers {' and '.join(wishes)}, if that is possible. "
            yield "Could you please tell me what you would recommend for the two of us? "

    def cost(self, body: bytes, said: tuple[Act, ...], repeats: int) -> float:
        times = []
        for _ in range(repeats):
            started = time.process_time()
            (given := TurnBody.model_validate_json(body).plain()).check()
            utterance = NO_UTTERANCE._replace(hypotheses=given.hypotheses or ())
            self.pipeline.run([Turn(utterance, Belief(), said, given.texts)], until="search")
            times.append(time.process_time() - started)
        return min(times)

    def worst(self, shape: Callable[[Iterator[str]], dict]) -> tuple[float, bytes, bytes]:
        """The ratio, the dearest request and the plain one."""

        def body(pieces: Iterator[str]) -> bytes:
            return json.dumps({"turn": 1, **shape(pieces)}, ensure_ascii=False).encode()

        def tried(pattern: Pattern) -> tuple:
            sent = body(word() + joint for word, joint in cycle(pattern))
            said = self.chance.choice(self.prompts)
            return self.cost(sent, said, 1), pattern, sent, said

        shortest = [
            (partial(str, word), joint) for word in SIGNS + self.pools[1] for joint in JOINTS[2:]
        ]
        best = [tried((word,)) for word in (*shortest, *(self.word() for _ in range(TRIES // 2)))]
        for _ in range(TRIES):
            best = sorted(best, key=lambda found: -found[0])[:KEPT]
            best.append(tried(self.varied(self.chance.choice(best)[1])))
        plain = body(self.plain())
        return max(
            (self.cost(sent, said, REPEATS) / self.cost(plain, said, REPEATS), sent, plain)
            for *_, sent, said in best
        )


def text(pieces: Iterator[str], length: int) -> str:
    taken = ""
    while len(taken) < length:
        taken += next(pieces)
    return taken[:length]


def nbest(pieces: Iterator[str]) -> dict:
    """No two are the same, as from a recogniser."""
    length = limits.NBEST_CHARACTERS // limits.HYPOTHESES - 3
    texts = (f"{n:02} {text(pieces, length)}" for n in range(limits.HYPOTHESES))
    return {"nbest": [{"text": each, "score": 0.02} for each in texts]}


def acts(slot: str, count: int, pieces: Iterator[str]) -> dict:
    length = ((limits.MESSAGE_BYTES - 100) // count - 60) // 3  # A sign takes three bytes.
    given = ({"type": "inform", "slot": slot, "value": text(pieces, length)} for _ in range(count))
    groups = iter(lambda: [*islice(given, limits.ACTS_PER_HYPOTHESIS)], [])
    return {"hypotheses": [{"score": 0.02, "acts": group} for group in groups]}


def served(client: httpx.Client, body: bytes) -> float:
    times = []
    for _ in range(REPEATS):
        dialogue = client.post("/v1/dialogues").json()["dialogue_id"]
        answer = client.post(f"/v1/dialogues/{dialogue}/turns", content=body).raise_for_status()
        times.append(1e3 * answer.elapsed.total_seconds())
    return min(times)


def measure(title: str, folder: Path) -> None:
    search = Search(domain := load_domain(folder))
    shapes = {
        "200 characters": lambda pieces: {"text": text(pieces, 200)},
        "2,000 characters": lambda pieces: {"text": text(pieces, limits.TEXT_CHARACTERS)},
        "an n-best list": nbest,
        **{f"{n} acts in 64 kB": partial(acts, domain.name_slot, n) for n in (1, 200, 500)},
    }
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        scratch() as home,
        serve(home / "data", "--domain", folder) as system,
        httpx.Client(base_url=system.listening.url, headers=headers, trust_env=False) as client,
    ):
        system.pause_learning(True)
        for name, shape in shapes.items():
            alone, worst, plain = search.worst(shape)
            dear, usual = served(client, worst), served(client, plain)
            whole = f"{dear / usual:.1f} times ({dear:.1f} ms against {usual:.1f})"
            sample = worst.decode()[12:]
            report(f"{title}, {name}", f"{whole}, and {alone:.1f} alone\n    {sample[:100]}")


def main() -> None:
    for folder in sys.argv[1:]:
        measure(folder, Path(folder))
    if sys.argv[1:]:
        return
    measure("Restaurants", BUILT_IN)
    with scratch() as home:
        spec = shutil.copytree(LAPTOPS, home / "laptops") / SPEC_FILE
        spec.write_text(spec.read_text(encoding="utf-8") + "lists:\n", encoding="utf-8")
        measure("Laptops, with lists", spec.parent)
        invent(home / "large.csv", 100_000)
        import_domain(home / "large.csv", None, home / "large")
        measure("100,000 items", home / "large")


if __name__ == "__main__":
    main()
