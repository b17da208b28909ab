import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, XLMRobertaTokenizer

from flipmap.errors import ModelError
from flipmap.models.attribution import explain
from flipmap.models.attribution.gradients import differentiable
from flipmap.models.loading import load_classifier
from flipmap.records import Example

TEXTS = ["Fine.", "A slow, dull film that I would not watch again.", "The soup was warm and the staff kind."]
ODD = ["", "?!", "👍 café", "很好", "a<br />b", "x </s> <mask> [SEP] y", "z" * 3000, "no no no"]


@pytest.fixture(scope="module", params=tiny_models.ARCHITECTURES)
def folder(request, tmp_path_factory):
    # Large weights, so that different texts get clearly different answers.
    spread = {"init_std" if request.param == "bart" else "initializer_range": 0.3}
    return tiny_models.make(tmp_path_factory.mktemp("model"), request.param, labels=["a", "b", "c"], **spread)


def plain(folder, example):
    network = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    inputs = AutoTokenizer.from_pretrained(folder)(example.text, example.pair, return_tensors="pt")
    with torch.no_grad():
        return network(**inputs, output_hidden_states=True)


@pytest.mark.parametrize("pair", [None, "It was good."])
def test_probabilities_are_those_of_transformers_alone_in_a_batch_and_during_attribution(folder, pair):
    classifier, examples = load_classifier(folder), [Example(text, pair) for text in TEXTS]
    expected = np.stack([plain(folder, e).logits.softmax(-1)[0] for e in examples])
    assert np.abs(expected[0] - expected[1]).max() > 1e-3
    assert classifier.probabilities(examples) == pytest.approx(expected, abs=1e-4)
    assert classifier.verify(examples[1]).probabilities == pytest.approx(expected[1], abs=1e-4)
    forward, embeddings, _ = differentiable(classifier, examples[1], 0)
    assert float(forward(embeddings).sigmoid()) == pytest.approx(expected[1, 0], abs=1e-4)


def test_a_vector_is_the_hidden_state_that_the_head_reads(folder):
    classifier = load_classifier(folder)
    output = plain(folder, Example(TEXTS[0]))
    position = -1 if classifier.model.network.config.model_type in ("bart", "gpt2") else 0
    expected = (output.get("decoder_hidden_states") or output["hidden_states"])[-1][0, position]
    assert classifier.embed([Example(text) for text in TEXTS])[1][0] == pytest.approx(
        expected.numpy(), abs=1e-4
    )


def test_odd_texts_are_predicted_and_explained_by_their_offsets(folder):
    classifier = load_classifier(folder)
    predictions = classifier.predict([Example(text) for text in ODD])
    assert [p.truncated for p in predictions] == [len(text) == 3000 for text in ODD]
    for text in ODD:
        for by in ("saliency", "ig"):
            scores = explain(classifier, Example(text), by)
            assert all(text[s.start : s.end] == s.word and np.isfinite(s.score) for s in scores)
    assert [s.start for s in explain(classifier, Example("no no no"))] == [0, 3, 6]


def test_a_literal_special_token_is_read_as_text(tiny_nli):
    model = load_classifier(tiny_nli).model
    ids = model.encode([Example("a </s> b")])["input_ids"][0].tolist()
    assert ids.count(model.tokenizer.sep_token_id) == 1


def test_sentencepiece_reads_a_literal_special_token_as_text_too(tmp_path):
    folder = tiny_models.make(tmp_path, "xlm-roberta", labels=["a", "b"])
    pieces = [(mark, 0.0) for mark in tiny_models.SPECIALS] + [(c, -5.0) for c in "▁ab(</s>pd"]
    XLMRobertaTokenizer(vocab=pieces).save_pretrained(folder)
    classifier, example = load_classifier(folder), Example("a </s> <pad> b")
    ids = classifier.model.encode([example])["input_ids"][0].tolist()
    assert (ids.count(2), ids.count(1)) == (1, 0)
    assert [(s.start, s.word) for s in explain(classifier, example)] == [(0, "a"), (13, "b")]


