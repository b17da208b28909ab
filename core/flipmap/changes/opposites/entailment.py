"""Opposites for NLI: a premise that entails a hypothesis does not entail its denial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from flipmap.changes.opposites.pairs import NEGATION, MinimalPair
from flipmap.language.negation import negated, negations
from flipmap.models.second_opinion import canonical
from flipmap.records import Example

_DENIED = ("contradiction", "not entailment", "non-entailment")


@dataclass(frozen=True)
class Entailment:
    entails: str
    denies: str

    def turned(self, example: Example, label: str) -> tuple[Example, str] | None:
        denial = negated(example.get("pair")) if label == self.entails else None
        return (replace(example, pair=denial), self.denies) if denial else None

    def minimal_pairs(self, example: Example, label: str | None) -> Iterator[MinimalPair]:
        """A row with no label is tried too: whatever its label, both hypotheses cannot follow."""
        if turned := self.turned(example, label or self.entails):
            yield MinimalPair(NEGATION, example, turned[0], self.entails, self.denies)

    def written_pairs(self) -> Iterator[MinimalPair]:
        return iter(())

    def rests_on(self, example: Example, kind: str) -> bool:
        return bool(negations(example.get("pair")))


def learn_entailment(classes: Sequence[str]) -> Entailment | None:
    names = {canonical(label): label for label in classes}
    denies = next((names[name] for name in _DENIED if name in names), None)
    return Entailment(names["entailment"], denies) if denies and "entailment" in names else None
