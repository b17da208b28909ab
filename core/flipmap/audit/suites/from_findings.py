"""The examples behind findings, as cases of a test suite."""

from collections.abc import Iterable

import pandas as pd

from flipmap.audit.finding import Case, Finding
from flipmap.audit.suites.cases import COLUMNS


def finding_cases(findings: Iterable[Finding]) -> pd.DataFrame:
    """Each finding is a category. A lone text whose right answer is unknown makes no case."""
    cases = [
        _case(case) | dict(finding.case_fields) | {"category": f"{finding.check}: {finding.subject}"}
        for finding in findings
        for case in finding.cases
        if case.other or case.expected or case.label
    ]
    table = pd.DataFrame(cases, dtype=object)
    return table.reindex(columns=[*COLUMNS, *table.columns.difference(COLUMNS)])


def _case(case: Case) -> dict[str, object]:
    tested, source = (case.other, case.example) if case.other else (case.example, None)
    label = case.expected if case.other else case.expected or case.label
    return {
        **dict(tested.columns),
        "text": tested.text,
        "pair": tested.pair,
        "label": label,
        # Nobody has confirmed what an edit of ours means, nor a label that a check proposes.
        "label_source": "dataset" if source is None and label == case.label else "model",
        "source_row": case.row,
        "source_text": source and source.text,
        "source_pair": source and source.pair,
    }
