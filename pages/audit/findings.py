"""The findings, worst first, each with its evidence and its next steps; and the checks that found nothing."""

import streamlit as st

from flipmap import Audit, Finding
from flipmap.audit.running import repairable_checks
from flipmap.store.files import safe_file_name
from flipmap.views.audit_text import evidence
from flipmap.views.diff import literal
from flipmap.views.findings import case_html, finding_chart
from pages.audit import repair
from pages.parts import current, layout, navigation
from pages.parts.errors import guarded, reworded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_COLORS = {"high": "red", "medium": "orange", "low": "gray"}
_FEW_CASES = 3


def show(audit: Audit | None) -> None:
    if audit is None:
        st.markdown(
            "The audit changes your texts in ways whose right outcome is known: another name or nationality, "
            "capitals, a typo, a synonym, a negation. It also looks for shortcuts, weak slices, confused and "
            "wrong labels, copies and overconfidence.\n\n"
            "It needs no LLM. Findings appear here as their checks finish, the worst first."
        )
        return
    with st.container(gap="xsmall", key="audit-findings"):
        for finding in audit.regressions_first:
            badges = f":{_COLORS[finding.severity]}-badge[{finding.severity}]"
            if change := audit.changes.get(finding.id):
                badges += f" :violet-badge[{change.change}]"
            label = f"{badges} **{finding.check}** · {plain(finding.title)}"
            opened = st.expander(label, key=finding.id, bind="query-params")
            if opened.open:
                with opened, guarded():
                    _evidence(finding, audit)
    if audit.findings:
        layout.download("Download the findings", audit.table, f"audit of {audit.data}")
    if audit.pending:
        st.caption(f"Still to come: {', '.join(audit.pending)}.")
    elif not audit.findings:
        st.markdown("There is no finding to show.")
    _listed("Gone since the baseline", [(finding.check, finding.title) for finding in audit.fixed])
    if audit.dismissed:
        st.subheader("Dismissed", anchor=False)
    for finding, reason in audit.dismissed:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(f'{literal(finding.title)}<div class="fm-muted">{literal(reason)}</div>')
            if st.button("Bring it back", key=f"back-{finding.id}"):
                _dismiss(finding, None)
    _listed("Could not run", [(check.name, reworded(check.why_not or "")) for check in audit.skipped])
    _listed("Passed", [(check.name, check.asks) for check in audit.passed])


def _listed(title: str, lines: list[tuple[str, str]]) -> None:
    if lines:
        st.subheader(title, anchor=False)
        cells = "".join(f"<b>{literal(name)}</b><span>{literal(text)}</span>" for name, text in lines)
        st.html(f'<div class="fm-terms">{cells}</div>')


def _evidence(finding: Finding, audit: Audit) -> None:
    examples, picture = (
        st.columns([3, 2], gap="medium") if finding.chart else (st.container(), st.container())
    )
    cases = finding.cases
    palette = current.palette({label for c in cases for label in (c.prediction, c.other_prediction) if label})
    with examples.container(height=340 if cases[_FEW_CASES:] else "content", border=False):
        for case in cases:
            st.html(case_html(case, palette))
    with picture:
        if finding.chart:
            st.altair_chart(finding_chart(finding.chart), width="stretch", alt=plain(finding.chart.measure))
        st.caption(f"Failed: {plain(evidence(audit, finding))}.  \nId: `{finding.id}`")
    notice(f"What to do: {reworded(finding.advice)}")
    with st.container(horizontal=True, gap="xsmall"):
        if finding.check in repairable_checks():
            st.button("Repair", key=f"repair-{finding.id}", on_click=repair.open_for, args=[finding])
        _ways_on(finding)
        if st.button("Keep as tests", key=f"keep-{finding.id}", disabled=not cases):
            name = safe_file_name(f"findings of {audit.data}")
            kept = workspace().build_suite(findings=[finding], name=name)
            notice(
                f"Cases in the suite “{name}” now: {len(kept):,}. Name it under Policy to run it.", "success"
            )
        with st.popover("Dismiss", key=f"dismissing-{finding.id}"), guarded(link=False):
            with st.form(f"dismiss-{finding.id}", border=False, width=380):
                reason = st.text_input(
                    "Why it does not matter", help="Later audits of this data leave it out."
                )
                pressed = st.form_submit_button("Dismiss the finding", type="primary")
            if pressed:
                _dismiss(finding, reason)


def _ways_on(finding: Finding) -> None:
    key, rows = finding.id, finding.rows
    if rows:
        if st.button("See the rows on the Data Map", key=f"map-{key}"):
            navigation.map_rows(rows)
        if st.button("Generate CF", key=f"generate-{key}", help=f"For the rows that failed: {len(rows):,}."):
            navigation.generate_for(rows)
    elif finding.cases and st.button("Try it in Generate CF", key=f"generate-{key}"):
        navigation.generate_typed(finding.cases[0].other or finding.cases[0].example)


def _dismiss(finding: Finding, reason: str | None) -> None:
    workspace().dismiss_finding(current.dataset(), finding.id, reason)
    st.rerun()
