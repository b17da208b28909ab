"""Flipmap shows what a text classifier has really learnt.

The public names are `Workspace`, the types that its verbs take and return, and the errors that they raise.
They load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

from flipmap.errors import Cancelled, DataError, FlipmapError, LLMError, ModelError, StoreError, UsageError

if TYPE_CHECKING:
    from flipmap.cartography.confusion import Confusion
    from flipmap.cartography.dynamics import Location, Thresholds
    from flipmap.changes.custom import CustomTest
    from flipmap.checks.audit import Audit
    from flipmap.checks.finding import Case, Finding
    from flipmap.counterfactuals.settings import Settings
    from flipmap.counterfactuals.suggestions import Suggestions
    from flipmap.datasets.dataset import Dataset
    from flipmap.datasets.labels import LabelMismatch
    from flipmap.models.classifier import Classifier
    from flipmap.models.prompted import LLMAccess, Prompted
    from flipmap.records import Candidate, Counterfactual, Example, Prediction, Request, Usage, WordScore
    from flipmap.services.data_map import DataMap
    from flipmap.services.dccs import LookAlikes
    from flipmap.services.labels import LabelFit
    from flipmap.services.map_view import MapView, RowFilter
    from flipmap.services.single import Kept
    from flipmap.store.jobs import Job
    from flipmap.store.runs import Run
    from flipmap.views.notebook import show
    from flipmap.workspace import Workspace

__all__ = [
    "Audit", "Cancelled", "Candidate", "Case", "Classifier", "Confusion", "Counterfactual", "CustomTest",
    "DataError", "DataMap", "Dataset", "Example", "Finding", "FlipmapError", "Job", "Kept", "LLMAccess",
    "LLMError", "LabelFit", "LabelMismatch", "Location", "LookAlikes", "MapView", "ModelError",
    "Prediction", "Prompted", "Request", "RowFilter", "Run", "Settings", "StoreError", "Suggestions",
    "Thresholds", "Usage", "UsageError", "WordScore", "Workspace", "show",
]  # fmt: skip

_HOMES = {
    "cartography.confusion": ["Confusion"],
    "cartography.dynamics": ["Location", "Thresholds"],
    "changes.custom": ["CustomTest"],
    "checks.audit": ["Audit"],
    "checks.finding": ["Case", "Finding"],
    "counterfactuals.settings": ["Settings"],
    "counterfactuals.suggestions": ["Suggestions"],
    "datasets.dataset": ["Dataset"],
    "datasets.labels": ["LabelMismatch"],
    "models.prompted": ["LLMAccess", "Prompted"],
    "models.classifier": ["Classifier"],
    "records": ["Candidate", "Counterfactual", "Example", "Prediction", "Request", "Usage", "WordScore"],
    "store.jobs": ["Job"],
    "store.runs": ["Run"],
    "workspace": ["Workspace"],
    "services.data_map": ["DataMap"],
    "services.dccs": ["LookAlikes"],
    "services.labels": ["LabelFit"],
    "services.map_view": ["MapView", "RowFilter"],
    "views.notebook": ["show"],
    "services.single": ["Kept"],
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"flipmap.{home}"), name)
    raise AttributeError(f"module 'flipmap' has no attribute {name!r}")
