"""Reading files, known datasets, and matching their labels to a model's."""

from flipmap.datasets.columns import ReadOptions
from flipmap.datasets.dataset import Dataset
from flipmap.datasets.files import File
from flipmap.datasets.known import KNOWN, is_known
from flipmap.datasets.loading import Preview, load, preview
from flipmap.datasets.selection import select
from flipmap.datasets.sources import EXTENSIONS, Source, read_table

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
