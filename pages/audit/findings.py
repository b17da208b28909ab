"""The findings, worst first, each with its evidence and its next steps; and the checks that found nothing."""

import streamlit as st

from flipmap import Audit, Case, Finding
from flipmap.audit.running import repairable_checks
from flipmap.views.diff import literal
from flipmap.views.findings import case_html, finding_chart, rate_text, short_edit
from pages.audit import repair
from pages.parts import current, navigation
from pages.parts.errors import guarded, reworded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_COLORS = {"high": "red", "medium": "orange", "low": "gray"}
_FIRST_CASES = 3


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
        for finding in audit.findings:
            badges = f":{_COLORS[finding.severity]}-badge[{finding.severity}]"
            if change := audit.changes.get(finding.id):
                badges += f" :violet-badge[{change.change}]"
            label = f"{badges} **{finding.check}** · {plain(finding.title)}"
            if finding.cases:
                label += _teaser(finding.cases[0])
            opened = st.expander(label, key=finding.id, bind="query-params")
            if opened.open:
                with opened, guarded():
                    _evidence(finding, audit)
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


def _teaser(case: Case) -> str:
    """A second line for a title: the edit in a few words, and what it did to the answer."""
    if not (parts := short_edit(case)):
        return ""
    before, old, new, after = parts
    old, new = f"~~{plain(old)}~~ " * bool(old.strip()), f"**{plain(new)}** " * bool(new.strip())
    edit = f"{plain(before)} {old}{new}".strip() + " " * after[:1].isspace() + "\u200a" + plain(after)
    answers = (
        f"{case.prediction} {case.probability:.0%} → {case.other_prediction} {case.other_probability:.0%}"
    )
    return f"\n\n{edit}\u2003{plain(answers)}"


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
    with examples:
        shown = st.empty()
        if len(cases) > _FIRST_CASES and not st.toggle(f"All {len(cases)} examples", key=f"all-{finding.id}"):
            cases = cases[:_FIRST_CASES]
        if cases:
            shown.html("".join(f'<div class="fm-item">{case_html(case, palette)}</div>' for case in cases))
    with picture:
        if finding.chart:
            st.altair_chart(finding_chart(finding.chart), width="stretch", alt=plain(finding.chart.measure))
        change = audit.changes.get(finding.id)
        before = (
            f" The baseline: {change.baseline_rate:.1%}."
            if change and change.baseline_rate is not None
            else ""
        )
        st.caption(f"{rate_text(finding)}.{before}  \nId: `{finding.id}`")
    notice(f"What to do: {reworded(finding.advice)}")
    with st.container(horizontal=True, gap="xsmall"):
        if finding.check in repairable_checks():
            st.button("Repair", key=f"repair-{finding.id}", on_click=repair.open_for, args=[finding])
        _ways_on(finding)
        _keep(finding)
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
        row = next((case.row for case in finding.cases if case.row in rows), None)
        row = rows[0] if row is None else row
        if st.button("See the rows on the Data Map", key=f"map-{key}"):
            navigation.map_rows(rows)
        if st.button(f"Neighbors of row {row}", key=f"neighbors-{key}"):
            current.select_row(row)
            navigation.go("neighbors")
        if st.button("Generate CF", key=f"generate-{key}", help=f"For the rows that failed: {len(rows):,}."):
            navigation.generate_for(rows)
    elif finding.cases and st.button("Try it in Generate CF", key=f"generate-{key}"):
        navigation.generate_typed(finding.cases[0].other or finding.cases[0].example)


def _keep(finding: Finding) -> None:
    with st.popover("Keep as tests", key=f"keeping-{finding.id}", disabled=not finding.cases), guarded():
        with st.form(f"keep-{finding.id}", border=False, width=380):
            st.caption("Its examples join a suite, which Evaluate and your CI can run on any model.")
            name = st.text_input("Suite", "audit", help="A new name, or a suite to add to.").strip()
            pressed = st.form_submit_button("Add to the suite", type="primary")
        if pressed:
            cases = workspace().build_suite(findings=[finding], name=name)
            notice(f"Cases in “{name}” now: {len(cases):,}.", "success")


def _dismiss(finding: Finding, reason: str | None) -> None:
    workspace().dismiss_finding(current.dataset(), finding.id, reason)
    st.rerun()
