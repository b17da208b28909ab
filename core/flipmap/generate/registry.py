"""The methods by name. A new method is one new file and one entry here."""

from dataclasses import dataclass

from flipmap.errors import OPTION, UsageError, check_choice
from flipmap.run_settings import Settings


@dataclass(frozen=True, slots=True)
class MethodInfo:
    """`home` names the class inside this package, so that listing the methods imports no model code.

    A `guided` method's prompt lists the important words. One with `one_answer` asks its LLM for no samples.
    Raise `version` when a change alters the method's results, so that new code continues no older run.
    """

    summary: str
    home: str
    uses_llm: bool = False
    searches: bool = False
    guided: bool = False
    one_answer: bool = False
    version: int = 1


PUBLISHED_METHODS = ("vanilla", "cgg", "cgv", "cggv")
_PUBLISHED = "published:Published"
METHODS = {
    "search": MethodInfo(
        "Word edits chosen by the classifier. Needs no LLM.", "search.method:Search", searches=True, version=3
    ),
    "refine": MethodInfo(
        "LLM drafts, stripped of every edit that the flip does not need.",
        "refine:Refine",
        uses_llm=True,
        searches=True,
        version=2,
    ),
    "vanilla": MethodInfo("One LLM answer, as published.", _PUBLISHED, uses_llm=True, one_answer=True),
    "cgg": MethodInfo(
        "One LLM answer, told which words matter, as published.",
        _PUBLISHED,
        uses_llm=True,
        guided=True,
        one_answer=True,
    ),
    "cgv": MethodInfo(
        "The closest of several LLM answers that flips, as published.", _PUBLISHED, uses_llm=True
    ),
    "cggv": MethodInfo("Both cgg and cgv, as published.", _PUBLISHED, uses_llm=True, guided=True),
    "dataset": MethodInfo("The nearest row of the data that has the target label.", "dataset:DatasetMethod"),
    "identity": MethodInfo("Another name or group, which should change nothing.", "known_edits:SameLabel"),
    "formatting": MethodInfo(
        "Case, punctuation and such, which should change nothing.", "known_edits:SameLabel"
    ),
    "typos": MethodInfo("A slip of the keyboard, which should change nothing.", "known_edits:SameLabel"),
    "rewording": MethodInfo(
        "A word of the same meaning, which should change nothing.", "known_edits:SameLabel"
    ),
    "opposites": MethodInfo(
        "Every deciding word reversed. For sentiment and NLI.", "known_edits:OppositeLabel"
    ),
}


def uses_llm(method: str) -> bool:
    """False for a name that is no method, such as that of a person's edits."""
    return method in METHODS and METHODS[method].uses_llm


def searches(method: str) -> bool:
    return method in METHODS and METHODS[method].searches


def validates(method: str) -> bool:
    """Whether the classifier chooses among an LLM's samples."""
    return uses_llm(method) and not METHODS[method].one_answer


def has_editor(settings: Settings) -> bool:
    """Whether the method weighs edits as `search` does, with its models, budget and limits."""
    return searches(settings.method) or (validates(settings.method) and settings.window != "text")


def samples_of(settings: Settings) -> int:
    """How many answers the method asks an LLM for at a time."""
    return 1 if METHODS[settings.method].one_answer else settings.samples


def check_method(settings: Settings) -> None:
    check_choice("method", settings.method, METHODS, "method")
    info = METHODS[settings.method]
    if settings.aim != "smallest" and not has_editor(settings):
        raise UsageError(
            f"{settings.method} has no aims. Use {OPTION.aim} {settings.aim} with search or refine, or with "
            f"cgv or cggv and {OPTION.window} sentence."
        )
    if settings.kinds and not info.searches:
        raise UsageError(
            f"{settings.method} has no choice of edits. Use {OPTION.kinds} with search or refine."
        )


def raised_versions(method: str) -> dict[str, str]:
    """The versions above 1 of the algorithms that the method runs, by name."""
    used = [method, "search"] if searches(method) else [method]
    return {
        name: str(METHODS[name].version) for name in used if name in METHODS and METHODS[name].version > 1
    }


def default_method(llm: str | None, llm_url: str | None) -> str:
    return "refine" if llm or llm_url else "search"
