"""Opposites for sentiment: each word of praise becomes one of blame, or the reverse.

The word list says what may replace what. The data says which label is praise, which listed words decide its
labels, and which of a word's opposites its writers use.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from random import Random

import regex

from flipmap.changes.opposites.lexicon import Opinion, entries, opinions
from flipmap.changes.opposites.pairs import NEGATION, OPPOSITE_WORDS, MinimalPair
from flipmap.language import Change, apply, sentences
from flipmap.language.fitting import fitted
from flipmap.language.negation import affirmed, negations
from flipmap.models.second_opinion import canonical
from flipmap.records import Example

_ROWS_READ = 3000
# A word decides where this share of its rows are on its side, counting three for and one against in advance.
_DECIDING_SHARE = 0.6
# An opposite is drawn by its count to this power: common ones more often, but all of them sometimes.
_COUNT_POWER = 0.3
# Labels with other names are sentiment where the words tell this share of each class's rows, and rarely err.
_TOLD, _RIGHT, _LEAST_ROWS = 0.3, 0.7, 5
_OPINIONATED_ROWS = 0.1
_FRAMES = ("It was", "This is", "The whole thing was", "I thought it was")
_NO_PLAIN_VERDICT = regex.compile("(?:st|ed|ou?rite)$")  # As "best", "bored" and "favourite".
_ENOUGH_WORDS = 12
_SHORT_WORDS, _CLAUSE_WORDS = 30, 3
_CLAUSE_END = regex.compile(r"[.!?;]|\band\b")
# What may stand before and after an adjective, for the clause to be a verdict by that word alone.
_SUBJECT = regex.compile(
    r"(?i)(?:(?:and|but|overall|also),? )?(?P<clause>(?:i thought )?"
    r"(?:it|this|that|everything|i|we|(?:the|this|these|their|our|my)(?: [\p{L}-]+){1,3})"
    r"(?: (?:is|was|are|were)|['’]s))"
    r"(?P<degree>(?: (?:very|really|so|just|absolutely|simply|truly|quite|pretty))*)(?P<article> an?)? "
)
_NO_VERDICT = regex.compile(r"(?i)\b(?:if|when|that|who|which|i|you|he|she|they|we|what|only|problem)\b")
_END = regex.compile(r"(?P<noun> (?!and\b|but\b|too\b|enough\b|though\b)\p{L}+)?(?:[.!,;]| and\b| but\b|$)")


@dataclass(frozen=True)
class Sentiment:
    """`labels` are by sign: 1 for praise, -1 for blame.

    `counts` has each listed word's rows: 1 for its own side, -1 for the other, and 0 for no label.
    """

    labels: dict[int, str]
    counts: Counter[tuple[str, int]]

    def turned(self, example: Example, label: str) -> tuple[Example, str] | None:
        sign = next((sign for sign, name in self.labels.items() if name == label), 0)
        text, end, rng = example.text, len(example.text), Random(example.text)
        for opinion in reversed(list(opinions(text))):
            if opinion.sign == sign and (change := self._reversal(text, opinion, rng)) and change.end <= end:
                text, end = apply(text, [change]), change.start
        if text == example.text or _is_half_turned(example.text, text):
            return None
        return example.with_field("text", text), self.labels[-sign]

    def minimal_pairs(self, example: Example, label: str | None) -> Iterator[MinimalPair]:
        """From clauses such as "The acting was dull", whose label is their own and not their row's."""
        for sentence in sentences(example.text):
            if not (subject := _SUBJECT.match(sentence.text)) or "?" in sentence.text:
                continue
            first = next(opinions(sentence.text), None)
            if not first or first.start != subject.end() or first.entry.kind != "adjectives":
                continue
            clause, end = subject["clause"], _END.match(sentence.text, first.end)
            is_plain = not negations(clause) and not _NO_VERDICT.search(clause.partition(" ")[2])
            if end and is_plain and bool(end["noun"]) == bool(subject["article"]):
                rest = (
                    f"{subject['article'] or ''} {sentence.text[first.start : first.end]}{end['noun'] or ''}."
                )
                yield from self._pairs(clause[0].upper() + clause[1:], subject["degree"], rest, first.word)

    def written_pairs(self) -> Iterator[MinimalPair]:
        used = [
            word
            for word, entry in entries().items()
            if entry.kind == "adjectives" and self._count(word) and not _NO_PLAIN_VERDICT.search(word)
        ]
        used.sort(key=self._count, reverse=True)
        # Each word once where there are enough, since one word's tests pass or fail together.
        for turn in range(len(_FRAMES) if len(used) < _ENOUGH_WORDS else 1):
            for i, word in enumerate(used):
                yield from self._pairs(_FRAMES[(i + turn) % len(_FRAMES)], "", f" {word}.", word)

    def rests_on(self, example: Example, kind: str) -> bool:
        negated = [bool(opinion.negation) for opinion in opinions(example.text)]
        return bool(negated) and (2 * sum(negated) > len(negated)) == (kind == NEGATION)

    def _pairs(self, clause: str, degree: str, rest: str, word: str) -> Iterator[MinimalPair]:
        text, entry = clause + degree + rest, entries()[word]
        found = list(opinions(text))
        if len(found) != 1 or not self._decides(word):
            return
        labels = self.labels[entry.sign], self.labels[-entry.sign]
        # The data's commonest opposite, since a model cannot be blamed for a word that it never meets.
        if self._count(opposite := max(entry.opposites, key=self._count)):
            after = apply(text, [fitted(text, found[0].start, found[0].end, opposite)])
            yield MinimalPair(OPPOSITE_WORDS, Example(text), Example(after), *labels)
        if entry.sign > 0:  # "Not awful" is no praise.
            yield MinimalPair(NEGATION, Example(clause + rest), Example(f"{clause} not{rest}"), *labels)

    def _reversal(self, text: str, opinion: Opinion, rng: Random) -> Change | None:
        if opinion.negation:
            return affirmed(text, *opinion.negation)
        if not (options := opinion.entry.opposites) or not self._decides(opinion.word):
            return None
        weights = [(1 + self._count(word)) ** _COUNT_POWER for word in options]
        return fitted(text, opinion.start, opinion.end, rng.choices(options, weights)[0])

    def _count(self, word: str) -> int:
        """The rows on the word's own side that hold it, and those with no label."""
        return self.counts[word, 1] + self.counts[word, 0]

    def _decides(self, word: str) -> bool:
        """False for a word that this data uses about as often on the other side, as films do "funny"."""
        own, other = self.counts[word, 1], self.counts[word, -1]
        return (own + 3) / (own + other + 4) > _DECIDING_SHARE


