"""Repair: try every remedy, or choose findings and read and prune their new training rows."""

from collections.abc import Collection
from typing import Any

import pandas as pd
import streamlit as st

from flipmap import Audit, Finding
from flipmap.audit.running import repairable_checks
from flipmap.views.findings import added_row_html
from pages.audit import proof
from pages.evaluate import rows
from pages.parts import choices, current, jobs, widgets
from pages.parts.store import workspace
from pages.parts.text import notice, plain


def show(audit: Audit | None) -> None:
    data, model = current.dataset(), current.model()
    title = f"Repair of {current.model_name(model)} for {data.name}"
    with st.container():
        proof.show(title)
    train = current.other_data(
        "Train on",
        "repair_train",
        "This data, less a fifth for the proof",
        model.removeprefix("linear:"),
        "Choose the data that the model was trained on. The audited data then serves as the proof.",
    )
    call: dict[str, Any] = {"train": train or data.name, "test": train and data.name, "model": model}
    st.caption("A repair tries each remedy, alone and together, and keeps the best if it beats your model.")
    jobs.offer("Find the best repair", "repair", title, **call)
    if audit and (ticked := _findings(audit)):
        _own_rows(call | {"findings": ticked}, audit.id, title)


def _own_rows(call: dict[str, Any], audit_id: str, title: str) -> None:
    key, written = repr((audit_id, call)), st.session_state.setdefault("repair_rows", {})
    if st.button("Write the rows", disabled=key in written):
        with jobs.working("Writing the rows", cancel="repair-rows") as progress:
            st.session_state["repair_rows"] = {key: workspace().repair_rows(**call, progress=progress)}
        st.rerun()
    if key not in written:
        return
    added: pd.DataFrame = written[key]
    if added.empty:
        notice("No row could be written for these findings. Each finding says what else to do.")
        return
    left_out = set((choices.get("left_out") or "").split(".")) & set(added["id"])
    st.subheader(f"{len(added) - len(left_out):,} new rows", anchor=False)
    st.caption(
        "Untick any that is wrong; a row that repeats is listed once. Training leaves out those that do not"
        " help, and works on a copy. Test sentences that differ only in a group"
        " share one of the model's answers: they teach that the group does not matter."
    )
    if st.button(
        "Train and prove", disabled=len(left_out) == len(added) or jobs.is_running(jobs.latest(title))
    ):
        jobs.start("repair", title, leave_out=sorted(left_out), **call)
    _prune(added, left_out)


def open_for(finding: Finding) -> None:
    """Open this tab with one finding ticked."""
    choices.put(mend=finding.id)
    st.session_state["part"] = "Repair"


def _findings(audit: Audit) -> list[str]:
    checks = repairable_checks()
    mendable = [finding for finding in audit.findings if finding.check in checks]
    usual = ".".join(finding.id for finding in mendable if finding.severity != "low")
    ticked = [f.id for f in mendable if f.id in (choices.get("mend") or usual).split(".")]
    st.subheader("Or mend findings with new rows alone", anchor=False)
    with st.container(gap="xxsmall"):
        for finding in mendable:
            _tick(plain(finding.title), "mend", finding.id, ticked, finding.id in ticked)
    if not mendable:
        notice(f"There is no finding that new rows can mend. They can mend: {', '.join(checks)}.")
    elif len(mendable) < len(audit.findings):
        st.caption("New rows cannot mend the other findings. Each says what to do in their place.")
    return ticked


def _prune(added: pd.DataFrame, left_out: set[str]) -> None:
    found = rows.searched(added, "text", "pair", "source_text", "source_pair")
    cards, palette = st.container(gap="xsmall"), current.palette(added["label"].unique())
    # In a seeded shuffle, the first page is a fair sample of all.
    for line in widgets.page_of(found.sample(frac=1, random_state=0), "repair").to_dict("records"):
        with cards.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            st.html(added_row_html(line, palette))
            _tick("Keep", "left_out", line["id"], left_out, line["id"] not in left_out)


def _tick(label: str, choice: str, key: str, chosen: Collection[str], is_ticked: bool) -> None:
    """A box that puts `key` among the `chosen`, or takes it out. The URL keeps them as `choice`."""
    st.session_state[f"{choice}-{key}"] = is_ticked
    then = ".".join(sorted({*chosen} ^ {key})) or "none"
    st.checkbox(label, key=f"{choice}-{key}", on_change=choices.put, kwargs={choice: then})
