"""A look at a file before it is added, and a table as a file to download."""

from flipmap.data import EXTENSIONS, File, Preview, ReadOptions, preview, read_table
from flipmap.store.exports import table_bytes
from flipmap.store.files import safe_file_name

__all__ = [
    "EXTENSIONS",
    "File",
    "Preview",
    "ReadOptions",
    "preview",
    "read_table",
    "safe_file_name",
    "table_bytes",
]
