"""A repair's result: before and after, the gate against the old model, and the new model's files."""

import shlex
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from flipmap import UsageError
from flipmap.views.report_repair import readable_proof, verdict
from pages.audit import running
from pages.parts import access, current, deleting, jobs, layout
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_FILES = {"train.jsonl": "Training rows", "suite.jsonl": "Suite", "report.html": "Report"}


def show() -> None:
    """The newest repair of this model, whether it was trained or proved on this data."""
    ws, data = workspace(), current.dataset()
    identity = ws.classifier(current.model(), data).identity
    listed = [
        line
        for line in ws.evaluations("repair").to_dict("records")
        if line["settings"]["identity"] == identity
        and data.name in (line["data"], *line["settings"]["tests"])
    ]
    if not listed:
        return
    line = listed[0]
    table, saved = ws.evaluation(line["id"]), ws.evaluation(line["id"], "saved").iloc[0]
    new, folder = saved["model"] if isinstance(saved["model"], str) else None, Path(saved["folder"])
    st.subheader("Before and after", anchor=False)
    layout.stale(line["stale"], "Repair it again.")
    notice(verdict(table))
    st.dataframe(readable_proof(table), hide_index=True)
    buttons = st.container(horizontal=True, gap="xsmall")
    # Rows that the new model has learnt would flatter it.
    if new and line["data"] != data.name and folder.is_relative_to(ws.folder):
        _gate(new, buttons.container(width="content"))
    with buttons:
        if new:
            _use(new)
        _downloads(folder)
        affected = ws.dependents("evaluation", line["id"])
        deleting.offer("repair", line["id"], data.name, lambda: ws.delete_evaluation(line["id"]), affected)
    for note in table.attrs["note_templates"]:
        note = note if access.is_host() else note.replace(f"{ws.folder}/", "WORKSPACE/")
        said, _, command = note.partition(": flipmap ")
        layout.notes([f"{said}:" if command else said])
        if command:  # A caption would put invisible marks into what is copied.
            st.code(f"flipmap {command}", "sh", wrap_lines=True)
    st.divider()


def _gate(new: str, button: DeltaGenerator) -> None:
    """`new` comes from the workspace's own record of the repair, and never from the browser."""
    data, old = current.dataset(), current.model()
    title = f"Gate of {current.model_name(new)} on {data.name}"
    with st.container():
        job = jobs.follow(title)
        audit = workspace().find_audit(data, new) if job and job.status == "finished" else None
        if audit and audit.comparison:
            running.verdict(audit)
            for finding in audit.regressions:
                st.markdown(f":red-badge[worse] {plain(finding.title)}")
    if button.button(
        "Gate it against the old model",
        type="secondary" if audit else "primary",
        disabled=job is not None and job.status == "running",
        help="A full audit of both on this data, to see that nothing else has got worse.",
    ):
        jobs.start("audit", title, data=data.name, model=new, baseline=old)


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


def _downloads(folder: Path) -> None:
    for name, label in _FILES.items():
        # The command line may have saved them anywhere.
        if (folder / name).is_file() and (access.is_host() or folder.is_relative_to(workspace().folder)):
            st.download_button(
                label, (folder / name).read_bytes, name, on_click="ignore", icon=":material/download:"
            )
