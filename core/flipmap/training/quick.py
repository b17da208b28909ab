"""The quick map's training: the head alone, on vectors that were computed once."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from flipmap.errors import OPTION, ModelError, logger
from flipmap.models.checkpoint import load_huggingface
from flipmap.models.classifier import Floats
from flipmap.records import Progress, no_progress
from flipmap.training.fine_tuning import TrainingSettings, save_classifier
from flipmap.training.head import Head, find_head, new_head
from flipmap.training.snapshot import restore_snapshot, save_snapshot, snapshot_note
from flipmap.training.vectors import VectorSource

_LEARNING_RATE = 1e-3
# Past 20,000 rows the batches grow instead, because a small step costs nearly as much as a large one.
_MOST_STEPS = 1000
_SCALING_ROWS = 4096


def head_checkpoints(folder: Path, epochs: int) -> list[Path]:
    return [folder / f"epoch-{epoch}.safetensors" for epoch in range(1, epochs + 1)]


def head_probabilities(folder: Path, epochs: int, vectors: Floats) -> Floats:
    """Shape (epochs, vectors, labels)."""
    return np.stack([Head.load(path).probabilities(vectors) for path in head_checkpoints(folder, epochs)])


def train_head(
    base: VectorSource,
    classes: int,
    vectors: Floats,
    rows: NDArray[np.int64],
    gold: NDArray[np.int64],
    folder: Path,
    recipe: TrainingSettings,
    progress: Progress = no_progress,
) -> None:
    """Train the base's head on `vectors[rows]`, saving it after each epoch, and from the last one saved.

    An untrained head learns on centred and scaled vectors: raw ones differ so little between rows that a
    few epochs would teach it nothing. The scaling is folded into each saved head.
    """
    epochs, snapshot = recipe.epochs, folder / "resume.safetensors"
    paths = head_checkpoints(folder, epochs)
    if paths[-1].exists():
        return
    own = None if base.kind == "encoder" else find_head(base.classifier())
    if own is None and base.kind == "classifier":
        logger.warning(
            "The head of %s has an unusual shape, so a new one is trained on its vectors.", base.name
        )
    head = own or new_head(vectors.shape[1], classes)
    trained = own is not None and base.kind == "classifier"
    centre, scale = (torch.zeros(vectors.shape[1]), 1.0) if trained else _scaling(head, vectors, rows)
    for weight in head.weights.values():
        weight.requires_grad_()
    optimizer = torch.optim.AdamW([head.weights[n] for n in sorted(head.weights)], _LEARNING_RATE, fused=True)
    done = int(snapshot_note(snapshot) or 0)
    if done:
        restore_snapshot(snapshot, optimizer)
    batch = max(recipe.batch_size, -(-len(rows) // _MOST_STEPS))
    for epoch in range(done, epochs):
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(rows))
        for step, first in enumerate(range(0, len(rows), batch)):
            if step % 100 == 0:
                progress("Training", epoch * len(rows) + first, epochs * len(rows))
            chosen = order[first : first + batch]
            logits = head.logits((torch.tensor(vectors[rows[chosen]]) - centre) / scale)
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(logits, torch.tensor(gold[chosen])))
            optimizer.step()
        _folded(head, centre, scale).save(paths[epoch])
        save_snapshot(snapshot, optimizer, str(epoch + 1))
    snapshot.unlink()
    progress("Training", epochs * len(rows), epochs * len(rows))


def save_with_head(base: VectorSource, labels: tuple[str, ...], checkpoint: Path, folder: Path) -> None:
    """Write a copy of the base model that has a checkpoint's head in the place of its own."""
    weights = Head.load(checkpoint).weights
    model = None if base.kind == "encoder" else load_huggingface(base.name, labels)
    if model is None or not weights.keys() <= model.network.state_dict().keys():
        raise ModelError(
            "This map's checkpoints are small heads that fit into no Hugging Face model. "
            f"Make the map with {OPTION.full} to get a classifier."
        )
    base.check(model.identity)
    model.network.load_state_dict(weights, strict=False)
    save_classifier(model, labels, folder)


def _scaling(head: Head, vectors: Floats, rows: NDArray[np.int64]) -> tuple[Tensor, float]:
    sample = torch.tensor(vectors[rows[:: max(1, len(rows) // _SCALING_ROWS)]])
    has_bias = f"{head.layers[0]}.bias" in head.weights  # Without one, a centre could not be folded in.
    centre = sample.mean(dim=0) if has_bias else torch.zeros(sample.shape[1])
    spread = float((sample - centre).square().mean().sqrt())
    return centre, spread if spread > 1e-4 else 1.0


def _folded(head: Head, centre: Tensor, scale: float) -> Head:
    """The head that does to raw vectors what this one does to `(vectors - centre) / scale`."""
    weights = {name: weight.detach().clone() for name, weight in head.weights.items()}
    weight, bias = f"{head.layers[0]}.weight", f"{head.layers[0]}.bias"
    weights[weight] /= scale
    if bias in weights:
        weights[bias] -= weights[weight] @ centre
    return replace(head, weights=weights)
