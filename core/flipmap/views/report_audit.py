"""The audit's part of a report: the first screen, each finding's evidence, and the list of checks."""

import pandas as pd

from flipmap.audit.result import Audit, CheckResult
from flipmap.views.audit_text import class_table, decision_text, evidence, rows_text, score_texts
from flipmap.views.findings import case_html, finding_chart, severity_html
from flipmap.views.palette import Palette
from flipmap.views.report import Headline, Section
from flipmap.wording import counted

_ON_FIRST_SCREEN = 5
_MOST_CASES = 5
_CHART_WIDTH = 420


def headline(model: str, data: str, rows: int, audit: Audit | None) -> Headline:
    facts = {"Model": model, "Data": f"{data}, {counted(rows, 'row')}"}
    if audit is None:
        return Headline(facts, "This model has not been audited on this data. `flipmap audit` does that.")
    findings, facts["Data"] = audit.regressions_first, f"{data}, {rows_text(audit)}"
    if decision := decision_text(audit):
        facts["Judged with"] = decision
    if audit.baseline:
        facts["Baseline"] = audit.baseline
    top = [(severity_html(finding.severity), finding.title) for finding in findings[:_ON_FIRST_SCREEN]]
    more = f"Findings below these: {len(findings) - len(top)}. " * (len(findings) > len(top))
    return Headline(facts | score_texts(audit), audit.verdict, top, f"{more}Intervals are 95%.")


def audit_sections(audit: Audit, examples: int, palette: Palette) -> list[Section]:
    findings = [
        Section(
            f"{number}. {finding.check.capitalize()}: {finding.subject}",
            f"{finding.title} Severity: {finding.severity}. Failed: {evidence(audit, finding)}.",
            advice=finding.advice,
            charts=[finding_chart(finding.chart).properties(width=_CHART_WIDTH)] if finding.chart else [],
            cards_caption="Failing cases",
            cards=[case_html(case, palette) for case in finding.cases[: min(examples, _MOST_CASES)]],
        )
        for number, finding in enumerate(audit.regressions_first, 1)
    ]
    return [*findings, _checks_section(audit)]


def _checks_section(audit: Audit) -> Section:
    tables = {
        "Classes": class_table(audit.scorecard),
        "Checks": pd.DataFrame(
            [(result.name, result.asks, _outcome(audit, result)) for result in audit.checks],
            columns=["Check", "Question", "Outcome"],
        ),
        "Dismissed findings": pd.DataFrame(
            [(finding.title, reason) for finding, reason in audit.dismissed], columns=["Finding", "Reason"]
        ),
        "Fixed since the baseline": pd.DataFrame({"Finding": [finding.title for finding in audit.fixed]}),
    }
    return Section(
        "What was checked",
        "A check that passed found nothing beyond chance on these rows. With few rows, it can miss a fault.",
        notes=audit.notes + [f"Still to come: {', '.join(audit.pending)}."] * (not audit.finished),
        tables={caption: table for caption, table in tables.items() if len(table)},
    )


def _outcome(audit: Audit, result: CheckResult) -> str:
    if result.why_not:
        return f"Not run. {result.why_not}"
    count = sum(finding.check == result.name for finding in audit.findings)
    return "Passed" if result in audit.passed else f"Findings: {count}" if count else "Dismissed"
