"""Roughly how long a full map takes, and how much disk it needs."""

import time
from dataclasses import dataclass

from flipmap.data.dataset import Dataset, examples_in
from flipmap.models.abilities import Trainable
from flipmap.training.settings import TrainingSettings
from flipmap.training.vectors import VectorSource, load_base

_TIMED_ROWS = 32
# An epoch costs a forward pass, a backward pass of twice that, and one more pass to score the checkpoint.
_PASSES_PER_EPOCH = 4
# Clipping and AdamW touch every parameter at every step, which only a CPU feels.
_CPU_SECONDS_PER_PARAMETER = 3e-9
# A snapshot holds the weights and two moments, and the old one stays until the new one is complete.
_SNAPSHOT_COPIES = 6


@dataclass(frozen=True, slots=True)
class Cost:
    seconds: float
    disk_bytes: int

    def __str__(self) -> str:
        minutes = max(1, round(self.seconds / 60))
        duration = f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.0f} hours"
        size = self.disk_bytes
        disk = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"
        return f"about {duration} and {disk} of disk"


def full_cost(base: VectorSource, dataset: Dataset, recipe: TrainingSettings) -> Cost:
    """Scaled up from the time that this machine takes to predict a few evenly spread rows."""
    classifier = load_base(base.name, dataset.labels) if base.kind == "encoder" else base.classifier()
    examples = examples_in(dataset.frame.dropna(subset="label"))
    sample = examples[:: -(-len(examples) // _TIMED_ROWS)]
    classifier.probabilities(sample[:1])  # The first call pays for warming up.
    start = time.perf_counter()
    classifier.probabilities(sample)
    one_pass = (time.perf_counter() - start) * len(examples) / len(sample)
    model = classifier.ability(Trainable)
    network = model.network
    parameters = network.num_parameters()
    steps = -(-len(examples) // recipe.batch_size)
    updates = steps * parameters * _CPU_SECONDS_PER_PARAMETER if network.device.type == "cpu" else 0
    return Cost(
        one_pass + recipe.epochs * (_PASSES_PER_EPOCH * one_pass + updates),
        4 * (parameters * (recipe.epochs + _SNAPSHOT_COPIES) + len(examples) * model.width),
    )
