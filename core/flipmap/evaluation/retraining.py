"""A base model that can be trained again and again from the same start."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from flipmap.cartography.training import TrainingSettings, fine_tune
from flipmap.datasets.dataset import Dataset
from flipmap.evaluation.metrics import originals
from flipmap.models.classifier import Classifier
from flipmap.records import Progress

LINEAR = "linear"


@dataclass(frozen=True)
class Base:
    """`name` is `LINEAR`, or a Hugging Face id or folder. `labels` names its outputs."""

    name: str
    identity: str
    labels: tuple[str, ...]
    recipe: TrainingSettings

    def train(
        self, rows: pd.DataFrame, seed: int, folder: Path, progress: Progress
    ) -> tuple[Classifier, Path | None]:
        """The trained model, and its checkpoint under `folder` where it has one."""
        examples = originals(rows)
        if self.name == LINEAR:
            from flipmap.models.linear import train_linear

            progress("Training", 0, 1)
            trained = train_linear(
                Dataset("the training rows", "", rows, self.labels, examples[0].pair is not None)
            )
            progress("Training", 1, 1)
            return trained, None
        from flipmap.models.huggingface import load_huggingface

        recipe = replace(self.recipe, seed=seed)
        path = fine_tune(
            self.name, examples, list(rows["label"]), self.labels, folder, recipe, progress=progress
        )
        return Classifier(load_huggingface(str(path)), str(path)).renamed(self.labels), path

    def saved_as(self, folder: Path) -> str:
        """The M of an arm's model. A linear one is its data: training on it again gives the same model."""
        return f"{LINEAR}:{folder / 'train.jsonl'}" if self.name == LINEAR else str(folder / "model")
