"""The quick map's training: the head alone, on vectors that were computed once."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from flipmap.cartography.dynamics import Ints
from flipmap.cartography.head import Head
from flipmap.cartography.snapshot import restore_snapshot, save_snapshot, snapshot_note
from flipmap.models.classifier import Floats
from flipmap.records import Progress, no_progress

_LEARNING_RATE = 1e-3
_BATCH = 20
# Past 20,000 rows the batches grow instead, because a small step costs nearly as much as a large one.
_MOST_STEPS = 1000
_SCALING_ROWS = 4096


def head_checkpoints(folder: Path, epochs: int) -> list[Path]:
    return [folder / f"epoch-{epoch}.safetensors" for epoch in range(1, epochs + 1)]


def train_head(
    start: Head,
    vectors: Floats,
    rows: Ints,
    gold: Ints,
    folder: Path,
    *,
    untrained: bool,
    epochs: int = 6,
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Path]:
    """Train on `vectors[rows]`, saving the head after each epoch. It continues after the last one saved.

    An `untrained` head learns on centred and scaled vectors: raw ones differ so little between rows that a
    few epochs would teach it nothing. The scaling is folded into each saved head.
    """
    paths, snapshot = head_checkpoints(folder, epochs), folder / "resume.safetensors"
    if paths[-1].exists():
        return paths
    head = replace(start, weights={name: w.clone().requires_grad_() for name, w in start.weights.items()})
    centre, scale = _scaling(head, vectors, rows) if untrained else (torch.zeros(vectors.shape[1]), 1.0)
    optimizer = torch.optim.AdamW([head.weights[n] for n in sorted(head.weights)], _LEARNING_RATE, fused=True)
    done = int(snapshot_note(snapshot) or 0)
    if done:
        restore_snapshot(snapshot, optimizer)
    batch = max(_BATCH, -(-len(rows) // _MOST_STEPS))
    for epoch in range(done, epochs):
        order = np.random.default_rng([seed, epoch]).permutation(len(rows))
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
    return paths


def _scaling(head: Head, vectors: Floats, rows: Ints) -> tuple[Tensor, float]:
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
