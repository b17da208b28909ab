"""Everything that a user can set about generation."""

from dataclasses import dataclass

from flipmap.errors import UsageError

AIMS = ("smallest", "meaning")
ATTRIBUTIONS = ("saliency", "ig", "shap", "occlusion")
_RANGES = {
    "samples": (1, 100),
    "shots": (1, 10),
    "temperature": (0, 2),
    "important_share": (0.01, 1),
    "budget": (2, 1_000_000),
    "time_limit": (0.01, 86_400),
    "alternatives": (1, 20),
}


@dataclass(frozen=True)
class Settings:
    """Plain values, all of which can affect results. None stands for the default."""

    method: str = "search"
    aim: str = "smallest"
    seed: int = 0
    # Methods with an LLM.
    llm: str | None = None
    llm_url: str | None = None
    samples: int = 10
    shots: int = 1
    temperature: float = 1.0
    important_share: float = 0.25
    attribution: str = "saliency"
    prompt: str | None = None
    # `search`, and the end of `refine`.
    filler: str | None = None
    fluency: str | None = None
    guide: str | None = None
    budget: int | None = None
    time_limit: float | None = None
    alternatives: int = 1
    lock: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, choices in (("aim", AIMS), ("attribution", ATTRIBUTIONS)):
            if (value := getattr(self, name)) not in choices:
                raise UsageError(f'There is no {name} "{value}". Choose one of: {", ".join(choices)}.')
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise UsageError(f"--{name.replace('_', '-')} must be from {low} to {high:,}, not {value}.")
