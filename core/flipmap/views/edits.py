"""One line of a run's table, or one DCC, as a card of HTML."""

import pandas as pd

from flipmap.generate.metrics.summary import edited_example
from flipmap.records import NO_ANSWER, Example
from flipmap.views.cards import laid_out
from flipmap.views.diff import edited_html, literal
from flipmap.views.figures import TERMS
from flipmap.views.look_alikes import Line as Line
from flipmap.views.look_alikes import example_html, example_of
from flipmap.views.palette import Palette

GARBLED_HTML = (
    '<span style="padding:.05em .6em;border-radius:1em;font-weight:600;background:rgba(230,159,0,.3)">'
    "⚠ Garbled: it reads badly</span>"
)


def edit_html(line: Line, palette: Palette) -> str:
    """`line` has the columns of `Workspace.generate`."""
    title: str = "Typed text" if pd.isna(line["row"]) else f"Row {line['row']}"
    labels = palette.badge(line["original_label"], NO_ANSWER)
    if pd.notna(line["counterfactual"]):
        labels += f" → {palette.badge(line['new_label'], NO_ANSWER)}"
    if line["garbled"]:
        labels += f" {GARBLED_HTML}"
    facts = literal(" · ".join(_facts(line)))
    before = example_of(line)
    after = edited_example(before, line) if isinstance(line["counterfactual"], str) else before
    return card(title, labels, facts, edited_html(before, after))


def dcc_html(line: Line, palette: Palette) -> str:
    """A DCC beside its nearest row with another label, with the words that they share marked."""
    return laid_out("dcc", line, palette, beside(example_of(line), example_of(line, "neighbor_")))


def beside(first: Example, second: Example) -> str:
    """Two rows side by side, with the words that they share marked."""
    return laid_out("beside", example_html(first, second), example_html(second, first))


def card(title: str, labels: str, facts: str, texts: str) -> str:
    """All but the title are HTML."""
    return laid_out("card", title, labels, facts, texts)


def wrong_original(line: Line) -> str | None:
    """What to say of a result, if the model had its original wrong."""
    if pd.isna(line["original_correct"]) or line["original_correct"]:
        return None
    if pd.notna(line["new_label"]) and line["new_label"] == line["label"]:
        return "the original was misclassified, and this edit leads to its gold label"
    return f"the original was misclassified: its gold label is {line['label']}"


def _facts(line: Line) -> list[str]:
    if line["skipped"]:
        return ["skipped: it already has the target label"]
    if pd.isna(line["counterfactual"]):
        return [f"No counterfactual: {line['status']}"]
    facts = ["flipped" if line["flipped"] else f"not flipped: the target was {line['target_label']}"]
    if pd.notna(line["target_probability"]) and pd.notna(line["original_probability"]):
        facts.append(f"target {line['original_probability']:.0%} → {line['target_probability']:.0%}")
    if pd.notna(line["distance"]):
        facts.append(f"distance {line['distance']}")
    if pd.notna(line["kinds"]):
        facts.append(line["kinds"].replace(",", " + "))
    if note := wrong_original(line):
        facts.append(note)
    if line["truncated"]:
        facts.append("the model reads only the start")
    if pd.notna(line["verdict"]):
        judge = "a weak judge" if line["weak_judge"] else "the judge"
        who = "a person" if line["verdict_source"] == "person" else judge
        facts.append(f"{TERMS[line['verdict']].title.lower()}, says {who}")
    return facts
