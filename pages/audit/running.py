"""The head of the Audit page: the button that runs it, its settings, the accuracy and the verdict."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from flipmap import Audit
from flipmap.audit.checks import CHECKS
from flipmap.views.audit_text import scores
from flipmap.views.figures import SHARE, interval
from pages.parts import current, jobs, layout, models
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_GATE_TONES: dict[str, Any] = {
    "Not safe to ship": "error",
    "Cannot tell": "warning",
    "Safe to ship": "success",
}


def show() -> tuple[Audit | None, Callable[[], None] | None]:
    """Gives the newest audit of the data and model, and a function that starts one, if one can start."""
    sent = st.session_state.pop("audit_arrival", False)
    data, model = current.dataset(), current.model()
    title = f"Audit of {current.model_name(model)} on {data.name}"
    head = st.container(horizontal=True, vertical_alignment="center")
    with st.container():
        job = jobs.follow(title, live=True)
    with jobs.working("Looking for an audit"):
        audit = workspace().find_audit(data, model)
    running, settings = job is not None and job.status == "running", None
    if audit:
        with head:
            _scores(audit)
    button = head.container(width="content")
    with head.popover("Settings", icon=":material/tune:"), st.container(width=520), guarded(link=False):
        settings = _settings()

    def start() -> None:
        asked = dict(settings or {})
        if asked["checks"] and workspace().tests(data):
            asked["checks"] = [*asked["checks"], "custom"]
        jobs.start("audit", title, data=data.name, model=model, **asked)

    ready = settings is not None and not running
    sent = sent and ready and not (audit and audit.finished) and not current.asks_a_server()
    if sent or button.button(
        "Run it again" if audit and audit.finished else "Run the audit",
        type="secondary" if audit and audit.finished else "primary",
        icon=":material/play_arrow:",
        disabled=not ready,
        help="One of the settings cannot be used. Open them to see which." if settings is None else None,
    ):
        start()
    with st.container():
        if audit and not running:
            verdict(audit)
            layout.notes(audit.notes)
        elif not running:
            _before_running(data.name, model)
    if audit:
        with head:
            layout.download("CSV", audit.table, f"audit of {data.name}", key="audit-csv")
    return audit, start if ready else None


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


def _scores(audit: Audit) -> None:
    cells = "".join(
        f'<div><div class="fm-heading">{name}</div><b class="fm-figure">{score.mean:{SHARE}}</b> '
        f'<span class="fm-muted" title="95% interval">{interval(score.low, score.high, SHARE)}</span></div>'
        for name, score in scores(audit).items()
    )
    st.html(f'<div class="fm-outcome" style="column-gap:2.5rem">{cells}</div>')


def verdict(audit: Audit) -> None:
    severities = {finding.severity for finding in audit.findings}
    if audit.comparison:
        notice(audit.verdict, _GATE_TONES[audit.gate().verdict])
    elif "high" in severities:
        notice(audit.verdict, "warning")
    else:
        is_clean = audit.finished and audit.is_whole and not audit.skipped and "medium" not in severities
        notice(audit.verdict, "success" if is_clean else "info")


def _settings() -> dict[str, Any]:
    others = {spec: name for spec, name in models.at_hand().items() if spec != current.model()}
    before = models.repaired().get(current.model())
    baseline = models.choose(
        "Baseline model",
        others,
        list(others).index(before) if before in others else None,
        "The version in use now. The audit then says what has got worse.",
    )
    train = st.selectbox(
        "Training data",
        current.dataset_names(),
        None,
        placeholder="Not known",
        key="audit_train",
        bind="query-params",
        help="What the model learnt from. It shows copied rows, and where a shortcut came from.",
    )
    checks = st.multiselect("Checks", list(CHECKS), placeholder="All", key="checks", bind="query-params")
    budget = st.number_input(
        "Budget",
        100,
        None,
        None,
        1000,
        placeholder="automatic",
        key="audit_budget",
        bind="query-params",
        help="The most edited texts that the checks may put to the model, in all.",
    )
    return {"baseline": baseline, "train": train, "checks": checks or None, "budget": budget}
