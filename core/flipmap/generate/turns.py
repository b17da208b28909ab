"""How much of a text the LLM is given, and in which order it gets the sentences."""

from collections.abc import Mapping
from dataclasses import dataclass

from flipmap.generate.search.edits import is_short, passages
from flipmap.language import Span, sentences
from flipmap.models.classifier import Classifier
from flipmap.records import Example, Field, WordScore
from flipmap.run_settings import Settings

MOST_TURNS = 12
_WORDS_PER_TURN = 3


@dataclass(frozen=True, slots=True)
class Turn:
    """One question to the LLM: a sentence, and where in it a few words start, the weightiest first."""

    sentence: Span
    places: tuple[int, ...]


def window_for(settings: Settings, *texts: str) -> str:
    """`sentence` if any of the texts gets that. A server's LLM is taken to manage a long text whole."""
    if settings.window != "auto":
        return settings.window
    return "text" if settings.llm_url or all(map(is_short, texts)) else "sentence"


def turns(text: str, weights: Mapping[int, float]) -> list[Turn]:
    """The weightiest first. `weights` are of words, by where they start. A run-on sentence is cut up."""
    found = {}
    for sentence in sentences(text):
        for part in passages(sentence.text, is_short(sentence.text)):
            start, shown = sentence.start + part.start, part.text.rstrip()
            span = Span(start, start + len(shown), shown, "sentence")
            places = sorted((at for at in weights if start <= at <= span.end), key=lambda at: -weights[at])
            while group := places[:_WORDS_PER_TURN]:
                found[Turn(span, tuple(at - start for at in group))] = sum(weights[at] for at in group)
                del places[:_WORDS_PER_TURN]
    return sorted(found, key=lambda turn: -found[turn])


def important_turns(classifier: Classifier, example: Example, field: Field, settings: Settings) -> list[Turn]:
    """One for each sentence that holds an important word."""
    weights = {word.start: word.score for word in _important(classifier, example, field, settings)}
    first: dict[Span, Turn] = {}
    for turn in turns(example.get(field)[: classifier.readable(example, field)], weights):
        first.setdefault(turn.sentence, turn)
    return [*first.values()][:MOST_TURNS]


def guiding_words(classifier: Classifier, example: Example, field: Field, settings: Settings) -> list[str]:
    """The words that `cgg` lists. A repeated one is listed once."""
    return list(dict.fromkeys(word.word for word in _important(classifier, example, field, settings)))


def _important(classifier: Classifier, example: Example, field: Field, settings: Settings) -> list[WordScore]:
    from flipmap.models.attribution import explain, important_words

    scores = explain(classifier, example, settings.attribution, seed=settings.seed)
    return important_words(scores, field, settings.important_share)
