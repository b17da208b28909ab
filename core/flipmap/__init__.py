"""Flipmap shows what a text classifier has really learnt.

The public names load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

from flipmap.errors import FlipmapError

if TYPE_CHECKING:
    from flipmap.counterfactuals.settings import Settings
    from flipmap.records import Example
    from flipmap.workspace import Workspace
    from flipmap.workspace.notebook import show

__all__ = ["Example", "FlipmapError", "Settings", "Workspace", "show"]

_HOMES = {
    "Example": "flipmap.records",
    "Settings": "flipmap.counterfactuals.settings",
    "Workspace": "flipmap.workspace",
    "show": "flipmap.workspace.notebook",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'flipmap' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
