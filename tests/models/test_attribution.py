import math
import tracemalloc

import pytest
import torch

from flipmap.errors import UsageError
from flipmap.models.attribution import explain, important_words
from flipmap.models.loading import load_classifier
from flipmap.records import Example, WordScore


def additive(texts):
    """Each word adds a fixed amount, which is then its Shapley value."""
    return [0.5 + 0.3 * ("superb" in text) - 0.1 * ("slow" in text) for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"), [("A superb, if slow, film", [0, 0.3, 0, -0.1, 0]), ("superb!", [0.3])]
)
def test_shap_finds_the_amounts_of_an_additive_model(text, expected):
    scores = explain(load_classifier(additive), Example(text), "shap")
    assert [s.score for s in scores] == pytest.approx(expected, abs=0.01)


def test_shap_follows_its_seed_whatever_another_thread_does_to_torchs_generator(monkeypatch):
    classifier = load_classifier(lambda texts: [len(text) % 7 / 7 for text in texts])
    example = Example("a slow but rather superb film of today")
    undisturbed, randn = explain(classifier, example, "shap"), torch.randn
    monkeypatch.setattr(torch, "randn", lambda *a, **k: (torch.rand(1), randn(*a, **k))[1])
    assert explain(classifier, example, "shap") == undisturbed != explain(classifier, example, "shap", seed=1)


def test_without_gradients_saliency_is_occlusion_and_ig_is_refused():
    classifier, example = load_classifier(additive), Example("so superb")
    assert [s.score for s in explain(classifier, example)] == pytest.approx([0, math.log(4)], abs=1e-5)
    with pytest.raises(UsageError, match="no gradients"):
        explain(classifier, example, "ig")


def test_saliency_sums_the_gradient_lengths_of_a_words_tokens(tiny_sentiment):
    classifier = load_classifier(tiny_sentiment)
    network, ids = classifier.model.network, classifier.model.encode([Example("Zyxwvut")])["input_ids"]
    embeddings = network.get_input_embeddings()(ids).requires_grad_()
    network(inputs_embeds=embeddings).logits.diff().backward()
    assert ids.shape[1] > 3
    expected = embeddings.grad[0, 1:-1].norm(dim=-1).sum().item()
    assert explain(classifier, Example("Zyxwvut"))[0].score == pytest.approx(expected, rel=1e-3)


def test_integrated_gradients_add_up_to_the_change_from_the_baseline(tiny_sentiment):
    classifier, example = load_classifier(tiny_sentiment), Example("a dull and tired film")
    network, ids = classifier.model.network, classifier.model.encode([example])["input_ids"]
    padded = torch.cat([ids[:, :1], torch.ones_like(ids[:, 1:-1]), ids[:, -1:]], 1)
    odds = network(inputs_embeds=network.get_input_embeddings()(torch.cat([ids, padded]))).logits.diff()
    total = sum(s.score for s in explain(classifier, example, "ig", label="positive"))
    assert total == pytest.approx((odds[0] - odds[1]).item(), rel=0.1)


def test_the_words_of_a_pair_have_offsets_in_their_own_text(tiny_nli):
    scores = explain(load_classifier(tiny_nli), Example("Dogs run.", "No dog<br />runs"))
    assert [(s.field, s.start, s.word) for s in scores] == [
        ("text", 0, "Dogs"),
        ("text", 5, "run"),
        ("pair", 0, "No"),
        ("pair", 3, "dog"),
        ("pair", 12, "runs"),
    ]
    assert all(s.score > 0 for s in scores)


def test_the_important_words_are_the_top_share_of_one_field():
    scores = [WordScore("pair", i, i + 1, word, i) for i, word in enumerate("abcde")]
    found = important_words([*scores, WordScore("text", 0, 1, "x", 9)], "pair", 0.25)
    assert [score.word for score in found] == ["e", "d"]


def test_occlusion_holds_few_copies_of_a_long_text_at_a_time():
    classifier = load_classifier(lambda texts: [0.9 if "superb" in text else 0.5 for text in texts])
    tracemalloc.start()
    scores = explain(classifier, Example(f"{'a' * 99} " * 999 + "superb"), "occlusion")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # All the copies take 100 MB.
    assert [s.word for s in scores if s.score] == ["superb"]
