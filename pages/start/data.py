"""Choosing a dataset, and a first look at it."""

from collections.abc import Mapping
from contextlib import suppress

import streamlit as st

from flipmap import Dataset, FlipmapError
from flipmap.data import KNOWN
from flipmap.views.palette import Palette
from flipmap.wording import counted
from pages.parts import current, jobs
from pages.parts.store import workspace
from pages.parts.text import plain

_MOST_BADGES = 8
_USUAL_SAMPLE = 1000


def choose() -> None:
    st.subheader("Data", anchor=False)
    name, _, split = current.data_name().partition(":")
    names = [*workspace().datasets()["name"], *KNOWN]
    splits = list(KNOWN[name].splits) if name in KNOWN else []
    st.session_state["start_data"] = name if name in names else None
    with st.container(horizontal=True):
        st.selectbox(
            "Dataset", names, key="start_data", on_change=lambda: _open(st.session_state["start_data"])
        )
        if len(splits) > 1:
            st.session_state["start_split"] = split if split in splits else splits[0]
            st.selectbox(
                "Split",
                splits,
                key="start_split",
                on_change=lambda: _open(f"{name}:{st.session_state['start_split']}"),
            )
    if name in KNOWN:
        st.caption(plain(f"{KNOWN[name].summary}."))
    dataset = current.dataset()
    counts = dataset.frame["label"].value_counts()
    label_counts(
        {label: int(counts.get(label, 0)) for label in dataset.labels}, len(dataset) - int(counts.sum())
    )
    if len(dataset) > _USUAL_SAMPLE:
        _offer_sample(dataset)


def _offer_sample(dataset: Dataset) -> None:
    with st.popover("Work on a sample", icon=":material/filter_alt:"), st.form("sample", border=False):
        st.caption(
            "Maps and shortcuts take longer with every row. A sample is seeded, and stratified by label."
        )
        size = st.number_input("Rows", 10, len(dataset) - 1, _USUAL_SAMPLE, 500)
        pressed = st.form_submit_button("Use the sample", type="primary")
    if pressed:
        name = f"{dataset.name.replace(':', ' ')[:80]} ({size} rows)"
        with jobs.working("Drawing the sample"):
            workspace().add(dataset.name, name, sample=size)
        _open(name)
        st.rerun()


def glimpse() -> None:
    with suppress(FlipmapError):  # `choose` has said why.
        dataset = current.dataset()
        columns = ["text", "pair", "label"] if dataset.is_pair else ["text", "label"]
        st.caption("The first rows")
        st.dataframe(dataset.frame.head(50)[columns], height=212, placeholder="")


def label_counts(counts: Mapping[str, int], unlabelled: int) -> None:
    palette = Palette.of(counts)
    parts = [f"{palette.badge(label)} ({count:,})" for label, count in list(counts.items())[:_MOST_BADGES]]
    if len(counts) > _MOST_BADGES:
        parts.append(f"and {counted(len(counts) - _MOST_BADGES, 'more label')}")
    if unlabelled:
        parts.append(f"{palette.badge(None)} ({unlabelled:,})")
    st.html(f'<div class="fm-outcome">{"".join(f"<span>{part}</span>" for part in parts)}</div>')


def _open(name: str | None) -> None:
    current.choose_data(name)
    st.session_state["check_model"] = False
