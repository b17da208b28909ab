"""A folder for each class with a file for each text, on disk or in a zip file."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from flipmap.data.files import File, read_file, reading_as, text_stream, zip_archive
from flipmap.data.grid import listed_table
from flipmap.data.limits import check_limit
from flipmap.data.notes import collected, note
from flipmap.data.options import ReadOptions
from flipmap.data.splits import SPLIT
from flipmap.data.table import Table
from flipmap.errors import DataError

_NO_TEXT = re.compile(r"(?i)(^|/)(\.|__MACOSX/|(readme|licen[cs]e)(\.\w+)?$|thumbs\.db$|desktop\.ini$)|~$")
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".yml", ".yaml")


def files_in(folder: Path) -> list[Path]:
    """Links to folders are followed, as a class may be one."""
    walk = os.walk(folder, onerror=_refuse_unreadable, followlinks=True)
    return sorted(
        path for parent, _, names in walk for name in names if (path := Path(parent, name)).is_file()
    )


def _refuse_unreadable(error: OSError) -> None:
    raise DataError(f"{error.filename} cannot be read: {error.strerror}. Check its rights.")


def read_folder(folder: Path, options: ReadOptions) -> Table:
    paths = files_in(folder)
    check_limit("bytes", sum(path.stat().st_size for path in paths), str(folder))
    files = {path.relative_to(folder).as_posix(): read_file(path).data for path in paths}
    return _table(folder.resolve().name, files, options)


def read_zip(file: File, options: ReadOptions) -> Table:
    with reading_as("zip", file.name), zip_archive(file) as archive:
        files = {
            name.replace("\\", "/"): archive.read(name) for name in archive.namelist() if name[-1] != "/"
        }
    return _table(file.name, files, options)


def _table(name: str, files: Mapping[str, bytes], options: ReadOptions) -> Table:
    """Above the classes there may be one folder around everything, and then a folder for each split."""
    paths = {path: path.split("/") for path in sorted(files) if "/" in path and not _NO_TEXT.search(path)}
    while len({steps[0] for steps in paths.values()}) == 1 and max(map(len, paths.values())) > 2:
        paths = {path: steps[1:] for path, steps in paths.items() if len(steps) > 2}
    has_splits = all(SPLIT.fullmatch(steps[0]) for steps in paths.values())
    rows = []
    with collected() as notes:
        for path, steps in paths.items():
            if len(steps) < 2 + has_splits:
                continue
            if path.lower().endswith(_TABLES) or b"\0\0\0\0" in files[path][:1000]:
                raise DataError(f"{path} in {name} is not one text. Name that file itself, or move it away.")
            text = re.sub("\r\n?", "\n", text_stream(File(path, files[path]), options.encoding).read())
            rows.append((text.strip(), steps[has_splits], "/".join(steps), *steps[:has_splits]))
    if not rows:
        raise DataError(
            f"{name} is a folder without a folder of texts for each class. Name one of its files."
        )
    if notes:  # One stands for all the files in that encoding.
        note(notes[0])
    table = listed_table(name, ("text", "label", "file", "split")[: 3 + has_splits], rows, "File")
    return replace(table, skipped=+Counter({"no text of a class": len(files) - len(rows)}))
