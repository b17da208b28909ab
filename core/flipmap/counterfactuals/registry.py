"""The methods by name. A new method is one new file and one entry here."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass

from flipmap.counterfactuals.method import Method, Toolkit
from flipmap.counterfactuals.settings import Settings
from flipmap.errors import UsageError
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.second_opinion import known_task


@dataclass(frozen=True, slots=True)
class MethodInfo:
    """`home` names the class inside this package, so that listing the methods imports no model code."""

    summary: str
    home: str
    uses_llm: bool = False
    searches: bool = False


METHODS = {
    "search": MethodInfo(
        "Word edits chosen by the classifier. Needs no LLM.", "search.method:Search", searches=True
    ),
    "refine": MethodInfo(
        "LLM drafts, stripped of every edit that the flip does not need.",
        "refine:Refine",
        True,
        searches=True,
    ),
    "vanilla": MethodInfo("One LLM answer, as published.", "published:Published", True),
    "cgg": MethodInfo("One LLM answer, told which words matter, as published.", "published:Published", True),
    "cgv": MethodInfo(
        "The closest of several LLM answers that flips, as published.", "published:Published", True
    ),
    "cggv": MethodInfo("Both cgg and cgv, as published.", "published:Published", True),
    "dataset": MethodInfo("The nearest row of the data that has the target label.", "dataset:DatasetMethod"),
}


def method_info(name: str) -> MethodInfo:
    if name not in METHODS:
        raise UsageError(f'There is no method "{name}". Choose one of: {", ".join(METHODS)}.')
    return METHODS[name]


def checked_method(settings: Settings) -> MethodInfo:
    info = method_info(settings.method)
    if settings.aim != "smallest" and not info.searches:
        raise UsageError(f"{settings.method} has no aims. Use --aim {settings.aim} with search or refine.")
    return info


def default_method(llm: str | None, llm_url: str | None) -> str:
    return "refine" if llm or llm_url else "search"


def build_method(toolkit: Toolkit) -> Method:
    """Any method but `dataset`, which is built from an index of vectors instead."""
    info = checked_method(toolkit.settings)
    method: Method = pkgutil.resolve_name(f"flipmap.counterfactuals.{info.home}")(toolkit)
    return method


def helper_models(settings: Settings, labels: Sequence[str], is_pair: bool) -> dict[str, str]:
    """The models beside the classifier and the LLM that shape the results, by role."""
    if settings.method not in METHODS or not METHODS[settings.method].searches:
        return {}
    filler = settings.filler or default_model("filler")
    fluency: str | None = settings.fluency or default_model("fluency")
    # The stock fluency model knows English alone, so any other filler reads for itself.
    if not settings.fluency and fluency == DEFAULT_MODELS["fluency"] and filler != DEFAULT_MODELS["filler"]:
        fluency = None
    task = known_task(labels, is_pair)
    guide = (settings.guide or (task and default_model(task))) if settings.aim == "meaning" else None
    return {role: name for role, name in (("filler", filler), ("fluency", fluency), ("guide", guide)) if name}
