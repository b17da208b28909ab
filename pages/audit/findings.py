"""The audit's first screen: the verdict, every check's state, the worst findings, and one next step."""

import streamlit as st

from flipmap import Audit, Finding
from flipmap.audit.running import repairable_checks
from flipmap.store.files import safe_file_name
from flipmap.views.diff import literal
from pages.audit import evidence, repair, running
from pages.maps import making
from pages.parts import current, layout, navigation, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_FIRST = 3


def show(audit: Audit | None) -> None:
    if audit is None:
        st.markdown(
            "The audit changes your texts in ways whose right outcome is known: another name or nationality, "
            "capitals, a typo, a synonym, a negation. It also looks for shortcuts, weak slices, confused and "
            "wrong labels, copies and overconfidence.\n\n"
            "It needs no LLM. Findings appear here as their checks finish, the worst first."
        )
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        summary = evidence.verdict(audit)
        if audit.finished and not audit.stale:
            _next_step(audit)
    right.html(summary.html("scores", "classes"))
    st.html(summary.html("checks"))
    findings = audit.findings
    for title, some in (("What matters most", findings[:_FIRST]), ("More findings", findings[_FIRST:])):
        if some:
            st.subheader(title, anchor=False)
            evidence.listed(summary, some, _actions)
    if findings:
        layout.download("Download the findings", audit.table, f"audit of {audit.data}")
    if audit.dismissed:
        st.subheader("Dismissed", anchor=False)
    for finding, reason in audit.dismissed:
        with widgets.bar(wrap=False):
            st.html(f'{literal(finding.title)}<div class="fm-muted">{literal(reason)}</div>')
            if st.button("Bring it back", key=f"back-{finding.id}"):
                _dismiss(finding, None)
    st.subheader("Not tested", anchor=False)
    st.html(summary.html("untested"))


def _next_step(audit: Audit) -> None:
    if audit.comparison and audit.gate().passed:
        running.report_button("Next: send a colleague the report")
        return
    if audit.comparison:
        step, tab = "see what changed", "Compare"
    elif not audit.accuracy.n:
        step, tab = "label some rows", "Label"
    elif audit.failing("medium"):
        step, tab = "repair the model", "Repair"
    else:
        step, tab = "compare it with the model in use", "Compare"
    st.button(
        f"Next: {step}",
        type="primary",
        icon=":material/arrow_forward:",
        on_click=lambda: st.session_state.update(part=tab),
    )


def _actions(finding: Finding) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        if finding.check in repairable_checks():
            st.button("Repair", key=f"repair-{finding.id}", on_click=repair.open_for, args=[finding])
        _ways_on(finding)
        if st.button("Keep as tests", key=f"keep-{finding.id}", disabled=not finding.cases):
            name = safe_file_name(f"findings of {current.dataset().name}")
            kept = workspace().build_suite(findings=[finding], name=name)
            notice(
                f"Cases in the suite “{name}” now: {len(kept):,}. Name it under Policy to run it.", "success"
            )
    # Not in a popover, which can open below the edge of the window.
    with guarded(link=False), st.form(f"dismiss-{finding.id}", border=False), widgets.controls():
        reason = st.text_input("Why it does not matter", help="Later audits of this data leave it out.")
        if st.form_submit_button("Dismiss the finding"):
            _dismiss(finding, reason)


def _ways_on(finding: Finding) -> None:
    key, rows, data, model = finding.id, finding.rows, current.dataset(), current.model()
    if rows:
        if data.labels and st.button("See its rows on the Data Map", key=f"map-{key}"):
            if not workspace().find_map(data, model):
                workspace().start("dcc", making.job_title(), data=data.name, model=model, look_alike="both")
            navigation.map_rows(rows, f"that this finding counts: {finding.title.removesuffix('.')}")
        if st.button("Generate CF", key=f"generate-{key}", help=f"For the rows that failed: {len(rows):,}."):
            navigation.generate_for(rows)
    elif finding.cases and st.button("Try it in Generate CF", key=f"generate-{key}"):
        navigation.generate_typed(finding.cases[0].other or finding.cases[0].example)


def _dismiss(finding: Finding, reason: str | None) -> None:
    workspace().dismiss_finding(current.dataset(), finding.id, reason)
    st.rerun()
