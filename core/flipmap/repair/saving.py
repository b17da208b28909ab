"""Saving a model with its training rows, in a folder that appears whole or not at all."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flipmap.errors import OPTION, UsageError
from flipmap.store.exports import write_table
from flipmap.store.files import digest, disk_errors
from flipmap.training.retraining import Trained
from flipmap.training.rows import Row, rows_table

_OWNER_FILE = "repair.json"
_DRAFT = ".flipmap-draft-"


def save_model(folder: Path, rows: Sequence[Row], trained: Trained | None) -> None:
    write_table(rows_table(rows), folder / "train.jsonl")
    if trained:
        trained.save(folder)


@contextmanager
def whole_folder(place: Path, key: str) -> Iterator[Path]:
    """A folder to fill, which appears at `place` once it is complete. `key` names the work that fills it.

    A folder that exists may be a mounted disk or the working folder, so it stays, and the files move into it.
    """
    with disk_errors(place):
        exists = place.is_dir()
        draft = (place if exists else place.parent) / f"{_DRAFT}{digest(key, place.name)}"
        shutil.rmtree(draft, ignore_errors=True)  # That of a run which was killed.
        draft.mkdir(parents=True)
        try:
            yield draft
            if exists:
                _move(draft, place)
            else:
                draft.rename(place)  # It fails if another command has filled the place meanwhile.
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _move(draft: Path, place: Path) -> None:
    if not (draft.is_dir() and place.is_dir()):
        draft.replace(place)
        return
    for entry in sorted(draft.iterdir(), key=lambda entry: entry.name != _OWNER_FILE):
        _move(entry, place / entry.name)


def mark_as_own(folder: Path, key: str) -> None:
    (folder / _OWNER_FILE).write_text(json.dumps({"repair": key}))


def refuse_occupied(place: Path, key: str) -> None:
    """It may hold the user's model, or the result of another repair that is in use."""
    with disk_errors(place):
        mark = place / _OWNER_FILE
        is_own = mark.is_file() and mark.read_bytes() == json.dumps({"repair": key}).encode()
        is_used = place.is_file() or any(not entry.name.startswith(_DRAFT) for entry in place.glob("*"))
    if is_used and not is_own:
        raise UsageError(
            f"{place} is not empty, and a repair overwrites nothing. Give {OPTION.save} a new folder."
        )
