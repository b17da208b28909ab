"""Label corrections, and finding their rows again after the file or the way to read it has changed."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import pandas as pd

from flipmap.data.dataset import Dataset

UNDONE = "dataset"
"""The source of a correction that was taken back. It is kept, so that no older copy of it comes back."""


@dataclass(frozen=True)
class Correction:
    """A person's `label` for a `row` of one `version`, where the file has `original`. None only flags it.

    The fields after `note` find the row in other versions: see `anchored`.
    """

    version: str
    row: int
    label: str | None
    original: str | None
    source: str
    note: str
    text: str | None = None
    pair: str | None = None
    copy: int = 0
    """How many earlier rows have the same text and label."""
    other_cells: str = ""
    label_column: str = ""
    label_cells: tuple[str, ...] = ()
    original_cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class Placed:
    """A correction in the present data. `row` is None where it has none."""

    correction: Correction
    row: int | None
    label: str | None
    why_not: str | None = None
    """Why it is not applied."""

    @property
    def applies(self) -> bool:
        return self.label is not None and self.why_not is None


def cells_of(label: str | None, dataset: Dataset) -> tuple[str, ...]:
    """The ways in which the file writes a label. "not toxic" stands for none of them."""
    if dataset.class_name:
        return ()
    return tuple(cell for cell, name in dataset.cell_labels.items() if name == label)


def present_names(label: str | None, cells: Sequence[str], dataset: Dataset) -> set[str | None]:
    """What a label that the file wrote as `cells` is called now, since labels can be renamed and merged."""
    names = dataset.cell_labels
    return {names[cell] for cell in cells if cell in names} or {names.get(label or "", label)}


def file_labels(dataset: Dataset) -> pd.Series:
    """Each row's label before any correction."""
    labels = dataset.frame["label"].astype(object).copy()
    for row, label in dataset.uncorrected:
        if row in labels.index:
            labels.at[row] = label
    return labels.where(labels.notna(), None)


def anchored(correction: Correction, dataset: Dataset) -> Correction:
    """The correction of a row of this dataset, with all that tells the row from the others."""
    return replace(
        correction,
        **_anchors([dataset.frame.at[correction.row, "text"]], dataset)[correction.row],
        label_column=dataset.label_column,
        label_cells=cells_of(correction.label, dataset),
        original_cells=cells_of(correction.original, dataset),
    )


def place(corrections: Sequence[Correction], dataset: Dataset) -> list[Placed]:
    """Where each correction that stands belongs. A row takes one at most."""
    standing = [each for each in corrections if each.source != UNDONE]
    placed = [Placed(each, each.row, each.label) for each in standing if each.version == dataset.version]
    waiting = dict(enumerate(each for each in standing if each.version != dataset.version))
    if not waiting:
        return placed
    labels, copies = file_labels(dataset), defaultdict(list)
    for row, anchor in _anchors([each.text for each in waiting.values()], dataset).items():
        copies[anchor["text"], anchor["pair"]].append((row, anchor))
    # Among copies of a text: the one with the same id or other cells, then label, then place among them.
    matches = sorted(
        (
            anchor["other_cells"] != each.other_cells,
            labels[row] not in present_names(each.original, each.original_cells, dataset),
            abs(anchor["copy"] - each.copy),
            number,
            row,
        )
        for number, each in waiting.items()
        if not _is_of_another_column(each, dataset)
        for row, anchor in copies[each.text, each.pair]
    )
    taken = {each.row for each in placed}
    for *_, number, row in matches:
        if number in waiting and row not in taken:
            taken.add(row)
            placed.append(_at(waiting.pop(number), row, labels[row], dataset))
    return placed + [Placed(each, None, each.label, _why_no_row(each, dataset)) for each in waiting.values()]


def with_corrections(
    dataset: Dataset, corrections: Sequence[Correction], placed: Sequence[Placed]
) -> Dataset:
    """The dataset with the file's labels, except where a placed correction gives another."""
    originals = [(each.row, each.original) for each in corrections if each.version == dataset.version]
    labels = file_labels(replace(dataset, uncorrected=[*dataset.uncorrected, *originals]))
    uncorrected = []
    for each in placed:
        if each.applies and each.row in labels.index and labels.at[each.row] != each.label:
            uncorrected.append((cast(int, each.row), labels.at[each.row]))
            labels.at[each.row] = each.label
    return replace(dataset, frame=dataset.frame.assign(label=labels), uncorrected=uncorrected)


def _at(correction: Correction, row: int, in_file: str | None, dataset: Dataset) -> Placed:
    if correction.label is None:
        return Placed(correction, row, None)
    label, *more = present_names(correction.label, correction.label_cells, dataset)
    if more or label not in dataset.labels:
        return Placed(correction, row, correction.label, "The data no longer has this label.")
    if in_file not in {label, *present_names(correction.original, correction.original_cells, dataset)}:
        return Placed(correction, row, label, "The file's own label has changed since.")
    return Placed(correction, row, label)


def _is_of_another_column(correction: Correction, dataset: Dataset) -> bool:
    """A column that the file no longer has was probably renamed."""
    column = correction.label_column
    names = {column, f"file_{column}"} - {"label"}
    return column != dataset.label_column and not names.isdisjoint(dataset.frame.columns)


def _why_no_row(correction: Correction, dataset: Dataset) -> str:
    if correction.text is None:
        return f"It is for row {correction.row} of an earlier version, whose text was not kept."
    if _is_of_another_column(correction, dataset):
        return f'It is for the column "{correction.label_column}".'
    return "No row with this text is left for it."


def _anchors(texts: list[Any], dataset: Dataset) -> dict[Any, Any]:
    """For each row that has one of the texts: `text, pair, copy, other_cells`, as in a `Correction`."""
    rows = dataset.frame.assign(label=file_labels(dataset))[dataset.frame["text"].isin(texts)]
    own = ["text", "pair", "label"]
    anchors = rows[["text", "pair"]].assign(
        copy=rows.groupby(own, dropna=False).cumcount(),
        other_cells=list(map(json.dumps, rows.drop(columns=[*own, "votes"]).to_numpy().tolist())),
    )
    return anchors.to_dict("index")
