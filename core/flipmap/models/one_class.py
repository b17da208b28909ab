"""One class against the rest, which makes a binary classifier of any model.

The choice is written at the end of the model's name, `owner/model?class=toxic`, so that whatever stores the
name loads the same classifier again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

import numpy as np

from flipmap.data.classes import label_key, label_number, listing
from flipmap.errors import OPTION, ModelError
from flipmap.records import HANDED_OFF, Predictions

_SUFFIX = re.compile(r"\?class=([^?&]+)(?:&output=(\d+))?$")


@dataclass(frozen=True)
class ClassChoice:
    """`output` is the class's position, where the user has renamed the model's outputs."""

    name: str
    output: int | None = None

    def __str__(self) -> str:
        return f"?class={quote(self.name, safe=' ')}{'' if self.output is None else f'&output={self.output}'}"

    @property
    def labels(self) -> tuple[str, str]:
        return f"not {self.name}", self.name

    def position(self, labels: Sequence[str], model: str, is_multi_label: bool = False) -> int:
        """Which of a model's outputs this is. Of a binary model's 0 and 1, it is the 1."""

        def key(label: str) -> str:
            return label_key(label) if (number := label_number(label)) is None else str(number)

        keys = list(map(key, labels))
        if self.output is not None and self.output < len(keys) and tuple(labels) != self.labels:
            return self.output
        if key(self.name) in keys:
            return keys.index(key(self.name))
        if keys in (["0", "1"], ["false", "true"], ["no", "yes"]) and not is_multi_label:
            return 1
        raise ModelError(
            f'{model} has no class "{self.name}" for {OPTION.class_name}. It has: {listing(labels)}. '
            f"To give them other names, use {OPTION.model_labels}."
        )


def split_class(name: str) -> tuple[str, ClassChoice | None]:
    """A model's name without its class, and the class."""
    if not (found := _SUFFIX.search(name)):
        return name, None
    return name[: found.start()], ClassChoice(unquote(found[1]), int(found[2]) if found[2] else None)


class NeedsClass(ModelError):
    """A multi-label model, with no class chosen among its `choices`."""

    kind = "class"
    choices: tuple[str, ...] = ()


def needs_class(model: str, labels: Sequence[str]) -> NeedsClass:
    error = NeedsClass(
        f"{model} is a multi-label model. Choose the class to study with {OPTION.class_name}: "
        f"{listing(labels)}."
    )
    error.choices = tuple(labels)
    return error


def against_the_rest(found: Predictions, output: int) -> Predictions:
    """The second of two labels where the model chose this output, else the first. A hand-off stays one."""
    kept = found.probabilities[:, output]
    chosen = np.where(found.chosen == HANDED_OFF, HANDED_OFF, found.chosen == output)
    return Predictions(np.stack([1 - kept, kept], 1), chosen)
