"""The exports of Label Studio, Prodigy, spaCy, doccano and fastText, as plain columns.

Lists of labels and objects of scores stay in their cells, for `label_sets` to read.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd

from flipmap.data.classes import majority
from flipmap.data.columns import column_key
from flipmap.data.nested import at, parsed
from flipmap.data.options import ReadOptions
from flipmap.data.table import Names, Table, cell_text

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
    first = frame.iloc[0]
    if isinstance(parsed(first.get("data", "")), dict):
        work = "annotations" if "annotations" in frame else "completions"
        return _label_studio(table, work, options) if work in frame else table
    if "answer" in frame and ("accept" in frame or "label" in frame):
        decisions = frame["answer"].str.strip().str.lower()
        if decisions.any() and set(decisions) <= {"accept", "reject", "ignore", ""}:
            return _prodigy(table, decisions)
    if "cats" in frame and "label" not in frame and frame["cats"].str.startswith("{").any():  # spaCy
        return replace(table, hints={"label": ["cats"]})
    if "data" in frame and isinstance(
        parsed(first.get("label", "")), list
    ):  # doccano, before its version 1.6
        return replace(table, hints={"text": ["data"]})
    return table


def _prodigy(table: Table, decisions: pd.Series) -> Table:
    """`accept` lists the options that were ticked. A rejected `label` says only what the row is not."""
    column = "accept" if "accept" in table.frame else "label"
    cells = (
        cell if decision == "accept" else {cell: 0} if (decision, column) == ("reject", "label") else ""
        for cell, decision in zip(table.frame[column], decisions, strict=True)
    )
    return replace(table.with_column(column, cells), hints={"label": [column]})


def _label_studio(table: Table, work: str, options: ReadOptions) -> Table:
    """A column for each field of `data`, one for each question's answer, and the annotations as votes."""
    tasks = [_answers(parsed(cell)) for cell in table.frame[work]]
    questions = list(dict.fromkeys(chain(*chain(*tasks))))
    data = list(map(parsed, table.frame["data"]))
    fields = dict.fromkeys(field for row in data if isinstance(row, dict) for field in row)
    own = {f"data.{field}" if field in table.columns + questions else field: field for field in fields}
    table = replace(table, frame=table.frame.drop(columns=work))
    for name, field in own.items():
        table = table.with_column(name, (at(row, field) for row in data))
    hints = {"text": list(own), "label": questions}
    for question in questions:
        # To one class against the rest, an annotation that ticks nothing says no.
        answers = [
            [each.get(question, []) for each in task if question in each or options.class_name]
            for task in tasks
        ]
        table = table.with_column(question, map(_agreed, answers))
        if column_key(options.label or question) == column_key(question) and max(map(len, answers)) > 1:
            table = table.with_column(
                "votes", ([_cell(vote) or "[]" for vote in each] or "" for each in answers)
            )
            hints["votes"] = ["votes"]
    return replace(table, hints=hints)


def _answers(annotations: Any) -> list[dict[str, Names]]:
    """What each annotator chose for each question. An annotation marked as ground truth stands alone."""
    kept = [a for a in _items(annotations) if not at(a, "was_cancelled")]
    return [dict(_choices(annotation)) for annotation in [a for a in kept if at(a, "ground_truth")] or kept]


def _choices(annotation: Any) -> Iterator[tuple[str, Names]]:
    for result in _items(at(annotation, "result")):
        chosen = _items(at(result, f"value.{at(result, 'type') or 'choices'}"))
        # A choice with a start is about a span, not the text.
        if chosen and at(result, "type") in _QUESTIONS and at(result, "value.start") is None:
            names = ["/".join(map(cell_text, _items(choice))) for choice in chosen]
            yield str(at(result, "from_name") or "label"), names


def _agreed(answers: list[Names]) -> str:
    """With several choices, those of most annotators. An even split leaves the row unlabelled."""
    if all(len(chosen) == 1 for chosen in answers):
        return majority(chain(*answers), {""})
    counts = Counter(chain(*answers))
    agreed = _cell([choice for choice, count in counts.items() if count * 2 > len(answers)])
    return agreed or ("" if len(answers) / 2 in counts.values() else "[]")


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _cell(labels: Names) -> str:
    return cell_text(labels) if len(labels) > 1 else "".join(labels)
