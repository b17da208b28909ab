"""The folder of a repair: its rows, model, suite and report."""

import json
import shutil
from pathlib import Path

import pandas as pd

from flipmap.errors import OPTION, UsageError
from flipmap.repair.plans import Plan
from flipmap.store.exports import write_table
from flipmap.store.files import atomic, disk_errors
from flipmap.training.retraining import Trained

_MARK = "repair.json"


def refuse_occupied(place: Path, key: str) -> None:
    """It may hold the user's model, or the result of another repair that is in use."""
    with disk_errors(place):
        mark = place / _MARK
        is_own = mark.is_file() and mark.read_bytes() == json.dumps({"repair": key}).encode()
        if not is_own and (place.is_file() or (place.is_dir() and any(place.iterdir()))):
            raise UsageError(
                f"{place} is not empty, and a repair overwrites nothing. Give {OPTION.save} a new folder."
            )


def write(folder: Path, key: str, rows: pd.DataFrame, suite: pd.DataFrame, trained: Trained | None) -> None:
    with atomic(folder / _MARK) as draft:
        draft.write_text(json.dumps({"repair": key}))
    write_table(rows, folder / "train.jsonl")
    write_table(suite, folder / "suite.jsonl")
    if trained:
        with disk_errors(folder):
            trained.save(folder)


def copy(folder: Path, place: Path) -> None:
    with disk_errors(place):
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / _MARK, place)  # First, so that a stopped copy can be continued.
        shutil.copytree(folder, place, ignore=shutil.ignore_patterns("training"), dirs_exist_ok=True)


def write_report(
    folders: set[Path], plan: Plan, table: pd.DataFrame, rows: pd.DataFrame, notes: list[str]
) -> None:
    from flipmap.views.report_repair import repair_html

    html = repair_html(
        plan.classifier, plan.parts.train, plan.parts.test, list(plan.added), table, rows, notes
    )
    for folder in folders:
        with atomic(folder / "report.html") as draft:
            draft.write_text(html, encoding="utf-8", errors="replace")