def _is_half_turned(before: str, after: str) -> bool:
    """Whether a short text keeps a whole clause, which may hold the old opinion in unlisted words."""
    kept = set(_CLAUSE_END.split(before)) & set(_CLAUSE_END.split(after))
    return len(before.split()) <= _SHORT_WORDS and any(
        len(clause.split()) >= _CLAUSE_WORDS for clause in kept
    )


def learn_sentiment(
    texts: Sequence[str], labels: Sequence[str | None], classes: Sequence[str]
) -> Sentiment | None:
    rows = Random(0).sample(list(zip(texts, labels, strict=True)), min(len(texts), _ROWS_READ))
    read = [(list(opinions(text)), label) for text, label in rows]
    names = {canonical(label): label for label in classes}
    if "positive" in names and "negative" in names:
        by_sign = {1: names["positive"], -1: names["negative"]}
    elif len(classes) == 2:
        leanings = [(sum(opinion.sign for opinion in found), label) for found, label in read]
        orders = ({1: praise, -1: blame} for praise, blame in permutations(classes))
        by_sign = next((o for o in orders if all(_tells(leanings, *side) for side in o.items())), {})
    else:
        return None
    if not by_sign or sum(bool(found) for found, _ in read) < _OPINIONATED_ROWS * len(read):
        return None
    signs: dict[str | None, int] = {label: sign for sign, label in by_sign.items()}
    counts = Counter[tuple[str, int]]()
    for found, label in read:
        sign = signs.get(label, 0)
        counts.update({(o.word, o.sign * sign) for o in found if not o.negation and o.word in entries()})
    return Sentiment(by_sign, counts)


def _tells(leanings: Sequence[tuple[int, str | None]], sign: int, label: str) -> bool:
    """Whether a label's rows lean to this sign, by their words of praise less their words of blame."""
    own = [leaning * sign for leaning, other in leanings if other == label]
    right, wrong = sum(leaning > 0 for leaning in own), sum(leaning < 0 for leaning in own)
    return right >= max(_LEAST_ROWS, _TOLD * len(own), _RIGHT * (right + wrong))
