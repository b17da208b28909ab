"""A repair's report: before and after, and some of the rows that were added for each finding."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version

import pandas as pd

from flipmap.audit.finding import Finding
from flipmap.data.dataset import Dataset
from flipmap.errors import worded
from flipmap.models.classifier import Classifier
from flipmap.repair.proof import verdict as verdict
from flipmap.views.figures import SHARE, figure, interval
from flipmap.views.findings import added_row_html
from flipmap.views.palette import Palette
from flipmap.views.report import Headline, Section, report_html

_SHOWN_ROWS = 4


def readable_proof(table: pd.DataFrame) -> pd.DataFrame:
    """What `Workspace.repair` returned, as text."""
    lines = [
        {
            "What": "Accuracy"
            if line["check"] == "accuracy"
            else f"Failed tests: {line['check']} ({line['subject']})",
            "Before": figure(line["before"], SHARE),
            "After": figure(line["after"], SHARE),
            "95% interval": interval(line["low"], line["high"], SHARE),
            "Tested": f"{line['tested']:,}",
            "Rows added": f"{line['rows_added']:,}" if line["rows_added"] else "",
            "Outcome": "not trained" if pd.isna(line["outcome"]) else line["outcome"],
        }
        for line in table.to_dict("records")
    ]
    return pd.DataFrame(lines)


def repair_html(
    classifier: Classifier,
    train: Dataset,
    test: Dataset,
    findings: Sequence[Finding],
    table: pd.DataFrame,
    rows: pd.DataFrame,
    notes: Sequence[str],
) -> str:
    facts = {
        "Model": classifier.name,
        "Training data": f"{train.name}, {len(train):,} rows",
        "Proved on": f"{test.name}, {len(test):,} other rows",
    }
    proof = Section(
        "Before and after",
        "Both models took the same tests, on rows, names, sentences and typos that no training row has.",
        notes=[worded(note) for note in notes],
        tables={"Results": readable_proof(table)},
    )
    palette = Palette.of(train.labels, classifier.labels)
    sections = [_section(finding, rows[rows["finding"] == finding.id], palette) for finding in findings]
    about = f"Written by Flipmap {version('flipmap')} on {date.today()}."
    return report_html(
        f"Flipmap repair: {train.name}", about, Headline(facts, verdict(table)), [proof, *sections]
    )


def _section(finding: Finding, added: pd.DataFrame, palette: Palette) -> Section:
    section = Section(f"{finding.check.capitalize()}: {finding.subject}", f"The audit found: {finding.title}")
    if added.empty:
        return replace(section, advice=finding.advice)
    shown = added.sample(min(_SHOWN_ROWS, len(added)), random_state=0)
    cards = [added_row_html(line, palette) for line in shown.to_dict("records")]
    return replace(section, cards_caption=f"{len(cards)} of the {len(added):,} rows added", cards=cards)
