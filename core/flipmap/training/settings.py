"""How a model is fine-tuned."""

from dataclasses import dataclass

from flipmap.errors import OPTION, UsageError

_MOST_EPOCHS = 100


@dataclass(frozen=True, slots=True)
class TrainingSettings:
    """AdamW with a linearly falling learning rate, on batches of similar length."""

    epochs: int = 6
    seed: int = 0
    learning_rate: float = 2e-5
    batch_size: int = 20

    def __post_init__(self) -> None:
        if not 1 <= self.epochs <= _MOST_EPOCHS:
            raise UsageError(f"{OPTION.epochs} must be from 1 to {_MOST_EPOCHS}, not {self.epochs}.")
        if not 0 <= self.seed < 2**32:
            raise UsageError(f"{OPTION.seed} must be from 0 to {2**32 - 1:,}, not {self.seed}.")
