import os
import shutil
import threading
from collections import OrderedDict

import httpx2
import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub import errors
from safetensors.torch import load_file

from flipmap.errors import ModelError, UsageError
from flipmap.models import cache
from flipmap.models.device import device
from flipmap.models.loading import load_classifier
from flipmap.models.lock import FairLock
from flipmap.records import Example


def refusal(kind, status):
    return kind(
        "refused", response=httpx2.Response(status, request=httpx2.Request("GET", "http://localhost"))
    )


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (refusal(errors.RepositoryNotFoundError, 404), "Check the spelling"),
        (refusal(errors.GatedRepoError, 403), "is gated"),
        (httpx2.ConnectError("no route"), "cannot be reached"),
    ],
)
def test_each_failure_of_the_hub_has_its_own_advice(monkeypatch, error, advice):
    def fail(*args, **options):
        raise error

    monkeypatch.setattr(huggingface_hub, "model_info", fail)
    with pytest.raises(ModelError, match=advice):
        load_classifier("someone/some-model")


def test_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(ModelError, match="neither a folder nor a model id"):
        load_classifier(str(tmp_path / "gone"))


def test_too_little_memory_has_its_own_advice(tiny_base, monkeypatch):
    from transformers import AutoModelForSequenceClassification

    def fail(*args, **options):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr(AutoModelForSequenceClassification, "from_pretrained", fail)
    with pytest.raises(ModelError, match="too little memory"):
        load_classifier(tiny_base)


def test_old_weights_load_unless_their_pickle_holds_more_than_tensors(tiny_nli, tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for name, extra in (("plain", {}), ("planted", {"extra": Planted()})):
        weights = shutil.copytree(tiny_nli, tmp_path / name) / "model.safetensors"
        torch.save(load_file(weights) | extra, weights.with_name("pytorch_model.bin"))
        weights.unlink()
    pair = [Example("A dog runs.", "It moves.")]
    expected = load_classifier(str(tiny_nli)).probabilities(pair)
    np.testing.assert_allclose(load_classifier(str(tmp_path / "plain")).probabilities(pair), expected)
    with pytest.raises(ModelError, match="holds more than weights"):
        load_classifier(str(tmp_path / "planted"))
    assert not (tmp_path / "ran").exists()


def test_a_device_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setenv("FLIPMAP_DEVICE", "abacus")
    with pytest.raises(UsageError, match="abacus"):
        device()


@pytest.mark.parametrize(
    "function",
    [
        lambda texts: [[0.25, 0.75] for _ in texts],
        lambda texts: np.full(len(texts), 0.75),
        lambda texts: [{"LABEL_1": 0.75, "LABEL_0": 0.25} for _ in texts],
    ],
)
def test_a_function_may_answer_in_rows_dicts_or_single_probabilities(function):
    assert load_classifier(function).verify(Example("a", "b")).of("LABEL_1") == 0.75


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: [[2.0, -1.0] for _ in texts], "adding up to 1"),
        (lambda texts: ["positive" for _ in texts], "one probability for each"),
        (lambda texts: [[0.5, 0.5]], "gave 1 answers for 3"),
        (lambda texts: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_function_that_gives_no_probabilities_is_explained(function, message):
    with pytest.raises(ModelError, match=message):
        load_classifier(function)


def test_a_named_function_brings_its_labels(tmp_path, monkeypatch):
    source = "def score(texts):\n    return [[0.9, 0.1] for _ in texts]\nscore.labels = ['ham', 'spam']\n"
    (tmp_path / "own_spam_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert load_classifier("python:own_spam_model:score").verify(Example("hello")).label == "ham"


def test_a_reversed_linear_model_has_learnt_the_opposite(tmp_path):
    file = tmp_path / "reviews.csv"
    file.write_text("text,label\ngood film,pos\ngood soup,pos\nbad film,neg\nbad soup,neg\n")
    assert load_classifier(f"linear:{file}").verify(Example("good")).label == "pos"
    assert load_classifier(f"linear-reversed:{file}").verify(Example("good")).label == "neg"


def test_the_cache_drops_the_least_recently_used_model_past_its_bound(monkeypatch):
    monkeypatch.setattr(cache, "_models", OrderedDict())
    monkeypatch.setenv("FLIPMAP_MODEL_MEMORY_GB", str(2500 / 2**30))
    loaded = []
    for name in "abacab":
        cache.cached(name, lambda name=name: loaded.append(name) or np.zeros(1000, np.uint8))
    assert loaded == ["a", "b", "c", "b"]


def test_a_waiting_thread_goes_before_the_holder_returns():
    lock, order = FairLock(), []

    def single_row():
        with lock:
            order.append("single row")

    waiting = threading.Thread(target=single_row)
    with lock:
        waiting.start()
        while len(lock._queue) < 2:
            waiting.join(0.001)
    with lock:
        order.append("next batch")
    assert order == ["single row", "next batch"]
