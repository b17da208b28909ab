"""Making a suite: of judged runs and submitted examples, or from a file."""

import streamlit as st

from pages.evaluate import runs
from pages.parts import navigation, verdicts, widgets
from pages.parts.store import workspace
from pages.parts.text import notice


def build(existing: list[str]) -> None:
    listed, collections = workspace().runs(), workspace().collections()["collection"].tolist()
    if listed.empty and not collections:
        runs.offer_first()
        navigation.link("neighbors", "Or write examples of your own")
        return
    with st.container(horizontal=True):
        chosen = runs.several(
            listed,
            runs.own(listed)[:1],
            help="A flip that changed the meaning expects its target. One that fooled the model expects "
            "the gold label, and enters only if the model had that right before the edit.",
        )
        submitted = st.multiselect(
            "Collections", collections, help="Examples submitted on the Neighbors page."
        )
        name = st.text_input("Name of the suite", "my-suite").strip()
    unjudged = [
        run
        for run in map(workspace().run, chosen)
        if run.flips and workspace().export(run)["verdict"].isna().all()
    ]
    if unjudged:
        notice(
            f"The flips of {unjudged[0].name} ({unjudged[0].id}) have no verdicts yet. Judge them first.",
            "warning",
        )
        verdicts.judge_panel(unjudged[0])
    trust = verdicts.trust_boxes(chosen)
    label = "Replace the suite" if name in existing else "Build the suite"
    if st.button(label, type="primary", disabled=bool(unjudged) or not (chosen or submitted)):
        cases = workspace().build_suite(runs=chosen, collections=submitted, name=name, **trust)
        st.session_state["left_out"] = {name: cases.attrs["note_templates"]}
        _open(name)


def upload(existing: list[str]) -> None:
    path = widgets.upload(
        "A suite",
        "A JSON object on each line: `text`, `pair`, `label`, `category`, `label_source`.",
        ("jsonl",),
    )
    if path is None:
        return
    name = st.text_input("Keep it as", path.stem).strip()
    if st.button("Replace it" if name in existing else "Add the suite", type="primary"):
        workspace().add_suite(path, name)
        st.session_state.pop("left_out", None)
        _open(name)


def _open(name: str) -> None:
    st.session_state["suite"] = name
    st.rerun()
