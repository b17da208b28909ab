"""Which models, beside the classifier and the LLM, have a say in a method's results."""

from collections.abc import Sequence

from flipmap.generate.registry import has_editor
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.second_opinion import known_task
from flipmap.run_settings import Settings


def borrows_rows(settings: Settings, labels: Sequence[str]) -> bool:
    """Whether a single text may borrow from other rows. Another review's words do not turn this one."""
    return "borrow" in settings.kinds if settings.kinds else known_task(labels, is_pair=False) is None


def rows_guide(settings: Settings, labels: Sequence[str], is_pair: bool) -> bool:
    """Whether the data's rows, by the sentence encoder, tell when the meaning has changed."""
    is_open = not is_pair and not settings.guide and known_task(labels, is_pair) is None
    return settings.aim == "meaning" and is_open


def helper_models(settings: Settings, labels: Sequence[str], is_pair: bool) -> dict[str, str]:
    """The name of each, by role."""
    if not has_editor(settings):
        return {}
    filler = settings.filler or default_model("filler")
    fluency: str | None = settings.fluency or default_model("fluency")
    # The stock fluency model knows English alone, so any other filler reads for itself.
    if not settings.fluency and fluency == DEFAULT_MODELS["fluency"] and filler != DEFAULT_MODELS["filler"]:
        fluency = None
    task = known_task(labels, is_pair)
    guide = (settings.guide or (task and default_model(task))) if settings.aim == "meaning" else None
    return {role: name for role, name in (("filler", filler), ("fluency", fluency), ("guide", guide)) if name}