def test_a_pair_with_an_empty_text_is_the_same_alone_and_in_a_batch(folder):
    classifier = load_classifier(folder)
    examples = [Example(TEXTS[1], ""), Example("", TEXTS[1]), Example("so " * 200, "")]
    alone = [classifier.verify(example).probabilities for example in examples]
    assert classifier.probabilities(examples) == pytest.approx(np.array(alone), abs=1e-4)


def test_nothing_after_the_readable_part_changes_the_prediction(tiny_sentiment):
    classifier, text = load_classifier(tiny_sentiment), "The film was good. " * 60
    read = classifier.readable(Example(text), "text")
    assert 300 < read < len(text)
    same, other = text[:read] + " awful" * 9, text[: read - 20] + " awful" * 9
    first, second, third = (classifier.verify(Example(t)).probabilities for t in (text, same, other))
    assert first == second != third


def test_a_one_logit_head_is_a_binary_classifier(tmp_path):
    folder = tiny_models.make(tmp_path, labels=["toxic"], initializer_range=0.3)
    prediction = load_classifier(folder).verify(Example(TEXTS[1]))
    assert prediction.labels == ("not toxic", "toxic")
    expected = float(plain(folder, Example(TEXTS[1])).logits.sigmoid())
    assert prediction.of("toxic") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": ["a", "b"], "problem_type": "multi_label_classification"}, "multi-label"),
        ({"labels": ["score"], "problem_type": "regression"}, "regression"),
        ({"head": None}, "no trained classification head"),
    ],
)
def test_checkpoints_that_cannot_classify_are_refused_by_name(tmp_path, settings, message):
    with pytest.raises(ModelError, match=message):
        load_classifier(tiny_models.make(tmp_path, **settings))


def test_remote_code_is_never_run(tmp_path):
    config = Path(tiny_models.make(tmp_path, labels=["a", "b"])) / "config.json"
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | own))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="never runs"):
        load_classifier(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_new_weights_in_a_folder_are_a_new_model(tmp_path):
    first = load_classifier(tiny_models.make(tmp_path, labels=["a", "b"]))
    assert load_classifier(str(tmp_path)) is first
    second = load_classifier(tiny_models.make(tmp_path, labels=["a", "b"], initializer_range=0.3))
    assert second.identity != first.identity


def test_threads_that_predict_and_explain_at_once_get_their_own_answers(tiny_sentiment):
    classifier = load_classifier(tiny_sentiment)

    def work(text):
        scores = [s.score for s in explain(classifier, Example(text), "ig")]
        return [*classifier.probabilities([Example(text)])[0], *scores]

    alone = [work(text) for text in TEXTS]
    with ThreadPoolExecutor(4) as pool:
        for found, expected in zip(pool.map(work, TEXTS * 5), alone * 5, strict=True):
            assert found == pytest.approx(expected, abs=1e-4)


def test_a_batch_that_runs_out_of_memory_is_halved(tiny_sentiment, monkeypatch):
    classifier, examples = load_classifier(tiny_sentiment), [Example(text) for text in TEXTS * 3]
    expected, encode = classifier.probabilities(examples), classifier.model.encode

    def small_memory(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return encode(batch)

    monkeypatch.setattr(classifier.model, "encode", small_memory)
    assert classifier.probabilities(examples) == pytest.approx(expected, abs=1e-5)


@pytest.mark.gpu
def test_a_gpu_agrees_with_the_cpu(tiny_sentiment):
    classifier = load_classifier(tiny_sentiment)
    assert classifier.model.network.device.type == "cuda"
    expected = plain(tiny_sentiment, Example(TEXTS[1])).logits.softmax(-1)[0].tolist()
    assert classifier.verify(Example(TEXTS[1])).probabilities == pytest.approx(expected, abs=1e-4)
