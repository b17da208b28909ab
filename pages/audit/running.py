"""The head of the Audit page: the button that runs it, its settings, the scores and the verdict."""

from typing import Any

import streamlit as st

from flipmap import Audit, Policy
from flipmap.audit.checks import CHECKS
from flipmap.views.audit_text import class_table, decision_text, scores
from flipmap.views.diff import literal
from flipmap.views.figures import SHARE, interval
from pages.parts import current, jobs, layout, models, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_GATE_TONES: dict[str, str] = {
    "Not safe to ship": "error",
    "Cannot tell": "warning",
    "Safe to ship": "success",
}
_CLASSES_AT_ONCE = 4


def show() -> Audit | None:
    """Gives the newest audit of the data and model."""
    sent = st.session_state.pop("audit_arrival", False)
    data, model = current.dataset(), current.model()
    title = f"Audit of {current.model_name(model)} on {data.name}"
    gate = st.container()
    head = st.container(horizontal=True, vertical_alignment="center")
    with st.container():
        job = jobs.follow(title, live=True)
    with jobs.working("Looking for an audit"):
        audit = workspace().find_audit(data, model)
    running, settings = job is not None and job.status == "running", None
    if audit:
        head.html(_scores_html(audit))
    button = head.container(width="content")
    with head.popover("Settings", icon=":material/tune:"), st.container(width=520), guarded(link=False):
        settings = _settings()
    ready = settings is not None and not running
    sent = sent and ready and not (audit and audit.finished) and not current.asks_a_server()
    if sent or button.button(
        "Run it again" if audit and audit.finished else "Run the audit",
        type="secondary" if audit and audit.finished else "primary",
        icon=":material/play_arrow:",
        disabled=not ready,
        help="One of the settings cannot be used. Open them to see which." if settings is None else None,
    ):
        jobs.start("audit", title, data=data.name, model=model, **(settings or {}))
    with st.container():
        if audit and not running:
            with gate:
                _say_if_outdated(audit)
                _verdict(audit)
            _about(audit)
        elif not running:
            _before_running(data.name, model)
    return audit


def _before_running(data: str, model: str) -> None:
    for line in workspace().evaluations("audit", data=data).to_dict("records"):
        if line["stale"] and current.model_name(line["settings"]["model"]) == current.model_name(model):
            layout.stale(line["stale"], "The earlier audit is not shown: run it again.")
            break
    if current.asks_a_server():
        notice(
            "Each row and each edited text is a request to your server, which can be many thousands. "
            "Lower the budget under Settings, or set a cap on the Start page.",
            "warning",
        )


def _scores_html(audit: Audit) -> str:
    cells = "".join(
        f'<div><div class="fm-heading">{literal(name)}</div><b class="fm-figure">{score.mean:{SHARE}}</b> '
        f'<span class="fm-muted" title="95% interval">{interval(score.low, score.high, SHARE)}</span></div>'
        for name, score in scores(audit).items()
    )
    return f'<div class="fm-outcome" style="column-gap:2.5rem">{cells}</div>'


def _verdict(audit: Audit) -> None:
    if not audit.comparison:
        notice(audit.verdict, "warning" if audit.gate("high").faults else "info")
        return
    words = audit.gate().verdict
    st.html(
        f'<div class="fm-notice fm-{_GATE_TONES[words]}" role="status"><div class="fm-gate">{words}</div>'
        f"{literal(audit.verdict.removeprefix(f'{words}. '))}</div>"
    )


def _say_if_outdated(audit: Audit) -> None:
    made, policy = workspace().evaluation(audit.id).attrs, workspace().policy(current.dataset())
    # An audit spells the labels as the data does, which a policy from Python need not.
    before, now = (str(each.decision).casefold() for each in (Policy().changed(audit.decision), policy))
    is_same = before == now and made["settings"]["tests"] == [test.to_dict() for test in policy.tests]
    layout.stale(made["stale"] if is_same else "This audit was made under another policy.", "Run it again.")


def _about(audit: Audit) -> None:
    """What it was judged by, and how each class does."""
    if flags := decision_text(audit):
        st.caption(plain(f"Judged with {flags}"))
    if audit.scorecard.classes:
        table = class_table(audit.scorecard)
        st.dataframe(table, hide_index=True, height=180 if len(table) > _CLASSES_AT_ONCE else "auto")
    layout.notes(audit.notes)


def _settings() -> dict[str, Any]:
    others = {spec: name for spec, name in models.at_hand().items() if spec != current.model()}
    before = models.repaired().get(current.model())
    baseline = models.choose(
        "Baseline model",
        others,
        list(others).index(before) if before in others else None,
        "The version in use now. The audit then says what has got worse.",
    )
    train = current.other_data(
        "Training data",
        "audit_train",
        "Not known",
        help="What the model learnt from. It shows copied rows, and where a shortcut came from.",
    )
    checks = widgets.several("Checks", CHECKS, "checks", placeholder="All")
    budget = widgets.number(
        "Budget",
        "audit_budget",
        100,
        help="The most edited texts that the checks may put to the model, in all.",
    )
    if checks and workspace().tests(current.dataset()):
        checks = [*checks, "custom"]
    return {"baseline": baseline, "train": train, "checks": checks or None, "budget": budget}
