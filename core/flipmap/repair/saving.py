"""Saving a model with its training rows, in a folder that appears whole or not at all."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import packages_distributions, version
from pathlib import Path
from platform import python_version
from typing import Any

import cloudpickle

from flipmap.errors import OPTION, UsageError
from flipmap.store.exports import write_table
from flipmap.store.files import digest, disk_errors
from flipmap.training.retraining import Trained
from flipmap.training.rows import Row, rows_table

_OWNER_FILE = "repair.json"
_DRAFT = ".flipmap-draft-"
_README = """\
# What this model needs

The packages in `requirements.txt`, at those versions, on Python {python}. It needs no network, and no Flipmap
unless that file lists it. It takes the same input as the model that it replaces, and gives the same labels.
Open `model.joblib` with `joblib.load`, or `model/` with `from_pretrained`.
{own}"""


def save_model(folder: Path, rows: Sequence[Row], trained: Trained | None) -> None:
    write_table(rows_table(rows), folder / "train.jsonl")
    if trained:
        trained.save(folder)
        modules, homes = _Census(trained.content).modules, packages_distributions()
        packages = {package for module in {*modules, "joblib"} for package in homes.get(module, ())}
        pins = sorted(f"{package}=={version(package).partition('+')[0]}\n" for package in packages)
        (folder / "requirements.txt").write_text("".join(pins))
        own = (f"\nYour own module `{name}` must be importable.\n" for name in modules.difference(homes))
        (folder / "README.md").write_text(_README.format(python=python_version(), own="".join(own)), "utf-8")


def megabytes_of(content: object) -> float:
    return _Census(content).size / 1e6


class _Census(cloudpickle.Pickler):  # type: ignore[misc]
    """It pickles a model into nothing, to learn its size and the modules that its classes come from."""

    def __init__(self, content: object) -> None:
        super().__init__(self)
        self.size, self._named = 0, set[str]()
        self.dump(content)
        # What no module holds, such as a notebook's function, is saved whole.
        self.modules = self._named & sys.modules.keys() - sys.stdlib_module_names - {"__main__"}

    def write(self, data: bytes) -> None:
        self.size += memoryview(data).nbytes

    def reducer_override(self, part: Any) -> Any:
        """A network that has run holds hooks that cannot be pickled. Its files hold its weights alone."""
        if hasattr(type(part), "state_dict"):
            return type(part), (part.state_dict(),)
        return super().reducer_override(part)

    def persistent_id(self, part: object) -> None:
        if callable(part):
            self._named.add(str(getattr(part, "__module__", "")).partition(".")[0])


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
