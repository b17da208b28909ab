"""Flipmap shows what a text classifier has really learnt.

The public names are `Workspace`, the types that its verbs take and return, and the errors that they raise.
They load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

from flipmap.errors import Cancelled, DataError, FlipmapError, LLMError, ModelError, StoreError, UsageError

if TYPE_CHECKING:
    from flipmap.audit.audit_input import AuditInput
    from flipmap.audit.check import Check, NewRow, TrainingRows
    from flipmap.audit.finding import Case, Finding
    from flipmap.audit.gate import Gate
    from flipmap.audit.result import Audit
    from flipmap.audit.trials import Test
    from flipmap.catalog.labels import LabelFit
    from flipmap.changes.custom import CustomTest
    from flipmap.data.dataset import Dataset
    from flipmap.data.labels import LabelMismatch
    from flipmap.generate.settings import Settings
    from flipmap.generate.single import Kept
    from flipmap.generate.suggestions import Suggestions
    from flipmap.maps.data_map import DataMap
    from flipmap.maps.dccs import LookAlikes
    from flipmap.maps.dynamics import Location, Thresholds
    from flipmap.maps.view import MapView, RowFilter
    from flipmap.models.classifier import Classifier
    from flipmap.models.prompted import LLMAccess, Prompted
    from flipmap.records import Candidate, Counterfactual, Example, Prediction, Request, Usage, WordScore
    from flipmap.stats.confusion import Confusion
    from flipmap.store.jobs import Job
    from flipmap.store.runs import Run
    from flipmap.views.notebook import show
    from flipmap.workspace import Workspace

__all__ = [
    "Audit",
    "AuditInput",
    "Cancelled",
    "Candidate",
    "Case",
    "Check",
    "Classifier",
    "Confusion",
    "Counterfactual",
    "CustomTest",
    "DataError",
    "DataMap",
    "Dataset",
    "Example",
    "Finding",
    "FlipmapError",
    "Gate",
    "Job",
    "Kept",
    "LLMAccess",
    "LLMError",
    "LabelFit",
    "LabelMismatch",
    "Location",
    "LookAlikes",
    "MapView",
    "ModelError",
    "NewRow",
    "Prediction",
    "Prompted",
    "Request",
    "RowFilter",
    "Run",
    "Settings",
    "StoreError",
    "Suggestions",
    "Test",
    "Thresholds",
    "TrainingRows",
    "Usage",
    "UsageError",
    "WordScore",
    "Workspace",
    "show",
]  # fmt: skip

_HOMES = {
    "stats.confusion": ["Confusion"],
    "maps.dynamics": ["Location", "Thresholds"],
    "changes.custom": ["CustomTest"],
    "audit.audit_input": ["AuditInput"],
    "audit.check": ["Check", "NewRow", "TrainingRows"],
    "audit.gate": ["Gate"],
    "audit.trials": ["Test"],
    "audit.result": ["Audit"],
    "audit.finding": ["Case", "Finding"],
    "generate.settings": ["Settings"],
    "generate.suggestions": ["Suggestions"],
    "data.dataset": ["Dataset"],
    "data.labels": ["LabelMismatch"],
    "models.prompted": ["LLMAccess", "Prompted"],
    "models.classifier": ["Classifier"],
    "records": ["Candidate", "Counterfactual", "Example", "Prediction", "Request", "Usage", "WordScore"],
    "store.jobs": ["Job"],
    "store.runs": ["Run"],
    "workspace": ["Workspace"],
    "maps.data_map": ["DataMap"],
    "maps.dccs": ["LookAlikes"],
    "catalog.labels": ["LabelFit"],
    "maps.view": ["MapView", "RowFilter"],
    "views.notebook": ["show"],
    "generate.single": ["Kept"],
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"flipmap.{home}"), name)
    raise AttributeError(f"module 'flipmap' has no attribute {name!r}")
