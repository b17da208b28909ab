"""Choosing a dataset, and a first look at it."""

from contextlib import suppress

import streamlit as st

from flipmap import Dataset, FlipmapError
from flipmap.data import KNOWN
from flipmap.data.dataset import LabelCounts
from flipmap.views.palette import Palette
from pages.parts import choices, current, jobs
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import piece, plain

_USUAL_SAMPLE = 1000


def choose() -> None:
    st.subheader("Data", anchor=False)
    name = current.data_name()
    offered = {each: each for each in (name, *current.other_names())}
    choices.select("Dataset", offered, "data", take=current.choose_data)
    if known := KNOWN.get(name.partition(":")[0]):
        st.caption(plain(f"{known.summary}."))
    dataset = current.dataset()
    label_counts(dataset.label_counts())
    if len(dataset) > _USUAL_SAMPLE:
        _offer_sample(dataset)


def _offer_sample(dataset: Dataset) -> None:
    with st.popover("Work on a sample", icon=":material/filter_alt:"), st.form("sample", border=False):
        size = ask("sample_rows", max_value=len(dataset) - 1)
        pressed = st.form_submit_button("Use the sample", type="primary")
    if pressed:
        name = f"{dataset.name.replace(':', ' ')[:80]} ({size} rows)"
        with jobs.working("Drawing the sample"):
            workspace().add(dataset.name, name, sample=size)
        current.choose_model(current.model_choice())
        current.choose_data(name)
        st.rerun()


def glimpse() -> None:
    with suppress(FlipmapError):  # `choose` has said why.
        first = current.dataset().frame.head(50)[["text", "pair", "label"]]
        st.caption("The first rows")
        st.dataframe(first.dropna(axis="columns", how="all"), height=212, placeholder="")


def label_counts(counts: LabelCounts) -> None:
    piece("label_counts", counts, Palette.of(filter(None, counts)))
