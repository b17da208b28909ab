"""Reading files, known datasets, and matching their labels to a model's.

What needs pandas loads on first use, so that `flipmap --help` can import the options.
"""

import pkgutil
from typing import TYPE_CHECKING

from flipmap.data.files import File
from flipmap.data.known import KNOWN, is_known
from flipmap.data.options import ReadOptions

if TYPE_CHECKING:
    from flipmap.data.dataset import Dataset
    from flipmap.data.loading import Preview, load, preview
    from flipmap.data.selection import select
    from flipmap.data.sources import EXTENSIONS, Source, read_table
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
