"""How a model is fine-tuned."""

from dataclasses import dataclass

from flipmap.errors import OPTION, check_range

_MOST_EPOCHS = 100


@dataclass(frozen=True, slots=True)
class TrainingSettings:
    """AdamW with a linearly falling learning rate, on batches of similar length."""

    epochs: int = 6
    seed: int = 0
    learning_rate: float = 2e-5
    batch_size: int = 20

    def __post_init__(self) -> None:
        check_range(OPTION.epochs, self.epochs, 1, _MOST_EPOCHS)
        check_range(OPTION.seed, self.seed, 0, 2**32 - 1)
