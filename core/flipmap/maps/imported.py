"""Reading the `dynamics_epoch_N.jsonl` files of allenai/cartography, and joining them to a dataset."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.errors import DataError, logger
from flipmap.maps.dynamics import Ints
from flipmap.models.classifier import Floats
from flipmap.records import Progress

DYNAMICS_NAME = re.compile(r"dynamics_epoch_(\d+)\.jsonl")
_ID_COLUMNS = ("guid", "id")
_OTHER_ID_COLUMN = re.compile(r"idx|uid|uuid|pairid|.*[_ ]id")


def dynamics_files(folder: Path) -> dict[int, Path]:
    """By epoch, in order."""
    for place in (folder, folder / "training_dynamics"):
        names = ((DYNAMICS_NAME.fullmatch(path.name), path) for path in place.glob("dynamics_epoch_*.jsonl"))
        if files := {int(match[1]): path for match, path in names if match}:
            return dict(sorted(files.items()))
    raise DataError(
        f"{folder} is not a folder of dynamics_epoch_N.jsonl files. Name the one that holds them."
    )


def read_dynamics(files: dict[int, Path], progress: Progress) -> tuple[list[str], Ints, Floats]:
    """The guids, their gold class numbers, and probabilities of shape (epochs, guids, classes)."""
    from scipy.special import softmax

    first: dict[str, tuple[int, int]] = {}
    epochs: list[Floats] = []
    for epoch, path in files.items():
        lines = _read_epoch(path, epoch)
        shapes = {guid: (gold, len(logits)) for guid, (gold, logits) in lines.items()}
        first = first or shapes
        if odd := shapes.items() ^ first.items():
            raise DataError(
                f"{path.name} and the first epoch have different guids, or differ in the gold label or the "
                f"number of logits: see the guid {min(odd)[0]}. Keep only one training's finished epochs."
            )
        epochs.append(softmax([lines[guid][1] for guid in first], axis=1).astype(np.float32))
        progress("Reading epochs", len(epochs), len(files))
    return list(first), np.array([gold for gold, _ in first.values()]), np.stack(epochs)


def _read_epoch(path: Path, epoch: int) -> dict[str, tuple[int, list[float]]]:
    lines: dict[str, tuple[int, list[float]]] = {}
    classes = 0
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            guid, gold = _text(record["guid"]), int(_text(record["gold"]))
            logits = [*map(float, record[f"logits_epoch_{epoch}"])]
            logits = [0.0, *logits] if len(logits) == 1 else logits
            classes = classes or len(logits)
            if len(logits) != classes or gold not in range(classes) or not np.isfinite(sum(logits)):
                raise ValueError
        except (ValueError, TypeError, KeyError):
            raise DataError(
                f'Line {number} of {path.name} must be a JSON object with a "guid", as many finite logits in '
                f'"logits_epoch_{epoch}" as the other lines, and a "gold" class counted from 0 among them. '
                "Correct the line, or record the epoch again."
            ) from None
        if guid in lines:
            raise DataError(f"{path.name} repeats the guid {guid}. Each row must be there once.")
        lines[guid] = gold, logits
    if not lines:
        raise DataError(f"{path.name} is empty. Remove it, or record the epoch again.")
    return lines


def join(guids: list[str], dataset: Dataset) -> list[int]:
    """Each guid's `row` in a whole dataset: by its guid or id column, or else as a row number."""
    frame = dataset.frame
    columns = {str(name).strip().casefold(): cells for name, cells in frame.items()}
    usual = [name for name in _ID_COLUMNS if name in columns]
    # A column that merely looks like an id is the last resort, since small numbers may match it by chance.
    others = [*filter(_OTHER_ID_COLUMN.fullmatch, columns)]
    for name in [*usual, "", *others]:
        rows = pd.Series(frame.index, [*map(_text, columns[name] if name else frame.index)])
        counts = rows.index.value_counts().reindex(guids, fill_value=0)
        if (counts == 1).all():
            if usual and not name:
                logger.warning('No guid is in the column "%s", so they were taken as row numbers.', usual[0])
            return rows[guids].tolist()
        if name in usual or not name:
            odd, place = (counts != 1).idxmax(), f'the column "{name}"' if name else "the ids or row numbers"
        if name in usual and counts.any():
            break
    raise DataError(
        f"The guid {odd} is missing or repeated in {place} of {dataset.name}. "
        "Name the data that these dynamics were recorded on."
    )


def class_names(gold: Ints, labels: pd.Series, classes: int, given: Sequence[str]) -> tuple[str, ...]:
    """Each class number's name: the label that its rows have in the data, else `given`'s or the number."""
    names: dict[int, str] = {}
    pairs = pd.DataFrame({"gold": gold, "label": labels.to_numpy()}).dropna()
    for number, label in pairs.value_counts().index:
        if number not in names and label not in names.values():
            names[number] = label
    if wrong := int((pairs["gold"].map(names) != pairs["label"]).sum()):
        logger.warning(
            "%d of %d rows have another label in the data than in the dynamics, whose gold labels place "
            "them. If that is many, the guids name other rows than they should.",
            wrong,
            len(pairs),
        )
    spare = given if len(given) == classes else [str(i) for i in range(classes)]
    taken = set(labels.dropna())
    return tuple(names.get(i, f"class {i}" if name in taken else name) for i, name in enumerate(spare))


def _text(value: object) -> str:
    """7, 7.0 and "7" are one id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
