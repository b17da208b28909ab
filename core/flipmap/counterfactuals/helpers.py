"""Which models, beside the classifier and the LLM, have a say in a method's results."""

from collections.abc import Sequence

from flipmap.counterfactuals.registry import METHODS
from flipmap.counterfactuals.settings import Settings
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.second_opinion import known_task


def helper_models(settings: Settings, labels: Sequence[str], is_pair: bool) -> dict[str, str]:
    """The name of each, by role."""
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
