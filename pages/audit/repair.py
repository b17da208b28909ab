"""Repair: choose findings, read and prune the new training rows, and train."""

from typing import Any

import pandas as pd
import streamlit as st

from flipmap import Audit, Finding
from flipmap.audit.running import repairable_checks
from flipmap.catalog.tables import containing
from flipmap.views.findings import added_row_html
from pages.audit import proof
from pages.evaluate import results, rows
from pages.parts import choices, current, jobs
from pages.parts.store import workspace
from pages.parts.text import notice, plain


def show(audit: Audit | None) -> None:
    if audit is None:
        notice("A repair writes training rows for an audit's findings, and retrains. Run the audit first.")
        return
    data, model = current.dataset(), current.model()
    title = f"Repair of {current.model_name(model)} for {data.name}"
    with st.container():
        proof.show()
    if not (ticked := _findings(audit)):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        others = [name for name in current.dataset_names() if name != data.name]
        train = st.selectbox(
            "Train on",
            others,
            next((at for at, name in enumerate(others) if model == f"linear:{name}"), None),
            placeholder="This data, less a fifth for the proof",
            key="repair_train",
            bind="query-params",
            width=340,
            help="Choose the data that the model was trained on. The audited data then serves as the proof.",
        )
        call: dict[str, Any] = {"train": train or data.name, "test": train and data.name}
        call |= {"model": model, "findings": ticked}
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
    st.caption(
        "Untick any that is wrong; a row that repeats is listed once. Training leaves out those that do not"
        " help, and works on a copy."
    )
    if added["source_row"].isna().any():
        st.caption(
            "Test sentences come in twins that differ only in the group. All get the answer that the model"
            " gives one of them, drawn at random: they teach that the group does not matter."
        )
    if results.asked("Train and prove", title, ready=len(left_out) < len(added)):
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
    st.subheader("Findings to repair", anchor=False)
    with st.container(gap="xxsmall"):
        for finding in mendable:
            st.session_state[f"mend-{finding.id}"] = finding.id in ticked
            then = ".".join(sorted({*ticked} ^ {finding.id})) or "none"
            st.checkbox(
                plain(finding.title), key=f"mend-{finding.id}", on_change=choices.put, kwargs={"mend": then}
            )
    if not mendable:
        notice(f"There is no finding that new rows can mend. They can mend: {', '.join(checks)}.")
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
        found = containing(added, text, ("text", "pair", "source_text", "source_pair"))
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
