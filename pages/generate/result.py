"""One counterfactual: the diff, the probabilities, its verdict, the other candidates, and editing by hand."""

from html import escape

import streamlit as st

from flipmap import Candidate, Classifier, Counterfactual, Dataset, Kept, Run, UsageError
from flipmap.records import NO_ANSWER, OK
from flipmap.views.diff import diff_html, diff_sides, text_html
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
    "judge": ":material/gavel: Ask a judge",
    "prompt": ":material/chat: Prompt",
}


def card(kept: Kept, run: Run, data: Dataset, classifier: Classifier) -> Kept | None:
    """Gives a person's edit of the result, once they keep it."""
    record, key, palette = kept.record, f"{kept.run}-{kept.item}", current.palette(classifier.labels)
    comparison(record, data, palette)
    if record.flipped:
        rows = workspace().export(run)
        line = rows[rows["item"] == kept.item].iloc[0].to_dict()
        if note := wrong_original(line):
            layout.notes([f"{note[0].upper()}{note[1:]}."])
        verdicts.override(run.id, line, key=key)
    available = {
        "candidates": record.candidates,
        "edit": True,
        "judge": record.flipped,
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
        _candidates(record, palette)
    elif detail == "judge":
        verdicts.judge_panel(run, key)
    elif detail == "prompt":
        st.code(record.prompt, None, wrap_lines=True)
    elif detail == "edit":
        return _by_hand(record, key, data, classifier)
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
    facts = [record.method, _tokens(record.distance)]
    if record.kinds:
        facts.append(" + ".join(record.kinds))
    if not record.flipped:
        facts.insert(0, f"wanted: {request.target}")
    if record.source_row is not None:
        facts.append(f"row {record.source_row} of the data")
    if record.usage.seconds:
        facts.append(f"{record.usage.seconds:.1f} s")
    title = "" if request.row is None else f"Row {request.row} · "
    return (
        f'<div class="fm-outcome"><span class="fm-pill fm-{tone}">{word}</span>'
        f"{GARBLED_HTML if record.garbled else ''}<span>{labels}</span>"
        f'<span class="fm-muted">{title}{escape(" · ".join(facts))}</span></div>'
    )


def _tokens(distance: int | None) -> str:
    return f"{counted(distance or 0, 'token')} changed"


def _candidates(record: Counterfactual, palette: Palette) -> None:
    st.caption("Every try that was kept. For more flips from search, raise Alternatives under More settings.")
    target = record.request.target
    ordered = sorted(
        record.candidates,
        key=lambda c: (c.text != record.text, c.status != OK, c.label != target, c.distance or 0),
    )
    winner = ordered[0] if ordered[0].text == record.text else None
    items = "".join(_candidate(candidate, candidate is winner, record, palette) for candidate in ordered)
    st.html(f'<div class="fm-scroll">{items}</div>')


def _candidate(candidate: Candidate, won: bool, record: Counterfactual, palette: Palette) -> str:
    if candidate.status != OK:
        about, text = f"Failed: {escape(candidate.status)}", text_html(candidate.text)
    else:
        about = (
            f"{'<b>Winner</b> · ' if won else ''}{palette.badge(candidate.label, NO_ANSWER)} · "
            f"{_tokens(candidate.distance)} · "
            f"{candidate.target_probability or 0:.1%} {escape(record.request.target)}"
        )
        text = diff_html(record.request.text, candidate.text)
    return f'<div class="fm-item">{text}<div class="fm-muted">{about}</div></div>'


def _by_hand(record: Counterfactual, key: str, data: Dataset, classifier: Classifier) -> Kept | None:
    request = record.request
    with st.form(f"hand-{key}", border=False):
        text = st.text_area(
            "Your version", record.text or request.text, height="content", key=f"version-{key}"
        )
        with st.container(horizontal=True):
            scoring = st.form_submit_button("Score again", type="primary")
            keeping = st.form_submit_button("Keep this edit", help="Stores it as a person's counterfactual.")
    with guarded(link=False):
        if keeping and text.strip() in (request.text.strip(), (record.text or "").strip()):
            raise UsageError("This text is unchanged. Edit it, and then keep it.")
        if keeping:
            return workspace().keep_edit(request, text, current.model(), data)
        if scoring:
            comparison(
                workspace().score_edit(request, text, classifier), data, current.palette(classifier.labels)
            )
    return None
