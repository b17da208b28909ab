"""One class against the rest, which makes a binary classifier of any model.

The choice is written at the end of the model's name, `owner/model?class=toxic`, so that whatever stores the
name loads the same classifier again.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from flipmap.errors import OPTION, ModelError
from flipmap.models.abilities import Floats, Model, answered
from flipmap.records import HANDED_OFF, Predictions

if TYPE_CHECKING:
    from flipmap.records import Example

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
        from flipmap.data.classes import label_key, label_number, listing

        def key(label: str) -> str:
            return label_key(label) if (number := label_number(label)) is None else str(number)

        keys = [key(label) for label in labels]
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
    from flipmap.data.classes import listing

    error = NeedsClass(
        f"{model} is a multi-label model. Choose the class to study with {OPTION.class_name}: "
        f"{listing(labels)}."
    )
    error.choices = tuple(labels)
    return error


def against_the_rest(chosen: Any, output: int) -> Any:
    """1 where the model chose this output, and 0 where it chose another. A hand-off stays one."""
    merged = (chosen == output).astype(chosen.dtype)
    merged[chosen == HANDED_OFF] = HANDED_OFF
    return merged


class OneClass:
    """A model whose probabilities add up to 1, with all classes but one merged. Its answers stay its own."""

    def __init__(self, model: Model, choice: ClassChoice, output: int) -> None:
        self._model, self._output = model, output
        self.labels: tuple[str, ...] = choice.labels
        self.identity = f"{model.identity}#{output}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self.classify(examples).probabilities

    def classify(self, examples: Sequence[Example]) -> Predictions:
        found = answered(self._model, examples)
        table = found.probabilities
        merged = table[:, [self._output] * 2]
        # A sum keeps the small values that 1 - p would round away.
        merged[:, 0] = table[:, : self._output].sum(1) + table[:, self._output + 1 :].sum(1)
        return Predictions(merged, against_the_rest(found.chosen, self._output))

    def __getattr__(self, name: str) -> Any:
        """It reads texts as the model does. Its gradients and its head would be those of other labels."""
        if name in (
            "max_tokens",
            "batch_tokens",
            "lengths",
            "readable",
            "batch_rows",
            "is_fingerprinted",
            "bare_labels",
            "from_margins",
            "columns",
            "only_saved",
        ):
            return getattr(self._model, name)
        raise AttributeError(name)
