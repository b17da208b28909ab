"""A folder for each class with a file for each text, on disk or in a zip file."""

import io
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from flipmap.data.files import File, read_file, text_stream
from flipmap.data.grid import grid_table
from flipmap.data.limits import check_limit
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


def read_folder(folder: Path, options: ReadOptions, notes: list[str]) -> Table:
    paths = files_in(folder)
    check_limit("bytes", sum(path.stat().st_size for path in paths), str(folder))
    files = {path.relative_to(folder).as_posix(): read_file(path).data for path in paths}
    return _table(folder.resolve().name, files, options, notes)


def read_zip(file: File, options: ReadOptions, notes: list[str]) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            check_limit("bytes", sum(member.file_size for member in members), f"{file.name}, unpacked,")
            files = {member.filename.replace("\\", "/"): archive.read(member) for member in members}
    except (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error) as error:
        raise DataError(f"{file.name} is not a readable zip file ({error}). Pack it again.") from None
    return _table(file.name, files, options, notes)


def _table(name: str, files: Mapping[str, bytes], options: ReadOptions, notes: list[str]) -> Table:
    """Above the classes there may be one folder around everything, and then a folder for each split."""
    folders = {
        path: path.split("/")[:-1] for path in sorted(files) if "/" in path and not _NO_TEXT.search(path)
    }
    depth = 0
    while len({above[depth] for above in folders.values() if above[depth:]}) == 1 and any(
        above[depth + 1 :] for above in folders.values()
    ):
        depth += 1
    has_splits = all(SPLIT.fullmatch(above[depth]) for above in folders.values() if above[depth:])
    rows = [("text", "label", "file", "split")[: 3 + has_splits]]
    encoding_notes: list[str] = []
    for path, above in folders.items():
        if classes := above[depth + has_splits :]:
            if path.lower().endswith(_TABLES) or files[path][:1000].count(b"\0\0\0\0"):
                raise DataError(f"{path} in {name} is not one text. Name that file itself, or move it away.")
            text = "".join(text_stream(File(path, files[path]), options.encoding, encoding_notes))
            cells = (
                re.sub("\r\n?", "\n", text).strip(),
                classes[0],
                "/".join(path.split("/")[depth:]),
                above[depth],
            )
            rows.append(cells[: 3 + has_splits])
    if len(rows) == 1:
        raise DataError(
            f"{name} is a folder without a folder of texts for each class. Name one of its files."
        )
    notes += encoding_notes[:1]
    table = grid_table(name, dict(enumerate(rows)), 0, "File")
    return replace(table, skipped=+Counter({"no text of a class": len(files) + 1 - len(rows)}))
