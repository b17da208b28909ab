"""Two models compared: the verdict, the metric with its bound, what broke, what was fixed, and the rows."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from flipmap import Audit
from flipmap.views.report import report_html
from pages.audit import evidence
from pages.audit.running import AuditHead
from pages.parts import current, layout, models, widgets
from pages.parts.store import workspace

_MOST_LISTED = 1000


def tab(head: AuditHead) -> None:
    others = {spec: name for spec, name in models.at_hand().items() if spec != current.model()}
    before = head.baseline or models.repaired().get(current.model())
    if before:
        others = {before: current.model_name(before)} | others
    with widgets.controls():
        baseline = models.choose(
            "Baseline model",
            others,
            0 if before else None,
            "The version in use now, which this one would replace.",
        )
        if st.button("Compare", type="primary", disabled=not head.keywords or baseline == head.baseline):
            head.start(baseline=baseline)
    if head.audit and head.audit.comparison:
        _screen(head.audit)
    else:
        st.markdown("Is this model safe to ship? Both models take the same rows and the same edits.")


def show(audit: Audit) -> DeltaGenerator:
    """A comparison that is not the current model's audit, such as a repair's. Gives a place in it."""
    place = _screen(audit)
    layout.download_file(
        "Download the report on the new model",
        lambda: report_html(f"Flipmap report: {audit.data}", audit),
        "new-model.html",
    )
    return place


def open_for(new: str, old: str) -> None:
    """Make `new` the current model, and compare it with `old` on the current data."""
    current.choose_model(new)
    st.session_state.update(part="Compare", audit_arrival=old)


def _screen(audit: Audit) -> DeltaGenerator:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        summary = evidence.verdict(audit)
    right.html(summary.html("scores", "bounds"))
    place = st.container()
    st.subheader("What broke", anchor=False)
    evidence.listed(summary, audit.regressions)
    if not audit.regressions:
        st.markdown("Nothing is worse than the baseline beyond chance.")
    st.subheader("What was fixed", anchor=False)
    st.html(summary.html("fixed"))
    if audit.comparison and audit.comparison.moves:
        changed = workspace().evaluation(audit.id, "changed")
        counts = ", ".join(
            f"{count:,} {change}" for change, count in changed["change"].value_counts().items()
        )
        with widgets.bar():
            st.subheader(f"Answers that differ: {counts}", anchor=False)
            layout.download("Download the changed rows", changed, f"changed in {audit.data}")
        st.html(summary.html("moves"))
        first = changed.sort_values(["change", "label"]).head(_MOST_LISTED)
        st.dataframe(first.dropna(axis="columns", how="all"), hide_index=True)
    st.subheader("Not tested", anchor=False)
    st.html(summary.html("untested"))
    return place
