"""A suite as a check: each case is a test, and each category a subject."""

from collections.abc import Sequence

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.suites.split import sources
from flipmap.audit.trials import Test, Trial
from flipmap.data.dataset import examples_in
from flipmap.records import HANDED_OFF
from flipmap.wording import counted


class SuiteCheck(Check):
    name = "suite"
    asks = "Does the model pass the suite's cases?"

    def __init__(self, cases: pd.DataFrame, left_out: int = 0) -> None:
        """`left_out` counts the suite's other cases, which a model was trained on."""
        self.cases, self.left_out = cases, left_out

    def why_not(self, audit: AuditInput) -> str | None:
        return "A model was trained on every case." if self.cases.empty else None

    def notes(self, audit: AuditInput) -> Sequence[str]:
        return [f"The suite leaves out {counted(self.left_out, 'case')} that a model was trained on."] * bool(
            self.left_out
        )

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return sorted(set(self.cases["category"]))

    def fails(self, trial: Trial) -> bool:
        """A hand-off is no error."""
        return trial.failed and trial.new.chosen != HANDED_OFF

    def tests(self, audit: AuditInput, subject: str | None = None) -> list[Test]:
        """With no subject, those of every category, in the suite's order."""
        cases = self.cases.assign(made_from=pd.Series(sources(self.cases), self.cases.index, object))
        cases = cases if subject is None else cases[cases["category"] == subject]
        originals = cases.assign(text=cases["source_text"], pair=cases["source_pair"])
        texts = (examples_in(side, audit.columns) for side in (cases, originals))
        return [
            Test(example, original=None if label else original, label=label, source=source)
            for example, original, label, source in zip(
                *texts, cases["label"], cases["made_from"], strict=True
            )
        ]
