"""Flipmap's probabilities are those of transformers, whatever the architecture, batch or tokenizer."""

import json
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from flipmap.models import bert_stack
from flipmap.models.attribution import explain
from flipmap.models.loading import load_classifier
from flipmap.records import Example

TEXTS = [
    "Fine.",
    "A slow, dull film that I would not watch again.",
    "The soup was warm and the staff kind. " * 6,
]


def made(folder, architecture="roberta", **settings):
    spread = {"init_std": 0.3, "initializer_range": 0.3}
    return tiny_models.make(folder, architecture, **{"labels": ["a", "b", "c"], **spread, **settings})


def own(folder, texts, pair=None, **options):
    """Each text alone, and by a new copy, since BigBird remembers the last."""
    tokenizer, rows = AutoTokenizer.from_pretrained(folder), []
    for text in texts:
        network = AutoModelForSequenceClassification.from_pretrained(folder).eval()
        with torch.no_grad():
            rows.append(
                network(**tokenizer(text, pair, return_tensors="pt", **options)).logits.softmax(-1)[0]
            )
    return np.stack(rows)


def assert_same_as_transformers(folder, texts=TEXTS, pair=None):
    classifier, examples = load_classifier(folder), [Example(text, pair) for text in texts]
    expected = own(folder, texts, pair)
    assert np.ptp(expected, axis=0).max() > 1e-3
    assert classifier.probabilities(examples) == pytest.approx(expected, abs=1e-4)
    assert np.array([classifier.verify(e).probabilities for e in examples]) == pytest.approx(
        expected, abs=1e-4
    )
    return classifier


@pytest.mark.parametrize("architecture", [*tiny_models.ARCHITECTURES, *tiny_models.OTHER_ARCHITECTURES])
def test_a_mixed_batch_and_each_text_alone_get_the_networks_own_answers(tmp_path, architecture):
    classifier = assert_same_as_transformers(made(tmp_path, architecture))
    assert classifier.has_gradients
    scores = [s.score for s in explain(classifier, Example(TEXTS[1]))]
    assert len(scores) == 10 and np.isfinite(scores).all() and np.ptp(scores) > 0
    assert classifier.embed([Example(text) for text in TEXTS])[1].shape == (3, classifier.model.width)


def test_the_networks_own_forward_pass_is_used_where_ours_disagrees(tmp_path, monkeypatch):
    monkeypatch.setattr(bert_stack, "class_logits", lambda network, vectors: vectors[:, :3])
    assert_same_as_transformers(made(tmp_path))


def test_a_network_that_takes_no_embeddings_is_explained_by_occlusion(tmp_path, monkeypatch):
    classifier, example = load_classifier(made(tmp_path)), Example(TEXTS[1])
    monkeypatch.setattr(classifier.model, "logits_from", lambda *_: None + 1)
    assert explain(classifier, example, "saliency") == explain(classifier, example, "occlusion")


@pytest.mark.parametrize("special", [True, False])
def test_tokens_that_the_author_added_stay_whole(tmp_path, special):
    tokenizer = tiny_models.tokenizer()
    tokenizer.add_tokens(["[E1]"], special_tokens=special)
    folder = made(tmp_path, vocab_size=len(tokenizer))
    tokenizer.save_pretrained(folder)
    classifier = assert_same_as_transformers(folder, ["[E1] Ann [E1] left.", *TEXTS])
    ids = classifier.model.encode([Example("[E1] </s> b")])["input_ids"][0].tolist()
    assert (ids.count(len(tokenizer) - 1), ids.count(tokenizer.sep_token_id)) == (1, 1)


def test_a_model_that_was_saved_to_cut_the_start_of_a_text_does(tmp_path):
    folder, text = made(tmp_path), "so " * 200 + "dull"
    AutoTokenizer.from_pretrained(folder, truncation_side="left").save_pretrained(folder)
    expected = own(folder, [text], truncation=True, max_length=tiny_models.MAX_TOKENS)
    assert load_classifier(folder).probabilities([Example(text)]) == pytest.approx(expected, abs=1e-4)


def test_labels_that_are_numbered_from_one_keep_their_order(tmp_path):
    config = Path(made(tmp_path)) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"id2label": {1: "x", 2: "y", 3: "z"}}))
    assert assert_same_as_transformers(str(tmp_path)).labels == ("x", "y", "z")


def slow_tokenizer(folder, kind):
    letters = "abcdefghijklmnopqrstuvwxyz.,"
    if kind == "bertweet":
        (folder / "vocab.txt").write_text("".join(f"{c}{s} 1\n" for c in letters for s in ("", "@@")))
        (folder / "bpe.codes").write_text("t h 1\n")
        return transformers.BertweetTokenizer(str(folder / "vocab.txt"), str(folder / "bpe.codes"))
    (folder / "vocab.txt").write_text("\n".join(["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *letters]))
    return transformers.BertJapaneseTokenizer(str(folder / "vocab.txt"), subword_tokenizer_type="character")


@pytest.mark.parametrize(("kind", "architecture"), [("bertweet", "roberta"), ("japanese", "bert")])
def test_a_slow_tokenizer_gives_a_model_without_gradients(tmp_path, kind, architecture):
    folder = made(tmp_path, architecture)
    (tmp_path / "tokenizer.json").unlink()
    slow_tokenizer(tmp_path, kind).save_pretrained(folder)
    classifier = assert_same_as_transformers(folder, TEXTS[:2], "it was good")
    assert not classifier.has_gradients
    long = Example("no go " * 60)
    assert classifier.verify(long).truncated
    assert len(explain(classifier, long)) == (tiny_models.MAX_TOKENS - 2) // 2
