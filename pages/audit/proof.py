"""A repair's result: the gate's verdict, before and after, and the new model's files."""

import shlex
from pathlib import Path

import streamlit as st

from flipmap import UsageError
from flipmap.views.report_repair import readable_proof
from pages.parts import access, current, deleting, layout
from pages.parts.store import workspace
from pages.parts.text import notice

_FILES = {"train.jsonl": "Training rows", "suite.jsonl": "Suite", "report.html": "Report"}


def show() -> None:
    """The newest repair of this model, whether it was trained or proved on this data."""
    ws, data = workspace(), current.dataset()
    identity = ws.classifier(current.model(), current.known_rows()).identity
    listed = [
        line
        for line in ws.evaluations("repair").to_dict("records")
        if line["settings"]["identity"] == identity
        and data.name in (line["data"], *line["settings"]["tests"])
    ]
    if not listed:
        return
    line = listed[0]
    table, saved = ws.evaluation(line["id"]), ws.evaluation(line["id"], "saved").iloc[0].dropna()
    new, folder = saved.get("model"), Path(saved["folder"])
    st.subheader("Before and after", anchor=False)
    layout.stale(line["stale"], "Repair it again.")
    if verdict := saved.get("verdict"):
        notice(verdict)
    st.dataframe(readable_proof(table), hide_index=True)
    with st.container(horizontal=True, gap="xsmall"):
        if new:
            _use(new)
        for name, label in _FILES.items():
            # The command line may have saved them anywhere.
            if (folder / name).is_file() and (access.is_host() or folder.is_relative_to(ws.folder)):
                layout.download_file(label, (folder / name).read_bytes, name)
        affected = ws.dependents("evaluation", line["id"])
        deleting.offer("repair", line["id"], data.name, lambda: ws.delete_evaluation(line["id"]), affected)
    layout.notes([access.without_paths(note) for note in table.attrs["note_templates"]])
    if gate := saved.get("gate_command"):
        st.caption("To gate the new model on other rows:")
        st.code(access.without_paths(gate), "sh", wrap_lines=True)
    st.divider()


def _use(new: str) -> None:
    try:
        access.checked_model(new)
    except UsageError:
        with st.popover("Use the new model"):
            st.caption("This model cannot be named in the browser. Start the app with:")
            line = shlex.join(["flipmap", "app", "--model", new, "--model", current.model_choice()])
            st.code(
                line if access.is_host() else "flipmap app --model NEW --model OLD", "sh", wrap_lines=True
            )
    else:
        st.button("Use the new model", on_click=current.choose_model, args=[new])
