"""Which of the masked language model's words are fit to use, and how doubtful each is."""

import math
from collections.abc import Sequence

from flipmap.generate.search.edits import Place
from flipmap.generate.search.syntax import slot_at
from flipmap.generate.search.tuning import ALIKE_CREDIT, LEAST_LOG_PROBABILITY, USUAL_SURPRISE
from flipmap.language import words
from flipmap.language.grammar import form_in_place, forms, is_content, lemmas
from flipmap.language.offensive import is_offensive
from flipmap.models.filler import Fill, Gap


def gap_at(text: str, place: Place, masks: int = 1) -> Gap:
    right = text[place.end : place.passage.end]
    if place.start == place.end and right[:1].isalnum():
        right = f" {right}"
    # Without a full stop, the model takes the last word for the middle of a sentence.
    if place.passage.end == len(text) and text[-1:].isascii() and text[-1:].isalnum():
        right += "."
    return Gap(text[place.passage.start : place.start], right, text[place.start : place.end], masks)


def usable(fills: Sequence[Fill], gap: Gap, opens: bool, floor: float = LEAST_LOG_PROBABILITY) -> list[Fill]:
    """The fills that are likely, inoffensive, in a fitting case, and no repeat of a word close by."""
    nearby = [*words(gap.left[-40:])[-2:], *words(gap.old), *words(gap.right[:40])[:2]]
    taken = {word.text.lower() for word in nearby}
    capital = gap.old[:1].isupper()
    kept = []
    for fill in fills:
        word = fill.word.lower() if opens and not capital else fill.word
        wrong_case = word[0].isupper() and not capital and word != "I"
        if fill.log_probability < floor or wrong_case or word.lower() in taken or is_offensive(word):
            continue
        taken.add(word.lower())
        kept.append(Fill(word, fill.log_probability, fill.likeness))
    return kept


def grammatical(text: str, place: Place, fills: Sequence[Fill]) -> set[str]:
    """The fills, in lower case, that have the part of speech and the form that the place calls for."""
    slot, old = slot_at(text, place), place.anchor.text
    if slot == "name":
        return {fill.word.lower() for fill in fills if fill.word[0].isupper() and is_content(fill.word)}
    votes = [(fill.word, math.exp(fill.log_probability / 2)) for fill in fills]
    form = (
        form_in_place(old, votes) if slot == "word" else {"adjective": "JJ", "adverb": "RB"}.get(slot or "")
    )
    # No other form of a word that is there already: "walks a walk".
    stems = {stem for word in words(place.passage.text) for stem in lemmas(word.text).values()}
    fitting = {fill.word.lower() for fill in fills if form in forms(fill.word)}
    fitting = {word for word in fitting if stems.isdisjoint(lemmas(word).values())}
    return {word for word in fitting if slot != "adverb" or word.endswith("ly")}


def doubts(fills: Sequence[Fill]) -> dict[str, float]:
    """In nats, how much less likely each is than is usual there. In an open slot, no word is likely."""
    known = [(math.exp(fill.log_probability), -fill.log_probability) for fill in fills]
    rest = max(0.0, 1 - sum(chance for chance, _ in known))
    entropy = sum(chance * surprise for chance, surprise in known) - rest * LEAST_LOG_PROBABILITY
    found: dict[str, float] = {}
    for fill in fills:
        excess = -fill.log_probability - (entropy + USUAL_SURPRISE) / 2 - ALIKE_CREDIT * fill.likeness
        found.setdefault(fill.word.lower(), max(0.0, excess))
    return found
