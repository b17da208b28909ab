"""Fine-tuning a whole model with the transformers Trainer, to a folder that loads like any classifier."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.errors import OPTION, DataError
from flipmap.records import Example, Progress, no_progress
from flipmap.training.copies import TRAINED_ROWS, record_rows
from flipmap.training.settings import TrainingSettings as TrainingSettings

if TYPE_CHECKING:
    from flipmap.models.huggingface import HuggingFaceModel
    from flipmap.training.twins import Twins


def model_checkpoints(folder: Path, epochs: int) -> list[Path]:
    return [folder / f"epoch-{epoch}" for epoch in range(1, epochs + 1)]


def fine_tune(
    base: str,
    examples: Sequence[Example],
    gold: Sequence[str],
    labels: Sequence[str],
    folder: Path,
    recipe: TrainingSettings,
    *,
    every_epoch: bool = False,
    twins: Twins | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Train `base` (an id or a folder) to give each example its `gold` label; return the last checkpoint.

    `labels` names the outputs in order: those of the base's head, or of a new one where it has none.
    `folder` belongs to this training alone. Called again with it, the training continues where it stopped,
    with the same result, or returns at once. `every_epoch` keeps all of `model_checkpoints`.
    """
    paths = model_checkpoints(folder, recipe.epochs)
    if paths[-1].exists():
        return paths[-1]
    if not examples:
        raise DataError(f"There are no labelled rows to train on. Name the label column with {OPTION.label}.")
    from flipmap.models.checkpoint import load_huggingface
    from flipmap.training.trainer import train

    model = load_huggingface(base, labels)
    if len(model.labels) != len(labels) or not set(gold) <= set(labels):
        raise DataError(
            f"{base} has the labels {', '.join(model.labels)}, and the rows have "
            f"{', '.join(sorted(set(gold)))}. Train a model with these labels, or a base with no head."
        )
    record_rows(folder, base, examples)
    position = {label: i for i, label in enumerate(labels)}

    def keep(epoch: int) -> None:
        if (every_epoch or epoch == recipe.epochs) and not paths[epoch - 1].exists():
            save_classifier(model, labels, paths[epoch - 1])

    train(
        model, examples, [position[label] for label in gold], recipe, folder / "resume", keep, progress, twins
    )
    shutil.rmtree(folder / "resume", ignore_errors=True)
    return paths[-1]


def save_classifier(model: HuggingFaceModel, labels: Sequence[str], folder: Path) -> None:
    """Write the model in Hugging Face format, with `labels` as the names of its outputs."""
    from flipmap.training.snapshot import whole

    config = model.network.config
    if config.num_labels == len(labels):  # A one-logit head has one name for two labels, and keeps it.
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: i for i, label in enumerate(labels)}
    with whole(folder) as scratch:
        model.network.save_pretrained(scratch)
        model.tokenizer.save_pretrained(scratch)
        if (rows := folder.with_name(TRAINED_ROWS)).exists():
            shutil.copy(rows, scratch)
