"""Reading the `dynamics_epoch_N.jsonl` files of allenai/cartography, and joining them to a dataset."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from flipmap.data.dataset import Dataset
from flipmap.errors import DataError
from flipmap.maps.dynamics import Ints
from flipmap.models.classifier import Floats
from flipmap.records import Progress, no_progress

_log = logging.getLogger("flipmap")
DYNAMICS_NAME = re.compile(r"dynamics_epoch_(\d+)\.jsonl")
_ID_COLUMNS = ("guid", "id")
_OTHER_ID_COLUMN = re.compile(r"idx|uid|uuid|pairid|.*[_ ]id")


@dataclass(frozen=True, eq=False)
class Recorded:
    """`probabilities` has the shape (epochs, guids, classes), and `gold` holds class numbers."""

    guids: list[str]
    gold: Ints
    probabilities: Floats


def dynamics_files(folder: Path) -> dict[int, Path]:
    """By epoch, in order."""
    for place in (folder, folder / "training_dynamics"):
        names = ((DYNAMICS_NAME.fullmatch(path.name), path) for path in place.glob("dynamics_epoch_*.jsonl"))
        if files := {int(match[1]): path for match, path in names if match}:
            return dict(sorted(files.items()))
    raise DataError(
        f"{folder} is not a folder of dynamics_epoch_N.jsonl files. Name the one that holds them."
    )


def incomplete(epochs: Sequence[int]) -> tuple[int, ...]:
    """The epochs' numbers if some are missing before or between them, and else none."""
    return tuple(epochs) if epochs[0] > 1 or len(epochs) <= epochs[-1] - epochs[0] else ()


def read_dynamics(files: dict[int, Path], progress: Progress = no_progress) -> Recorded:
    from scipy.special import softmax

    (first_epoch, first_path), *_ = files.items()
    first = _read_epoch(first_path, first_epoch)
    epochs: list[Floats] = []
    for epoch, path in files.items():
        lines = first if epoch == first_epoch else _read_epoch(path, epoch)
        if odd := lines.keys() ^ first.keys():
            raise DataError(
                f"{path.name} and {first_path.name} have different guids, such as {min(odd)} "
                f"({len(odd):,} in all). Every epoch must record the same rows: remove an unfinished one."
            )
        for guid, (logits, gold) in first.items():
            if gold != lines[guid][1] or len(logits) != len(lines[guid][0]):
                raise DataError(
                    f"{path.name} and {first_path.name} differ in the gold label or the number of logits of "
                    f"guid {guid}. Keep only one training's files in the folder."
                )
        epochs.append(softmax([lines[guid][0] for guid in first], axis=1).astype(np.float32))
        progress("Reading epochs", len(epochs), len(files))
    return Recorded(list(first), np.array([gold for _, gold in first.values()]), np.stack(epochs))


def _read_epoch(path: Path, epoch: int) -> dict[str, tuple[list[float], int]]:
    lines: dict[str, tuple[list[float], int]] = {}
    classes = 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            where = f"Line {number} of {path.name}"
            try:
                record = json.loads(line)
                guid, gold = _text(record["guid"]), int(_text(record["gold"]))
                logits = [float(logit) for logit in record[f"logits_epoch_{epoch}"]]
            except (ValueError, TypeError, KeyError):
                raise DataError(
                    f'{where} is not a JSON object with a "guid", a list "logits_epoch_{epoch}" and a class '
                    'number "gold". Correct the line, or record the epoch again.'
                ) from None
            logits = [0.0, *logits] if len(logits) == 1 else logits
            classes = classes or len(logits)
            if len(logits) != classes or not 0 <= gold < classes or not abs(sum(logits)) < np.inf:
                raise DataError(
                    f"{where} needs {max(classes, 2)} finite logits, and a gold class counted from 0 among "
                    "them. Correct the line, or record the epoch again."
                )
            if guid in lines:
                raise DataError(f"{where} repeats the guid {guid}. Each row must be there once.")
            lines[guid] = logits, gold
    if not lines:
        raise DataError(f"{path.name} is empty. Remove it, or record the epoch again.")
    return lines


def join(guids: list[str], dataset: Dataset) -> Ints:
    """Each guid's `row` in a whole dataset: by its guid or id column, or else as a row number."""
    frame = dataset.frame
    columns = {str(column).strip().casefold(): column for column in frame.columns}
    usual = [columns[name] for name in _ID_COLUMNS if name in columns]
    numbers = pd.Index(frame.index.astype(str)).get_indexer(pd.Index(guids))
    others = [column for name, column in columns.items() if _OTHER_ID_COLUMN.fullmatch(name)]
    # A column that merely looks like an id is the last resort, since small numbers may match it by chance.
    for column in usual + (others if (numbers < 0).any() else []):
        ids = pd.Index([_text(value) for value in frame[column]])
        known = pd.Index(guids).isin(ids)
        if known.all() and not (repeated := ids[ids.duplicated() & ids.isin(guids)]).size:
            single = ~ids.duplicated()
            return np.asarray(frame.index[single][ids[single].get_indexer(pd.Index(guids))])
        if column in usual and known.all():
            raise DataError(f'The column "{column}" of {dataset.name} repeats {repeated[0]}. Make it unique.')
        if column in usual and known.any():
            raise _unknown(guids[known.argmin()], f'is not in the column "{column}" of {dataset.name}')
    if (numbers < 0).any():
        raise _unknown(guids[numbers.argmin()], f"is neither an id nor a row number of {dataset.name}")
    if usual:
        _log.warning('No guid is in the column "%s", so the guids were taken as row numbers.', usual[0])
    return np.asarray(frame.index[numbers])


def class_names(gold: Ints, labels: pd.Series, classes: int, given: Sequence[str]) -> tuple[str, ...]:
    """Each class number's name: the label that its rows have in the data, else `given`'s or the number."""
    names: dict[int, str] = {}
    pairs = pd.DataFrame({"gold": gold, "label": labels.to_numpy()}).dropna()
    for number, label in pairs.value_counts().index:
        if number not in names and label not in names.values():
            names[number] = label
    if wrong := int((pairs["gold"].map(names) != pairs["label"]).sum()):
        _log.warning(
            "%d of %d rows have another label in the data than in the dynamics, whose gold labels place "
            "them. If that is many, the guids name other rows than they should.",
            wrong,
            len(pairs),
        )
    spare = given if len(given) == classes else [str(i) for i in range(classes)]
    taken = set(labels.dropna())
    return tuple(names.get(i, f"class {i}" if name in taken else name) for i, name in enumerate(spare))


def _unknown(guid: str, problem: str) -> DataError:
    return DataError(f"The guid {guid} {problem}. Name the data that these dynamics were recorded on.")


def _text(value: object) -> str:
    """7, 7.0 and "7" are one id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
