"""The transformers Trainer, made to resume from safetensors and JSON instead of its own pickles."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import patch_environment
from safetensors.torch import save_file
from torch.utils.data import DataLoader, Sampler
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments
from transformers.trainer_pt_utils import get_length_grouped_indices

from flipmap.errors import Cancelled, ModelError
from flipmap.models.device import device
from flipmap.models.huggingface import HuggingFaceModel, two_sided
from flipmap.models.memory import is_out_of_memory
from flipmap.models.pretrained import TORCH_STATE
from flipmap.records import Example, Progress
from flipmap.training.settings import TrainingSettings
from flipmap.training.snapshot import restore_snapshot, save_snapshot, snapshot_note
from flipmap.training.twins import PAIRING_WEIGHT, TEACHER_WEIGHT, Twins

_SECONDS_BETWEEN_SNAPSHOTS = 25.0
_ROWS_BETWEEN_SNAPSHOTS = 100
# A large model on a GPU trains on 100 rows far sooner than it is written. Saving may take this share of time.
_SAVING_SHARE = 0.1
_QUICK_SAVE_SECONDS = 0.1


def train(
    model: HuggingFaceModel,
    examples: Sequence[Example],
    gold: Sequence[int],
    recipe: TrainingSettings,
    scratch: Path,
    after_epoch: Callable[[int], None],
    progress: Progress,
    twins: Twins | None = None,
) -> None:
    """Train the model in place, continuing from the snapshot in `scratch` if there is one.

    With `twins`, a batch holds whole groups, and their targets take the place of `gold`.
    """
    groups = twins.groups if twins else [[position] for position in range(len(examples))]
    lengths = [min(length, model.max_tokens) for length in model.lengths(examples)]
    model.network.requires_grad_(True)
    if twins:  # So that the lesson is learnt for every word of a kind, and not for those in the rows alone.
        model.network.get_input_embeddings().requires_grad_(False)

    def collate(rows: list[int]) -> dict[str, torch.Tensor]:
        members = [(row, position) for row in rows for position in groups[row]]
        labels = [[row, *twins.targets[row].tolist()] if twins else gold[row] for row, _ in members]
        return {
            **model.encode([examples[position] for _, position in members]),
            "labels": torch.tensor(labels),
        }

    snapshot = scratch / "snapshot.safetensors"
    with TORCH_STATE, _chosen_device(), tempfile.TemporaryDirectory() as resume:
        trainer = _Trainer(
            [max(lengths[position] for position in group) for group in groups],
            model=model.network,
            args=_arguments(recipe, scratch),
            train_dataset=list(range(len(groups))),
            data_collator=collate,
            compute_loss_func=_loss,
            callbacks=[_Keeper(snapshot, after_epoch, progress)],
        )
        trainer.remove_callback(PrinterCallback)
        if state := snapshot_note(snapshot):
            # The Trainer would unpickle whatever lies in a checkpoint. So it gets a new one that holds only
            # how far it was, and `_Keeper` restores the weights and the optimizer.
            Path(resume, "trainer_state.json").write_text(state)
            save_file({}, Path(resume, "model.safetensors"))
        trainer.train(resume_from_checkpoint=state and resume)
        trainer.accelerator.wait_for_everyone()


def _numbered_gpu() -> torch.device | None:
    """The one GPU that `FLIPMAP_DEVICE` names. Under torchrun, each process has its own."""
    chosen = device()
    return (
        chosen
        if chosen.type == "cuda" and chosen.index is not None and "LOCAL_RANK" not in os.environ
        else None
    )


def _chosen_device() -> AbstractContextManager[Any]:
    gpu = _numbered_gpu()
    return patch_environment(ACCELERATE_TORCH_DEVICE=str(gpu)) if gpu else nullcontext()


class _Arguments(TrainingArguments):  # type: ignore[misc]
    """Left to itself, the Trainer starts from the first GPU and spreads over all."""

    @property
    def device(self) -> Any:
        usual = super().device
        return _numbered_gpu() or usual

    @property
    def n_gpu(self) -> Any:
        return 1 if _numbered_gpu() else super().n_gpu


def _arguments(recipe: TrainingSettings, scratch: Path) -> TrainingArguments:
    kind = device().type
    bf16 = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return _Arguments(
        output_dir=str(scratch),
        num_train_epochs=recipe.epochs,
        learning_rate=recipe.learning_rate,
        per_device_train_batch_size=recipe.batch_size,
        seed=recipe.seed,
        use_cpu=kind == "cpu",
        bf16=bf16,
        fp16=kind == "cuda" and not bf16,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        average_tokens_across_devices=False,
    )


def _loss(outputs: Any, labels: torch.Tensor, num_items_in_batch: int) -> torch.Tensor:
    logits = two_sided(outputs["logits"].float())
    if labels.ndim == 1:
        return torch.nn.functional.cross_entropy(logits, labels, reduction="sum") / num_items_in_batch
    # Twins: each label is the number of its group, and then its target probabilities.
    together = (labels[:, :1] == labels[:, :1].T).float()
    centred = logits - logits.mean(1, keepdim=True)
    gaps = centred - together @ centred / together.sum(1, keepdim=True)
    targets = labels[:, 1:]
    # A gold label has zeros, and so no logits to stay near.
    drifts = (logits - targets.log())[targets.all(1)]
    drifts = drifts - drifts.mean(1, keepdim=True)
    loss = torch.nn.functional.cross_entropy(logits, targets, reduction="sum")
    loss = loss + PAIRING_WEIGHT * gaps.square().sum() + TEACHER_WEIGHT * drifts.square().sum()
    return loss / num_items_in_batch


class _Trainer(Trainer):  # type: ignore[misc]
    def __init__(self, lengths: list[int], **settings: Any) -> None:
        super().__init__(**settings)
        self.lengths = lengths
        self.pieces = 1

    def get_train_dataloader(self) -> Any:
        size, order = self.args.train_batch_size, _EpochOrder(self)
        loader = DataLoader(self.train_dataset, size, sampler=order, collate_fn=self.data_collator)
        return self.accelerator.prepare(loader)

    def training_step(self, model: torch.nn.Module, inputs: dict[str, torch.Tensor], *_: object) -> Any:
        """Out of memory, take the batch in ever more pieces. The gradient stays that of the whole batch."""
        size, step = len(inputs["labels"]), super().training_step
        while True:
            pieces = zip(*(tensor.chunk(self.pieces) for tensor in inputs.values()), strict=True)
            try:
                return sum(step(model, dict(zip(inputs, piece, strict=True)), size) for piece in pieces)
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.pieces >= size:
                    raise ModelError(
                        "Training ran out of memory on one row. Choose a smaller model, or set "
                        "FLIPMAP_DEVICE=cpu."
                    ) from None
                self.pieces *= 2
                model.zero_grad()


class _EpochOrder(Sampler[int]):
    """Shuffled rows, grouped by length, in an order that depends on the seed and the epoch alone."""

    def __init__(self, trainer: _Trainer) -> None:
        self._trainer = trainer

    def __len__(self) -> int:
        return len(self._trainer.lengths)

    def __iter__(self) -> Iterator[int]:
        args, epoch = self._trainer.args, int(self._trainer.state.epoch or 0)
        generator = torch.Generator().manual_seed(hash((args.seed, epoch)) % 2**32)
        yield from get_length_grouped_indices(
            self._trainer.lengths, args.train_batch_size, generator=generator
        )


class _Keeper(TrainerCallback):  # type: ignore[misc]
    """Reports progress, and saves and restores everything that the next step depends on."""

    def __init__(self, snapshot: Path, after_epoch: Callable[[int], None], progress: Progress) -> None:
        self._snapshot = snapshot
        self._after_epoch = after_epoch
        self._progress = progress
        self._saved_at, self._saving_took, self._unsaved_rows = time.monotonic(), 0.0, 0

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if state.global_step:
            restore_snapshot(self._snapshot, parts["optimizer"])
            parts["lr_scheduler"].last_epoch = state.global_step
            for group in parts["optimizer"].param_groups:
                group["lr"] = args.learning_rate * (1 - state.global_step / state.max_steps)

    def on_step_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        # Dropout then depends on the step alone, and no generator's state has to be saved.
        torch.manual_seed(hash((args.seed, state.global_step, args.process_index)) % 2**32)

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        TORCH_STATE.__exit__()  # Between steps, another thread may load or train.
        try:
            self._after_step(args, state, parts)
        finally:
            TORCH_STATE.__enter__()

    def _after_step(self, args: Any, state: Any, parts: dict[str, Any]) -> None:
        if state.epoch % 1 == 0 and state.is_world_process_zero:
            self._after_epoch(int(state.epoch))
        if self._is_due(args.train_batch_size * args.world_size):
            self._save(state, parts["optimizer"])
        try:
            self._progress("Fine-tuning", state.global_step, state.max_steps)
        except (Cancelled, KeyboardInterrupt):
            self._save(state, parts["optimizer"])
            raise

    def _is_due(self, step_rows: int) -> bool:
        self._unsaved_rows += step_rows
        seconds = time.monotonic() - self._saved_at
        enough_rows = self._unsaved_rows + step_rows > _ROWS_BETWEEN_SNAPSHOTS
        affordable = self._saving_took <= max(_SAVING_SHARE * seconds, _QUICK_SAVE_SECONDS)
        return seconds >= _SECONDS_BETWEEN_SNAPSHOTS or (enough_rows and affordable)

    def _save(self, state: Any, optimizer: torch.optim.Optimizer) -> None:
        start = time.monotonic()
        if state.is_world_process_zero and state.global_step < state.max_steps:
            save_snapshot(self._snapshot, optimizer, json.dumps(asdict(state)))
        self._saved_at = time.monotonic()
        self._saving_took, self._unsaved_rows = self._saved_at - start, 0
