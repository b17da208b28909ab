"""Records training dynamics in a user's own training, for `flipmap map DATA --dynamics FOLDER`."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from more_itertools import sliced
from transformers import TrainerCallback

from flipmap.errors import UsageError
from flipmap.training.snapshot import whole


class DynamicsCallback(TrainerCallback):  # type: ignore[misc]
    """After each epoch, scores the training set without dropout and writes `dynamics_epoch_N.jsonl`.

    `guids` names the training rows in order. By default they are numbered from 0, as Flipmap numbers a file.
    """

    def __init__(self, folder: str | Path, guids: Sequence[str | int] | None = None) -> None:
        self._folder = Path(folder)
        self._guids = None if guids is None else [str(guid) for guid in guids]

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        rows = parts["train_dataloader"].dataset
        if not hasattr(rows, "__len__"):
            raise UsageError("DynamicsCallback cannot number the rows of a stream. Give it a whole dataset.")
        if self._guids is not None and len(self._guids) != len(rows):
            raise UsageError(
                f"There are {len(self._guids):,} guids for {len(rows):,} rows. Give one for each."
            )
        if state.is_world_process_zero and not state.global_step:
            # A longer, earlier training's last epochs would pass for this one's.
            for path in self._folder.glob("dynamics_epoch_*.jsonl"):
                path.unlink()

    def on_epoch_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if not state.is_world_process_zero:
            return
        epoch, model = math.ceil(state.epoch) - 1, parts["model"]
        scores = _scores(model, parts["train_dataloader"], args.per_device_eval_batch_size, args.device)
        model.eval()
        with whole(self._folder / f"dynamics_epoch_{epoch}.jsonl") as path, path.open("w") as file:
            for row, (logits, gold) in enumerate(scores):
                guid = row if self._guids is None else self._guids[row]
                print(json.dumps({"guid": guid, f"logits_epoch_{epoch}": logits, "gold": gold}), file=file)
        model.train()


def _scores(model: Any, loader: Any, size: int, device: torch.device) -> Iterator[tuple[list[float], int]]:
    """In the dataset's order. Iterating a loader would shuffle, and draw from the training's generator."""
    rows = loader.dataset
    for positions in sliced(range(len(rows)), size):
        batch = dict(loader.collate_fn([rows[i] for i in positions]))
        gold = batch.pop("labels").flatten().long().tolist()
        with torch.no_grad():
            logits = model(**{name: tensor.to(device) for name, tensor in batch.items()})["logits"]
        yield from zip(logits.float().tolist(), gold, strict=True)
