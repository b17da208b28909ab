"""Start: choose the data and the model."""

import streamlit as st

from pages.parts import access, current, layout, navigation, widgets
from pages.parts.errors import guarded
from pages.start import data, housekeeping, model, upload

layout.header("Start", "Audit a text classifier, repair it, and see whether the new one is safe to ship.")
what = "It uses the data and the model below."
if current.data_name() == current.SAMPLE:
    what = (
        "Try it on the sample of support tickets: audit its model, choose when to hand a ticket to a person "
        "under Policy, and then repair it. Or add your own file and model below."
    )
    if access.given_models():
        what = "First add a labelled file for your model, below."
with st.container(border=True, key="hero"), widgets.bar():
    st.markdown(
        "### What is wrong with the model?\nThe audit finds bias, brittleness, shortcuts, weak slices "
        f"and wrong labels, each with evidence.  \n{what}",
        width="stretch",
        anchors=False,
    )
    if st.button("Audit the model", type="primary", icon=":material/troubleshoot:"):
        st.session_state["audit_arrival"] = True
        navigation.go("audit")

left, right = st.columns(2, gap="large")
with left, guarded(link=False):
    data.choose()
with right, guarded(link=False):
    model.choose()
report = st.container()
upload.show()
model.own()
with guarded(link=False):
    data.glimpse()
stored = st.expander(
    "Workspace: rename, delete, disk use", icon=":material/folder:", key="stored", on_change="rerun"
)
if stored.open:
    with stored, guarded(link=False):
        housekeeping.show()
# Last, so that the whole page is there while a model loads.
with report, guarded(link=False):
    model.check()
layout.next_steps(data_map="Draw the map", generate="Flip a prediction")
