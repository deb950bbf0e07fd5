"""Callers unlike the simulator's, whom the rules were not tuned on."""

from codriver.dialogue.acts import Act, Hypothesis
from codriver.draws import generator
from codriver.limits import SIMULATED_TURNS
from codriver.simulator.caller import Caller

THANKS = [Hypothesis(0.75, (Act("thankyou"),)), Hypothesis(0.25, ())]
THANKFUL, SAYS_IT_AGAIN, MOST_THANKS = 0.15, 0.9, 4


class Thankful(Caller):
    """It may answer an offer with thanks alone. Asked to repeat that, it does, then hangs up."""

    def __init__(self, domain, dialogue):
        super().__init__(domain, dialogue)
        self._luck, self._thanks, self._question = generator(0, dialogue, "thanks"), 0, None

    def hear(self, said):
        if not self._thanks:
            self._question = super().hear(said)
            offered = self._question and said[0].type == "offer"
            asks = offered and self.user.last_said[0].type == "request"
            self._thanks = int(bool(asks) and self._luck.random() < THANKFUL)
        else:
            self.turns += 1
            again = said[0].type == "repeat" and self._luck.random() < SAYS_IT_AGAIN
            self._thanks = self._thanks + 1 if again else 0
            if self._thanks > MOST_THANKS or self.turns >= SIMULATED_TURNS:
                return None
        return THANKS if self._thanks else self._question


#: Typed calls that end in a question about one item. `other` is another item's row.
SCRIPTS = {
    "by name": ["what is the {detail} of {name}?"],
    "the name, then the detail": ["I am looking for {name}", "what is the {detail}?"],
    "the detail first": ["what is the {detail}?", "{name}"],
    "another name first": ["{other_name}", "actually, {name}", "and the {detail}?"],
    "a search, then a name": ["{other_wish} please", "no, give me the {detail} of {name}"],
    "a changed wish": ["{other_wishes}", "make it {wishes} instead", "the {detail}, please"],
}


def typed_calls(domain, detail):
    """For each script and each item that has the detail: the script's name, its lines, the row."""
    rows = [row for row in domain.items.rows if detail in row]
    for name, script in SCRIPTS.items():
        for row, other in zip(rows, [*rows[1:], rows[0]], strict=True):
            wishes, others = ([r[s] for s in domain.askable if s in r] for r in (row, other))
            words = {
                "detail": domain.label(detail),
                "name": row[domain.name_slot],
                "other_name": other[domain.name_slot],
                "wishes": ", ".join(wishes),
                "other_wishes": ", ".join(others),
                "other_wish": others[0],
            }
            yield name, [line.format(**words) for line in script], row
