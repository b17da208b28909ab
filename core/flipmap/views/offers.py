"""What a form can offer: the library's own lists of choices and its defaults, so that none is copied."""

from flipmap.audit.checks import CHECKS
from flipmap.data import KNOWN, is_known
from flipmap.generate.judging.neighbor_judge import NEIGHBORS
from flipmap.generate.metrics.comparison import grid_cells
from flipmap.generate.prompts import INSTRUCTIONS, PLACEHOLDERS
from flipmap.generate.recipes import RECIPES
from flipmap.generate.registry import METHODS, default_method
from flipmap.generate.settings import ATTRIBUTIONS, SETTINGS
from flipmap.maps.dynamics import REGIONS
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.kinds import KINDS, is_checkpoint, prefix_of
from flipmap.models.llms import check_url
from flipmap.models.one_class import ClassChoice, split_class
from flipmap.models.prompted import without_settings
from flipmap.models.second_opinion import known_task
from flipmap.records import Field, Verdict
from flipmap.repair.rows import MENDS
from flipmap.training.vectors import LookAlike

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
