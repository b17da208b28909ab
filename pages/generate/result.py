"""One counterfactual: the diff, the probabilities, its verdict, the other candidates, and editing by hand."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from flipmap import Classifier, Counterfactual, Dataset, Example, Kept, UsageError
from flipmap.records import Request
from flipmap.views.diff import diff_sides
from flipmap.views.edits import wrong_original
from flipmap.views.palette import Palette
from flipmap.views.prediction import leading_labels, probabilities_html
from pages.parts import current, layout, verdicts
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice, piece


def card(kept: Kept, example: Example, data: Dataset, classifier: Classifier) -> Kept | None:
    """Gives a person's edit of the result, once they keep it."""
    record, key, palette = kept.record, f"{kept.run}-{kept.item}", current.palette(classifier.labels)
    comparison(record, palette)
    if record.flipped:
        rows = workspace().export(kept.run)
        line = rows[rows["item"] == kept.item].iloc[0].to_dict()
        if note := wrong_original(line):
            layout.notes([f"{note[0].upper()}{note[1:]}."])
        verdicts.override(kept.run, line)
    details = {
        "candidates": record.candidates and ":material/list: Candidates",
        "edit": ":material/edit: Edit by hand",
        "prompt": record.prompt and ":material/chat: Prompt",
    }
    detail = ask("details", key, options={name: label for name, label in details.items() if label})
    if detail == "candidates":
        _candidates(record)
    elif detail == "prompt":
        st.code(record.prompt, None, wrap_lines=True)
    elif detail == "edit":
        # A stored request lacks the row's other cells, which the model may read.
        return _by_hand(replace(record.request, example=example), record.text, key, data, classifier)
    return None


def comparison(record: Counterfactual, palette: Palette) -> None:
    """The original and the counterfactual side by side."""
    request, after = record.request, record.prediction
    if record.skipped:
        notice(f"Skipped: the model already says “{request.original.label}” of this text.")
    elif record.example is None or after is None:
        notice(f"{record.method} gave no counterfactual for “{request.target}”: {record.status}.", "warning")
    else:
        sides = [diff_sides(request.example.get(f), record.example.get(f)) for f in request.example.fields]
        both = request.original, after
        bars = [probabilities_html(each, palette, leading_labels(both, request.targets)) for each in both]
        piece("counterfactual", record, sides, bars, palette)
        if after.truncated and not request.original.truncated:
            notice("Truncated: the new text is longer than the model reads.", "warning")
    layout.notes(record.notes)


def _candidates(record: Counterfactual) -> None:
    st.caption("Every try that was kept. For more flips from search, raise Alternatives under More settings.")
    table = pd.DataFrame(record.candidates)[["text", "label", "target_probability", "distance", "status"]]
    st.dataframe(table, hide_index=True, placeholder="")


def _by_hand(
    request: Request, made: str | None, key: str, data: Dataset, classifier: Classifier
) -> Kept | None:
    text = ask("version", key, value=made or request.text)  # In a form, it would be lost when it is hidden.
    with st.container(horizontal=True):
        scoring = st.button("Score again", key=f"score-{key}", type="primary")
        keeping = st.button(
            "Keep this edit", key=f"keep-{key}", help="Stores it as a person's counterfactual."
        )
    with guarded(link=False):
        if keeping and text.strip() in (request.text.strip(), (made or "").strip()):
            raise UsageError("This text is unchanged. Edit it, and then keep it.")
        if keeping:
            return workspace().keep_edit(request, text, current.model(), data)
        if scoring:
            comparison(workspace().score_edit(request, text, classifier), current.palette(classifier.labels))
    return None
