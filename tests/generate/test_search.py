"""`search` and `refine` against a classifier whose every reason is known, with the real filler."""

import math
from types import SimpleNamespace

import pytest
from scripted_server import ScriptedServer

from flipmap.generate.helpers import helper_models
from flipmap.generate.method import MethodInputs, build_method
from flipmap.generate.search import editor
from flipmap.generate.search.edits import Edit
from flipmap.generate.search.saliency import OcclusionSaliency
from flipmap.generate.search.scorer import Budget, Scorer
from flipmap.language import words
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.loading import load_classifier
from flipmap.records import Example, Request
from flipmap.run_settings import Settings

pytestmark = pytest.mark.slow

WEIGHTS = dict.fromkeys(["great", "excellent", "amazing", "good", "fantastic"], 4)
WEIGHTS |= dict.fromkeys(["terrible", "awful", "bad"], -4)
LONG = (
    "We went on a Sunday, when the town is quiet and parking is easy to find.<br /><br />"
    "The acting was  terrible. "
    "My sister, who had read the book twice, explained the ending to me on the way home. "
    "We stopped for a coffee near the station and then took the late train."
)


def lexicon(weights, seen=None):
    def classify(texts):
        if seen is not None:
            seen.extend(texts)
        odds = [sum(weights.get(w.text.lower(), 0) for w in words(text)) - 0.5 for text in texts]
        return [1 / (1 + math.exp(-x)) for x in odds]

    return load_classifier(classify, labels=["negative", "positive"])


def generate(classifier, example, field="text", target=None, **settings):
    example = Example(example) if isinstance(example, str) else example
    original = classifier.verify(example)
    request = Request(example, original, (target or original.runner_up,), field, 0)
    return next(build_method(MethodInputs(classifier, Settings(**settings))).generate([request]))


def test_one_word_of_a_long_text_changes_and_every_other_character_stays():
    result = generate(lexicon(WEIGHTS), LONG)
    head, tail = LONG.split("terrible")
    assert result.flipped
    assert WEIGHTS[result.text.removeprefix(head).removesuffix(tail)] > 0


def test_it_follows_a_classifier_that_defies_common_sense():
    result = generate(lexicon({word: -weight for word, weight in WEIGHTS.items()}), "The food was great.")
    assert (result.prediction.label, result.distance) == ("positive", 1)
    assert WEIGHTS[words(result.text)[-1].text] < 0


@pytest.mark.parametrize(("field", "size", "least"), [("pair", 2, 0.9), ("text", 1, 0.5)])
def test_only_a_second_text_takes_another_token_to_flip_surely(field, size, least):
    against = {"red": 3.4, "old": 3.4, "car": 4.5}  # Without the car, the log-odds are just 0.5.

    def classify(pairs):
        odds = [7.3 - sum(against.get(w.text, 0) for w in words(" ".join(pair))) for pair in pairs]
        return [1 / (1 + math.exp(-x)) for x in odds]

    example = Example("Look.", "Look.").with_field(field, "A red car is parked by an old house.")
    result = generate(load_classifier(classify, labels=["no", "yes"]), example, field)
    assert result.distance == size
    assert result.prediction.of("yes") > least


def test_a_locked_word_stays():
    result = generate(lexicon(WEIGHTS), "The food was great but the service was slow.", lock=("great",))
    assert result.flipped
    assert "great" in result.text


@pytest.mark.parametrize(("budget", "alternatives"), [(3, 1), (4, 9), (25, 1), (120, 1)])
def test_the_classifier_is_never_called_more_often_than_the_budget(budget, alternatives):
    seen = []
    classifier = lexicon({}, seen)
    classifier.verify(Example(LONG))
    seen.clear()
    result = generate(classifier, LONG, budget=budget, alternatives=alternatives)
    assert 0 < len(seen) <= result.usage.model_calls <= budget
    assert not result.flipped


def test_the_search_stops_calling_the_classifier_once_its_time_has_passed(monkeypatch):
    seen = []
    classifier = lexicon({}, seen)
    # A clock on which each call of the classifier takes a second.
    clock = SimpleNamespace(monotonic=lambda: len(seen))
    for module in ("editor", "scorer"):
        monkeypatch.setattr(f"flipmap.generate.search.{module}.time", clock)
    stopped, free = (generate(classifier, "It was bad.", budget=300, time_limit=t) for t in (1, None))
    assert stopped.status == "the time ran out"
    assert stopped.usage.model_calls <= 3  # Each word is deleted once, in the batch under way.
    assert free.usage.model_calls > 50


def test_a_new_source_of_edits_takes_one_entry(monkeypatch):
    def shouting(proposer, text, places):
        return [Edit(place, place.anchor.text.upper(), 0.0) for place in places if place.start < place.end]

    classifier = load_classifier(lambda texts: [0.1 + 0.8 * ("FOOD" in text) for text in texts])
    monkeypatch.setitem(editor.SOURCES, shouting, {"replace"})
    assert generate(classifier, "The food came.", budget=300).text == "The FOOD came."


