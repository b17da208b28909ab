"""A repair's report: before and after, and some of the rows that were added for each finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

import pandas as pd

from flipmap.audit.finding import Finding
from flipmap.errors import worded
from flipmap.repair.proof import ACCURACY
from flipmap.repair.result import Repair
from flipmap.training.rows import Row, rows_table
from flipmap.views.figures import SHARE, figure, interval
from flipmap.views.palette import Palette

if TYPE_CHECKING:
    from flipmap.views.report import Section

_SHOWN_ROWS = 4


def readable_proof(table: pd.DataFrame) -> pd.DataFrame:
    """What `Workspace.repair` returned, as text."""
    lines = [
        {
            "What": "Accuracy"
            if line["check"] == ACCURACY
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


def repair_html(repair: Repair) -> str:
    # Every workspace imports this module, and the charts' library is slow to load.
    from flipmap.views.report import Section, report_html

    proof = Section(
        "Before and after",
        "Both models took the same tests, on rows, names, sentences and typos that no training row has.",
        notes=[worded(note) for note in repair.notes],
        tables={"Results": readable_proof(repair.table())},
    )
    palette = Palette.of(repair.train.labels, repair.classifier.labels)
    sections = [
        _section(finding, [row for row in repair.rows if row.finding == finding.id], palette)
        for finding in repair.findings
    ]
    about = f"{repair.classifier.name}, proved on {repair.test.name} ({len(repair.test):,} rows)."
    title = f"Flipmap repair: {repair.train.name}"
    return report_html(title, None, [proof, *sections], lead=worded(repair.verdict), about=about)


def _section(finding: Finding, added: Sequence[Row], palette: Palette) -> Section:
    from flipmap.views.findings import added_row_html
    from flipmap.views.report import Section

    section = Section(f"{finding.check.capitalize()}: {finding.subject}", f"The audit found: {finding.title}")
    if not added:
        return replace(section, advice=finding.advice)
    shown = rows_table(Random(0).sample(added, min(_SHOWN_ROWS, len(added))))
    cards = [added_row_html(line, palette) for line in shown.to_dict("records")]
    return replace(section, cards_caption=f"{len(cards)} of the {len(added):,} rows added", cards=cards)
