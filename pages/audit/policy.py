"""The decision that every audit and repair of this data judges: its settings, its cut-offs and its file."""

from collections.abc import Iterable, Sequence
from typing import Any

import streamlit as st

from flipmap import Audit, Classifier, Dataset, Policy
from flipmap.catalog.policies import refuse_slips
from flipmap.views.cutoff_chart import CUTOFF, cutoff_chart
from flipmap.views.cutoffs import cutoff_text
from flipmap.views.summary import Summary
from pages.audit import own_tests
from pages.parts import access, current, jobs, layout, widgets
from pages.parts.errors import guarded, reworded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_LABEL_METRICS = ("f1", "precision", "recall", "average_precision")


def show(audit: Audit | None) -> None:
    if audit and audit.stale:
        layout.stale(audit.stale, "Run it again.")
    elif audit:
        st.html(Summary(audit).html("scores"))
    data = current.dataset()
    policy = workspace().policy(data)
    labels = [label for label in data.labels or _model().labels if label != policy.unknown]
    settings, curve = st.columns(2, gap="large")
    with settings, guarded(link=False):
        st.subheader("What you ship", anchor=False)
        changed = policy.changed(_settings(policy, data, labels))
        if st.button("Save the policy", type="primary", disabled=changed == policy):
            _keep(changed)
    with curve, guarded():
        st.subheader("Choose a cut-off", anchor=False)
        _curve(policy, data, labels)
    with st.expander("The policy as a file, for git and CI"), guarded(link=False):
        st.code(policy.to_toml(), "toml")
        layout.download_file("Download the policy", policy.to_toml, "policy.toml")
        file = st.file_uploader("A policy to use", "toml")
        if file and st.button("Replace the settings, and add its tests and accepted findings"):
            _keep(Policy.from_toml(file.getvalue().decode("utf-8-sig", "replace")), is_file=True)
    st.subheader("Your tests", anchor=False)
    own_tests.show()


def _model() -> Classifier:
    """Its labels need not match yet: the policy may be about to name the one that it lacks."""
    return workspace().classifier(current.model(), current.known_rows(), strict=False)


def _keep(policy: Policy, *, is_file: bool = False) -> None:
    """Every later audit, prediction and repair would fail on a slip, so it is refused here."""
    data, model = current.dataset(), _model()
    for suite in set(policy.suites) - set(workspace().policy(data).suites):
        access.checked_suite(suite)
    policy = policy.spelt_for(data, [*model.labels, *data.labels])
    refuse_slips(policy, data, [model], has_file=is_file)
    workspace().set_policy(data, policy)
    st.rerun()


def _settings(policy: Policy, data: Dataset, labels: Sequence[str]) -> dict[str, Any]:
    version = hash(repr(policy.decision))  # A policy that was changed elsewhere gets new widgets.

    def one(label: str, offered: Sequence[str], now: str | None, help: str) -> str | None:
        names = list(dict.fromkeys([now, None, *offered]))
        return st.selectbox(label, names, 0, lambda name: name or "Not set", f"{label}{version}", help)

    def several(label: str, offered: Iterable[str], now: Sequence[str], help: str) -> list[str]:
        return st.multiselect(label, sorted({*offered, *now}), now, key=f"{label}{version}", help=help)

    def share(label: str, now: float | None, help: str | None = None) -> float | None:
        return st.number_input(label, 0.0, 1.0, now, format="%g", key=f"{label}{version}", help=help)

    metrics = ["accuracy", "macro_f1", *(f"{kind}:{label}" for label in labels for kind in _LABEL_METRICS)]
    early = "Answer these labels from a probability that you set."
    with st.container(horizontal=True):
        chosen: dict[str, Any] = {
            "metric": one("Metric", metrics, policy.metric, "It leads the verdict, the gate and a repair."),
            "unknown": one(
                "Unknown label",
                data.labels,
                policy.unknown,
                "Its rows fit no class, and should be handed off.",
            ),
        }
    with st.container(horizontal=True):
        chosen["threshold"] = {
            label: share(plain(f"Threshold of {label}"), policy.threshold.get(label, 0.5))
            for label in several("Labels with a threshold", labels, list(policy.threshold), early)
        }
    with st.container(horizontal=True):
        hand_off = "Below it, the model hands the text to a person. At 0 it answers all."
        chosen["min_confidence"] = share("Least confidence", policy.min_confidence or 0.0, hand_off) or None
        chosen["tolerance"] = share("Tolerance", policy.tolerance, "The largest fall that a gate may miss.")
    columns = data.frame.columns.difference(["text", "pair", "label", "votes"])
    with st.container(horizontal=True):
        return chosen | {
            "groups": several(
                "Groups", columns, policy.groups, "Compare errors between these columns' values."
            ),
            "suites": several("Suites", workspace().suites(), policy.suites, "They run as checks."),
        }


def _curve(policy: Policy, data: Dataset, labels: Sequence[str]) -> None:
    with widgets.controls():
        label = st.selectbox(
            "Cut-off",
            [None, *labels],
            0,
            lambda label: f"Threshold of {label}" if label else "Least confidence",
        )
        asked: dict[str, Any] = (
            {"metric": f"f1:{label}"}
            if label
            else {"min_precision": st.number_input("Precision wanted", 0.01, 0.99, 0.95)}
        )
        pressed = st.button("Draw the curve")
    # A model may be a server that is paid by the row, so a curve is kept while its inputs stay.
    model = current.model()
    inputs = (
        data.version,
        tuple(data.frame["label"]),
        model,
        asked,
        policy.unknown,
        label or policy.threshold,
    )
    if pressed:
        with jobs.working("Asking the model") as progress:
            st.session_state["curve"] = inputs, workspace().threshold(data, model, progress=progress, **asked)
    drawn_for, table = st.session_state.get("curve", (None, None))
    if drawn_for != inputs:
        return
    now = policy.threshold.get(label) if label else policy.min_confidence
    chart = cutoff_chart(table, "recall" if label else "coverage", now)
    event = st.altair_chart(
        chart, key=f"curve-{label}-{now}", on_select="rerun", alt="Precision at each cut-off"
    )
    st.caption(
        "Click a point to put its cut-off in the policy. The suggested one is green, and yours has a ring."
    )
    notice(reworded(cutoff_text(table)))
    for point in event["selection"].get(CUTOFF) or ():
        if (cutoff := point["threshold"]) != now:
            _keep(
                policy.changed(
                    {"threshold": {**policy.threshold, label: cutoff}}
                    if label
                    else {"min_confidence": cutoff}
                )
            )
