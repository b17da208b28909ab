"""Choosing a model, and checking that it loads and that its labels fit the data's."""

import streamlit as st

from flipmap import Dataset, FlipmapError, LabelMismatch
from flipmap.data.classes import listing
from flipmap.models.defaults import default_model
from flipmap.models.kinds import KINDS, prefix_of
from flipmap.models.one_class import ClassChoice, split_class
from pages.parts import access, choices, current, jobs, llm, models, widgets
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice
from pages.start import labels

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
    about, chosen = _defaults(data), None
    with guarded(link=False):
        chosen = current.model_choice()
    offered = {spec: current.model_name(spec) for spec in (chosen, *models.at_hand(), *about) if spec}
    if chosen is None:  # So that any model can be picked in the place of the refused one.
        offered = {"": "Choose a model"} | offered
    choices.select("Classifier", offered, "model", chosen, _take)
    if chosen:
        st.caption(about.get(chosen, "Your own choice."))
        with guarded(link=False):
            llm.classifier_settings(chosen, data)
        if not st.session_state.get("check_model") and st.button("Load and check it"):
            st.session_state["check_model"] = True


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
            notice(
                f"{current.model_name(model)} is ready. It answers: {listing(classifier.labels)}.", "success"
            )
            can_match = data.labels and not KINDS[prefix_of(model)].takes_labels
            if not can_match or not st.toggle("Change how the labels are matched", key="remapping"):
                return
    labels.show(current.dataset(), model)


def _choose_class(classes: tuple[str, ...]) -> None:
    notice("This model can give a text several labels. Choose one, to study against the rest.", "info")
    if chosen := st.selectbox("Class", classes, index=None):
        _take(f"{split_class(current.model_choice())[0]}{ClassChoice(chosen)}")
        st.rerun()


def _defaults(data: Dataset) -> dict[str, str]:
    """What Flipmap offers for any such data, each with a word on it."""
    role, task = ("nli", "natural language inference") if data.is_pair else ("sentiment", "sentiment")
    offered = {default_model(role): f"The default for {task}. It is downloaded on first use."}
    if len(data.labels) > 1:
        offered |= {
            current.linear_model(
                data
            ): "TF-IDF and logistic regression from scikit-learn, trained on the spot.",
            "llm:": "The LLM of the sidebar's settings, asked for one of the data's labels.",
            "zero-shot:": "An NLI model, asked which label fits. No training, and a 1.6 GB download.",
        }
    return offered


def own() -> None:
    with st.expander("Use your own model", icon=":material/neurology:"):
        with st.form("own_model", border=False), widgets.controls():
            typed = ask("own_model", label=f"A Hugging Face model's id{' or folder' * access.is_host()}")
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
