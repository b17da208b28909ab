"""The exports of Label Studio, Prodigy, spaCy, doccano and fastText, as plain columns.

Lists of labels and objects of scores stay in their cells, for `label_sets` to read.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from flipmap.data.classes import majority
from flipmap.data.columns import column_key
from flipmap.data.nested import at, parsed
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table, cell_text, strings

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)\s*(?:,\s*)?")
_QUESTIONS = ("choices", "rating", "taxonomy", None)


def fasttext_row(line: str) -> tuple[str, str]:
    """The text and the label. A label is a word with the prefix, anywhere in the line."""
    return FASTTEXT_LABEL.sub("", line).strip(), _cell(FASTTEXT_LABEL.findall(line))


def unpacked_export(table: Table, options: ReadOptions) -> Table:
    """Any other table stays as it is."""
    frame = table.frame
    if frame.empty:
        return table
    first = {column: parsed(cell) for column, cell in frame.iloc[0].items()}
    if isinstance(first.get("data"), dict):
        work = next((column for column in ("annotations", "completions") if column in frame), None)
        return _label_studio(table, work, options) if work else table
    if "answer" in frame and _are_decisions(frame["answer"]) and ("accept" in frame or "label" in frame):
        return _prodigy(table)
    if "cats" in frame and "label" not in frame and frame["cats"].str.startswith("{").any():  # spaCy
        return replace(table, hints={"label": ["cats"]})
    if "data" in frame and isinstance(first.get("label"), list):  # doccano, before its version 1.6
        return replace(table, hints={"text": ["data"]})
    return table


def _are_decisions(answers: pd.Series) -> bool:
    return bool(
        answers.str.strip().str.lower().isin(["accept", "reject", "ignore", ""]).all()
        and (answers != "").any()
    )


def _prodigy(table: Table) -> Table:
    """`accept` lists the options that were ticked. A rejected `label` says only what the row is not."""
    column = "accept" if "accept" in table.frame else "label"
    cells = (
        cell if answer == "accept" else {cell: 0} if (answer, column) == ("reject", "label") else ""
        for cell, answer in zip(
            table.frame[column], table.frame["answer"].str.strip().str.lower(), strict=True
        )
    )
    return replace(_with_columns(table, {column: cells}), hints={"label": [column]})


def _label_studio(table: Table, work: str, options: ReadOptions) -> Table:
    """A column for each field of `data`, one for each question's answer, and the annotations as votes."""
    tasks = [_answers(parsed(cell)) for cell in table.frame[work]]
    questions = list(dict.fromkeys(question for task in tasks for answer in task for question in answer))
    data = [parsed(cell) for cell in table.frame["data"]]
    fields = dict.fromkeys(field for row in data if isinstance(row, dict) for field in row)
    taken = {*table.frame.columns, *questions}
    own = {f"data.{field}" if field in taken else field: field for field in fields}
    columns: dict[str, list[Any]] = {name: [at(row, field) for row in data] for name, field in own.items()}
    hints = {"text": list(own), "label": questions}
    for question in questions:
        # To one class against the rest, an annotation that ticks nothing says no.
        answers = [
            [each.get(question, []) for each in task if question in each or options.class_name]
            for task in tasks
        ]
        columns[question] = list(map(_agreed, answers))
        if column_key(options.label or question) == column_key(question) and max(map(len, answers)) > 1:
            columns["votes"] = [[_cell(vote) or "[]" for vote in votes] or None for votes in answers]
            hints["votes"] = ["votes"]
    return _with_columns(replace(table, frame=table.frame.drop(columns=work), hints=hints), columns)


def _answers(annotations: Any) -> list[dict[str, list[str]]]:
    """What each annotator chose for each question. An annotation marked as ground truth stands alone."""
    kept = [a for a in _items(annotations) if not at(a, "was_cancelled")]
    return [dict(_choices(annotation)) for annotation in [a for a in kept if at(a, "ground_truth")] or kept]


def _choices(annotation: Any) -> Iterator[tuple[str, list[str]]]:
    for result in _items(at(annotation, "result")):
        chosen = _items(at(result, f"value.{at(result, 'type') or 'choices'}"))
        # A choice with a start is about a span, not the text.
        if chosen and at(result, "type") in _QUESTIONS and at(result, "value.start") is None:
            names = ["/".join(map(cell_text, _items(choice))) for choice in chosen]
            yield str(at(result, "from_name") or "label"), names


def _agreed(answers: list[list[str]]) -> str:
    """With several choices, those of most annotators. An even split leaves the row unlabelled."""
    if all(len(chosen) == 1 for chosen in answers):
        return majority([chosen[0] for chosen in answers], {""})
    counts = Counter(choice for chosen in answers for choice in chosen)
    agreed = _cell([choice for choice, count in counts.items() if count * 2 > len(answers)])
    return agreed or ("" if len(answers) / 2 in counts.values() else "[]")


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _cell(labels: list[str]) -> str:
    return cell_text(labels) if len(labels) > 1 else "".join(labels)


def _with_columns(table: Table, columns: Mapping[str, Iterable[Any]]) -> Table:
    frame = table.frame.copy()
    for name, values in columns.items():
        frame[name] = strings(values).set_axis(frame.index)
    return replace(table, frame=frame)
