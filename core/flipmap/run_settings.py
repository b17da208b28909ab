"""Everything that a user can set about generation. A new setting is one field of `Settings`."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from flipmap.errors import OPTION, UsageError, check_choice

AIMS = ("smallest", "meaning")
KINDS = ("negate", "opposite", "replace", "insert", "delete", "number", "entity", "borrow")
ATTRIBUTIONS = ("saliency", "ig", "shap", "occlusion")
WINDOWS = ("auto", "text", "sentence")
T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """What a field's flag, its control on the Generate page and the check of its value are made from.

    A field with a `label` gets a control, shown for the methods that `use` it. A number has a `range`, of
    integers if it is whole. The `metavar` M marks the name of a model, and FILE a text read from a file.
    """

    help: str
    metavar: str | None = None
    label: str | None = None
    use: Literal["search", "llm"] = "search"
    range: tuple[float, float] | None = None
    step: float | None = None
    choices: tuple[str, ...] | None = None

    def check(self, name: str, value: Any) -> None:
        for each in value if isinstance(value, tuple) else [value]:
            if self.choices:
                check_choice(name.removesuffix("s"), each, self.choices, name)
        if self.range and value is not None:
            low, high = self.range
            if isinstance(value, str) or not low <= value <= high:
                raise UsageError(
                    f"{getattr(OPTION, name)} must be from {low:g} to {high:,.0f}, not {value!r}."
                )
            if isinstance(low, int) and value % 1:
                raise UsageError(f"{getattr(OPTION, name)} must be a whole number, not {value}.")


def _field(default: T, *described: Any, **more: Any) -> T:
    return field(default=default, metadata={"setting": Setting(*described, **more)})


@dataclass(frozen=True)
class Settings:
    """Plain values, all of which can affect results. None stands for the default. Add new fields last."""

    method: str = _field("search", "how to generate", "X")
    aim: str = _field("smallest", "the smallest flip, or one that changes the meaning too", choices=AIMS)
    seed: int = _field(0, "of each row's randomness", "S")
    llm: str | None = _field(None, "a chat model's id or folder, or its name on the server", "NAME")
    llm_url: str | None = _field(None, "an OpenAI-compatible server (key: FLIPMAP_LLM_API_KEY)", "URL")
    samples: int = _field(10, "LLM answers to choose from", "N", "Samples", "llm", (1, 100))
    shots: int = _field(1, "worked examples in the prompt, from 1 to 10", "K", "Examples", "llm", (1, 10))
    temperature: float = _field(1.0, "higher gives variety", "T", "Temperature", "llm", (0.0, 2.0), 0.1)
    important_share: float = _field(
        0.25, "the share of words that cgg and cggv list", "X", "Important words", "llm", (0.01, 1.0), 0.05
    )
    attribution: str = _field("saliency", "how important words are found", choices=ATTRIBUTIONS)
    prompt: str | None = _field(None, "your own instructions for the LLM", "FILE")
    filler: str | None = _field(None, "the masked language model that proposes words", "M", "Mask filler")
    fluency: str | None = _field(None, "the language model that keeps edits fluent", "M", "Fluency model")
    guide: str | None = _field(None, "the model that tells when the meaning has changed", "M", "Guide")
    budget: int | None = _field(
        None, "the most calls of the classifier for a row", "N", "Budget", range=(2, 1_000_000), step=50
    )
    time_limit: float | None = _field(
        None, "results then vary with load", "SECONDS", "Seconds for a row", "search", (0.01, 86400.0), 5.0
    )
    alternatives: int = _field(1, "distinct flips to look for", "N", "Alternatives", range=(1, 20))
    lock: tuple[str, ...] = _field((), "words or phrases that must not change", "WORD,WORD", "Locked words")
    kinds: tuple[str, ...] = _field(
        (), f"only these kinds of edit: {', '.join(KINDS)}", "KIND,KIND", "Kinds of edit", choices=KINDS
    )
    window: str = _field("auto", "how much the LLM edits at a time", None, "Window", "llm", choices=WINDOWS)

    def __post_init__(self) -> None:
        for each in fields(Settings):
            value = getattr(self, each.name)
            if isinstance(each.default, tuple):  # A list or a single string will do.
                value = (value,) if isinstance(value, str) else tuple(value)
                object.__setattr__(self, each.name, value)
            each.metadata["setting"].check(each.name, value)
        # In one order, so that the same choice finds the same run.
        object.__setattr__(self, "kinds", tuple(kind for kind in KINDS if kind in self.kinds))


SETTINGS: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Settings)}
