import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_models
import torch
from safetensors.torch import load_file

from flipmap.errors import Cancelled, DataError
from flipmap.models.loading import load_classifier
from flipmap.records import Example
from flipmap.training import trainer
from flipmap.training.fine_tuning import TrainingSettings, fine_tune

LABELS = ["bad", "good"]
EXAMPLES = [
    Example(f"The {thing} was {word}.") for thing in ("film", "food", "old hotel") for word in LABELS
] * 2
GOLD = LABELS * 6
RECIPE = TrainingSettings(epochs=3, batch_size=4, learning_rate=1e-3)


class Killed(BaseException):
    """Ends a training with no chance to save."""


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_a_base_with_no_head_becomes_a_classifier_that_has_learnt_the_labels(tiny_base, tmp_path):
    folder = fine_tune(
        tiny_base, EXAMPLES, GOLD, LABELS, tmp_path, TrainingSettings(12, batch_size=4, learning_rate=5e-3)
    )
    assert [p.label for p in load_classifier(str(folder)).predict(EXAMPLES)] == GOLD
    kinds = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert kinds == {".json", ".safetensors", ".sha256"}  # The last holds the training rows' hashes, as text.


@pytest.mark.parametrize(
    ("stop", "last_step", "next_step"), [(Cancelled, 4, 5), (Killed, 5, 6), (Killed, 6, 7)]
)
def test_a_stopped_training_continues_to_the_same_weights_and_unpickles_nothing(
    tiny_base, tmp_path, monkeypatch, stop, last_step, next_step
):
    whole = fine_tune(tiny_base, EXAMPLES, GOLD, LABELS, tmp_path / "whole", RECIPE)
    if stop is Killed:
        monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_SNAPSHOTS", 0)

    def stopping(stage, done, total):
        if done == last_step:
            raise stop

    with pytest.raises(stop):
        fine_tune(tiny_base, EXAMPLES, GOLD, LABELS, tmp_path / "parts", RECIPE, progress=stopping)
    for module, name in [(torch, "load"), (pickle, "load"), (pickle, "loads")]:
        monkeypatch.setattr(module, name, lambda *args, **options: pytest.fail("Something was unpickled."))
    steps = []
    parts = fine_tune(
        tiny_base,
        EXAMPLES,
        GOLD,
        LABELS,
        tmp_path / "parts",
        RECIPE,
        progress=lambda _, done, __: steps.append(done),
    )
    assert steps == list(range(next_step, 10))
    torch.testing.assert_close(weights(parts), weights(whole))


def test_a_quick_training_that_is_killed_repeats_at_most_100_rows(tiny_base, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=lambda: 0))
    arguments = (tiny_base, (EXAMPLES * 40)[:160], (GOLD * 40)[:160], LABELS, tmp_path, TrainingSettings(1))

    def killing(stage, done, total):
        if done == 7:
            raise Killed

    with pytest.raises(Killed):
        fine_tune(*arguments, progress=killing)
    steps = []
    fine_tune(*arguments, progress=lambda _, done, __: steps.append(done))
    assert steps == [6, 7, 8]  # Five batches of 20 were saved.


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")])
def test_a_batch_that_does_not_fit_is_taken_in_pieces_with_the_same_result(tmp_path, monkeypatch, error):
    no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    base = tiny_models.make(tmp_path / "base", labels=LABELS, **no_dropout)
    whole = fine_tune(base, EXAMPLES, GOLD, LABELS, tmp_path / "whole", RECIPE)
    loss = trainer._loss

    def small_device(outputs, labels, num_items_in_batch):
        if len(labels) > 1:
            raise error
        return loss(outputs, labels, num_items_in_batch)

    monkeypatch.setattr(trainer, "_loss", small_device)
    pieces = fine_tune(base, EXAMPLES, GOLD, LABELS, tmp_path / "pieces", RECIPE)
    expected, found = (load_classifier(str(f)).probabilities(EXAMPLES) for f in (whole, pieces))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_two_trainings_at_once_each_give_what_they_give_alone(tiny_base, tmp_path):
    def trained(seed, folder, progress=lambda *_: None):
        recipe = replace(RECIPE, seed=seed)
        return weights(
            fine_tune(tiny_base, EXAMPLES, GOLD, LABELS, tmp_path / folder, recipe, progress=progress)
        )

    in_step = threading.Barrier(2, timeout=120)
    with ThreadPoolExecutor(2) as pool:
        together = list(
            pool.map(lambda seed: trained(seed, f"both-{seed}", lambda *_: in_step.wait()), (1, 2))
        )
    for seed, found in enumerate(together, 1):
        torch.testing.assert_close(found, trained(seed, f"alone-{seed}"), rtol=0, atol=0)


def test_labels_that_the_head_lacks_are_refused(tiny_nli, tmp_path):
    with pytest.raises(DataError, match="base with no head"):
        fine_tune(tiny_nli, EXAMPLES, GOLD, LABELS, tmp_path, RECIPE)


@pytest.mark.gpu
def test_mixed_precision_leaves_a_float32_classifier_that_has_learnt(tiny_base, tmp_path):
    folder = fine_tune(
        tiny_base, EXAMPLES, GOLD, LABELS, tmp_path, TrainingSettings(12, batch_size=4, learning_rate=5e-3)
    )
    arguments = trainer._arguments(RECIPE, tmp_path)
    assert arguments.bf16 or arguments.fp16
    assert {tensor.dtype for tensor in weights(folder).values()} == {torch.float32}
    assert [p.label for p in load_classifier(str(folder)).predict(EXAMPLES)] == GOLD
