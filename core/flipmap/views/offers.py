"""What a form can offer: the library's own lists of choices and its defaults, so that none is copied."""

from flipmap.cartography.dynamics import REGIONS
from flipmap.cartography.vectors import LookAlike
from flipmap.checks import CHECKS
from flipmap.counterfactuals.prompts import INSTRUCTIONS, PLACEHOLDERS
from flipmap.counterfactuals.recipes import RECIPES
from flipmap.counterfactuals.registry import METHODS, default_method
from flipmap.counterfactuals.settings import ATTRIBUTIONS, SETTINGS
from flipmap.datasets import KNOWN, is_known
from flipmap.evaluation.comparison import grid_cells
from flipmap.evaluation.neighbor_judge import NEIGHBORS
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.kinds import KINDS, is_checkpoint, prefix_of
from flipmap.models.llms import check_url
from flipmap.models.one_class import ClassChoice, split_class
from flipmap.models.prompted import without_settings
from flipmap.models.second_opinion import known_task
from flipmap.records import Field, Verdict
from flipmap.repairs.rows import MENDS

__all__ = [
    "ATTRIBUTIONS",
    "CHECKS",
    "DEFAULT_MODELS",
    "INSTRUCTIONS",
    "KINDS",
    "KNOWN",
    "MENDS",
    "METHODS",
    "NEIGHBORS",
    "PLACEHOLDERS",
    "RECIPES",
    "REGIONS",
    "SETTINGS",
    "ClassChoice",
    "Field",
    "LookAlike",
    "Verdict",
    "check_url",
    "default_method",
    "default_model",
    "grid_cells",
    "is_checkpoint",
    "is_known",
    "known_task",
    "prefix_of",
    "split_class",
    "without_settings",
]
