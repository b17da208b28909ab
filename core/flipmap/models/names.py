"""What a model is called on a page or in a report: short, and unlike the others."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from flipmap.models.kinds import prefix_of
from flipmap.models.prompted import without_settings

_NAME_FILE = "flipmap-name.txt"
_SAYS_NOTHING = re.compile(r"(model|train|classifier|epoch-\d+)\b")


def name_saved_model(folder: Path, name: str) -> None:
    """Name the model that Flipmap saves in a folder. The time tells it from a later one."""
    (folder / _NAME_FILE).write_text(f"{name} {datetime.now():%d %b %H:%M:%S}", "utf-8")


def model_name(spec: str, among: Iterable[str] = ()) -> str:
    """A file's name comes with just as many of its folders as tell it from the models `among` which it is."""
    kind, path = _split(spec)
    if not path.is_absolute():
        return without_settings(spec)
    size = 1
    if _SAYS_NOTHING.match(path.name):
        if (named := path.with_name(_NAME_FILE)).is_file():
            return named.read_text("utf-8")
        size = 2
    others = {_split(other)[1] for other in among} - {path}
    while any(other.parts[-size:] == path.parts[-size:] for other in others):
        size += 1
    return f"{kind}{Path(*path.parts[-size:])}"


def _split(spec: str) -> tuple[str, Path]:
    """The prefix with its colon, and the rest, which is absolute if it is a file."""
    kind = f"{prefix_of(spec)}:".lstrip(":")
    rest = without_settings(spec).removeprefix(kind)
    return kind, Path(rest).absolute() if os.path.lexists(rest) else Path(rest)
