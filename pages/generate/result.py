"""One counterfactual: the diff, the probabilities, its verdict, the other candidates, and editing by hand."""

from dataclasses import replace
from html import escape

import pandas as pd
import streamlit as st

from flipmap import Classifier, Counterfactual, Dataset, Example, Kept, UsageError
from flipmap.records import NO_ANSWER, Request
from flipmap.views.diff import diff_sides
from flipmap.views.edits import GARBLED_HTML, wrong_original
from flipmap.views.palette import Palette
from flipmap.views.prediction import leading_labels, probabilities_html
from flipmap.wording import counted
from pages.generate.subject import field_names
from pages.parts import current, layout, verdicts
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_DETAILS = {
    "candidates": ":material/list: Candidates",
    "edit": ":material/edit: Edit by hand",
    "prompt": ":material/chat: Prompt",
}


def card(kept: Kept, example: Example, data: Dataset, classifier: Classifier) -> Kept | None:
    """Gives a person's edit of the result, once they keep it."""
    record, key, palette = kept.record, f"{kept.run}-{kept.item}", current.palette(classifier.labels)
    comparison(record, data, palette)
    if record.flipped:
        rows = workspace().export(kept.run)
        line = rows[rows["item"] == kept.item].iloc[0].to_dict()
        if note := wrong_original(line):
            layout.notes([f"{note[0].upper()}{note[1:]}."])
        verdicts.override(kept.run, line)
    available = {
        "candidates": record.candidates,
        "edit": True,
        "prompt": record.prompt,
    }
    detail = st.pills(
        "Details",
        [name for name, present in available.items() if present],
        format_func=_DETAILS.__getitem__,
        key=f"details-{key}",
        persist_state="session",
        label_visibility="collapsed",
    )
    if detail == "candidates":
        _candidates(record)
    elif detail == "prompt":
        st.code(record.prompt, None, wrap_lines=True)
    elif detail == "edit":
        # A stored request lacks the row's other cells, which the model may read.
        return _by_hand(replace(record.request, example=example), record.text, key, data, classifier)
    return None


def comparison(record: Counterfactual, data: Dataset, palette: Palette) -> None:
    """The original and the counterfactual side by side."""
    request, after = record.request, record.prediction
    if record.skipped:
        notice(f"Skipped: the model already says “{request.original.label}” of this text.")
    elif record.example is None or after is None:
        notice(f"{record.method} gave no counterfactual for “{request.target}”: {record.status}.", "warning")
    else:
        cells = ['<div class="fm-heading">Original</div>', '<div class="fm-heading">Counterfactual</div>']
        for field in field_names(data):
            old, new = request.example.get(field), record.example.get(field)
            untouched = ' style="opacity:.65"' if old == new else ""
            cells += [f"<div{untouched}>{side}</div>" for side in diff_sides(old, new)]
        labels = leading_labels([request.original, after], request.targets)
        cells += [probabilities_html(prediction, palette, labels) for prediction in (request.original, after)]
        st.html(f'{_outcome(record, after.label, palette)}<div class="fm-sides">{"".join(cells)}</div>')
        if after.truncated and not request.original.truncated:
            notice("Truncated: the new text is longer than the model reads.", "warning")
    layout.notes(record.notes)


def _outcome(record: Counterfactual, label: str | None, palette: Palette) -> str:
    request = record.request
    tone, word = ("success", "✓ Flipped") if record.flipped else ("warning", "✗ Not flipped")
    labels = f"{palette.badge(request.original.label, NO_ANSWER)} → {palette.badge(label, NO_ANSWER)}"
    facts = [record.method, f"{counted(record.distance or 0, 'token')} changed"]
    if record.kinds:
        facts.append(" + ".join(record.kinds))
    if not record.flipped:
        facts.insert(0, f"wanted: {request.target}")
    if record.source_row is not None:
        facts.append(f"row {record.source_row} of the data")
    return (
        f'<div class="fm-outcome"><span class="fm-pill fm-{tone}">{word}</span>'
        f"{GARBLED_HTML if record.garbled else ''}<span>{labels}</span>"
        f'<span class="fm-muted">{escape(" · ".join(facts))}</span></div>'
    )


def _candidates(record: Counterfactual) -> None:
    st.caption("Every try that was kept. For more flips from search, raise Alternatives under More settings.")
    table = pd.DataFrame(record.candidates)[["text", "label", "target_probability", "distance", "status"]]
    st.dataframe(table, hide_index=True, placeholder="")


def _by_hand(
    request: Request, made: str | None, key: str, data: Dataset, classifier: Classifier
) -> Kept | None:
    # No form: one would drop the text when it is hidden before a button is pressed.
    text = st.text_area(
        "Your version", made or request.text, height="content", key=f"version-{key}", persist_state="session"
    )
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
            comparison(
                workspace().score_edit(request, text, classifier), data, current.palette(classifier.labels)
            )
    return None
