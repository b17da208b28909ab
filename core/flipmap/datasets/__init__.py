"""Reading files, known datasets, and matching their labels to a model's.

What needs pandas loads on first use, so that `flipmap --help` can import the options.
"""

import pkgutil
from typing import TYPE_CHECKING

from flipmap.datasets.files import File
from flipmap.datasets.known import KNOWN, is_known
from flipmap.datasets.options import ReadOptions

if TYPE_CHECKING:
    from flipmap.datasets.dataset import Dataset
    from flipmap.datasets.loading import Preview, load, preview
    from flipmap.datasets.selection import select
    from flipmap.datasets.sources import EXTENSIONS, Source, read_table
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return pkgutil.resolve_name(f"{__name__}.{module}:{name}")
        raise AttributeError(name)


_LAZY = {
    "dataset": ("Dataset",),
    "loading": ("Preview", "load", "preview"),
    "selection": ("select",),
    "sources": ("EXTENSIONS", "Source", "read_table"),
}

__all__ = [
    "EXTENSIONS",
    "KNOWN",
    "Dataset",
    "File",
    "Preview",
    "ReadOptions",
    "Source",
    "is_known",
    "load",
    "preview",
    "read_table",
    "select",
]