def test_where_a_classifier_gives_no_hint_every_word_gets_its_turn():
    saliency = OcclusionSaliency(Scorer(lexicon({}), Example(LONG), "text", "positive", Budget(1000)))
    found, tried = words(LONG), set()
    for _ in found:
        importance = saliency.importance(LONG, found)
        word = found[importance.index(max(importance))]
        saliency.effects(word, ["good"])
        tried.add(word.text)
    assert {"Sunday", "terrible", "late", "train"} <= tried


def test_the_calls_of_a_guide_are_counted(tiny_defaults, tiny_sentiment):
    seen = []
    result = generate(lexicon(WEIGHTS, seen), "It was bad.", aim="meaning", budget=60)
    assert len(seen) < result.usage.model_calls <= 60


def test_a_filler_set_in_the_environment_is_not_read_by_the_english_fluency_model(monkeypatch):
    monkeypatch.setenv("FLIPMAP_FILLER_MODEL", "german")
    assert helper_models(Settings(), ["a", "b"], False) == {"filler": "german"}


def test_it_gives_several_distinct_flips_and_the_same_ones_again():
    first, second = (
        generate(lexicon(WEIGHTS), "The food was bad.", alternatives=3, seed=7) for _ in range(2)
    )
    assert len({c.text for c in first.candidates if c.label == "positive"}) == 3
    assert first.candidates == second.candidates


def test_an_obscenity_is_not_used_even_where_nothing_else_would_flip():
    result = generate(
        lexicon({"shit": 9, "crap": 9, "fucking": 9}), "This movie is a piece of work.", budget=900
    )
    assert not result.flipped


def test_the_aim_meaning_turns_every_opinion_and_not_only_enough_of_them():
    text = "The acting was terrible. We had a coffee afterwards. The music was awful. The script was bad."
    smallest = generate(lexicon(WEIGHTS), text)
    meaning = generate(lexicon(WEIGHTS), text, aim="meaning")
    left = [sum(WEIGHTS.get(w.text, 0) < 0 for w in words(r.text)) for r in (smallest, meaning)]
    assert smallest.flipped
    assert meaning.flipped
    assert left == [1, 0]


@pytest.mark.parametrize("field", ["text", "pair"])
def test_a_real_nli_model_is_flipped_by_editing_one_side_of_a_pair(field):
    example = Example("A man is playing a guitar.", "A man is playing an instrument.")
    result = generate(load_classifier(DEFAULT_MODELS["nli"]), example, field, "contradiction")
    assert result.flipped
    assert result.distance <= 2
    assert result.example.with_field(field, example.get(field)) == example


def test_the_unread_tail_of_a_text_is_left_alone(tiny_defaults, tiny_sentiment):
    classifier, text = load_classifier(tiny_sentiment), "A dull, slow and tired film. " * 30
    result = generate(classifier, text, budget=150)
    assert result.text != text
    assert result.text.endswith(text[classifier.readable(Example(text), "text") :])


@pytest.mark.parametrize("text", ["", "?!", "👍", "很好看", "a <mask> b", "z" * 3000, "no no no"])
def test_odd_texts_give_a_record_that_is_true_to_the_model(tiny_defaults, tiny_sentiment, text):
    classifier = load_classifier(tiny_sentiment)
    result = generate(classifier, text, budget=40)
    assert (result.example is None) == (result.status != "ok")
    if result.example:
        assert result.flipped == (classifier.predict([result.example])[0].label == result.request.target)


def refine(text, reply, **settings):
    with ScriptedServer(lambda body: f"<new>{reply(body['messages'])}</new>") as server:
        options = {"method": "refine", "llm": "writer", "llm_url": server.url, "samples": 1}
        return generate(lexicon(WEIGHTS), text, **options, **settings)


def test_refine_undoes_the_edits_that_the_flip_does_not_need():
    result = refine("The food was bad and we left early.", lambda _: "Our meal was great and we stayed late.")
    assert result.text == "The food was great and we left early."


def test_refine_tells_the_llm_the_classifiers_answer_and_asks_again():
    def reply(messages):
        told = any("The food was nice." in message["content"] for message in messages)
        return "The food was fantastic." if told else "The food was nice."

    result = refine("The food was bad.", reply)
    assert (result.text, result.usage.llm_requests) == ("The food was fantastic.", 2)


def test_refine_finishes_with_search_and_keeps_no_obscenity_of_the_llm():
    result = refine("The food was bad.", lambda _: "The food was fucking great.")
    assert result.flipped
    assert "fucking" not in result.text
    assert "search finished" in result.notes[-1]


def test_refine_sends_only_the_carrying_sentence_of_a_long_text():
    asked = []

    def reply(messages):
        asked.append(messages[-1]["content"])
        return "The acting was  great."

    result = refine(LONG, reply, window="sentence")
    assert result.text == LONG.replace("terrible", "great")
    assert len(asked) == 1
    assert "Sunday" not in asked[0]
