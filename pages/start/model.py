"""Choosing a model, and checking that it loads and that its labels fit the data's."""

import streamlit as st

from flipmap import Dataset, FlipmapError, LabelMismatch
from flipmap.data.classes import listing
from flipmap.models.defaults import default_model
from flipmap.models.kinds import KINDS, prefix_of
from flipmap.models.one_class import ClassChoice, split_class
from pages.parts import access, current, jobs, llm, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice
from pages.start import labels
from pages.start.data import follow

_STARTS = """flipmap app --model sklearn:pipeline.joblib
flipmap app --model setfit:FOLDER
flipmap app --model python:my_module:classify"""


def choose() -> None:
    st.subheader("Model", anchor=False)
    try:
        data = current.dataset()
    except FlipmapError:
        st.caption("Choose the data first.")
        return
    offered, chosen = _offered(data), None
    with guarded(link=False):
        chosen = current.model_choice()
        offered.setdefault(chosen, "Your own choice.")
    picked = follow("Classifier", list(offered), chosen, "start_model", _take, format_func=current.model_name)
    if picked:
        st.caption(offered[picked])
        with guarded(link=False):
            llm.classifier_settings(picked, data)
        if not st.session_state.get("check_model"):
            st.button("Load and check it", on_click=_take, args=[picked], icon=":material/check_circle:")


def check() -> None:
    """On request, so that opening the page loads no model."""
    if not st.session_state.get("check_model"):
        return
    data, model, ws = current.known_rows(), current.model(), workspace()
    try:
        with jobs.working("Loading the model"):
            classifier = ws.classifier(model, data)
    except LabelMismatch as error:
        notice(f"{error.cause} Match them below, or choose another model.", "warning")
    except FlipmapError as error:
        if not (classes := getattr(error, "choices", ())):
            raise
        _choose_class(classes)
        return
    else:
        if warning := ws.label_warning(data, classifier, advice=False):
            notice(f"{warning} It is suggested below.", "warning")
        else:
            notice(f"The model is ready. It answers: {listing(classifier.labels)}.", "success")
            can_match = data.labels and not KINDS[prefix_of(model)].takes_labels
            if not can_match or not st.toggle("Change how the labels are matched", key="remapping"):
                return
    labels.show(current.dataset(), model)


def _choose_class(classes: tuple[str, ...]) -> None:
    notice("This model can give a text several labels. Choose one, to study against the rest.", "info")
    if chosen := st.selectbox("Class", classes, index=None):
        _take(f"{split_class(current.model_choice())[0]}{ClassChoice(chosen)}")
        st.rerun()


def _offered(data: Dataset) -> dict[str, str]:
    offered = dict.fromkeys(access.given_models(), "Named when the app was started.")
    role, task = ("nli", "natural language inference") if data.is_pair else ("sentiment", "sentiment")
    offered[default_model(role)] = f"The default for {task}. It is downloaded on first use."
    if len(data.labels) > 1:
        offered[f"linear:{data.name}"] = "TF-IDF and logistic regression, trained on this data. No download."
        offered["llm:"] = "The LLM of the sidebar's settings, asked for one of the data's labels."
        offered["zero-shot:"] = "An NLI model, asked which label fits. No training, and a 1.6 GB download."
    return offered


def own() -> None:
    with st.expander("Use your own model", icon=":material/neurology:"):
        with st.form("own_model", border=False), widgets.controls():
            typed = st.text_input(
                f"A Hugging Face model's id{' or folder' * access.is_host()}",
                placeholder="owner/name",
                help="Any sequence classifier or LoRA adapter, `linear:NAME` for a linear model of a "
                "dataset, `llm:NAME` or `zero-shot:MODEL`. "
                "A base model with no head can be mapped, though not explained.",
            )
            pressed = st.form_submit_button("Use this model", type="primary")
        if pressed:
            with guarded(link=False):
                _take(access.checked_model(typed))
                st.rerun()
        st.caption("Loading these can run code, so they are named when you start the app:")
        st.code(_STARTS, "sh")


def _take(spec: str) -> None:
    current.choose_model(spec)
    st.session_state["check_model"] = True
