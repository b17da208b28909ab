"""The head of the Audit page: the button that runs it, its settings, and the report."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from flipmap import Audit
from flipmap.audit.checks import CHECKS
from flipmap.catalog.commands import command
from flipmap.catalog.policy_options import PolicyOptions
from flipmap.store.files import digest
from flipmap.views.summary import Summary
from pages.parts import access, current, jobs, layout
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_LEAST_BUDGET = 200  # Enough for every check that edits.


@dataclass(frozen=True)
class AuditHead:
    """The newest audit of the data and model, and the `keywords` of the next. None if it cannot start."""

    audit: Audit | None
    keywords: dict[str, Any] | None

    @property
    def baseline(self) -> str | None:
        return self.audit.call.get("baseline") if self.audit else None

    def start(self, **changed: Any) -> None:
        keywords = (self.keywords or {}) | changed
        jobs.start("audit", _title(), data=current.dataset().name, model=current.model(), **keywords)


def show(place: DeltaGenerator) -> AuditHead:
    """The controls go in `place`."""
    data, model, keywords = current.dataset(), current.model(), None
    with st.container():
        running = jobs.is_running(jobs.follow(_title(), live=True))
    with jobs.working("Looking for an audit"):
        audit = workspace().find_audit(data, model, outdated=True)
    button = place.container(width="content")
    with place.popover("Settings", icon=":material/tune:"), st.container(width=520), guarded(link=False):
        keywords = _settings(dict(audit.call if audit else {}))
    with place.popover("Report", icon=":material/ios_share:"):
        _report(audit)
    head = AuditHead(audit, None if running else keywords)
    is_current = audit and audit.finished and not audit.stale
    # Another page may have asked for an audit, and may have named its baseline.
    sent = st.session_state.pop("audit_arrival", None)
    if sent and head.keywords and not current.asks_a_server():
        if isinstance(sent, str):
            head.start(baseline=sent)
        elif not is_current:
            head.start()
    if button.button(
        "Run it again" if audit else "Run the audit",
        type="secondary" if is_current else "primary",
        icon=":material/play_arrow:",
        disabled=not head.keywords,
    ):
        head.start()
    with st.container():
        if not audit and not running and current.asks_a_server():
            notice(
                "Each row and each edited text is a request to your server, which can be many thousands. "
                "Lower the budget under Settings, or set a cap on the Start page.",
                "warning",
            )
    return head


def report_button(label: str) -> None:
    """The file is written at the click, so it is never out of date."""
    write = partial(workspace().report, current.dataset(), current.model(), complete=False)
    layout.download_file(label, lambda: write().read_bytes(), "report.html")


def _report(audit: Audit | None) -> None:
    ws, data, model = workspace(), current.dataset(), current.model()
    st.caption("One page for a colleague: the verdict, the evidence, and any map and counterfactuals.")
    report_button("Download the report")
    if audit:
        st.caption("The verdict and the findings as Markdown, for a pull request.")
        layout.download_file(
            "Download the summary",
            lambda: Summary(ws.find_audit(data, model) or audit).markdown(),
            "report.md",
        )


def _title() -> str:
    return f"Audit of {current.model_name(current.model())} on {current.dataset().name}"


def _settings(last: dict[str, Any]) -> dict[str, Any]:
    """They start as the `last` audit had them, wherever that was run."""
    version = f"-{digest(last)[:6]}" * bool(last)  # Another audit gets new widgets.
    trained = [
        last.get("train"),
        *(name for name in (None, *current.other_names()) if name != last.get("train")),
    ]
    train = st.selectbox(
        "Training data",
        trained,
        format_func=lambda name: " and ".join(Path(each).name for each in np.ravel(name or "Not known")),
        key=f"audit_train{version}",
        help="What the model learnt from. It shows drift, copied rows, and where a shortcut came from.",
    )
    dated = list(dict.fromkeys([last.get("time"), None, *current.dataset().other_names()]))
    time = st.selectbox("Dates", dated, key=f"time{version}", help="A column, to find drift over time.")
    named = [name for name in last.get("checks") or () if name != "custom"]
    checks = ask(
        "checks", key=f"checks{version}", options=list(dict.fromkeys([*CHECKS, *named])), default=named
    )
    least = min(_LEAST_BUDGET, last.get("budget") or _LEAST_BUDGET)
    budget = ask("budget", key=f"audit_budget{version}", min_value=least, value=last.get("budget"))
    if checks and workspace().tests(current.dataset()):
        checks = [*checks, "custom"]
    flags = {name: last[name] for name in PolicyOptions.__annotations__ if name in last}
    shown = command(**flags).removeprefix("flipmap") if access.is_host() else "its flags"
    if flags and not st.checkbox(plain(f"Override the policy with {shown}"), True, f"flags{version}"):
        last = last | dict.fromkeys(flags)
    return last | {"train": train, "time": time, "checks": checks or None, "budget": budget}
