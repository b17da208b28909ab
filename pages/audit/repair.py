"""Repair: choose findings, read and prune the new training rows, train, and see before and after."""

from pathlib import Path

import pandas as pd
import streamlit as st

from flipmap import Audit
from flipmap.views.findings import added_row_html
from flipmap.views.offers import MENDS
from flipmap.views.report_repair import readable_proof, verdict
from pages.evaluate import results, rows
from pages.parts import access, choices, current, deleting, jobs, layout
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_FILES = {"train.jsonl": "Training rows", "suite.jsonl": "Suite", "report.html": "Report"}


def show(audit: Audit | None) -> None:
    if audit is None:
        notice("A repair writes training rows for an audit's findings, and retrains. Run the audit first.")
        return
    data, model = current.dataset(), current.model()
    title = f"Repair of {current.model_name(model)} for {data.name}"
    with st.container():
        _result(title)
    if not (ticked := _findings(audit)):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        train = st.selectbox(
            "Train on",
            [name for name in current.dataset_names() if name != data.name],
            None,
            placeholder="This data, less a fifth for the proof",
            key="repair_train",
            bind="query-params",
            width=340,
            help="Best is the data that the model learnt from. The audited data then serves as the proof.",
        )
        call = {"train": train or data.name, "model": model, "test": train and data.name, "findings": ticked}
        key, written = repr((audit.id, call)), st.session_state.setdefault("repair_rows", {})
        asked = st.button("Write the rows", type="primary", disabled=key in written)
    if asked:
        with jobs.working("Writing the rows", cancel="repair-rows") as progress:
            st.session_state["repair_rows"] = {key: workspace().repair_rows(**call, progress=progress)}
        st.rerun()
    if key not in written:
        jobs.follow(title)
        return
    added: pd.DataFrame = written[key]
    if added.empty:
        notice("No row could be written for these findings. Each finding says what else to do.")
        return
    left_out = set((choices.get("left_out") or "").split(".")) & set(added["id"])
    st.subheader(f"{len(added) - len(left_out):,} new rows", anchor=False)
    st.caption("Untick any that is wrong. Training leaves out those that do not help, and works on a copy.")
    if results.asked("Train and prove", title, ready=len(left_out) < len(added)):
        jobs.start("repair", title, leave_out=sorted(left_out), **call)
    _prune(added, left_out)


def _findings(audit: Audit) -> list[str]:
    mendable = [finding for finding in audit.findings if finding.check in MENDS]
    st.subheader("Findings to repair", anchor=False)
    with st.container(gap="xxsmall"):
        ticked = [
            f.id
            for f in mendable
            if st.checkbox(plain(f.title), f.severity != "low", key=f"mend-{f.id}", bind="query-params")
        ]
    if not mendable:
        notice(f"There is no finding that new rows can mend. They can mend: {', '.join(MENDS)}.")
    elif len(mendable) < len(audit.findings):
        st.caption("New rows cannot mend the other findings. Each says what to do in their place.")
    return ticked


def _prune(added: pd.DataFrame, left_out: set[str]) -> None:
    def toggle(ids: set[str], out: bool) -> None:
        choices.put(left_out=".".join(sorted(left_out | ids if out else left_out - ids)) or None)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input(
            "Containing", key="repair_text", bind="query-params", icon=":material/search:", width=340
        )
        found = rows.containing(added, text, ("text", "pair", "source_text", "source_pair"))
        if text:
            st.button(f"Leave out these {len(found):,}", on_click=toggle, args=[set(found["id"]), True])
        if left_out:
            st.button(f"Put back the {len(left_out):,} left out", on_click=toggle, args=[left_out, False])
    cards, palette = st.container(gap="xsmall"), current.palette(added["label"].unique())
    # In a seeded shuffle, the first page is a fair sample of all.
    for line in rows.page_of(found.sample(frac=1, random_state=0), f"repair-{text}").to_dict("records"):
        with cards.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            st.html(added_row_html(line, palette))
            st.session_state[f"keep-{line['id']}"] = kept = line["id"] not in left_out
            st.checkbox("Keep", key=f"keep-{line['id']}", on_change=toggle, args=[{line["id"]}, kept])


def _result(title: str) -> None:
    """The newest repair of this model, whether it was trained or proved on this data."""
    ws, data, job = workspace(), current.dataset(), jobs.latest(title)
    identity, own = (
        ws.classifier(current.model(), data).identity,
        job and (job.result or {}).get("evaluation"),
    )
    listed = [
        line
        for line in ws.evaluations("repair").to_dict("records")
        if line["settings"]["identity"] == identity
    ]
    line = next((line for line in listed if line["data"] == data.name or line["id"] == own), None)
    if line is None:
        return
    table, saved = ws.evaluation(line["id"]), ws.evaluation(line["id"], "saved").iloc[0]
    st.subheader("Before and after", anchor=False)
    layout.stale(line["stale"], "Repair it again.")
    notice(verdict(table))
    st.dataframe(readable_proof(table), hide_index=True)
    with st.container(horizontal=True):
        if isinstance(saved["model"], str) and st.button("Use the new model", type="primary"):
            with guarded(link=False):
                current.choose_model(access.checked_model(saved["model"]))
                st.rerun()
        _downloads(Path(saved["folder"]))
        affected = ws.dependents("evaluation", line["id"])
        deleting.offer("repair", line["id"], data.name, lambda: ws.delete_evaluation(line["id"]), affected)
    folder = f"{ws.folder}/"
    layout.notes(
        note if access.is_host() else note.replace(folder, "WORKSPACE/")
        for note in table.attrs["note_templates"]
    )
    st.divider()


def _downloads(folder: Path) -> None:
    for name, label in _FILES.items():
        # The command line may have saved them anywhere.
        if (folder / name).is_file() and (access.is_host() or folder.is_relative_to(workspace().folder)):
            st.download_button(
                label, (folder / name).read_bytes, name, on_click="ignore", icon=":material/download:"
            )
