"""An audit's summary and its findings, as the first screen and the comparison both draw them."""

from collections.abc import Callable, Iterable

import streamlit as st

from flipmap import Audit, Finding
from flipmap.views.findings import case_html, finding_chart
from flipmap.views.summary import Summary
from flipmap.wording import counted
from pages.parts import current
from pages.parts.errors import guarded, reworded
from pages.parts.text import notice, plain

_COLORS = {"high": "red", "new": "red", "worse": "red", "medium": "orange", "better": "blue"}
_FEW_CASES = 3


def verdict(audit: Audit) -> Summary:
    """Draws it, and gives the summary for the rest."""
    summary = Summary(audit, reword=reworded)
    st.html(summary.html("verdict"))
    return summary


def listed(
    summary: Summary, findings: Iterable[Finding], actions: Callable[[Finding], None] | None = None
) -> None:
    """Each opens to its cases, its chart and its `actions`."""
    with st.container(gap="xsmall"):
        for finding in findings:
            marks = " ".join(f":{_COLORS.get(mark, 'gray')}-badge[{mark}]" for mark in summary.marks(finding))
            label = f"{marks} **{plain(finding.check)}** · {plain(finding.title)}"
            opened = st.expander(label, key=finding.id, bind="query-params")
            if opened.open:
                with opened, guarded():
                    _evidence(finding, summary)
                    if actions:
                        actions(finding)


def _evidence(finding: Finding, summary: Summary) -> None:
    examples, picture = (
        st.columns([3, 2], gap="medium") if finding.chart else (st.container(), st.container())
    )
    cases = finding.cases
    palette = current.palette({label for c in cases for label in (c.prediction, c.other_prediction) if label})
    with examples.container(height=340 if cases[_FEW_CASES:] else "content", border=False):
        for case in cases:
            st.html(case_html(case, palette))
    with picture:
        if curve := finding_chart(finding.chart):
            st.altair_chart(curve, width="stretch", alt=plain(finding.title))
        elif finding.chart:
            st.html(summary.html("bars", chart=finding.chart))
        st.caption(f"{summary.evidence(finding)}.  \nId: `{finding.id}`")
    has_rows = (
        finding.rows and summary.audit.data == current.dataset().name
    )  # A repair's may be of other data.
    if has_rows and st.toggle(f"Show its {counted(len(finding.rows), 'row')}", key=f"rows-{finding.id}"):
        rows = current.dataset().frame.filter(finding.rows, axis="index")
        st.dataframe(rows.dropna(axis="columns", how="all"), placeholder="")
    notice(f"What to do: {reworded(finding.advice)}")
