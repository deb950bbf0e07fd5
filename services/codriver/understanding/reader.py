"""Plain English to dialogue acts, from the domain alone."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from codriver import limits
from codriver.dialogue.acts import Acts, Hypothesis, Texts
from codriver.dialogue.nbest import HIGHEST, LOWEST, likeliest
from codriver.domain.domain import Domain
from codriver.errors import BadInput
from codriver.understanding.grammar import Grammar, Prompt
from codriver.understanding.weighing import ScoredReading, Weigher, arranged, at_its_word, resolved
from codriver.understanding.words import Effort, Words, words_of

Read = Callable[[Texts, Acts], Sequence[Hypothesis]]  # It is also given what the bot has just said.


class BuiltInReader:
    def __init__(self, domain: Domain) -> None:
        self._name_slot = domain.name_slot
        self._grammar = Grammar(domain)
        self._weigher = Weigher(domain)

    def likeliest_acts(self, text: str, said: Acts) -> Acts:
        """The likeliest acts in what the caller wrote, given what the system has just said."""
        reading = self._grammar.read(text, Prompt(said, self._name_slot), Effort())
        return max(at_its_word(1.0, reading), key=lambda hypothesis: hypothesis.score).acts

    def read(self, nbest: Texts, said: Acts) -> list[Hypothesis]:
        """Texts with their probabilities as scored acts, likeliest first. Never an empty list.

        A list of one, such as typed text, is taken at its word. Probabilities that sum to more
        than 1 are scaled down.
        """
        heard = self.readings(nbest, said)
        if len(heard) == 1:
            pieces = at_its_word(*heard[0])
        else:
            pieces = arranged(heard, self._weigher.chances(heard, said)) if heard else []
        return likeliest(Hypothesis(p, acts[-limits.ACTS_PER_HYPOTHESIS :]) for p, acts in pieces)

    def readings(self, nbest: Texts, said: Acts) -> list[ScoredReading]:
        """Each text that has a chance, read alone. Texts with the same words are one."""
        limits.enforce("hypotheses", len(nbest), limits.HYPOTHESES)
        for position, (text, chance) in enumerate(nbest):
            limits.enforce(f"text {position + 1}: characters", len(text), limits.TEXT_CHARACTERS)
            if not LOWEST <= chance <= HIGHEST:
                raise BadInput(f"text {position + 1}: its score {chance} is not between 0 and 1")
        total = max(1.0, math.fsum(chance for _, chance in nbest))
        chances: dict[str, float] = defaultdict(float)
        first: dict[Words, str] = {}
        for text, chance in nbest:
            if chance > 0:
                chances[first.setdefault(words_of(text), text)] += chance / total
        prompt, effort = Prompt(said, self._name_slot), Effort()
        return [
            ScoredReading(chance, resolved(self._grammar.read(text, prompt, effort), prompt.asked))
            for text, chance in chances.items()
        ]
