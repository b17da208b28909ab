"""A repair's tables and report: the remedies, before and after, and some of the rows that were added."""

from random import Random

import pandas as pd

from flipmap.errors import worded
from flipmap.repair.proof import ACCURACY
from flipmap.repair.result import Repair
from flipmap.stats.metrics import title
from flipmap.training.rows import rows_table
from flipmap.views.figures import SHARE, figure, interval
from flipmap.views.palette import Palette

_SHOWN_ROWS = 8


def readable_remedies(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A repair's part `remedies`, as text."""
    return pd.DataFrame(
        {
            "Remedy": line["remedy"] + " (chosen)" * line["chosen"],
            f"Validation {title(metric)}": figure(line["metric"], SHARE),
            "95% interval": interval(line["low"], line["high"], SHARE),
            "Findings left": line["findings_left"],
            "MB": figure(line["megabytes"], ".1f"),
            "ms a text": figure(line["ms_per_text"], ".2f"),
        }
        for line in table.to_dict("records")
    )


def readable_proof(table: pd.DataFrame) -> pd.DataFrame:
    """What `Workspace.repair` returned, as text."""
    return pd.DataFrame(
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
    )


def repair_html(repair: Repair) -> str:
    # Every workspace imports this module, and the charts' library is slow to load.
    from flipmap.views.findings import added_row_html
    from flipmap.views.report import Section, report_html

    problem, test = repair.problem, repair.old.dataset
    added = [row for row in repair.rows if row.finding]
    shown = rows_table(Random(0).sample(added, min(_SHOWN_ROWS, len(added)))).to_dict("records")
    section = Section(
        "The repair",
        "Remedies were compared on training rows that each trial left out. Before and after, both models "
        "took the same tests, on rows, names, sentences and typos that no training row has.",
        notes=[worded(note) for note in dict.fromkeys(problem.notes)],
        tables={
            "Remedies": readable_remedies(repair.remedies(), str(problem.validation.policy.metric)),
            "Before and after": readable_proof(repair.table()),
        },
        cards_caption=f"{len(shown)} of the {len(added):,} rows added",
        cards=[added_row_html(line, Palette.of(problem.own.labels)) for line in shown],
    )
    about = f"{problem.own.classifier.name}, proved on {test.name} ({len(test):,} rows)."
    heading = f"Flipmap repair: {problem.train.name}"
    return report_html(heading, repair.proof.audit, [section], lead=worded(repair.verdict), about=about)
