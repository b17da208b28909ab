"""Choosing a model, and checking that it loads and that its labels fit the data's."""

from contextlib import suppress

import streamlit as st

from flipmap.datasets import Dataset
from flipmap.datasets.classes import listing
from flipmap.datasets.labels import LabelMismatch
from flipmap.errors import FlipmapError
from flipmap.models.defaults import default_model
from pages.parts import access, current, jobs
from pages.parts.errors import guarded, without_label_flag
from pages.parts.store import workspace
from pages.parts.text import notice
from pages.start import labels

_OTHER = "Another model…"


def choose() -> None:
    st.subheader("Model", anchor=False)
    try:
        data = current.dataset()
    except FlipmapError:
        st.caption("Choose the data first.")
        return
    offered, chosen = _offered(data), None
    with guarded(link=False):
        chosen = current.model()
        offered.setdefault(chosen, "Your own choice.")
    if st.session_state.get("start_model") != _OTHER:
        st.session_state["start_model"] = chosen
    picked = st.selectbox(
        "Classifier",
        [*offered, _OTHER],
        format_func=current.model_name,
        key="start_model",
        on_change=lambda: _take(st.session_state["start_model"]),
        help="The model that Flipmap explains. A Python function of your own is named on the command line: "
        "`flipmap app --model python:module:function`.",
    )
    if picked == _OTHER:
        _other()
    elif picked:
        st.caption(offered[picked])
        if not st.session_state.get("check_model"):
            st.button("Load and check it", on_click=_take, args=[picked], icon=":material/check_circle:")


def check() -> None:
    """On request, so that opening the page loads no model."""
    if not st.session_state.get("check_model"):
        return
    data, model, ws = current.dataset(), current.model(), workspace()
    with jobs.working("Loading the model"):
        classifier = ws.classifier(model)
        matched = None
        with suppress(LabelMismatch):
            matched = ws.classifier(model, data)
    if matched is None:
        notice(
            f"The data's labels ({listing(data.labels)}) do not match the model's "
            f"({listing(classifier.labels)}). Match them below, or choose another model.",
            "warning",
        )
    elif warning := ws.label_warning(data, classifier):
        notice(f"{without_label_flag(warning)} It is suggested below.", "warning")
    else:
        notice(f"The model is ready. It answers: {listing(matched.labels)}.", "success")
        if not data.labels or not st.toggle("Change how the labels are matched", key="remapping"):
            return
    labels.show(data, model)


def _offered(data: Dataset) -> dict[str, str]:
    offered = dict.fromkeys(access.given_models(), "Named when the app was started.")
    role, task = ("nli", "natural language inference") if data.is_pair else ("sentiment", "sentiment")
    offered[default_model(role)] = f"The default for {task}. It is downloaded on first use."
    if len(data.labels) > 1:
        offered[f"linear:{data.name}"] = "TF-IDF and logistic regression, trained on this data. No download."
    return offered


def _other() -> None:
    with st.form("other_model", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "Model id or folder" if access.is_host() else "Model id",
            placeholder="owner/name",
            help="Any Hugging Face sequence classifier, or `linear:NAME` for a linear model of a dataset. "
            "A base model with no head can be mapped, though not explained.",
        )
        pressed = st.form_submit_button("Use this model", type="primary")
    if pressed:
        _take(access.checked_model(typed))
        del st.session_state["start_model"]
        st.rerun()


def _take(spec: str) -> None:
    if spec != _OTHER:
        current.choose_model(spec)
    st.session_state["check_model"] = spec != _OTHER
